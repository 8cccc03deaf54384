"""Writes the archive of a new format version. One that is committed is never written again.

Run it from the repository's root: python -m tests.compat.make_archive tests/compat/vN.tar.xz
"""

import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from reelcheck.spec.validation import parse_evaluation
from tests.conftest import VENDORS_PORT
from tests.support.commands import reelcheck
from tests.support.scripts import CLAUDE, GEMINI, dispute_odd_things
from tests.support.servers import minio
from tests.support.servers.vendors import Vendors
from tests.support.simulated import QUICK, Simulated

TREES = {"developmentHgb": {"iterations": 8, "minLowerBound": -1000}, "development": ["logistic"]}
CHECKS = {
    "logistic": {"pilotLogistic": {"minLowerBound": -1000}},
    "pool": {"policy": "extended", "maxRisk": 0.3, "pilotLogistic": {"minLowerBound": 1000}},
    "trees": TREES | {"pilotLogistic": {"minLowerBound": 1000}},
}


class InS3(Simulated):
    """So that no plan holds a path of the machine that made it."""

    def evaluation(self):
        document = self.document()
        minio.upload(self.folder, f"s3://sample/{self.folder}")
        document["spec"]["dataset"] = {"questions": f"s3://sample/{self.folder}/questions.json"}
        return parse_evaluation(document, self.name)


def write_runs():
    from tests.support.tiny_models import build_tiny_model

    minio.s3.client().create_bucket(Bucket="sample")
    minio.upload(build_tiny_model("qwen3_vl", Path("model")), "s3://sample/model")
    for name, check in CHECKS.items():
        first = 100 if name == "logistic" else 0
        project = InS3.on(Path(f"data-{first}"), "s3://sample/model", 20, 10, first)
        project.name, project.store_uri, project.spec["targetCheck"] = name, "store", QUICK | check
        for row in project.rows:
            row["group_id"] = f"{first}/{row['video']}"
        if name == "pool":
            trigger = {"model": "a", "share": 0.02}
            project.spec["routing"] = {"trigger": trigger, "resolver": CLAUDE | {"frames": 1}}
        project.run()
        assert (
            reelcheck(
                "export", name, "--store=store", f"--output={name}.json", "--allow-failed"
            ).code
            == 0
        )
    project.name, project.rows, project.panel["models"] = "routed", project.rows[:2], []
    project.spec = {"routing": {"primary": GEMINI, "resolver": CLAUDE | {"frames": 1}}}
    project.run()


def pack(archive, names):
    """Tables and pages are left out, because they are drawn again from the rest."""
    for tables in Path("store").glob("*/runs/*/*/results/*/tables"):
        shutil.rmtree(tables)
        (tables.parent / "report.html").unlink()
    with tarfile.open(archive, "x:xz") as packed:
        for name in names:
            packed.add(
                name, filter=lambda info: info.replace(uname="", gname="", mtime=0, deep=False)
            )


def main():
    archive = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder, minio.started(Path(folder)):
        os.chdir(folder)
        with Vendors(VENDORS_PORT) as vendors:
            vendors.script = dispute_odd_things
            write_runs()
        pack(archive, ["store", *(f"{name}.json" for name in CHECKS)])


if __name__ == "__main__":
    main()
