"""`reelcheck check` at HERBench's size and ten times that. Run: python -m benchmarks.checking

The release runs on the same tables, and must reach the same result. The targets are shares of its
CPU time, which other work on the machine disturbs less than the wall time.
"""

import argparse
import compileall
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.panels import simulate_panel, video_numbers
from benchmarks.release import release_environment

VIDEOS, QUESTIONS = 68, 1971
MOST_OF_THE_RELEASE = {1: 1 / 2, 10: 1 / 3}  # by how many times HERBench's size the tables are


class Measured(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    selected: list[str]
    gain: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.1f} | {self.wall_seconds:.1f} | {self.peak_megabytes:.0f}"


def write_tables(folder: Path, scale: int) -> None:
    random = np.random.default_rng(0)
    video = video_numbers(random, scale * VIDEOS, QUESTIONS / VIDEOS)
    responses, labels = simulate_panel(random, video, scale * VIDEOS // 2, views=4)
    pyarrow.csv.write_csv(responses.to_table(), folder / "responses.csv")
    answers = pa.table({"question_id": list(labels), "answer": list(labels.values())})
    pyarrow.csv.write_csv(answers, folder / "labels.csv")


def measure(folder: Path, policy: str, variables: Mapping[str, str]) -> Measured:
    output = Path(tempfile.mkdtemp(dir=folder))
    command = [str(Path(sys.executable).with_name("reelcheck")), "check", "responses.csv"]
    command += ["--labels", "labels.csv", "--output", str(output), "--policy", policy]
    started, environment = time.monotonic(), {**os.environ, **variables}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit("The check failed.")
    result = json.loads((output / "report.json").read_text())["reliability"]
    selected = [model["selected"] for model in result["models"].values()]
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Measured(cpu_seconds, seconds, usage.ru_maxrss / 1024, selected, result["gain"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", choices=("paper", "extended"), default="paper")
    policy, missed = parser.parse_args().policy, False
    print("questions | release: CPU s | wall s | MB | today: CPU s | wall s | MB | share | target")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release = release_environment(folder / "release")
        # An installed package is compiled already, so neither side may spend time on that.
        for code in (folder / "release", Path(__file__).parents[1]):
            for package in ("core", "cli"):
                compileall.compile_dir(code / package, quiet=1)
        for scale, target in MOST_OF_THE_RELEASE.items():
            write_tables(folder, scale)
            then, now = measure(folder, policy, release), measure(folder, policy, {})
            share = now.cpu_seconds / then.cpu_seconds
            print(
                f"{scale * QUESTIONS:,} | {then} | {now} | {share:.2f} | {target:.2f}", flush=True
            )
            if now.selected != then.selected or not math.isclose(now.gain, then.gain, rel_tol=1e-6):
                sys.exit("The result differs from the release's.")
            missed |= share > target
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
