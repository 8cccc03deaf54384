"""Joining a Ray cluster, or starting one that stays on this machine.

Ray reads some settings when it is imported, so this module imports it late, and must be used
before anything else in the process has imported it.
"""

import logging
import os
import secrets
import signal
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from reelcheck.errors import ReelcheckError
from reelcheck.job.request import KEEP_IDLE_WORKERS


def loopback_environment(scratch: Path) -> dict[str, str]:
    """What keeps a new cluster from listening on, or calling out to, any other address."""
    # Without this file in HOME, Ray asks cloud metadata servers where it is, opted out or not.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(scratch),
        "RAY_TMPDIR": str(scratch),
        "RAY_USAGE_STATS_ENABLED": "0",
        # A head that has opted out still reports that it has. Nothing can listen on port 0.
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0/",
        # Despite its name, this is what makes Ray bind to loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def connect(address: str | None) -> Iterator[None]:
    with _embedded() if address is None else _existing(address):
        yield


@contextmanager
def _existing(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise ReelcheckError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _embedded() -> Iterator[None]:
    home = {"HOME": str(Path.home())}
    # Not the usual temporary folder, which can be too deep for the path of a Unix socket.
    with (
        tempfile.TemporaryDirectory(prefix="rc", dir="/tmp", ignore_cleanup_errors=True) as scratch,
        _environment(loopback_environment(Path(scratch)) | KEEP_IDLE_WORKERS),
    ):
        import ray

        try:
            ray.init(
                address="local",
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=False,
                runtime_env={"env_vars": home},  # workers need the model cache and ~/.aws
            )
            os.environ.update(home)
            # Ray's own handler ends the cluster first, and our clean-up would then crash.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            yield
        finally:
            ray.shutdown()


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
