"""`reelcheck run`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reelcheck.errors import InputError
from reelcheck.store.backends import open_store
from reelcheck_cli.display.progress import progress_bar, waiting
from reelcheck_cli.gates import FailOnRegression, enforce
from reelcheck_cli.options import DEFAULT_STORE, Fresh, Spec, StoreUri, read_spec

if TYPE_CHECKING:
    from reelcheck.collect.executor import Executor

ExecutorName = Literal["local", "ray"]


def run(
    spec: Spec,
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
) -> None:
    """Run an Evaluation, or resume it. Answers that are already stored are not computed again."""

    with _resumable(), waiting("Starting"), ExitStack() as cluster:
        evaluation = read_spec(spec)
        from reelcheck.pipeline.run import FinishedRun, run_evaluation
        from reelcheck.runs.output import copy_results, require_room_for
        from reelcheck_cli.display.results import show_report

        if fail_on_regression and not evaluation.spec.regression:
            raise InputError(
                "--fail-on-regression needs `regression` in the spec, such as "
                "`regression: {baseline: previous, notWorseThan: 2}`"
            )
        root, destination = open_store(store), open_store(output) if output else None
        if destination:
            require_room_for(evaluation.spec, destination)
        chosen = _open_executor(executor, address, cluster)

        def copy(finished: FinishedRun) -> None:
            if destination:
                copy_results(finished.run, finished.manifest, destination)

        with progress_bar() as on_progress:
            finished = run_evaluation(
                evaluation,
                root,
                chosen,
                fresh=fresh,
                on_progress=on_progress,
                on_finished=copy,
                on_warning=lambda warning: print(f"Warning: {warning}", file=sys.stderr),
            )
        with waiting("Cleaning up"):
            cluster.close()
    show_report(finished.report, destination or finished.run.results(finished.manifest))
    if fresh and finished.report.calls.failed:
        print("To retry only the failed calls, run again without --fresh.")
    if comparison := finished.report.regression:
        if fail_on_regression:
            enforce(comparison, fail_closed=True)
        elif comparison.regressed or comparison.passed is False:
            print("The exit code is 0 all the same. To stop a CI job, add --fail-on-regression.")


def _open_executor(name: ExecutorName | None, address: str | None, stack: ExitStack) -> "Executor":
    from reelcheck.collect.gpus import local_gpus
    from reelcheck.pipeline.local_executor import LocalExecutor
    from reelcheck_ray.connection import connect

    if name == "local" and address:
        raise InputError("--executor local uses no cluster; leave out either it or --address")
    if name == "local" or not (name or address or len(local_gpus()) > 1):
        return LocalExecutor()
    with waiting(f"Joining the Ray cluster at {address}" if address else "Starting Ray"):
        return stack.enter_context(connect(address))


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Act as Ctrl-C does at this moment, which lets calls that are paid for be stored first."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


@contextmanager
def _resumable() -> Iterator[None]:
    """End on Ctrl-C or SIGTERM with a word on how to resume, once the run has cleaned up."""
    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        yield
    except KeyboardInterrupt:
        message = "interrupted: what was stored is kept; run the same command again to resume"
        print(message, file=sys.stderr, flush=True)
        os._exit(130)  # a normal exit would wait for the thread that is loading or scoring
    finally:
        signal.signal(signal.SIGTERM, before)
