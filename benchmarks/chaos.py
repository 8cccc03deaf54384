"""Runs under random faults must end as an undisturbed one does. Run: python -m benchmarks.chaos

The operator, API server, Ray and MinIO are real. The scorer sleeps, and is deterministic. Each run
is a suite of two datasets with most questions in common, which two models score and a third answers
in writing.
"""

import argparse
import json
import os
import random
import signal
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path

import psutil

import tests.conftest  # noqa: F401  (points every client at loopback)
from reelcheck.files import s3
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.pipeline.verify import verify_run
from reelcheck.results.report import Report
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store import layout, parquet
from reelcheck.store.backends import open_store
from tests.support.clips import write_clip
from tests.support.servers import control_plane, minio
from tests.support.servers.existing_ray import ExistingRay
from tests.support.servers.processes import eventually
from tests.support.servers.team import Team, document
from tests.support.sleeping import scorer

FAULTS = ("worker", "node", "driver", "operator", "s3", "rival")
FAULTS_IN_A_ROUND = 3
CLIPS, QUESTIONS, VIEWS = 24, 192, {"base": 4, "reversed": 2}
DATASETS = {"early": range(20), "late": range(4, CLIPS)}  # the clips of each
MODELS = {"first": {}, "second": {}, "writer": {"answer": "generate"}}
UNITS, CALLS = CLIPS * len(MODELS), QUESTIONS * (2 * len(VIEWS) + 1)
NODE_SETTINGS = scorer.ENVIRONMENT | {
    "RAY_health_check_initial_delay_ms": "1000",
    "RAY_health_check_period_ms": "2000",
}


class World:
    """What lasts from round to round."""

    def __init__(self, folder: Path, outage_seconds: float, stack: ExitStack) -> None:
        self.outage_seconds = outage_seconds
        self.folder, self.log = folder, folder / "scorers.log"
        self.s3 = stack.enter_context(ExitStack())
        self.start_s3()
        self.plane = stack.enter_context(control_plane.started(folder, controllers=False))
        self.ray = stack.enter_context(closing(ExistingRay(folder / "ray.log")))
        for gpus in (0, 1, 1):
            self.add_node(gpus)
        for clip in range(CLIPS):
            write_clip(folder / "dataset" / f"{clip}.mp4", seed=clip)
        for name, clips in DATASETS.items():
            numbers = [n for n in range(QUESTIONS) if n % CLIPS in clips]
            rows = [scorer.question(n, f"{n % CLIPS}.mp4") for n in numbers]
            (folder / "dataset" / f"{name}.json").write_text(json.dumps(rows))
        minio.upload(folder / "dataset", data := minio.new_bucket())
        models = [
            scorer.write_model(folder / "models" / name, self.log, 0.3) | settings
            for name, settings in MODELS.items()
        ]
        self.spec = {
            "datasets": [{"name": name, "questions": f"{data}/{name}.json"} for name in DATASETS],
            "panel": {"models": models, "views": VIEWS},
            "targetCheck": {"resamples": 200, "finalCheck": {"resamples": 200}},
            "report": {"thumbnails": 0},
            "workers": {"max": 2, "gpus": 1},
        }

    def start_s3(self) -> None:
        self.minio = self.s3.enter_context(minio.started(self.folder))

    def add_node(self, gpus: int) -> None:
        own = {"REELCHECK_CACHE": str(self.folder / uuid.uuid4().hex)}
        self.ray.add(os.environ | NODE_SETTINGS | own, cpus=gpus, gpus=gpus)

    def processes(self, *marks: str) -> list[psutil.Process]:
        """Among this program's own descendants."""
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if any(mark in " ".join(process.cmdline()) for mark in marks):
                    found.append(process)
        return found


