"""The last step of a run: decide, seal, evaluate and report, from a sealed manifest."""

from collections.abc import Sequence

from reelcheck.collected import Collected, read_collected, require_letter_mass
from reelcheck.errors import IntegrityError
from reelcheck.failures import failure_warnings, group_failures
from reelcheck.official import official_results
from reelcheck.planning.plan import Plan, read_plan, read_questions
from reelcheck.planning.prepare import open_development
from reelcheck.reliability.sealing import decide_and_seal
from reelcheck.report.schema import Calls, Origin, Report
from reelcheck.report.write import write_report, write_routing_report
from reelcheck.routing.results import read_routing
from reelcheck.routing.routed import routed_table
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import read_manifest


def finish_run(
    namespace: Namespace,
    run: Run,
    manifest: str,
    calls: Calls,
    warnings: Sequence[str],
    charged_usd: float | None = None,
) -> Report:
    plan, results = read_plan(run), run.results(manifest)
    entries, questions = read_manifest(run, manifest), read_questions(run, plan)
    failures = group_failures(questions, entries)
    origin = Origin(
        run=run.reference,
        calls=calls,
        charged_usd=charged_usd,
        failures=failures,
        quirks=plan.quirks,
        dataset_commits=plan.dataset_commits,
        warnings=[*warnings, *failure_warnings(failures)],
    )
    responses, routed = None, []
    if plan.panel:
        collected = read_collected(plan, questions, entries, namespace)
        origin = _decide(namespace, run, plan, collected, results, origin)
        responses = collected.responses
    # Routing's figures and the benchmark's open the test labels, so they come after the seal.
    if plan.routing:
        replies = namespace.history(run.name).replies
        routing = read_routing(plan, questions, entries, replies, run.store)
        results.put(layout.ROUTING, parquet.to_bytes(routed_table(routing.rows, routing.labels)))
        origin = origin.extended(routing.warnings, routing=routing.report)
        routed = routing.rows
    if official := official_results(plan, run.store, responses, routed):
        for key, content in official.files.items():
            results.put(key, content)
        origin = origin.extended(official.warnings, benchmark=official.report)
    if not plan.panel:
        report = write_routing_report(results, origin, [q.split for q in questions])
    else:
        try:
            report = write_report(results, run.store, origin)
        except IntegrityError as error:
            seal = f"{results.uri}/{layout.SEAL}"
            advice = f"To decide again from the stored records, delete {seal}"
            raise IntegrityError(f"{error}. {advice}") from error
    run.set_finished(manifest)
    return report


def copy_results(run: Run, manifest: str, destination: Store) -> None:
    """Copy all that `verify` and `--development` need, so that the folder stands alone."""
    results = run.results(manifest)
    sealed = read_plan(run).checksums.keys() - {layout.QUESTIONS}
    sources = dict.fromkeys((layout.PLAN, *sorted(sealed)), run.store)
    for key, source in (sources | dict.fromkeys(results.list(), results)).items():
        destination.put(key, read_sealed(source, key))


def _decide(
    namespace: Namespace,
    run: Run,
    plan: Plan,
    collected: Collected,
    results: Store,
    origin: Origin,
) -> Origin:
    assert plan.panel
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
    views = {view: sampling.frames for view, sampling in plan.panel.views.samplings().items()}
    return origin.extended(collected.warnings, views=views, panel=collected.panel)
