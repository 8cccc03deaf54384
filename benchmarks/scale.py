"""The memory and time of large runs, beside the release's. Run: python -m benchmarks.scale

`reelcheck run` works on Ray, with its videos and store in MinIO, and with models that answer at
once under four views. A figure for each call is the difference between a small and a large run.
Both versions find the stored calls in one store, which today's large run has filled.
With --calls, one run of that size is made with today's code instead.
"""

import argparse
import json
import math
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

import tests.conftest  # noqa: F401  (points every client at loopback)
from benchmarks.footprint import Footprint, footprint_of
from benchmarks.release import release_environment
from benchmarks.videos import encode_stretch, repeat_stretch
from reelcheck.store.backends import open_store
from tests.support.servers import minio
from tests.support.servers.team import document
from tests.support.sleeping import scorer

VIEWS = 4
QUESTIONS_TO_FIND = 200_000
MOST_BYTES_OF_A_RUN = 8 * 2**30


@dataclass(frozen=True)
class Code:
    """How to run one version of Reelcheck with the instant scorer."""

    environment: Mapping[str, str]
    run_options: Sequence[str] = ()


@dataclass(frozen=True)
class Workload:
    questions: int
    models: int
    questions_a_clip: int

    @property
    def calls(self) -> int:
        return self.questions * self.models * VIEWS


@dataclass(frozen=True)
class Project:
    """A folder with an Evaluation, and the bucket with its videos and its store."""

    folder: Path
    bucket: str

    def command(self, code: Code, name: str, *options: str) -> Footprint:
        places = {
            "REELCHECK_STORE": f"{self.bucket}/store",
            "REELCHECK_CACHE": str(self.folder / "cache"),
        }
        environment = {**os.environ, **code.environment, **places}
        return footprint_of(["reelcheck", name, "spec.yaml", *options], self.folder, environment)

    def find_all_stored(self, code: Code) -> Footprint:
        plan = self.command(code, "plan")
        assert "\n0 calls to make" in plan.output, plan.output
        return plan


@dataclass(frozen=True)
class Measured:
    """A whole run, and then `reelcheck plan`, which finds all its calls stored."""

    workload: Workload
    project: Project
    run: Footprint
    requests: int
    plan: Footprint


_PATHS = Path(__file__).with_name("startup"), Path(__file__).parents[1]
TODAY = Code({"PYTHONPATH": os.pathsep.join(map(str, _PATHS))}, ("--executor", "ray"))
Figure = Callable[[Measured], float]
OF_A_RUN: dict[str, Figure] = {
    "Calls": lambda m: m.workload.calls,
    "Whole run, s": lambda m: m.run.wall_seconds,
    "Whole run, CPU s": lambda m: m.run.cpu_seconds.total(),
    "Driver, CPU s": lambda m: m.run.cpu_seconds["driver"],
    "Final task with its helpers, CPU s": lambda m: final_seconds(m.run),
    "Driver's peak, MB": lambda m: m.run.peak("driver") / 1e6,
    "Final task's peak, MB": lambda m: m.run.peak("final") / 1e6,
    "Other workers' peaks meanwhile, MB": lambda m: m.run.peak("helpers") / 1e6,
    "S3 requests": lambda m: m.requests,
    "Finding all stored, s": lambda m: m.plan.wall_seconds,
    "Finding all stored, CPU s": lambda m: m.plan.cpu_seconds.total(),
    "Finding all stored, peak MB": lambda m: m.plan.peak("driver") / 1e6,
}
# Each with its target, if it has one.
OF_A_CALL: dict[str, tuple[Figure, float | None]] = {
    "Final task, B a call": (lambda m: m.run.peak("final"), 300),
    "Final task with its helpers, CPU ms a call": (lambda m: 1e3 * final_seconds(m.run), 0.04),
    "Driver, B a call": (lambda m: m.run.peak("driver"), 150),
    "Driver, CPU ms a call": (lambda m: 1e3 * m.run.cpu_seconds["driver"], None),
    "Whole run, CPU ms a call": (lambda m: 1e3 * m.run.cpu_seconds.total(), None),
}
MOST_SECONDS_TO_FIND = 10


def final_seconds(run: Footprint) -> float:
    return run.cpu_seconds["final"] + run.cpu_seconds["helpers"]


def release_code(folder: Path) -> Code:
    paths = [release_environment(folder)["PYTHONPATH"], folder / "tests/sleeping/startup", folder]
    return Code({"PYTHONPATH": os.pathsep.join(map(str, paths))})


