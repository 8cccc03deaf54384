"""The release could pass a final check on a lower bound of 0 that was rounded up."""

import json
import tarfile
from pathlib import Path

import pytest

from reelcheck.errors import IntegrityError
from reelcheck.pipeline.verify import CORRECTED_VERDICT, checked_report
from reelcheck.reliability.final_check import follows_from_own_figures
from reelcheck.runs.output import Results
from reelcheck.spec.target_check import FinalCheck
from reelcheck.store.backends import open_store
from tests.support.commands import reelcheck


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("v1-rounded.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "out"


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.mark.slow
def test_it_verifies_and_is_drawn_again_with_the_corrected_verdict(folder):
    stored = report_in(folder)["reliability"]
    assert stored["passed"]
    assert 0 < stored["interval"][0] < 1e-12
    for command in ("verify", "report", "verify"):
        done = reelcheck(command, folder)
        assert done.code == 0, done.err
        if command == "verify":
            assert f"{CORRECTED_VERDICT}\nNot passed" in done.out
    assert report_in(folder)["reliability"]["passed"] is False
    assert report_in(folder)["warnings"].count(CORRECTED_VERDICT) == 1


@pytest.mark.parametrize(
    "forge",
    [
        lambda check: check.update(interval=[0, check["interval"][1]]),
        lambda check: check.update(interval=[1e-6, check["interval"][1]]),
        lambda check: check.update(passed=False),
        lambda check: check["criteria"].pop(),
        lambda check: (check["criteria"][0].update(met=False), check.update(passed=False)),
    ],
)
def test_a_verdict_that_rounding_does_not_explain_is_refused(folder, forge):
    report = report_in(folder)
    forge(report["reliability"])
    (folder / "report.json").write_text(json.dumps(report))
    with pytest.raises(IntegrityError, match="does not follow from the data: /reliability/"):
        checked_report(Results.at(open_store(str(folder))))


def test_rounding_does_not_explain_a_verdict_on_a_check_that_was_not_evaluated(folder):
    check = Results.at(open_store(str(folder))).report().reliability
    unjudged = {"evaluated": False, "interval": None, "criteria": [], "passed": None}
    fresh = check.model_copy(update=unjudged)
    criteria = [
        one.model_copy(update={"met": one.name != "IntervalAboveZero"})
        for one in check.criteria[1:-1]
    ]
    forged = fresh.model_copy(update={"criteria": criteria, "passed": False})
    limits = FinalCheck()
    assert not follows_from_own_figures(forged, fresh, limits)
