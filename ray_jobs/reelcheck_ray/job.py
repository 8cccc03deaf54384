"""The entry point of a Ray job that the operator submitted."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

from reelcheck.errors import BatchPendingError, ReelcheckError
from reelcheck.files import s3
from reelcheck.job.driver_log import DriverLog
from reelcheck.job.log import LogEntry
from reelcheck.job.redaction import safe_to_log
from reelcheck.job.request import CONTAINER_LOG, JobOrder
from reelcheck.pipeline.run import run_evaluation
from reelcheck.pipeline.waiting import look_once
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.terminal import inert_output
from reelcheck_ray.connection import connect


@inert_output()
def main(argument: str) -> int:
    s3.expect_to_work()
    with _outputs() as outputs:
        try:
            _run(_read_order(argument, outputs), outputs)
        except BatchPendingError:
            return 0  # its progress tells the operator when to start the next job
        except Exception as error:  # the log has its traceback, without any key
            # Ray puts a job's last lines in its status, where the operator finds them.
            print(f"error: {safe_to_log(str(error))}", file=sys.stderr)
            return error.exit_code if isinstance(error, ReelcheckError) else 1
    return 0


def _read_order(argument: str, outputs: list[TextIO]) -> JobOrder:
    try:
        return JobOrder.from_argument(argument)
    except ReelcheckError as error:  # without the order, there is no store to log to
        for output in outputs:
            print(LogEntry.now("ERROR", str(error)), file=output, flush=True)
        raise


def _run(order: JobOrder, outputs: list[TextIO]) -> None:
    metadata, store = order.evaluation.metadata, open_store(order.store)
    namespace = Namespace(store, metadata.namespace)
    log = DriverLog(namespace, metadata.name, order.job, outputs)
    if order.only_look:
        with log:
            look_once(order.evaluation, namespace, order.job, log.follow)
        return
    with log, connect("auto") as executor:
        run_evaluation(
            order.evaluation, store, executor, job=order.job, permissions=order.permissions, log=log
        )


@contextmanager
def _outputs() -> Iterator[list[TextIO]]:
    """Give Ray's log of this job and, in a pod that the operator made, the container's output."""
    outputs = [sys.stdout]
    with suppress(OSError), ExitStack() as files:  # closing fails if nothing reads the output
        if path := os.environ.get(CONTAINER_LOG):
            try:
                outputs.append(files.enter_context(open(path, "a", encoding="utf-8")))  # noqa: PTH123
            except OSError as error:
                print(f"Warning: cannot log to {path}: {error.strerror}", file=sys.stderr)
        yield outputs


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
