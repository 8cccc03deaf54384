"""Starting and stopping real servers on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[2] / ".tools" / "bin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def require_programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(
            f"needs {', '.join(missing)}; `make test` gets the servers with micromamba, mamba or "
            "conda, and Prometheus with apt-get"
        )


@contextmanager
def running(command, log, inherited=os.environ, **environment):
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=inherited | environment,
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def eventually(probe, seconds=120):
    """The first truthy result. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.2)
    return result
