"""The benchmarks' own metrics and submissions, and what their readers refuse."""

import json
from dataclasses import replace

import pytest

from reelcheck.datasets.format import Graded
from reelcheck.datasets.read import find_format
from reelcheck.errors import InputError
from reelcheck.files import locations
from tests.support.commands import reelcheck
from tests.support.servers.minio import upload
from tests.unit.datasets import layouts
from tests.unit.datasets.reading import read


def graded(name, location, letters):
    found = read(name, location)
    return [
        Graded(
            *(q.question_id, q.video_id, q.group_id, q.category, q.question, q.options, q.details),
            answer=None if letter == "-" else letter,
            gold=found.answers.get(q.question_id),
        )
        for q, letter in zip(found.questions, letters, strict=True)
    ]


def headline(name, questions):
    return next(iter(find_format(name).metrics.values()))(questions)


@pytest.mark.parametrize(
    ("kind", "structure", "letters", "credit"),
    [
        ("relevance", "", "ABB-", 4 / 16),
        ("logic", "[1,2,3,4]", "ABBB", 0),
        ("logic", "[1,2,3,4]", "B-BB", 1 / 16),
        ("logic", "[1,2,3,4]", "BBBA", 9 / 16),
        ("logic", "[1,[2,3],4]", "BAAB", 1 / 12),
        ("logic", "[1,[2,3],4]", "BABB", 4 / 12),
        ("logic", "[1,[2,3],4]", "BBBA", 7 / 12),
        ("logic", "[[1,2],3,4]", "ABBB", 1 / 10),
        ("logic", "[[1,2],3,4]", "BBAB", 2 / 10),
        ("logic", "[[1,2],3,4]", "BBBB", 1),
    ],
)
def test_video_mme_v2_scores_a_video_as_a_group(site, kind, structure, letters, credit):
    questions = graded("video-mme-v2", layouts.video_mme_v2(site), letters + "BBBB")
    details = {"group_type": kind, "group_structure": structure}
    questions[:4] = [replace(question, details=details) for question in questions[:4]]
    assert headline("video-mme-v2", questions) == pytest.approx((credit + 1) / 2)


def test_vhd_weighs_source_clips_and_mvbench_tasks_alike(site):
    questions = graded("vhd", layouts.vhd(site), "A-B")
    assert headline("vhd", questions) == 1 / 2
    assert headline("mvbench", [replace(q, category=q.group_id) for q in questions]) == 1 / 2


@pytest.mark.parametrize(
    ("lay", "letters", "expected"),
    [
        (
            layouts.implicitqa,
            "C-A",
            [
                {"question_id": "u1", "answer_choice": "C"},
                {"question_id": "u3", "answer_choice": "A"},
            ],
        ),
        (layouts.perception_test, "C-", {"video_1": [{"id": 0, "answer_id": 2, "answer": "bird"}]}),
        (layouts.nextqa, "-A", {"22_0": {"prediction": 0, "answer": 1}}),
        (layouts.egoschema, "AE-", {"a": 0, "b": 4}),
    ],
)
def test_a_submission_has_the_benchmarks_shape_and_no_guess(site, lay, letters, expected):
    name, _ = layouts.LAYOUTS[lay]
    files = find_format(name).submission("m", graded(name, lay(site), letters))
    assert json.loads(files["submission.json"]) == expected


def test_a_csv_submission_holds_no_formula(site):
    questions = graded("vhd", layouts.vhd(site), "A-B")
    questions[0] = replace(questions[0], question_id="=1+1")
    assert find_format("vhd").submission("m", questions)["responses.csv"].splitlines() == [
        "question_id,model_id,selected_choice,parse_status",
        "'=1+1,m,A,ok",
        "q_2,m,,no_answer",
        "q_3,m,B,ok",
    ]


