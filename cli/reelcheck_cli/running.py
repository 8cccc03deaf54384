"""Running an Evaluation from this machine, for `reelcheck run` and for `reelcheck.run`."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import FrameType
from typing import TYPE_CHECKING, Literal

from reelcheck.errors import BatchPendingError, InputError
from reelcheck_cli.display.progress import progress_bar, waiting

if TYPE_CHECKING:
    from reelcheck.collect.executor import Executor
    from reelcheck.pipeline.run import Finished
    from reelcheck.spec.evaluation import Evaluation
    from reelcheck.store.backends import Store

ExecutorName = Literal["local", "ray"]


class _WaitInterrupted(KeyboardInterrupt):
    """Ctrl-C while the run only waited for a vendor's batch."""


def run_with_progress(
    evaluation: "Evaluation",
    store: "Store",
    destination: "Store | None",
    *,
    executor: ExecutorName | None,
    address: str | None,
    fresh: bool,
    wait: bool,
    on_warning: Callable[[str], None],
    on_finished: Callable[["Finished"], None] = lambda _finished: None,
) -> "Finished":
    """Run, and copy the results to `destination`, even if another dataset has failed.

    With `wait`, the run is resumed whenever a vendor has ended a batch. `on_finished` may then get
    a suite several times, each time with more of its datasets.
    """
    from reelcheck.pipeline.run import run_evaluation
    from reelcheck.runs.output import require_room_for

    def keep(finished: "Finished") -> None:
        try:
            if destination:
                finished.copy_to(destination)
        except InputError as error:  # a file came in the way while the run went on
            raise InputError(
                f"{error}. The results are in the store, and the same command will then copy them"
            ) from error
        on_finished(finished)

    def attempt(chosen: "Executor") -> "Finished | BatchPendingError":
        try:
            with progress_bar() as on_progress:
                return run_evaluation(
                    evaluation,
                    store,
                    chosen,
                    fresh=fresh,
                    on_progress=on_progress,
                    on_finished=keep,
                    on_warning=warn_once,
                )
        except BatchPendingError as pending:
            # A new error, whose lack of a traceback frees the attempt's memory during the wait.
            advice = "" if wait else ". The batch goes on; run this again to collect it"
            return BatchPendingError(f"{pending}{advice}", pending.since, pending.look_again)

    warn_once = cache(on_warning)
    if destination:
        require_room_for(evaluation.spec, destination)
    with ExitStack() as cluster:
        chosen = open_executor(executor, address, cluster)
        while isinstance(outcome := attempt(chosen), BatchPendingError):
            if not wait:
                raise outcome
            _wait(evaluation, store, outcome)
        with waiting("Cleaning up"):
            cluster.close()
    return outcome


def _wait(evaluation: "Evaluation", store: "Store", pending: BatchPendingError) -> None:
    from reelcheck.pipeline.waiting import wait_for_batches
    from reelcheck.store.layout import Namespace

    namespace = Namespace(store, evaluation.metadata.namespace)
    try:
        wait_for_batches(evaluation, namespace, pending, waiting)
    except KeyboardInterrupt:
        raise _WaitInterrupted from None


def open_executor(name: ExecutorName | None, address: str | None, stack: ExitStack) -> "Executor":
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
def resumable(advice: str) -> Iterator[None]:
    """End on Ctrl-C or SIGTERM with a word on how to resume, once the run has cleaned up."""
    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        message = f"interrupted: what was stored is kept; {advice} to resume"
        if isinstance(interrupt, _WaitInterrupted):
            message = f"interrupted: the batch goes on at the vendor; {advice} to collect it"
        print(message, file=sys.stderr, flush=True)
        os._exit(130)  # a normal exit would wait for the thread that is loading or scoring
    finally:
        signal.signal(signal.SIGTERM, before)
