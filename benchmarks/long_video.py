"""What an hour of video costs: the bytes read from S3, and the memory for 768 frames of 1080p.

It reads /proc, so needs Linux. Run it from the repository's root, after `make servers`:
python -m benchmarks.long_video
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.videos import encode_stretch, repeat_stretch
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling, Window

SECONDS = 3600
RATE = 2
KEYFRAME_EVERY = 10
BUDGETS = (None, 1280 * 720, 640 * 360)


@dataclass(frozen=True)
class Peaks:
    """The bytes of a clip's frames, and the highest resident size of the two processes."""

    frames: int
    parent: int
    child: int
    seconds: float


def measure(path: Path, sampling: Sampling) -> Peaks:
    """Decode one view for a fresh parent, since a process's peak never falls."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_decode, path, sampling).result()


def _decode(path: Path, sampling: Sampling) -> Peaks:
    started, parent = time.perf_counter(), psutil.Process()
    clip = decode_with_deadline(path, Window(), {"base": sampling}, deadline_seconds=3600)
    seconds, [child] = time.perf_counter() - started, parent.children()
    held = sum(image.nbytes for image in clip.images.values())
    return Peaks(held, _peak_bytes(parent.pid), _peak_bytes(child.pid), seconds)


def _peak_bytes(pid: int) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def show_memory() -> None:
    print("| `maxPixels` | Frames | Parent's peak | Child's peak | Time |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        stretch, path = encode_stretch(1920, 1080, KEYFRAME_EVERY, RATE), Path(folder) / "hour.mp4"
        path.write_bytes(repeat_stretch(stretch, SECONDS * RATE // KEYFRAME_EVERY, "hour", RATE))
        for budget in BUDGETS:
            peaks = measure(path, Sampling("even", 768, fps=1, max_pixels=budget))
            sizes = (f"{size / 1e6:,.0f} MB" for size in (peaks.frames, peaks.parent, peaks.child))
            print(f"| {budget} | {' | '.join(sizes)} | {peaks.seconds:.0f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["memory", "reads"])
    only = parser.parse_args().only
    if only != "reads":
        show_memory()
    if only != "memory":
        from benchmarks import s3_reads  # its imports would add to the peaks above

        if not s3_reads.main():
            sys.exit("Missed: 16 frames read more than a fifth of the video.")


if __name__ == "__main__":
    main()
