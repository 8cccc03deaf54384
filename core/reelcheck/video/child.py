"""The decoder process. It answers one request after another on the socket that is its stdin."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from reelcheck.errors import VideoError
from reelcheck.video.cut import cut_clip, measure_clip
from reelcheck.video.decode import stream_clip
from reelcheck.video.partial import PartialVideo, WholeFileNeededError

_CHANNEL = 0
_PR_SET_PDEATHSIG = 1
_MAX_IDLE_SECONDS = 60

# A job, a path, the video's size if that path is a partial copy, and the job's other arguments.
_Request = tuple[str, Path, int | None, tuple[Any, ...]]


def main() -> None:
    # Have the kernel kill this process with its parent, even if a hung decoder holds the GIL.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    requests: SimpleQueue[_Request] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    gc.freeze()  # so that garbage collection after each clip skips the imported modules
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    with open(_CHANNEL, "wb", closefd=False) as replies:
        while True:
            try:
                request = requests.get(timeout=_MAX_IDLE_SECONDS)
            except Empty:
                return
            _send(None, replies)  # accepts the request: a later crash is blamed on it
            _answer(request, requests, replies)
            gc.collect()
            if trim is not None:
                trim(0)  # glibc would keep the freed frames' memory


def _listen(requests: SimpleQueue[_Request]) -> None:
    """Queue the requests that arrive, and end the process when the parent's socket closes."""
    try:
        with open(_CHANNEL, "rb", closefd=False) as channel:
            while True:
                requests.put(pickle.load(channel))
    finally:
        os._exit(1)


def _answer(request: _Request, requests: SimpleQueue[_Request], replies: IO[bytes]) -> None:
    """Run one request, and send its result or its `VideoError`.

    Before that, each image is sent with its index as soon as it is decoded, so none is held here.
    A list asks the parent for those blocks of a partial video.
    """
    job, path, size, arguments = request

    def fetch(blocks: Sequence[int]) -> None:
        _send(list(blocks), replies)
        requests.get()  # if they cannot be had, the parent ends this process

    def whole() -> Path:
        raise WholeFileNeededError

    video = path if size is None else PartialVideo(path, size, fetch, whole)
    decode = partial(stream_clip, take=lambda index, image: _send((index, image), replies))
    jobs: dict[str, Any] = {"decode": decode, "cut": cut_clip, "measure": measure_clip}
    try:
        result = jobs[job](video, *arguments)
    except (VideoError, WholeFileNeededError) as error:
        result = error
    _send(result, replies)


def _send(message: object, replies: IO[bytes]) -> None:
    pickle.dump(message, replies, protocol=5)
    replies.flush()


if __name__ == "__main__":
    main()
