"""Faults of the questions alone."""

import json

import numpy as np
import pyarrow as pa

from reelcheck.audit.faults import faults_of
from tests.support.commands import reelcheck


def sound(count, seed):
    """Questions with 2 to 6 options, so that A is the gold far more often than F."""
    random, asked, labels = np.random.default_rng(seed), [], {}
    for number, size in enumerate(random.integers(2, 7, count).tolist()):
        options = [f"{at}{'x' * length}" for at, length in enumerate(random.integers(0, 9, size))]
        about = {"question_id": f"q{number}", "group_id": f"v{number // 4}", "option_count": size}
        words = {"category": f"task {number % 3}", "text": f"What is {number % 4}?"}
        asked.append(about | words | {"options": options, "video": about["group_id"]})
        labels[f"q{number}"] = "ABCDEF"[random.integers(size)]
    return pa.Table.from_pylist(asked), labels


def test_chance_is_seldom_a_fault_whatever_the_numbers_of_options():
    assert sum(bool(faults_of(*sound(150, seed))[1]) for seed in range(100)) <= 4


def test_a_skew_is_found_even_if_only_one_category_has_it():
    asked, labels = sound(900, 0)
    labels |= dict.fromkeys(list(labels)[::9], "B")
    faults = faults_of(asked, labels)[1]
    assert ("skewedGold", "task 0", "B") in {(f.kind, f.category, f.letter) for f in faults}
    assert {fault.category for fault in faults} <= {None, "task 0"}


def test_a_gold_that_a_videos_questions_share_counts_once():
    labels = {f"q{n}": "AAAABBCD"[n // 50] for n in range(400)}
    asked = {"question_id": list(labels), "option_count": [4] * 400}
    videos = [f"v{n // 50}" for n in range(400)]
    assert faults_of(pa.table(asked | {"group_id": videos}), labels) == (["skewedGold"], [])
    assert faults_of(pa.table(asked | {"group_id": list(labels)}), labels)[1]


def test_the_command_names_each_fault_and_prints_the_same_questions(tmp_path):
    def row(key, video, options, answer, **more):
        fields = {"question_id": key, "video": video, "question": "What?", "options": options}
        return fields | {"answer": answer} | more

    rows = [row(f"q{n}", f"v{n}.mp4", ["a long one", "cat", "dog"], "A") for n in range(20)]
    rows += [
        row("copy", "v0.mp4", ["dog", "Cat", "a long one"], "A"),
        row("later", "v0.mp4", ["a long one", "cat", "dog"], "A", start=5),
        row("twice", "v1.mp4", ["cat", "CAT", "dog"], "A"),
    ]
    (tmp_path / "q.json").write_text(json.dumps(rows))
    done = reelcheck("questions", tmp_path / "q.json")
    assert (done.code, len(done.out.splitlines())) == (0, 23)
    assert [line for line in done.err.splitlines() if line.startswith("audit: ")] == [
        "audit: The gold is A in 23 of 23 questions that offer it (100.0%), where chance would "
        "give 33.3%.",
        "audit: The longest option is the gold in 21 of 22 questions that have one (95.5%), where "
        "chance would give 33.3%.",
        "audit: 1 of 23 questions has the same option twice, such as twice. In 1, the gold is one "
        "of the two.",
        "audit: 1 of 23 questions repeats another about the same clip, such as q0. In 1, the gold "
        "differs from the other's.",
    ]
