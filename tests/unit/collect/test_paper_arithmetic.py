"""Replies scripted with the paper's counts give its figures. This checks arithmetic alone."""

import io
import json
from collections import defaultdict

import av
import pytest

from reelcheck.store import layout
from tests.support.clips import write_clip
from tests.support.scripts import (
    calls_by_vendor,
    in_turn,
    routing_project,
)

pytestmark = pytest.mark.slow

# By a category's size: the paper's right answers before and after routing.
PAPER = {
    91: (57, 62),
    58: (34, 36),
    220: (161, 165),
    266: (139, 143),
    82: (78, 79),
    161: (94, 95),
    41: (32, 32),
    53: (46, 45),
    29: (29, 28),
}


def write_numbered_clip(path, number):
    """Its size tells the stand-in which video a call is about."""
    write_clip(path, frames=2, size=(32 + 2 * (number % 20), 32 + 2 * (number // 20)))


def clip_number(call):
    with av.open(io.BytesIO(call.video or call.images[0])) as media:
        picture = media.streams.video[0]
        return (picture.width - 32) // 2 + 20 * ((picture.height - 32) // 2)


def paper_letters(rows):
    """For each question, the letters of its three samples and of the resolver."""
    by_category, letters = defaultdict(list), {}
    for row in rows:
        by_category[row["category"]].append(row)
    spare = 207 - sum(abs(after - before) for before, after in PAPER.values())
    for members in by_category.values():
        before, after = PAPER[len(members)]
        for rank, row in enumerate(members):
            right, wrong = row["answer"], "B" if row["answer"] == "A" else "A"
            first, final = (right if rank < count else wrong for count in (before, after))
            disputed = first != final or (spare > 0 and rank % 4 == 0)
            spare -= disputed and first == final
            other = wrong if first == right else right
            letters[row["question_id"]] = [first, other if disputed else first, first, final]
    return letters


def test_implicitqa_with_the_papers_counts_gives_the_papers_figures(tmp_path, shared_data, vendors):
    lines = (shared_data / "annotations/implicitqa/ImplicitQAv0.1.2.jsonl").read_text().splitlines()
    project = routing_project(tmp_path, videos=0, questions=0)
    project.spec = {"routing": {}, "workers": {"max": 1}}
    seeds, ids = {}, {}
    for item in map(json.loads, lines):
        source = item["video_id"][:11]
        if source not in seeds:
            seeds[source] = len(seeds)
            write_numbered_clip(tmp_path / f"{source}.mp4", seeds[source])
        choices = "\n".join(f"{k}. {v.strip()}" for k, v in item["options"].items())
        ids[seeds[source], f"{item['question_text'].strip()}\nOptions:\n{choices}"] = item[
            "question_id"
        ]
        project.rows.append(
            {
                "question_id": item["question_id"],
                "video": f"{source}.mp4",
                "question": item["question_text"],
                "options": list(item["options"].values()),
                "answer": item["answer_choice"],
                "category": item["category"],
            }
        )

    def question_of(call):
        text = call.text.partition("Question: ")[2].rpartition("\n\nReply")[0]
        return ids[clip_number(call), text]

    replies = {}
    for key, letters in paper_letters(project.rows).items():
        said = [f"The scene suggests it.\nAnswer: {letter}" for letter in letters]
        replies |= {("gemini", key): said[:3], ("anthropic", key): said[3:]}
    vendors.script = in_turn(replies, subject=question_of)
    report = project.run()

    routing = report.routing
    assert calls_by_vendor(vendors) == {"gemini": 3003, "anthropic": 207}
    assert (routing.disagreements, report.calls.made, len(vendors.uploads)) == (207, 3210, 315)
    figures = [routing.accuracy[name] for name in ("sample1", "routed")]
    assert [f"{100 * x:.2f}" for row in figures for x in (row.avg, row.macro)] == [
        *("66.93", "73.89", "68.43", "74.87")
    ]
    assert {
        row.questions: (round(row.sample1 * row.questions), round(row.routed * row.questions))
        for row in routing.categories.values()
    } == PAPER
    assert routing.cost_usd == pytest.approx(vendors.bill)
    assert b"68.43%" in project.results().get(layout.REPORT_HTML)
