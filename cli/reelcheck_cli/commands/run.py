"""`reelcheck run`."""

import sys
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from reelcheck.errors import InputError, ReelcheckError
from reelcheck.store.backends import open_store
from reelcheck_cli import spec_options as given
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.gates import REGRESSED, FailOnRegression, enforce
from reelcheck_cli.options import DEFAULT_STORE, Fresh, StoreUri
from reelcheck_cli.running import ExecutorName, resumable, run_with_progress

if TYPE_CHECKING:
    from reelcheck.pipeline.run import Finished
    from reelcheck.store.backends import Store


def run(
    spec: given.OptionalSpec = None,
    model: given.Models = None,
    benchmark: given.Benchmarks = None,
    questions: given.Questions = None,
    column: given.Columns = None,
    skip_bad_rows: given.SkipBadRows = False,
    limit: given.Limit = None,
    settings: given.Settings = None,
    print_spec: given.PrintSpec = False,
    store: StoreUri = DEFAULT_STORE,
    address: Annotated[
        str | None, typer.Option(help="The address of a Ray cluster to run on, or `auto`.")
    ] = None,
    output: Annotated[str | None, typer.Option(help="A folder to copy the results to.")] = None,
    executor: Annotated[
        ExecutorName | None,
        typer.Option(
            help="Whether to run in this process or on Ray. By default, Ray is used with "
            "--address or with more than one GPU."
        ),
    ] = None,
    fail_on_regression: FailOnRegression = False,
    fresh: Fresh = False,
    wait: Annotated[
        bool,
        typer.Option(
            help="Whether to wait for a vendor's batch. With --no-wait, exit with 6 once nothing "
            "else is left to do; the same command collects the batch later."
        ),
    ] = True,
) -> None:
    """Run an Evaluation, or resume it. Answers that are already stored are not computed again.

    Give a SPEC file, or --model with --benchmark or --questions.
    """
    with resumable("run the same command again"), ExitStack() as shown, waiting("Starting"):
        options = given.SpecOptions(
            spec, model, benchmark, questions, limit, settings, column, skip_bad_rows
        )
        evaluation = options.evaluation()
        if print_spec:
            print(options.as_yaml(), end="")
            return
        if fail_on_regression and not evaluation.spec.regression:
            raise InputError(
                "--fail-on-regression needs `regression` in the spec, such as "
                "`regression: {baseline: previous, notWorseThan: 2}`"
            )
        root, destination = open_store(store), open_store(output) if output else None

        def show_last(finished: "Finished") -> None:
            shown.pop_all()  # the part of a suite that had finished before a wait
            shown.callback(_show, finished, destination)  # even if another dataset has failed
            if fail_on_regression:
                shown.push(partial(_exit_as_regressed, finished))

        reports = run_with_progress(
            evaluation,
            root,
            destination,
            executor=executor,
            address=address,
            fresh=fresh,
            wait=wait,
            on_warning=lambda warning: print(f"Warning: {warning}", file=sys.stderr),
            on_finished=show_last,
        ).reports
    if fresh and any(report.calls.failed for report in reports):
        print("To retry only the failed calls, run again without --fresh.")
    comparisons = [report.regression for report in reports if report.regression]
    if fail_on_regression:
        enforce(*comparisons, fail_closed=True)
    elif any(found.regressed or found.passed is False for found in comparisons):
        print("The exit code is 0 all the same. To stop a CI job, add --fail-on-regression.")


def _exit_as_regressed(finished: "Finished", _type: object, error: object, _trace: object) -> None:
    """One dataset's failure must not hide another's regression, which is the next baseline."""
    comparisons = (report.regression for report in finished.reports)
    if isinstance(error, ReelcheckError) and any(c and c.regressed for c in comparisons):
        error.exit_code = REGRESSED


def _show(finished: "Finished", destination: "Store | None") -> None:
    from reelcheck.pipeline.suite import FinishedSuite
    from reelcheck_cli.display.results import show_report
    from reelcheck_cli.display.suite import show_suite

    if isinstance(finished, FinishedSuite):
        show_suite(finished, destination)
    else:
        show_report(finished.report, destination or finished.run.results(finished.manifest))
