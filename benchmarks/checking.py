"""`reelcheck check` at HERBench's size and ten times that. Run: python -m benchmarks.checking"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.panels import simulate_panel, video_numbers

VIDEOS, QUESTIONS = 68, 1971
MAX_SECONDS = 15
MAX_RATIO = 12


def write_tables(folder: Path, scale: int) -> None:
    random = np.random.default_rng(0)
    video = video_numbers(random, scale * VIDEOS, QUESTIONS / VIDEOS)
    responses, labels = simulate_panel(random, video, scale * VIDEOS // 2, views=4)
    pyarrow.csv.write_csv(responses.to_table(), folder / "responses.csv")
    answers = pa.table({"question_id": list(labels), "answer": list(labels.values())})
    pyarrow.csv.write_csv(answers, folder / "labels.csv")


def seconds_for(scale: int, policy: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder), scale)
        command = [Path(sys.executable).with_name("reelcheck"), "check", "responses.csv"]
        options = ["--labels", "labels.csv", "--output", "out", "--policy", policy]
        started = time.monotonic()
        subprocess.run([*command, *options], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - started


def main() -> None:
    print(f"policy | {QUESTIONS:,} questions | {10 * QUESTIONS:,} questions | ratio")
    missed = False
    for policy in ("paper", "extended"):
        small, large = seconds_for(1, policy), seconds_for(10, policy)
        print(f"{policy} | {small:.1f} s | {large:.1f} s | {large / small:.1f}", flush=True)
        missed |= small > MAX_SECONDS or large / small > MAX_RATIO
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
