"""Has release 0.1 write a check that passed on a lower bound of 0, rounded up to 2e-14.

The committed archive is never written again. From the repository's root, with that release
unpacked in RELEASE: PYTHONPATH=RELEASE/core python tests/compat/make_rounded_archive.py ARCHIVE
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from reelcheck.check import check_saved
from reelcheck.spec import TargetCheck

SEED = 25  # the first on which the rounding goes up
# So few that over 2.5% of the resamples miss them all, and then gain nothing.
MISLEADING_TEST_QUESTIONS = (43, 44, 48)


def write_tables():
    random, responses, labels = np.random.default_rng(SEED), [], []
    for number in range(60):
        is_right, is_pilot = number % 5 < 3, number < 40
        misleads = number % 4 == 0 if is_pilot else number in MISLEADING_TEST_QUESTIONS
        own = random.uniform(0.6, 0.75) + 0.2 * (is_right != misleads)
        peer = random.uniform(0.8, 0.99) if is_right else random.uniform(0.01, 0.2)
        key = {"question_id": f"q{number:02}", "group_id": f"v{number:02}"}
        labels.append(key | {"answer": "A" if is_right else "B"})
        key |= {"split": "pilot" if is_pilot else "test", "view": "base"}
        for model, p in (("own", own), ("peer", peer)):
            responses.append(key | {"model": model, "p_A": p, "p_B": 1 - p})
    Path("responses.json").write_text(json.dumps(responses))
    Path("labels.json").write_text(json.dumps(labels))


def main():
    archive = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_tables()
        settings = {"resamples": 200, "seed": SEED, "finalCheck": {"resamples": 200}}
        report = check_saved(
            "responses.json", "labels.json", "out", settings=TargetCheck.model_validate(settings)
        )
        assert report.reliability.passed
        assert report.reliability.interval[0] < 1e-12
        with tarfile.open(archive, "x:xz") as packed:
            for path in sorted({*Path("out").glob("*.*")} - {Path("out/report.html")}):
                packed.add(
                    path, filter=lambda info: info.replace(uname="", gname="", mtime=0, deep=False)
                )


if __name__ == "__main__":
    main()
