"""The release's results have no list of checksums, and are checked by what they do have."""

import shutil
import tarfile
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random

import pytest

from reelcheck.comparison.grading import read_graded
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.runs.output import Results
from reelcheck.store import layout
from reelcheck.store.backends import open_store
from tests.support.commands import reelcheck
from tests.support.damage import files_in, flipped
from tests.support.panels import one_other_fold_assignment, simulate  # noqa: F401


@pytest.fixture
def released(tmp_path):
    """Copies a released run to a folder, as the release's --output did."""
    with tarfile.open(Path(__file__).with_name("v1-rerun.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    namespace = layout.Namespace(open_store(str(tmp_path / "store")), "default")

    def copy(name, folder=tmp_path / "out"):
        run = namespace.find_run(name)
        shutil.copytree(run.results(run.require_finished()).uri, folder, dirs_exist_ok=True)
        for path in Path(run.store.uri).glob("*.*"):
            if path.name not in ("newest.json", layout.FAILURES):
                shutil.copy(path, folder)
        return folder

    return copy


def graded(folder):
    """All that a comparison reads. Nothing in such a folder vouches for a reply's own checksum."""
    run = read_graded(Results.at(open_store(str(folder))))
    models = {model: answers.to_pylist() for model, answers in run.models.items()}
    for answer in chain.from_iterable(models.values()):
        answer["replies"] = {name.partition("/")[0] for name in answer["replies"] or ()}
    return replace(run, models=models)


@pytest.mark.parametrize(
    ("run", "name"),
    [
        ("reused", layout.PREDICTIONS),
        ("panel", layout.ESCALATION),
        ("perturbed", layout.ROUTING),
        ("routed", layout.MANIFEST),
        ("routed", layout.DETAILS),
        ("reused", layout.SEAL),
        ("reused", layout.TEST_LABELS),
    ],
)
def test_a_flipped_bit_is_named_or_changes_no_answer(released, run, name):
    folder, random, named = released(run), Random(name), 0
    whole = graded(folder)
    for _ in range(30):
        with flipped(folder / name, random) as bit:
            try:
                assert graded(folder) == whole, bit
            except (IntegrityError, NewerFormatError) as error:
                named += 1
                assert name in str(error), bit  # noqa: PT017
    assert named


def test_a_changed_figure_is_not_drawn(released):
    path = released("routed") / layout.REPORT_JSON
    path.write_text(path.read_text().replace('"labelledVideos": ', '"labelledVideos": 1'))
    outcome = reelcheck("report", path.parent)
    assert (outcome.code, outcome.out, str(path) in outcome.err) == (1, "", True)


def test_drawing_a_released_result_gives_it_checksums(released):
    folder = released("reused")
    assert reelcheck("report", folder).code == 0
    assert Results.at(open_store(str(folder))).report().reliability.calls_per_question > 1
    assert reelcheck("verify", folder).code == 0
    with flipped(folder / layout.DETAILS, Random(0)):
        assert "details.parquet has changed" in reelcheck("verify", folder).err


def test_a_folder_that_the_release_used_twice_is_refused_and_then_replaced(released, tmp_path):
    released("reused")
    folder = released("routed")
    for command in ("verify", "report"):
        assert "belongs to another result" in reelcheck(command, folder).err
    (folder / "tables").mkdir()
    for name in ("routing", "mine"):
        (folder / f"tables/{name}.csv").write_text("a\n1\n")
        (folder / f"tables/{name}.json").write_text('[{"a": 1}]\n')
    for place in (tmp_path, tmp_path / "alone"):
        simulate(videos=6, per_video=2, models=("m",)).check(place)
    # The plan that vouched for the bundle was overwritten, so it may be the user's own export.
    theirs = {"tables/mine.csv", "tables/mine.json", layout.BUNDLE}
    assert files_in(folder).keys() == files_in(tmp_path / "alone/out").keys() | theirs
    assert reelcheck("verify", folder).code == 0
