"""Writes a small store together with its specs and inputs, so that later releases can rerun it.

An archive that is committed is never written again. From the repository's root:
python -m tests.compat.make_rerun_archive tests/compat/vN-rerun.tar.xz
"""

import json
import os
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from huggingface_hub import constants
from PIL import Image

from tests.compat.make_archive import pack
from tests.compat.released import COMMIT, DATASET, Archived, serve_inputs
from tests.conftest import VENDORS_PORT
from tests.support.clips import write_clip
from tests.support.evaluations import question
from tests.support.scripts import CLAUDE, GEMINI, SERVED, dispute_odd_things
from tests.support.servers.hub import Hub
from tests.support.servers.vendors import Vendors
from tests.support.sleeping.scorer import write_model

A, B = ({"model": f"sample/{name}", "revision": COMMIT} for name in "ab")
CHECK = {"resamples": 100, "finalCheck": {"resamples": 100}}
TABLE = {"questions": f"{DATASET}/questions.json"}
STAR = {"format": "star", "questions": f"{DATASET}/star.json"}
PANEL = {
    "models": [
        A | {"name": "a"},
        B | {"name": "b", "precision": "mixed", "frameSize": 64, "route": "plain"},
        SERVED | {"name": "served", "frameSize": 32},
    ],
    "views": {"base": 2, "shifted": 2, "dense": 3, "reversed": 2},
}
TRIGGER = {"model": "a", "share": 0.34, "baselines": True}
FEW_FRAMES = {"frames": 2, "frameSize": 32}
SPECS = {
    "panel": {
        "dataset": TABLE,
        "panel": PANEL,
        "routing": {"trigger": TRIGGER, "resolver": CLAUDE | FEW_FRAMES},
    },
    "reused": {
        "dataset": TABLE,
        "panel": PANEL,
        "targetCheck": CHECK | {"from": "panel", "allowFailed": True},
    },
    "routed": {"dataset": STAR, "routing": {"primary": GEMINI, "resolver": CLAUDE | FEW_FRAMES}},
    "perturbed": {
        "dataset": STAR,
        "routing": {
            "primary": SERVED | FEW_FRAMES,
            "resolver": B | FEW_FRAMES | {"provider": "local"},
        },
    },
    "local": {
        "dataset": TABLE | {"limit": 2},
        "routing": {"primary": A | FEW_FRAMES | {"provider": "local"}, "resolver": GEMINI},
    },
}


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content, indent=1))


def write_inputs():
    for video in range(4):
        write_clip(Path(f"dataset/v{video}.mp4"), seed=video)
    rows = [question(number, number % 4) for number in range(6)]
    rows[1] |= {"start": 0.25, "end": 0.75}
    rows[2] |= {"end_frame": 5}
    rows[3] |= {"question": "Qu'est-ce que « thing 3 » ?", "options": ["猫", "dog", "dog"]}
    rows[4] |= {"video": "frames", "fps": 2}
    Path("dataset/frames").mkdir()
    for number in range(3):
        Image.new("RGB", (32, 32), (80 * number, 0, 0)).save(f"dataset/frames/{number}.png")
    del rows[5]["answer"]
    write("dataset/questions.json", rows)
    choices = [{"choice": option} for option in ("cat", "dog", "bird")]
    shared = {"start": 0, "end": 0.5, "choices": choices, "answer": "dog"}
    star = [
        {"question_id": f"Sequence_{n}", "question": f"What is thing {n}?", "video_id": f"v{n}"}
        for n in range(2)
    ]
    write("dataset/star.json", [row | shared for row in star])
    for name in "ab":
        write_model(Path("sample", name), Path("log"))
        config = f"hub/models--sample--{name}/snapshots/{COMMIT}/config.json"
        write(config, {"model_type": "qwen3_vl"})
    for name, spec in SPECS.items():
        workers = {"max": 1, "gpus": 0, "cpus": 1}
        usual = {"targetCheck": CHECK, "report": {"thumbnails": 0}, "workers": workers}
        write(f"specs/{name}.json", usual | spec)


def main():
    archive = Path(sys.argv[1]).absolute()
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as monkeypatch,
        Hub() as hub,
        Vendors(VENDORS_PORT) as vendors,
    ):
        os.chdir(folder)
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        vendors.script = dispute_odd_things
        write_inputs()
        serve_inputs(Path(folder), hub, monkeypatch)
        for name in SPECS:
            Archived.named(Path(folder), name).run()
        pack(archive, ["store", "specs", "dataset", "hub"])


if __name__ == "__main__":
    main()
