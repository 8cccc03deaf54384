"""The last step of a run: decide, seal, evaluate and report, from a sealed manifest."""

from collections.abc import Sequence

from reelcheck.collected import read_collected, require_letter_mass
from reelcheck.errors import IntegrityError
from reelcheck.planning.plan import read_plan, read_questions
from reelcheck.planning.prepare import open_development
from reelcheck.reliability.sealing import LABEL_FILES, decide_and_seal
from reelcheck.report.schema import Calls, Origin, Report
from reelcheck.report.write import write_report
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import read_manifest


def finish_run(
    namespace: Namespace, run: Run, manifest: str, calls: Calls, warnings: Sequence[str]
) -> Report:
    plan, results = read_plan(run), run.results(manifest)
    entries = read_manifest(run, manifest)
    collected = read_collected(plan, read_questions(run, plan), entries, namespace.records)
    for name, model in collected.panel.items():
        require_letter_mass(name, model.median_letter_mass, plan.panel.min_letter_mass)
    if results.get(layout.SEAL) is None:
        decide_and_seal(
            collected.responses,
            [open_development(namespace, pinned) for pinned in plan.development],
            plan.target_check,
            results=results,
            labels=run.store,
            label_checksums=plan.checksums,
        )
    origin = Origin(
        run=run.reference,
        calls=calls,
        views={view: sampling.frames for view, sampling in plan.panel.views.samplings().items()},
        panel=collected.panel,
        failures=collected.failures,
        warnings=[*warnings, *collected.warnings],
    )
    try:
        report = write_report(results, run.store, origin)
    except IntegrityError as error:
        raise IntegrityError(
            f"{error}. To decide again from the stored records, delete {results.uri}/{layout.SEAL}"
        ) from error
    run.set_finished(manifest)
    return report


def copy_results(run: Run, manifest: str, destination: Store) -> None:
    """Copy all that `verify` and `--development` need, so that the folder stands alone."""
    results = run.results(manifest)
    sources = dict.fromkeys((layout.PLAN, *LABEL_FILES), run.store)
    for key, source in (sources | dict.fromkeys(results.list(), results)).items():
        destination.put(key, read_sealed(source, key))
