"""The ranking of labels, for every kind of result."""

import csv
import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.audit import found_shares, with_wrong_labels
from reelcheck.audit.run import audit_of
from reelcheck.errors import InputError
from reelcheck.reliability.responses import QuestionInfo, Response, Responses
from reelcheck.report.question_order import frames_first
from reelcheck.runs.audit_files import SUSPECTS, SUSPICION, has_corrections
from reelcheck.runs.output import NO_QUESTIONS
from reelcheck.runs.result_files import replace_result
from reelcheck.store import layout
from reelcheck.store.backends import open_store
from tests.support.commands import reelcheck
from tests.support.panels import one_other_fold_assignment, simulate  # noqa: F401


def table_in(folder):
    with (folder / "tables/suspect-labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def ranked(letters, responses=None, **tables):
    """Audit the questions q0, q1 and so on, whose gold is A. A dash is no answer."""
    rows = [
        {"question_id": f"q{n}", "group_id": f"v{n}", "category": "all", "model": model}
        | {"answer": letter.strip("-") or None, "outcome": "any", "correct": letter == "A"}
        for model, given in letters.items()
        for n, letter in enumerate(given)
    ]
    tables = {f"{name}.parquet": pa.Table.from_pylist(own) for name, own in tables.items()}
    tables[layout.ANSWERS] = pa.Table.from_pylist(rows)
    audit, files = audit_of(
        tables, {row["question_id"]: "A" for row in rows}, NO_QUESTIONS, responses
    )
    return audit.suspects, files[SUSPECTS].sort_by(SUSPICION).to_pylist()


@pytest.mark.parametrize("panel", ["mmbench", "oodcv"])
def test_most_wrong_labels_are_in_the_first_tenth(shared_data, panel):
    found = found_shares(shared_data / "probabilities" / panel, seeds=10)["probabilities"]
    assert np.mean(found) >= 0.7
    assert np.quantile(found, 0.2) >= 0.7


@pytest.mark.slow
def test_check_ranks_wrong_labels_first(shared_data, tmp_path):
    folder = shared_data / "probabilities/mmbench"
    with (folder / "labels.csv").open() as file:
        labels = {row["question_id"]: row["answer"] for row in csv.DictReader(file)}
    gold = np.array(list(map("ABCD".index, labels.values())))
    changed = dict(zip(labels, with_wrong_labels(gold, np.full(len(gold), 4), 0), strict=True))
    lines = [f"{key},{'ABCD'[place]}" for key, place in changed.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["question_id,answer", *lines]))
    given = ("--labels", tmp_path / "labels.csv", "--output", tmp_path / "out")
    assert reelcheck("check", folder / "responses.csv.gz", *given).code == 0
    rows = table_in(tmp_path / "out")
    planted = [row["gold"] != labels[row["question_id"]] for row in rows]
    assert (len(rows), sum(planted)) == (935, 28)
    assert sum(planted[:93]) >= 0.7 * 28


def test_votes_rank_by_the_gold_and_then_by_agreement():
    summary, rows = ranked({"a": "AB-BBA", "b": "AC-BBB", "c": "AD-BA-"})
    assert [row["question_id"] for row in rows] == ["q3", "q1", "q4", "q5", "q0", "q2"]
    assert [row["suggested"] for row in rows] == ["B", "B", "B", "A", "A", None]
    assert (summary.basis, summary.ranked, summary.count) == ("votes", 5, 1)
    assert ranked({"a": "BBBA"})[0].count == 0


@pytest.mark.parametrize("letters", [{"a": "BBBA"}, {"a": "ABBBA", "b": "ACBBB", "c": "ADBA-"}])
def test_letters_saved_as_probabilities_are_votes(letters):
    subjects = [QuestionInfo(f"q{n}", f"v{n}", "test", 4) for n in range(5)]
    saved = [
        Response(f"q{n}", model, "base", np.eye(4)["ABCD".index(letter)])
        for model, given in letters.items()
        for n, letter in enumerate(given.rstrip("-"))
    ]
    assert ranked(letters, Responses.gather(subjects, saved)) == ranked(letters)


@pytest.mark.parametrize("top", ["", "sep=;\r\n", "My corrections\n\n"])
def test_corrections_are_seen_under_a_title_and_in_any_case(top):
    table = f"{top}Question ID;gold;Correction \r\nq1;A;\r\nq2;A;"
    assert not has_corrections(table.encode())
    assert has_corrections(f"{table}B".encode())