@pytest.mark.parametrize(
    ("lay", "old", "new", "cause"),
    [
        (layouts.star, '"answer": "dog"', '"answer": "cow"', "item 1: answer is 'cow'"),
        (layouts.star, '"end": 1.2', '"end": null', "item 1: end is empty"),
        (layouts.implicitqa, '"answer_choice": "B"', '"answer_choice": "D"', "from A to C"),
        (layouts.implicitqa, '"B": "dog"', '"B": null', "with no gap"),
        (layouts.perception_test, '"answer_id": 1', '"answer_id": 3', "index from 0 to 2"),
        (layouts.perception_test, '"mc_question": [', '"mc_question": [7, ', "must be an object"),
        (layouts.tempcompass, '"answer": "B. dog"', '"answer": "A. dog"', "line of an option"),
        (layouts.tempcompass, "\\nB. dog", "\\nD. dog", "found: A, D, C"),
        (layouts.nextqa, ",1,0,CW", ",dog,0,CW", "line 2: answer is 'dog', which is not a number"),
        (layouts.nextqa, ",1,0,CW", ",1,0.0,CW", "line 2: qid is '0.0', not plain digits"),
        (layouts.nextqa, "10000000001", "1E+10", "line 2: video is .*a spreadsheet lost it"),
        (layouts.nextqa, "10000000001", "10.000.000.001", "line 2: video is .*not plain digits"),
    ],
)
def test_a_damaged_file_is_refused_with_its_place(site, lay, old, new, cause):
    path = lay(site)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        read(layouts.LAYOUTS[lay][0], path)


def test_another_benchmarks_file_is_refused(site):
    outcome = reelcheck("questions", layouts.star(site), "--format", "herbench")
    assert outcome.code == 2
    assert "no column named video_path" in outcome.err


def test_missing_cut_offs_are_never_passed_over_in_silence(site, tmp_path):
    path = layouts.perception_test(site)
    (site.folder / "misc").rename(tmp_path / "elsewhere")
    assert "can give the answer away" in read("perception-test", path).warnings[0]
    found = read("perception-test", path, companions=str(tmp_path / "elsewhere"))
    assert ([q.window.end_frame for q in found.questions], found.warnings) == ([17, None], [])


@pytest.mark.parametrize("lay", layouts.LAYOUTS)
def test_what_is_printed_reads_back_as_a_table(site, lay):
    printed = reelcheck("questions", lay(site), "--format", layouts.LAYOUTS[lay][0]).out
    assert len(printed.splitlines()) == len(site.footage)
    (copy := site.folder / "printed.jsonl").write_text(printed)
    assert reelcheck("questions", copy).out == printed


PLUGIN = """
from reelcheck.datasets.format import Format
from reelcheck.datasets.types import Question

def question(row):
    key = row.required_text("id")
    return Question(key, f"{key}.mp4", row.required_text("claim"), ("true", "false")), "A"

FORMAT = Format("Claims", lambda reading: reading.take(reading.table("id", "claim"), question))
"""


def test_another_package_adds_a_format(site, tmp_path, monkeypatch):
    (tmp_path / "acme_claims.py").write_text(PLUGIN)
    (record := tmp_path / "acme-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "[reelcheck.formats]\nacme.claims = acme_claims:FORMAT\nacme.broken = acme_claims:absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    path = site.save("claims.csv", [{"id": "01", "claim": "It moves."}])
    assert read("acme.claims", path).questions[0].video == "01.mp4"
    with pytest.raises(InputError, match=r"acme\.broken cannot be loaded"):
        read("acme.broken", path)
    with pytest.raises(
        InputError, match=r"no installed package .* vhd, acme\.broken, acme\.claims"
    ):
        read("acme.other", path)


def test_missing_labels_and_a_mistyped_folder_are_named(site):
    path = layouts.egoschema(site)
    (site.folder / "subset_answers.json").unlink()
    assert "no answer is judged" in read("egoschema", path).warnings[0]
    with pytest.raises(InputError, match=r"typo: dataset\.companions must be a folder"):
        read("egoschema", path, companions=str(site.folder / "typo"))


def test_nothing_is_looked_for_in_another_bucket(site, bucket, monkeypatch):
    layouts.perception_test(site)
    (site.folder / "misc/cut_frame_mapping_valid.json").unlink()
    upload(site.folder, bucket)
    asked, fingerprint = [], locations.fingerprint
    monkeypatch.setattr(locations, "fingerprint", lambda at: asked.append(at) or fingerprint(at))
    assert read("perception-test", f"{bucket}/mc_question_valid.json").video_folders == (bucket,)
    assert {location.startswith(f"{bucket}/") for location in asked} == {True}
    with pytest.raises(InputError, match="leads out of"):
        locations.resolve("../../other/a.mp4", f"{bucket}/videos")