class Round:
    """One Evaluation in a new namespace and bucket. Each fault says whether it found a victim."""

    def __init__(self, world: World, chance: random.Random, stack: ExitStack) -> None:
        self.world, self.chance, self.rival_job = world, chance, None
        self.bucket, self.team = minio.new_bucket(), Team(world.plane, world.folder)
        self.store = open_store(f"{self.bucket}/store")
        # Every version is kept, so that a decision that was written over would show.
        s3.client().put_bucket_versioning(
            Bucket=self.bucket.removeprefix("s3://"), VersioningConfiguration={"Status": "Enabled"}
        )
        self.team.add_secret("ray", auth_token=world.ray.token)
        cluster = {"address": str(world.ray.http.base_url), "tokenSecret": "ray"}
        self.team.install(
            self.store.uri, existingCluster=cluster | {"folders": [str(world.folder)]}
        )
        self.operators = stack.enter_context(ExitStack())
        self.operator_process = self.operators.enter_context(self.team.operator())

    def play(self, faults: list[str]) -> list[str]:
        """A fault's moment is a number of scored clips: from none, while planning, to all."""
        self.world.log.unlink(missing_ok=True)
        self.team.apply(document("trial", self.world.spec))
        moments = sorted(min(UNITS, max(0, self.chance.randint(-6, UNITS + 8))) for _ in faults)
        struck = []
        for fault, moment in zip(faults, moments, strict=True):
            eventually(lambda at=moment: self.ended() or self.scored() >= at, 600)
            time.sleep(self.chance.uniform(0, 0.5 if 0 < moment < UNITS else 3))
            if eventually(lambda f=fault: self.ended() or (getattr(self, f)() and f), 600) == fault:
                struck.append(f"{fault}@{moment}")
        eventually(self.ended, 900)
        assert self.team.status()["phase"] == "Complete", self.team.status()
        if self.rival_job:
            ending = eventually(lambda: (job := self.rival_job())["end_time"] and job, 600)
            assert ending["status"] == "SUCCEEDED", ending["message"]
        return struck

    def scored(self) -> int:
        return sum(len(scorer.events(self.world.log, kind)) for kind in ("score", "generate"))

    def ended(self) -> bool:
        return self.team.status().get("phase") in ("Complete", "Failed")

    def worker(self) -> bool:
        return self._kill(self.world.processes("ray::ScoringA", "ray::decode", "ray::finish_run"))

    def node(self) -> bool:
        raylets = [p for p in self.world.processes(",GPU,1") if p.name() == "raylet"]
        if killed := self._kill(raylets, whole_tree=True):
            self.world.add_node(gpus=1)
        return killed

    def driver(self) -> bool:
        drivers = [p for p in self.world.processes("-m reelcheck_ray.job") if is_python(p)]
        return self._kill([p for p in drivers if order_of(p) != "rival"])

    def operator(self) -> bool:
        self.operator_process.kill()
        self.operators.close()
        self.operator_process = self.operators.enter_context(self.team.operator())
        return True

    def s3(self) -> bool:
        self.world.minio.kill()
        self.world.s3.close()
        time.sleep(self.world.outage_seconds)
        self.world.start_s3()
        return True

    def rival(self) -> bool:
        given = document("trial", self.world.spec)
        given["metadata"]["namespace"] = self.team.namespace
        order = JobOrder(
            job="rival",
            evaluation=Evaluation.model_validate(given),
            store=self.store.uri,
            permissions=Permissions(store=self.store.uri, folders=[str(self.world.folder)]),
        )
        http = self.world.ray.http
        job = http.post("/api/jobs/", json={"entrypoint": order.entrypoint()}).json()["job_id"]
        self.rival_job = lambda: http.get(f"/api/jobs/{job}").json()
        return True

    def _kill(self, candidates: list[psutil.Process], whole_tree: bool = False) -> bool:
        with suppress(psutil.Error, IndexError):
            victim = self.chance.choice(candidates)
            for process in [victim, *(victim.children(recursive=True) if whole_tree else ())]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
            return True
        return False

    def outcome(self) -> tuple[object, ...]:
        """All that must equal the undisturbed run's."""
        namespace = layout.Namespace(self.store, self.team.namespace)
        objects = [
            parquet.from_bytes(namespace.records.get(k), k) for k in namespace.records.list()
        ]
        rows = [row for table in objects for row in table.to_pylist()]
        records = [(row["key"], row["text"] or row["probabilities"]) for row in rows]
        assert len(dict(records)) == CALLS, "a record was lost"
        assert len(records) == CALLS, "a record was doubled"
        pages = s3.client().get_paginator("list_object_versions")
        decisions = {
            (version["Key"], version["ETag"])
            for page in pages.paginate(Bucket=self.bucket.removeprefix("s3://"))
            for version in page["Versions"]
            if version["Key"].endswith(layout.DECISION)
        }
        assert len(decisions) == len(DATASETS), f"each dataset needs one decision: {decisions}"
        return dict(records), *(results_of(namespace, name) for name in DATASETS)


def results_of(namespace: layout.Namespace, dataset: str) -> tuple[object, ...]:
    run = namespace.find_run(f"trial:{dataset}")
    report: Report = verify_run(namespace, run)
    assert report.reliability, "there is no target check"
    assert report.generating, "there are no generated answers"
    folder = run.results(run.require_finished())
    tables = [folder.get(name) for name in (layout.PREDICTIONS, layout.ANSWERS)]
    return report.reliability, report.accuracy, report.generating, report.failures, tables


def is_python(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.name().startswith("python")
    return False


def order_of(driver: psutil.Process) -> str:
    with suppress(psutil.Error, IndexError):
        return JobOrder.from_argument(driver.cmdline()[-1]).job
    return ""


def deal(chance: random.Random) -> Iterator[str]:
    """From one shuffled deck after another, so that two rounds already meet every fault."""
    while True:
        yield from chance.sample(FAULTS, len(FAULTS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--outage", type=float, default=30, help="seconds without S3")
    options = parser.parse_args()
    deck, tally, expected = deal(random.Random(options.seed)), Counter(), None
    with tempfile.TemporaryDirectory() as folder, ExitStack() as lasting:
        world = World(Path(folder), options.outage, lasting)
        for number in range(options.rounds + 1):
            faults, started = list(islice(deck, FAULTS_IN_A_ROUND if number else 0)), time.time()
            with ExitStack() as stack:
                played = Round(world, random.Random(f"{options.seed}/{number}"), stack)
                struck = played.play(faults)
            again = played.scored() - UNITS
            print(
                f"round {number}: {', '.join(struck) or 'undisturbed'}; "
                f"{again} clips scored again; {time.time() - started:.0f} s",
                flush=True,
            )
            outcome = played.outcome()
            assert outcome == (expected := expected or outcome), "the results differ"
            tally.update(fault.partition("@")[0] for fault in struck)
            tally["clips scored again"] += again
    print(
        f"All {options.rounds} rounds gave the undisturbed results: {dict(sorted(tally.items()))}"
    )


if __name__ == "__main__":
    main()
