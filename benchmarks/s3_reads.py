"""The bytes of an hour-long video that MinIO sends for a run. `benchmarks.long_video` runs this.

Each run is a whole `reelcheck run` with its report, on a node that holds nothing of the video. Its
model answers at once. The bytes are MinIO's own count for the bucket, which holds only the video.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import pyarrow.parquet as pq

import tests.conftest  # noqa: F401  (points every client at loopback)
from benchmarks.videos import RATE, encode_stretch, repeat_stretch
from reelcheck.files import s3
from reelcheck.store.backends import open_store
from tests.support.servers import minio
from tests.support.servers.team import document
from tests.support.sleeping import scorer

SECONDS = 3600
KEYFRAME_EVERY = 250  # x264's default
MOST_SHARE = 1 / 5
SIXTEEN = {"base": 16}
FOUR_VIEWS = {"base": 16, "shifted": 8, "dense": 24, "reversed": 8}
# Each run's models, views and cache limit. With no cache, the report's frames are fetched again, as
# on a cluster's head.
RUNS = {
    "One model, 16 frames": (1, SIXTEEN, "20"),
    "The same, with no cache": (1, SIXTEEN, "0"),
    "Three models, four views": (3, FOUR_VIEWS, "20"),
}


def sent_bytes(bucket: str) -> int:
    time.sleep(11)  # MinIO gathers its metrics every ten seconds
    text = httpx.get(f"{os.environ['AWS_ENDPOINT_URL']}/minio/v2/metrics/bucket", timeout=60).text
    name, _ = s3.bucket_and_key(bucket)
    counts = re.findall(rf'(?m)^minio_bucket_traffic_sent_bytes{{bucket="{name}".* (\S+)$', text)
    return round(sum(map(float, counts)))


def reelcheck(
    command: str, scratch: Path, bucket: str, run: tuple[int, dict[str, int], str]
) -> str:
    """Run a command with new models and an empty cache, and return the evaluation's name."""
    (count, views, cache_gb), folder = run, Path(tempfile.mkdtemp(dir=scratch))
    name = f"run-{len(list(scratch.iterdir()))}"
    models = [scorer.write_model(folder / f"{name}-{n}", folder / "log") for n in range(count)]
    spec = {
        "dataset": {"questions": "questions.jsonl", "videos": bucket},
        "panel": {"models": models, "views": views},
    }
    (folder / "spec.yaml").write_text(json.dumps(document(name, spec)))
    (folder / "questions.jsonl").write_text(json.dumps(scorer.question(0, "hour.mp4")))
    places = {"REELCHECK_STORE": scratch / "store", "REELCHECK_CACHE": folder / "cache"}
    environment = {**os.environ, **scorer.ENVIRONMENT, **places, "REELCHECK_CACHE_GB": cache_gb}
    done = subprocess.run(
        ["reelcheck", command, "spec.yaml"],
        cwd=folder,
        env={key: str(value) for key, value in environment.items()},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return name


def thumbnails_of(store: Path, name: str) -> int:
    [details] = (path for path in store.rglob("details.parquet") if name in path.parts)
    [[gallery, *_]] = pq.read_table(details)["galleries"].to_pylist()
    return len(gallery["images"])


def main() -> bool:
    """Print the table, and return whether 16 frames stayed within their share."""
    os.environ["MINIO_PROMETHEUS_AUTH_TYPE"] = "public"
    with tempfile.TemporaryDirectory() as folder, minio.started(scratch := Path(folder)):
        stretch, bucket = encode_stretch(640, 360, KEYFRAME_EVERY), minio.new_bucket()
        video = repeat_stretch(stretch, SECONDS * RATE // KEYFRAME_EVERY, "hour")
        open_store(bucket).put("hour.mp4", video)
        print(f"The video has {len(video) / 1e6:,.0f} MB.\n")
        print("| Run | Sent by MinIO | Share of the video |\n|---|---|---|")
        before, is_met = sent_bytes(bucket), True
        for title, run in {"The first plan's checksum": None, **RUNS}.items():
            name = reelcheck("run" if run else "plan", scratch, bucket, run or (1, SIXTEEN, "20"))
            sent, before = (after := sent_bytes(bucket)) - before, after
            print(f"| {title} | {sent / 1e6:,.1f} MB | {sent / len(video):.1%} |", flush=True)
            if run and run[1] == SIXTEEN:
                assert thumbnails_of(scratch / "store", name) == SIXTEEN["base"]
                is_met &= 0 < sent <= MOST_SHARE * len(video)
    return is_met
