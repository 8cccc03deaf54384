"""Runs the decoder in a process of its own, since native code that hangs can only be killed.

The child is a fresh interpreter: forking a threaded worker is unsafe, and `multiprocessing` would
import the worker's `__main__` again. Success is judged by the reply, because exit codes are lost
in a parent that ignores SIGCHLD, as Ray's workers may.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO

from reelcheck.errors import VideoError
from reelcheck.video.types import DecodedClip, Sampling, Window


def decode_with_deadline(
    path: Path, window: Window, views: Mapping[str, Sampling], deadline_seconds: float
) -> DecodedClip:
    """`decode_clip`, with a hang or a crash turned into a `VideoError`."""
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryFile() as output:
        with theirs:
            child = _start_child(theirs, output)
        overdue = threading.Event()

        def expire() -> None:
            overdue.set()
            child.kill()

        timer = threading.Timer(min(deadline_seconds, threading.TIMEOUT_MAX), expire)
        try:
            timer.start()
            ours.settimeout(None)  # whatever default another library has set
            ours.sendall(pickle.dumps((path, window, dict(views))))
            with ours.makefile("rb") as replies:
                return _receive_clip(replies)
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            child.wait()
            if overdue.is_set():
                raise VideoError(
                    f"decoding was killed at its deadline of {deadline_seconds:g} s"
                ) from None
            raise VideoError(_describe_crash(child.returncode, output, path)) from None
        finally:
            timer.cancel()
            child.kill()
            child.wait()


def _start_child(channel: socket.socket, output: IO[bytes]) -> "subprocess.Popen[bytes]":
    channel.settimeout(None)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),  # Ray adds a job's code to the path at run time
        "OPENBLAS_NUM_THREADS": "1",  # or importing numpy starts a thread for every core
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "reelcheck.video.child"],
        stdin=channel.fileno(),
        stdout=output,
        stderr=output,
        env=environment,
    )


def _receive_clip(replies: IO[bytes]) -> DecodedClip:
    reply: DecodedClip | VideoError = pickle.load(replies)
    if isinstance(reply, VideoError):
        raise reply
    indices = sorted({index for view in reply.views.values() for index in view.indices})
    return replace(reply, images={index: pickle.load(replies) for index in indices})


def _describe_crash(exit_code: int, output: IO[bytes], path: Path) -> str:
    if exit_code < 0:
        return f"the decoder crashed: {signal.strsignal(-exit_code)}"
    output.seek(0)
    lines = output.read().decode(errors="replace").strip().splitlines()
    if not lines:
        return "the decoder crashed"
    return f"the decoder crashed: {lines[-1].replace(str(path), 'the video')}"
