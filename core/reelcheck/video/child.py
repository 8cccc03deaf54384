"""The decoding process: answers one request on the socket that is its standard input."""

import ctypes
import os
import pickle
import signal
import sys
import threading
from dataclasses import replace

from reelcheck.errors import VideoError
from reelcheck.video.decode import decode_clip

_CHANNEL = 0
_PR_SET_PDEATHSIG = 1


def main() -> None:
    path, window, views = pickle.load(sys.stdin.buffer)
    _die_with_parent()
    with open(_CHANNEL, "wb", closefd=False) as replies:
        try:
            clip = decode_clip(path, window, views)
        except VideoError as error:
            pickle.dump(error, replies)
            return
        images, clip = dict(clip.images), replace(clip, images={})
        pickle.dump(clip, replies)
        # Each image is freed once sent, so the two processes hold one copy between them.
        for index in sorted(images):
            pickle.dump(images.pop(index), replies, protocol=5)


def _die_with_parent() -> None:
    # The kernel's signal arrives even if a hung decoder holds the interpreter's lock.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # The watcher covers other systems, and a parent that died before the line above.
    threading.Thread(target=_exit_when_channel_closes, daemon=True).start()


def _exit_when_channel_closes() -> None:
    try:
        os.read(_CHANNEL, 1)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
