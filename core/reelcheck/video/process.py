"""Reading videos in child processes, because native code that hangs can only be killed.

Success is judged by the child's reply, since exit codes are lost in a parent that ignores SIGCHLD,
as Ray's workers may.
"""

import pickle
import signal
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray

from reelcheck.errors import VideoError
from reelcheck.video.children import Child, keep_child, take_child
from reelcheck.video.fitting import Fitting
from reelcheck.video.partial import PartialVideo, VideoFile, WholeFileNeededError, whole_file
from reelcheck.video.types import Cut, DecodedClip, Extent, Sampling, Window


def decode_with_deadline(
    video: VideoFile,
    window: Window,
    views: Mapping[str, Sampling],
    deadline_seconds: float,
    fitting: Fitting | None = None,
) -> DecodedClip:
    """Run `decode_clip` in a child process. A hang or a crash is raised as a `VideoError`."""
    arguments = (window, dict(views), fitting)
    with suppress(WholeFileNeededError):
        return cast(DecodedClip, _ask("decode", video, arguments, deadline_seconds))
    return cast(DecodedClip, _ask("decode", whole_file(video), arguments, deadline_seconds))


def cut_with_deadline(path: Path, window: Window, folder: Path, deadline_seconds: float) -> Cut:
    """A file that holds the window with its sound: `path` itself, or a new file in `folder`.

    The caller deletes a new file. A failure is a `VideoError` and leaves no file behind.
    """
    target = folder.absolute() / f"{uuid.uuid4().hex}.mp4"
    try:
        cut = cast(Cut, _ask("cut", path, (window, target), deadline_seconds))
    except BaseException:
        with suppress(OSError):
            target.unlink()
        raise
    return replace(cut, path=folder / target.name if cut.path == target else path)


def measure_with_deadline(video: VideoFile, window: Window, deadline_seconds: float) -> Extent:
    """The window's length as it would be cut, and its frames' size as they would be decoded."""
    return cast(Extent, _ask("measure", whole_file(video), (window,), deadline_seconds))


def _ask(
    job: str, video: VideoFile, arguments: tuple[object, ...], deadline_seconds: float
) -> object:
    """Have a child do one job and return its result. A child that died while idle is replaced."""
    path, size = (video.path, video.size) if isinstance(video, PartialVideo) else (video, None)
    path = path.absolute()  # a child stays in the folder it was started in
    request = pickle.dumps((job, path, size, arguments))
    deadline = time.monotonic() + deadline_seconds
    while True:
        child, overdue, is_accepted, is_reusable = take_child(), threading.Event(), False, False
        images: dict[int, NDArray[np.uint8]] = {}
        try:
            with child.channel.makefile("rb") as replies:
                with _killed_at(deadline, child, overdue):
                    child.channel.sendall(request)
                    pickle.load(replies)
                    is_accepted = True
                    reply = _receive(replies, images)
                while isinstance(reply, list):
                    assert isinstance(video, PartialVideo)
                    # Waiting for the network is no fault of the video's, so the clock stops.
                    seconds_left = deadline - time.monotonic()
                    video.fetch(reply)
                    deadline = time.monotonic() + seconds_left
                    with _killed_at(deadline, child, overdue):
                        child.channel.sendall(pickle.dumps(None))
                        reply = _receive(replies, images)
            is_reusable = not overdue.is_set()
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            if overdue.is_set():
                problem = f"decoding was killed at its deadline of {deadline_seconds:g} s"
                raise VideoError(problem) from None
            if child.has_answered and not is_accepted:
                continue  # it ended while idle
            raise VideoError(_describe_crash(child, path)) from None
        finally:
            if is_reusable:
                keep_child(child)
            else:
                child.stop()
        if isinstance(reply, VideoError | WholeFileNeededError):
            raise reply
        return reply


@contextmanager
def _killed_at(deadline: float, child: Child, overdue: threading.Event) -> Iterator[None]:
    """Kill the child and set `overdue` if the block lasts past the deadline."""

    def expire() -> None:
        overdue.set()
        child.process.kill()

    timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    except (EOFError, ConnectionError, pickle.UnpicklingError):
        child.process.wait()  # for its exit code and output, but not past the deadline
        raise
    finally:
        timer.cancel()
        timer.join()  # or it might kill the child during another request


def _receive(replies: IO[bytes], images: dict[int, NDArray[np.uint8]]) -> object:
    """Add the images that arrive to `images`, and return the first other message."""
    while isinstance(reply := pickle.load(replies), tuple):
        index, image = reply
        images[index] = image
    return replace(reply, images=images) if isinstance(reply, DecodedClip) else reply


def _describe_crash(child: Child, path: Path) -> str:
    if child.process.returncode < 0:
        return f"the decoder crashed: {signal.strsignal(-child.process.returncode)}"
    child.output.seek(0)
    lines = child.output.read().decode(errors="replace").strip().splitlines()
    last_words = f": {lines[-1].replace(str(path), 'the video')}" if lines else ""
    return f"the decoder crashed{last_words}"
