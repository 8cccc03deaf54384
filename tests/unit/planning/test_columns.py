"""A plan is made in columns, and must store the bytes that its questions one by one would give."""

import json
import random

from reelcheck import digests
from reelcheck.datasets.subtitles import Line, Subtitles, Track
from reelcheck.models.types import Prompt
from reelcheck.runs.labels import labels_to_bytes
from reelcheck.runs.questions import Clip, PlannedQuestion, PlannedQuestions
from reelcheck.store import layout
from reelcheck.video.types import Window
from tests.support.scripts import routing_project


def test_a_shuffled_table_of_many_parts_is_stored_in_the_order_of_its_ids(tmp_path):
    project, chance = routing_project(tmp_path, videos=4), random.Random(0)
    videos = [row["video"] for row in project.rows]
    checksums = {video: digests.of_bytes((tmp_path / video).read_bytes()) for video in videos}
    project.rows = [
        {
            "question_id": f"{chance.choice('aZé😀')}{chance.random()}",
            "video": chance.choice(videos),
            # Long enough for the column to fill more than one page of Parquet.
            "question": chance.randbytes(300).hex(),
            "options": ["cat", json.dumps(number)],
            "answer": chance.choice(["A", "B", None]),
            "end": chance.choice([None, 2.5]),
        }
        for number in range(2500)
    ]
    prepared = project.prepare()
    sides = {q.video: q.split for q in prepared.questions if q.split != "unlabelled"}
    assert set(sides.values()) == {"pilot", "test"}
    expected = [
        PlannedQuestion(
            question_id=row["question_id"],
            video=row["video"],
            clip=Clip(checksums[row["video"]], Window(0.0, row["end"])),
            prompt=Prompt(row["question"], tuple(row["options"])),
            group_id=row["video"],
            split=sides[row["video"]] if row["answer"] else "unlabelled",
            category=None,
            collection=None,
        )
        for row in sorted(project.rows, key=lambda row: row["question_id"])
    ]
    assert prepared.questions == expected
    assert prepared.objects[layout.QUESTIONS] == PlannedQuestions.of(expected).to_bytes()
    for side, key in (("pilot", layout.PILOT_LABELS), ("test", layout.TEST_LABELS)):
        rows = (row for row in project.rows if row["answer"] and sides[row["video"]] == side)
        labels = {row["question_id"]: row["answer"] for row in rows}
        assert prepared.objects[key] == labels_to_bytes(labels)


def test_chosen_questions_keep_their_subtitles_lines():
    track, clip = Track.of([Line(0, 1, "Hello")]), Clip("c", Window())
    plain = [
        PlannedQuestion(
            *(f"q{n}", "v", clip, Prompt("Why?", ("a", "b")), "v", "test", None, None),
            subtitles=Subtitles(track, 1.0) if n % 2 else None,
        )
        for n in range(4)
    ]
    questions = PlannedQuestions.of(plain)
    assert (questions[-1], questions[1:3], questions.take([2, 0])) == (
        plain[-1],
        plain[1:3],
        [plain[2], plain[0]],
    )
    (chosen,) = questions.where("question_id", {"q1", "absent"})
    assert chosen.subtitles.track.lines == track.lines
    assert list(questions.subtitles) == ["q1", "q3"]
    assert "subtitle_checksum" not in questions[:1].table.column_names
