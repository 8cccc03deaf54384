"""Whole runs of 20,000 and 200,000 questions. Run: python -m benchmarks.scale

`reelcheck run` has its videos and store in MinIO, and one model that answers at once.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

import tests.conftest  # noqa: F401  (points every client at loopback)
from benchmarks.videos import encode_stretch, repeat_stretch
from reelcheck.job.progress import read_progress
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from tests.support.servers import minio
from tests.support.servers.team import document
from tests.support.sleeping import scorer

QUESTIONS_A_CLIP = 29
# How much faster than the job a figure may grow, as timing noise.
SLACK = 1.2
MOST_SECONDS_TO_FIND_ALL_STORED = 60


def write_evaluation(folder: Path, bucket: str, questions: int) -> None:
    stretch, videos = encode_stretch(64, 48, 30), open_store(f"{bucket}/videos")
    rows = [scorer.question(n, f"{n // QUESTIONS_A_CLIP}.mp4") for n in range(questions)]
    with ThreadPoolExecutor(4) as pool:
        names = {row["video"] for row in rows}
        list(pool.map(lambda name: videos.put(name, repeat_stretch(stretch, 1, name)), names))
    spec = {
        "dataset": {"questions": "questions.jsonl", "videos": videos.uri},
        "panel": {"models": [scorer.write_model(folder / "model", folder / "log")]},
        "workers": {"max": 1, "cpus": 1},
    }
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "spec.yaml").write_text(json.dumps(document("scale", spec)))


def s3_requests() -> int:
    time.sleep(11)  # MinIO gathers its metrics every ten seconds
    text = httpx.get(f"{os.environ['AWS_ENDPOINT_URL']}/minio/v2/metrics/cluster", timeout=60).text
    return round(sum(map(float, re.findall(r"(?m)^minio_s3_requests_total\S* (\S+)$", text))))


def measure(folder: Path, questions: int) -> dict[str, float]:
    write_evaluation(folder, bucket := minio.new_bucket(), questions)
    history = Namespace(open_store(f"{bucket}/store"), "default").history("scale")
    environment = os.environ | scorer.ENVIRONMENT | {"REELCHECK_STORE": f"{bucket}/store"}
    options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE, "text": True}
    before, looks, seconds, peaks = s3_requests(), 0, Counter(), Counter()
    driver, last = psutil.Popen(["reelcheck", "run", "spec.yaml"], **options), time.monotonic()
    while driver.poll() is None:
        time.sleep(1)
        progress, looks = read_progress(history, "command-line"), looks + 1
        seconds[progress.phase if progress else "Starting"] += time.monotonic() - last
        last = time.monotonic()
        with suppress(psutil.Error, OSError, TypeError):  # a process has just ended
            peaks["driver"] = peak_megabytes(driver)
            for process in driver.children(recursive=True):
                if "ray::finish_run" in process.cmdline():
                    peaks["final"] = peak_megabytes(process)
    assert f"{4 * questions} calls made" in driver.communicate()[0]
    between, started = s3_requests(), time.monotonic()
    planned = subprocess.run(["reelcheck", "plan", "spec.yaml"], check=True, **options).stdout
    again = time.monotonic() - started
    assert "\n0 calls to make" in planned
    return {
        "whole run, s": seconds.total(),
        **{f"{phase.lower()}, s": seconds[phase] for phase in ("Planning", "Scoring", "Checking")},
        "driver's peak, MB": peaks["driver"],
        "final task's peak, MB": peaks["final"],
        "S3 requests": between - before - looks,
        "finding all stored, s": again,
        "its S3 requests": s3_requests() - between,
    }


def peak_megabytes(process: psutil.Process) -> float:
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1e3
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--questions", type=int, nargs=2, default=[20_000, 200_000])
    sizes = parser.parse_args().questions
    os.environ["MINIO_PROMETHEUS_AUTH_TYPE"] = "public"
    with tempfile.TemporaryDirectory() as folder, minio.started(Path(folder)):
        small, large = (measure(Path(folder, str(size)), size) for size in sizes)
    print(f"questions | {sizes[0]:,} | {sizes[1]:,} | ratio")
    ratios = {name: large[name] / max(small[name], 1) for name in small}
    for name, ratio in ratios.items():
        print(f"{name} | {small[name]:,.0f} | {large[name]:,.0f} | {ratio:.1f}")
    if (
        max(ratios.values()) > SLACK * sizes[1] / sizes[0]
        or large["finding all stored, s"] > MOST_SECONDS_TO_FIND_ALL_STORED
    ):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
