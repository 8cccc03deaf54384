"""The process that `reelcheck.run` starts. Its argument is its end of their connection."""

import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from reelcheck.api.driver import Order, Outcome
from reelcheck.errors import InputError, ReelcheckError
from reelcheck.store.backends import open_store
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.main import RUN_EXTRA_MODULES
from reelcheck_cli.running import resumable, run_with_progress


def main(channel: Connection) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even if the caller ignores it
    with resumable("run it again"):
        order = channel.recv()
        threading.Thread(target=_stop_with_caller, args=[channel], daemon=True).start()
        with waiting("Starting"):
            outcome = _run(order, channel)
        _tell(channel, outcome)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # after a failure, a normal exit would wait for a thread that is loading a model


def _run(order: Order, channel: Connection) -> Outcome:
    try:
        from reelcheck.pipeline.suite import FinishedSuite

        finished = run_with_progress(
            order.evaluation,
            open_store(order.store),
            open_store(order.output) if order.output else None,
            executor=order.executor,
            address=order.address,
            fresh=order.fresh,
            wait=order.wait,
            on_warning=lambda warning: _tell(channel, warning),
        )
    except ReelcheckError as error:
        return Outcome(error=error)
    except ModuleNotFoundError as error:
        if error.name not in RUN_EXTRA_MODULES:
            raise
        advice = "A run needs Reelcheck's `run` extra: in a checkout, run `pip install '.[run]'`."
        return Outcome(error=InputError(f"{error.name} is not installed. {advice}"))
    if isinstance(finished, FinishedSuite):
        return Outcome(finished.reference)
    return Outcome(finished.run.reference, finished.manifest)


def _tell(channel: Connection, message: object) -> None:
    with suppress(ConnectionError):  # the caller has died
        channel.send(message)


def _stop_with_caller(channel: Connection) -> None:
    """If the caller is killed, as when a kernel is restarted, store what is paid for and stop."""
    with suppress(EOFError, ConnectionError):
        channel.recv()
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)  # or Ray's processes would keep it open
    main(Connection(int(sys.argv[1])))
