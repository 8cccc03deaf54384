"""Breaking the seal of a damaged decision, so that the next run decides again from its records."""

from collections.abc import Iterator

from reelcheck.errors import IntegrityError
from reelcheck.pipeline.repair.types import Repair, key_in
from reelcheck.runs.output import Results
from reelcheck.runs.sealing import SEALED_FILES, unseal
from reelcheck.store import layout
from reelcheck.store.layout import Run, RunHistory


def decision_repairs(history: RunHistory) -> Iterator[Repair]:
    for run in history.runs():
        for manifest in run.manifests():
            folder = run.results(manifest)
            if folder.get(layout.SEAL) is not None and _is_damaged(run, manifest):
                # The seal goes first: without it, the other files count for nothing.
                keys = (key_in(history, folder, key) for key in reversed(SEALED_FILES))
                yield Repair(
                    dict.fromkeys(keys),
                    f"Removed the damaged decision of {run.reference}. Run its spec again, to "
                    "decide from the stored records.",
                )


def _is_damaged(run: Run, manifest: str) -> bool:
    results, folder = Results.of(run, manifest), run.results(manifest)
    try:
        results.planned.read_all(results.planned.list())
    except IntegrityError:  # a run writes these again, and until then the seal cannot be judged
        return False
    try:
        results.folder.get(layout.SEAL)
    except IntegrityError as error:
        if error.uri == f"{folder.uri}/{layout.SEAL}":
            return True
    try:
        unseal(folder, run.store)
    except IntegrityError:
        return True
    return False
