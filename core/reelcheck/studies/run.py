"""Running the studies. A slow one is split into parts, and stored so that it runs only once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import IntegrityError
from reelcheck.parallel import ParallelMap
from reelcheck.reliability.predictions import Predictions
from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.results.studies import Studies
from reelcheck.spec.analysis import Study
from reelcheck.stats.threads import one_thread
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import find_document, read_sealed
from reelcheck.studies import leave_one_out, rechecks
from reelcheck.studies.baselines import baselines
from reelcheck.studies.unanimity import unanimity

# For each slow study: a function that lists its parts, and one that runs a part.
_HEAVY: dict[Study, tuple[Callable[[OpenedDecision], Sequence[Any]], Callable[..., list[Any]]]] = {
    "pilot-size": (rechecks.pilot_shares, rechecks.pilot_size),
    "panel-budget": (rechecks.panels, rechecks.panel_budget),
    "leave-one-out": (leave_one_out.datasets, leave_one_out.leave_one_out),
    "per-group": (rechecks.tasks, rechecks.per_group),
}


class _StoredStudy(Document):
    seal: str  # the decision's digest, since an output folder may be reused for other data
    studies: Studies


def _run_part(study: Study, opened: OpenedDecision, part: Any) -> list[Any]:
    with one_thread():
        return _HEAVY[study][1](opened, part)


def standard_studies(opened: OpenedDecision, panel: Sequence[Predictions]) -> Studies:
    """Run the quick studies that every report has."""
    with one_thread():
        return Studies(baselines=baselines(opened, panel), unanimity=unanimity(opened))


def with_heavy_studies(
    studies: Studies,
    wanted: Sequence[Study],
    opened: OpenedDecision,
    results: Store,
    parallel_map: ParallelMap,
) -> Studies:
    """Return `studies` plus the slow ones that are wanted or already stored in `results`."""
    seal, responses = digests.of_bytes(read_sealed(results, layout.SEAL)), opened.responses
    testable = all(len(responses.rows(model, "test")) for model in range(len(responses.models)))
    for study, (parts_of, _) in _HEAVY.items():
        key, field, stored = f"{layout.STUDIES}/{study}.json", study.replace("-", "_"), None
        with suppress(IntegrityError):  # a damaged study is run again
            stored = find_document(results, key, _StoredStudy)
        if stored is None or stored.seal != seal:
            if study not in wanted:
                continue
            parts = parts_of(opened) if testable else []
            rows = list(chain(*parallel_map(partial(_run_part, study), opened, parts)))
            stored = _StoredStudy(seal=seal, studies=Studies.model_validate({field: rows}))
            results.put(key, stored.to_bytes())
        studies = studies.model_copy(update={field: getattr(stored.studies, field)})
    return studies
