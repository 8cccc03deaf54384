"""Running an Evaluation in a process of its own, and following it.

A run needs an event loop and signals, and loading a model changes torch's threads, random state and
precision flags. None of that may reach a notebook or a training loop. When the process ends, all
its GPU memory is free again too.
"""

import codecs
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import IO, Literal

from reelcheck.errors import ReelcheckError, RunWarning
from reelcheck.spec.evaluation import Evaluation
from reelcheck.subprocesses import module_command, with_import_path
from reelcheck.terminal import inert

ExecutorName = Literal["local", "ray"]

# By name, as it may use Ray. It is sent an `Order`, and sends warnings and then its `Outcome`.
_DRIVER = "reelcheck_cli.python_driver"
# With these, transformers would take the driver for one of a distributed training's processes.
_OF_A_TRAINING = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Order:
    evaluation: Evaluation
    store: str
    output: str | None
    executor: ExecutorName | None
    address: str | None
    fresh: bool
    wait: bool = True


@dataclass(frozen=True)
class Outcome:
    """The run with the manifest of its results, or a suite's index, or else the error."""

    reference: str = ""
    manifest: str | None = None
    error: ReelcheckError | None = None


def drive(order: Order, *, quiet: bool) -> Outcome:
    """Run to the end. An interrupt is passed on and waited for, and a second one kills the run."""
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_TRAINING}
    channel, theirs = Pipe()
    # A file, unlike a pipe, can still be written to after this process has been killed.
    with channel, tempfile.TemporaryFile("ab+", buffering=0) as log:
        with theirs:
            process = subprocess.Popen(
                module_command(_DRIVER, str(theirs.fileno())),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=with_import_path(environment) | {"PYTHONIOENCODING": "utf-8"},
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # or Ctrl-C would reach it twice
            )
        relay = (lambda: None) if quiet else _relay_of(log)
        try:
            outcome = _follow(channel, order, relay)
            _wait(process, relay)
        except BaseException:
            _stop(process, relay)
            raise
        if outcome is None:
            log.seek(max(0, os.fstat(log.fileno()).st_size - 4000))
            printed = inert(log.read().decode(errors="replace"))
            raise ReelcheckError(
                f"the run's process ended with code {process.returncode}. What was stored is kept: "
                f"run again to resume. It last printed:\n{printed}"
            )
    if outcome.error:
        raise outcome.error
    return outcome


def _follow(channel: Connection, order: Order, relay: Callable[[], None]) -> Outcome | None:
    with suppress(EOFError, ConnectionError):  # the process has died
        channel.send(order)
        while True:
            relay()
            if channel.poll(_POLL_SECONDS):
                if isinstance(message := channel.recv(), Outcome):
                    return message
                # Above are `drive`, `run` and its decorator, and then the caller.
                warnings.warn(inert(message), RunWarning, stacklevel=5)
    return None


def _wait(process: "subprocess.Popen[bytes]", relay: Callable[[], None]) -> None:
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        relay()


def _stop(process: "subprocess.Popen[bytes]", relay: Callable[[], None]) -> None:
    """Let the run store the calls that are paid for."""
    try:
        process.send_signal(signal.SIGINT)
        _wait(process, relay)
    finally:
        process.kill()
        process.wait()


def _relay_of(log: IO[bytes]) -> Callable[[], None]:
    """Return a function that copies what is new in the log to `sys.stderr`, which a cell shows."""
    decoder, position = codecs.getincrementaldecoder("utf-8")("replace"), 0

    def relay() -> None:
        nonlocal position
        while content := os.pread(log.fileno(), 1 << 16, position):
            position += len(content)
            with suppress(OSError):  # a closed pipe must not end the run
                print(inert(decoder.decode(content)), end="", file=sys.stderr, flush=True)

    return relay
