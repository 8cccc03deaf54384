"""`limit`, `splitFile` and `columns`."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reelcheck.errors import InputError
from tests.support.commands import reelcheck
from tests.support.evaluations import Project, question
from tests.unit.datasets import layouts
from tests.unit.datasets.reading import read


def ids(found):
    return {question.question_id for question in found.questions}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(24)), st.integers(1, 9), st.integers(0, 99))
def test_a_limit_takes_whole_videos_whatever_the_order_and_grows_by_adding(
    site, order, limit, seed
):
    def taken(numbers, limit):
        rows = [question(n, n % 16, group_id=f"g{n % 8}") for n in numbers]
        return read("table", site.save("q.json", rows), limit=limit, seed=seed)

    found = taken(order, limit)
    assert len(found.questions) == len(found.answers) == 3 * min(limit, 8)
    assert ids(found) == ids(taken(range(24), limit)) <= ids(taken(order, limit + 1))
    assert bool(found.warnings) == (limit < 8)


def test_the_seed_picks_the_videos_and_only_those_must_exist(tmp_path, fake_models):
    project = Project.create(tmp_path, {"b": fake_models["b"]}, videos=8, questions=16)
    table = project.document()["spec"]["dataset"]["questions"]
    picks = [read("table", table, limit=2, seed=seed) for seed in (0, 1)]
    assert ids(picks[0]) != ids(picks[1])
    for video in tmp_path.glob("*.mp4"):
        if video.name not in picks[1].videos:
            video.unlink()
    project.spec["dataset"] = {"questions": table, "limit": 2, "seed": 1}
    assert {q.question_id for q in project.prepare().questions} == ids(picks[1])


def test_a_published_split_selects_videos_and_sets_their_sides(site, fake_models):
    questions = layouts.implicitqa(site)
    roles = [("bbbbbbbbbbb", "calibration"), ("-a_cdefghij_1e", "test")] * 2
    rows = [{"video_id": video, "role": role, "split": "lite_v2"} for video, role in roles]
    site.save("inference.jsonl", rows)
    project = Project.create(site.folder, {"b": fake_models["b"]}, videos=0, questions=0)
    project.spec["dataset"] = {
        "format": "implicitqa",
        "questions": questions.name,
        "splitFile": "inference.jsonl",
    }
    sides = {q.question_id: q.split for q in project.prepare().questions}
    assert sides == {"u2": "test", "u3": "pilot"}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("video_id,split\nabsent,test", "line 2: no question is on a video 'absent'"),
        (
            "video_id,split\nZS9XR,test\nZS9XR,pilot",
            "line 3: 'ZS9XR' is in another split on line 2",
        ),
        ("video_id,split\nZS9XR,test\nZS9XR.mp4,pilot", "in another split under"),
        ("video_id,split\nZS9XR,train", "use pilot or test"),
        ("video,split\nvideo_10849.mp4,test", "could be perception/.* or clevrer/"),
        ("clip,split\nZS9XR,test", "no column named video_id or video or group_id"),
    ],
)
def test_a_doubtful_split_file_is_refused(site, lines, cause):
    folder = layouts.mvbench(site)
    (folder / "split.csv").write_text(lines)
    with pytest.raises(InputError, match=cause):
        read("mvbench", folder, splitFile=str(folder / "split.csv"))


def test_columns_are_mapped_even_over_one_of_our_names(site):
    row = {
        "QID": "01",
        "clip": "a.mp4",
        "video": "a title",
        "Query": "What?",
        "x": "no",
        "y": "yes",
    }
    path = site.save("q.csv", [row | {"gold": "B", "answer": "A"}])
    columns = {"question_id": "qid", "video": "clip", "question": "query", "answer": "Gold"}
    found = read("table", path, columns=columns | {"A": "x", "B": "y"})
    (only,) = found.questions
    assert (only.video, only.options, found.answers) == ("a.mp4", ("no", "yes"), {"01": "B"})
    with pytest.raises(InputError, match="no column named b or z"):
        read("table", path, columns=columns | {"A": "x", "B": "z"})
    assert "the name on the left" in reelcheck("questions", path, "--column", "qid=question_id").err


def test_a_listed_group_brings_all_its_edits(site):
    questions = layouts.tempcompass(site)
    listed = site.save("split.csv", [{"group_id": "1034", "split": "test"}])
    found = read("tempcompass", questions, splitFile=str(listed))
    assert [q.video_id for q in found.questions] == ["1034", "1034_reverse"]