def test_routing_counts_the_samples_as_one_model_and_the_resolver_as_another():
    routing = [
        {"question_id": f"q{n}", "samples": list(samples), "sample_outcomes": ["answered"] * 3}
        | {"resolver": resolver, "resolver_outcome": resolver and "answered", "thinking_tokens": 0}
        for n, (samples, resolver) in enumerate([("AAA", None), ("BBA", "A"), ("BBB", None)])
    ]
    _, rows = ranked({"routing/sample1": "ABB", "routing/routed": "AAB"}, routing=routing)
    assert [(row["question_id"], row["answers"]) for row in rows] == [
        ("q2", 3),
        ("q1", 4),
        ("q0", 3),
    ]
    assert [row["gold_support"] for row in rows] == pytest.approx([0, 2 / 3, 1])


def test_a_letter_weighs_as_much_as_all_views_of_a_scored_model():
    subjects = [QuestionInfo(f"q{n}", f"v{n}", "test", size) for n, size in enumerate((2, 3))]
    given = {("q0", "base"): [0.5, 0.5], ("q0", "other"): [0.1, 0.9], ("q1", "base"): [1, 0, 0]}
    scored = [Response(key, "scored", view, p) for (key, view), p in given.items()]
    summary, rows = ranked({"scored": "AA", "writer": "B-"}, Responses.gather(subjects, scored))
    pooled = np.sqrt(np.sqrt([0.5 * 0.1, 0.5 * 0.9]) * [0.2, 0.8])
    assert summary.basis == "mixed"
    assert [r["gold_support"] for r in rows] == pytest.approx(
        [pooled[0] / pooled.sum(), 1 / 1.0002]
    )


def test_an_import_writes_the_table_for_a_spreadsheet_and_never_over_corrections(tmp_path):
    rows = [
        {"question_id": key, "model": model, "answer": answer, "gold": "A", "video": key}
        | {"question": "=1+1", "options": ["@yes", "no"]}
        for key, answer in (("q1", "A"), ("-q2", "B"))
        for model in "ab"
    ]
    (tmp_path / "answers.json").write_text(json.dumps(rows))
    done = reelcheck("import", tmp_path / "answers.json", "--output", tmp_path / "out")
    assert "1 of 2 labels is suspect" in done.out, done.err
    first, _ = table_in(tmp_path / "out")
    texts = [first[name] for name in ("question_id", "question", "gold_option", "suggested")]
    assert texts == ["'-q2", "'=1+1", "'@yes", "B"]

    path = tmp_path / "out/tables/suspect-labels.csv"
    for separator, encoding in ((",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")):
        lines = (first, (first | {"correction": "B"}).values())
        path.write_text("\n".join(map(separator.join, lines)), encoding)
        for command in (("import", tmp_path / "answers.json", "--output"), ("report",)):
            assert "has corrections" in reelcheck(*command, tmp_path / "out").err
    path.unlink()
    assert reelcheck("report", tmp_path / "out").code == 0
    assert table_in(tmp_path / "out")[0] == first


@pytest.mark.slow
def test_a_result_from_before_the_audit_verifies_and_is_given_one(tmp_path, monkeypatch):
    simulate(videos=4, per_video=2).check(tmp_path)
    folder = tmp_path / "out"
    store, table = open_store(str(folder)), table_in(folder)
    files = {key: store.get(key) for key in store.list() if key != layout.CHECKSUMS}
    report = json.loads(files[layout.REPORT_JSON])

    def rewrite(audit, kept):
        content = json.dumps(report | {"audit": audit}).encode()
        replace_result(store, {key: files[key] for key in kept} | {layout.REPORT_JSON: content})
        return reelcheck("verify", folder)

    assert "/audit/videos is 5" in rewrite(report["audit"] | {"videos": 5}, files).err
    assert rewrite(None, [key for key in files if "suspect" not in key]).code == 0
    assert reelcheck("report", folder).code == 0
    assert json.loads(store.get(layout.REPORT_JSON))["audit"] == report["audit"]
    assert (table_in(folder), reelcheck("verify", folder).code) == (table, 0)

    # Corrections in the way are named before the slow work, which a refusal would throw away.
    (folder / "tables/suspect-labels.csv").write_text("question_id,correction\nq,B\n")
    monkeypatch.delattr("reelcheck.check.decide_and_seal")
    monkeypatch.delattr("reelcheck.pipeline.finish.with_heavy_studies")
    assert "has corrections" in reelcheck("report", folder, "--study", "pilot-size").err
    with pytest.raises(InputError, match="has corrections"):
        simulate(videos=4, per_video=2).check(tmp_path)


@given(st.permutations("abcdefghijkl"), st.integers(0, 12), st.integers(0, 12))
def test_a_third_of_the_frames_go_to_the_first_suspects(order, suspects, thumbnails):
    ids = sorted(order)
    labels = pa.table({"question_id": order, "suspect": np.arange(12) < suspects})
    found = list(frames_first(ids, labels))
    assert sorted(found) == ids
    assert set(order[: min(suspects, thumbnails // 3)]) <= set(found[:thumbnails])
    assert set(ids[: thumbnails - thumbnails // 3]) <= set(found[:thumbnails])