def write_evaluation(folder: Path, bucket: str, workload: Workload) -> None:
    stretch, videos = encode_stretch(64, 48, 30), open_store(f"{bucket}/videos")
    names = [f"{n}.mp4" for n in range(math.ceil(workload.questions / workload.questions_a_clip))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: videos.put(name, repeat_stretch(stretch, 1, name)), names))
    models = [scorer.write_model(folder / f"m{n}", folder / "log") for n in range(workload.models)]
    for config in folder.glob("*/config.json"):  # the release plans only for its own families
        settings = json.loads(config.read_text())
        config.write_text(json.dumps(settings | {"model_type": "qwen3_vl"}))
    spec = {
        "dataset": {"questions": "questions.jsonl", "videos": videos.uri},
        "panel": {"models": models},
        "workers": {"max": 1, "cpus": 1},
    }
    (folder / "spec.yaml").write_text(json.dumps(document("scale", spec)))
    with (folder / "questions.jsonl").open("w") as table:
        for number in range(workload.questions):
            row = scorer.question(number, names[number // workload.questions_a_clip])
            print(json.dumps(row), file=table)


def s3_requests() -> int:
    time.sleep(11)  # MinIO gathers its metrics every ten seconds
    text = httpx.get(f"{os.environ['AWS_ENDPOINT_URL']}/minio/v2/metrics/cluster", timeout=60).text
    return round(sum(map(float, re.findall(r"(?m)^minio_s3_requests_total\S* (\S+)$", text))))


def measure(scratch: Path, code: Code, workload: Workload) -> Measured:
    """The figures go to stderr at once, so that a later failure does not lose them."""
    project = Project(Path(tempfile.mkdtemp(dir=scratch)), minio.new_bucket())
    write_evaluation(project.folder, project.bucket, workload)
    before = s3_requests()
    run = project.command(code, "run", *code.run_options)
    print(f"A run of {workload.calls:,} calls: {run}", file=sys.stderr)
    assert f"{workload.calls} calls made" in run.output, run.output
    assert run.peak("final"), "the final task was not seen"
    requests = s3_requests() - before
    plan = project.find_all_stored(code)
    print(f"Finding them all stored: {plan}", file=sys.stderr)
    return Measured(workload, project, run, requests, plan)


def find_with_release(release: Code, today: Measured) -> Footprint:
    """The release's `plan` on today's store, where it should find the very same run."""
    found = today.project.find_all_stored(release)
    print(f"The release, finding today's {today.workload.calls:,} calls: {found}", file=sys.stderr)
    own, todays = (re.findall(r"Run (\S+):", plan.output) for plan in (found, today.plan))
    if own != todays:
        print(f"The release planned {own}, not {todays}, which may have slowed its finding.")
    return found


def show_runs(runs: Mapping[str, Sequence[Measured]]) -> None:
    columns = [(name, run) for name, own in runs.items() for run in own]
    print("Questions", *(f"{name}, {run.workload.questions:,}" for name, run in columns), sep=" | ")
    for name, figure in OF_A_RUN.items():
        print(name, *(f"{figure(run):,.1f}".removesuffix(".0") for _, run in columns), sep=" | ")


def for_each_call(figure: Figure, small: Measured, large: Measured) -> float:
    return (figure(large) - figure(small)) / (large.workload.calls - small.workload.calls)


def compare(runs: Mapping[str, Sequence[Measured]], found: Mapping[str, Footprint]) -> list[str]:
    """Print each version's figures beside the targets, and return those that today's misses."""
    rows = {
        name: ({code: for_each_call(figure, *own) for code, own in runs.items()}, target)
        for name, (figure, target) in OF_A_CALL.items()
    }
    questions = runs["today"][-1].workload.questions
    finding, is_full_size = f"Finding {questions:,} questions", questions == QUESTIONS_TO_FIND
    rows[f"{finding} all stored, s"] = (
        {code: found[code].wall_seconds for code in runs},
        MOST_SECONDS_TO_FIND if is_full_size else None,
    )
    cpu_seconds = {code: float(found[code].cpu_seconds.total()) for code in runs}
    rows[f"{finding} all stored, CPU s"] = cpu_seconds, None
    print("\nFigure", *runs, "target", sep=" | ")
    for name, (values, target) in rows.items():
        shown = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values.values())
        print(name, *shown, target or "", sep=" | ")
    missed = [name for name, (own, target) in rows.items() if target and own["today"] > target]
    if not is_full_size:
        missed.append(f"Finding {QUESTIONS_TO_FIND:,} questions, which was not measured")
    return missed


def judge_whole_run(run: Footprint) -> list[str]:
    alone, together = run.peak("driver", "final"), run.peak("driver", "final", "helpers")
    print(
        f"\nThe peaks of the driver and the final task add up to {alone / 2**30:.2f} GiB, and with "
        f"the other workers' to {together / 2**30:.2f} GiB. The target is "
        f"{MOST_BYTES_OF_A_RUN / 2**30:g} GiB."
    )
    return ["The run's memory"] if together > MOST_BYTES_OF_A_RUN else []


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"type": int, "nargs": 2, "metavar": ("SMALL", "LARGE")}
    parser.add_argument("--questions", default=[20_000, QUESTIONS_TO_FIND], **sizes)
    parser.add_argument("--release-questions", default=[10_000, 30_000], **sizes)
    parser.add_argument("--without-release", action="store_true")
    parser.add_argument("--calls", type=int, help="make one run of at least so many calls")
    parser.add_argument("--models", type=int, help="default: 1, or 8 with --calls")
    parser.add_argument("--questions-a-clip", type=int, help="default: 29, or 256 with --calls")
    options = parser.parse_args()
    if any(small >= large for small, large in (options.questions, options.release_questions)):
        parser.error("give the smaller number of questions first")
    options.models = options.models or (8 if options.calls else 1)
    options.questions_a_clip = options.questions_a_clip or (256 if options.calls else 29)
    return options


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    os.environ["MINIO_PROMETHEUS_AUTH_TYPE"] = "public"
    with tempfile.TemporaryDirectory() as name, minio.started(scratch := Path(name)) as server:

        def measure_all(code: Code, sizes: Sequence[int]) -> list[Measured]:
            shape = options.models, options.questions_a_clip
            return [measure(scratch, code, Workload(size, *shape)) for size in sizes]

        size = options.calls and math.ceil(options.calls / options.models / VIEWS)
        today = measure_all(TODAY, [size] if size else options.questions)
        runs, found = {"today": today}, {"today": today[-1].plan}
        if not (options.calls or options.without_release):
            release = release_code(scratch / "release")
            runs = {"release": measure_all(release, options.release_questions), **runs}
            found["release"] = find_with_release(release, today[-1])
        server_seconds = sum(psutil.Process(server.pid).cpu_times()[:2])
    show_runs(runs)
    print(f"Besides, MinIO took {server_seconds:.0f} CPU s, this script {time.process_time():.0f}.")
    if missed := judge_whole_run(today[0].run) if options.calls else compare(runs, found):
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
