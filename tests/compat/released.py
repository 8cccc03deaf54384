"""Runs the specs of an archive that `make_rerun_archive` wrote, wherever it is unpacked.

A plan holds the locations of its inputs, so a path would tie a run to one machine. These specs name
their dataset and models on the Hub instead, at a fixed commit. The Hub stand-in serves the
dataset, and the Hub's client finds the models in its cache.
"""

import json

from huggingface_hub import constants

from reelcheck.spec.validation import parse_evaluation
from tests.support.evaluations import Project

DATASET = "hf://datasets/sample/clips"
COMMIT = "5" * 40


def serve_inputs(folder, hub, monkeypatch):
    root = folder / "dataset"
    files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*.*")}
    hub.publish(files, DATASET)
    hub.revisions[DATASET] = dict.fromkeys(("main", COMMIT), (COMMIT, files))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))


class Archived(Project):
    @classmethod
    def named(cls, folder, name):
        spec = json.loads((folder / "specs" / f"{name}.json").read_text())
        return cls(folder, rows=[], panel=spec.get("panel"), spec=spec, name=name)

    def document(self):
        head = {"apiVersion": "reelcheck.dev/v1alpha1", "kind": "Evaluation"}
        return head | {"metadata": {"name": self.name}, "spec": self.spec}

    def evaluation(self):
        return parse_evaluation(self.document(), self.name)
