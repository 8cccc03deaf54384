"""Joining a Ray cluster, or starting one that stays on this machine.

Ray reads some settings when it is imported, so this module imports it late, and must be used
before anything else in the process has imported it.
"""

import logging
import os
import secrets
import shutil
import signal
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from reelcheck.collect.workers import last_line
from reelcheck.errors import ReelcheckError
from reelcheck.job.request import KEEP_IDLE_WORKERS, NO_USAGE_REPORT

if TYPE_CHECKING:
    from reelcheck_ray.executor import RayExecutor


class RayStartError(ReelcheckError):
    """Ray could not be started or joined."""


def loopback_environment(scratch: Path) -> dict[str, str]:
    """The variables that keep a new cluster from listening on or calling any other address."""
    # Without this file in HOME, Ray asks cloud metadata servers where it is, opted out or not.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(scratch),
        "RAY_TMPDIR": str(scratch),
        **NO_USAGE_REPORT,
        # Despite its name, this is what makes Ray bind to loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def connect(address: str | None) -> Iterator["RayExecutor"]:
    """Join the cluster at `address`, or start one on this machine, and yield its executor."""
    with _embedded() if address is None else _existing(address):
        from reelcheck_ray.executor import RayExecutor

        yield RayExecutor(can_grow=address is not None)


@contextmanager
def _existing(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise RayStartError(
            f"cannot join the Ray cluster at {address}: {last_line(error)}"
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _embedded() -> Iterator[None]:
    home = {"HOME": str(Path.home())}
    # Not the usual temporary folder, which can be too deep for the path of a Unix socket.
    scratch = Path(tempfile.mkdtemp(prefix="rc", dir="/tmp"))
    with ExitStack() as removal, _environment(loopback_environment(scratch) | KEEP_IDLE_WORKERS):
        import ray

        try:
            on_sigterm = signal.getsignal(signal.SIGTERM)
            _start(scratch / "start.log", home)
            removal.callback(shutil.rmtree, scratch, ignore_errors=True)
            os.environ.update(home)
            # Ray's own handler ends the cluster first, and our clean-up would then crash.
            signal.signal(signal.SIGTERM, on_sigterm)
            yield
        finally:
            ray.shutdown()


def _start(log: Path, home: Mapping[str, str]) -> None:
    """Start Ray. What it prints goes to `log`, beside the logs of its own processes."""
    import ray

    with log.open("w") as output, _stderr_sent_to(output):
        try:
            ray.init(
                address="local",
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=False,
                runtime_env={"env_vars": home},  # workers need the model cache and ~/.aws
            )
        except Exception as error:
            traceback.print_exc(file=output)
            raise RayStartError(
                f"Ray could not start, and its logs are in {log.parent}. To run without Ray, add "
                f"--executor local. The cause: {last_line(error)[:200]}"
            ) from error


@contextmanager
def _stderr_sent_to(file: IO[str]) -> Iterator[None]:
    """Redirect the file descriptor itself, since Ray's native code writes straight to it."""
    original = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
