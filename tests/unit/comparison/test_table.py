"""`reelcheck table`."""

import csv
import io
import json
import re
from types import SimpleNamespace

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reelcheck.comparison import table as tables
from reelcheck.comparison.grading import GRADED, GradedRun
from reelcheck.comparison.table_formats import latex_text, markdown_text
from reelcheck.comparison.table_sources import Source
from reelcheck.runs.questions import QUESTION_COLUMNS
from tests.compat.test_released_results import released  # noqa: F401
from tests.support.commands import reelcheck
from tests.support.saved_answers import imported, write_csv
from tests.support.simulated import Simulated


def result(folder, wrong, questions=range(40), per_video=1, options=(), gold="AB"):
    """Import models that are wrong on the first so many questions."""
    rows = [
        {"question_id": n, "model": model, "gold": gold[n % 2], "video": n // per_video}
        | {"letter": "C" if n < count else gold[n % 2]}
        for model, count in wrong.items()
        for n in questions
    ]
    imported(folder, write_csv(folder.with_suffix(".csv"), rows), *options)
    return folder


def table(*arguments):
    done = reelcheck("table", *arguments)
    assert done.code == 0, done.err
    return done.out


def cells(*arguments):
    rows = csv.DictReader(io.StringIO(table(*arguments, "--format", "csv")))
    return {(row["model"], row["benchmark"]): row for row in rows}


def each(found, name):
    return {key: row[name] for key, row in found.items()}


def test_the_best_and_its_equals_are_found_by_video(tmp_path):
    wrong = {"top": 0, "twin": 0, "near": 2, "far": 20}
    apart = result(tmp_path / "apart", wrong, options=("--dataset", "apart"))
    shared = result(tmp_path / "shared", wrong, per_video=10, options=("--dataset", "shared"))
    found = cells(apart, shared)
    standings = {name: [found[m, name]["standing"] for m in wrong] for name in ("apart", "shared")}
    assert standings == {
        "apart": ["best", "best", "tied", "worse"],
        "shared": ["best", "best", "tied", "tied"],  # the 20 mistakes are on two videos
    }
    report = json.loads((apart / "report.json").read_text())
    low, high = (100 * bound for bound in report["accuracy"]["near"]["interval"])
    assert f"| 95.0† ({low:.1f} to {high:.1f}) U" in table(apart)
    assert rf"95.0\dag{{}} {{\scriptsize ({low:.1f}--{high:.1f})}}" in table(
        apart, "--format", "latex"
    )
    assert float(found["near", "apart"]["interval_low_percent"]) == pytest.approx(low, abs=1e-4)


def test_more_models_make_the_test_stricter(tmp_path):
    two = result(tmp_path / "two", {"top": 0, "next": 7})
    more = result(tmp_path / "more", {"c": 6, "d": 5, "e": 4})
    assert cells(two)["next", "two"]["standing"] == "worse"
    assert cells(two, more)["next", "two"]["standing"] == "tied"


def test_other_questions_are_flagged_and_cannot_win(tmp_path):
    whole = result(tmp_path / "whole", {"a": 10, "b": 30})
    nearly = result(tmp_path / "nearly", {"c": 10}, range(39))
    easy = result(tmp_path / "easy", {"d": 10}, range(10, 40))
    namesakes = result(tmp_path / "namesakes", {"a": 0}, gold="BA")
    found = cells(easy, whole, nearly, namesakes)
    assert {key: (row["standing"], row["flags"]) for key, row in found.items()} == {
        ("d", "whole"): ("unranked", "U Q"),
        ("a", "whole"): ("best", "U"),
        ("a", "namesakes"): ("alone", "U"),
        ("b", "whole"): ("worse", "U"),
        ("c", "whole"): ("tied", "U Q"),
    }
    assert "c on whole (39 of its 39 are among the usual 40)" in table(easy, whole, nearly)


def test_the_best_is_chosen_on_the_questions_that_both_have(tmp_path):
    full = result(tmp_path / "full", {"full": 50}, range(200))
    part = result(tmp_path / "part", {"part": 57}, range(10, 200))  # 47 wrong of 190
    lucky = result(tmp_path / "lucky", {"lucky": 51}, range(10, 200))
    for other, standing in ((part, "worse"), (lucky, "tied")):
        found = cells(other, full)
        assert float(found[other.name, "full"]["accuracy_percent"]) > 75
        assert each(found, "standing") == {("full", "full"): "best", (other.name, "full"): standing}


def test_two_runs_for_one_cell_each_get_a_row(tmp_path, monkeypatch):
    result(tmp_path / "old", {"m": 20, "n": 0})
    result(tmp_path / "new", {"m": 10})
    monkeypatch.chdir(tmp_path)
    assert each(cells("old", "new", "./new"), "right") == {
        ("m (old)", "old"): "20",
        ("n", "old"): "40",
        ("m (new)", "old"): "30",
    }
    assert "Several runs have m on one benchmark" in table("old", "new")


def test_names_stay_text(tmp_path):
    name = r"=cmd|<b>*x*</b> \input{f} 50% & [a](b)"
    folder = result(tmp_path / "one", {name: 0}, options=("--dataset", "@SUM(A1)_#"))
    assert list(cells(folder)) == [(f"'{name}", "'@SUM(A1)_#")]
    page = MarkdownIt().enable("table").render(table(folder))
    assert "<td>=cmd|&lt;b&gt;*x*&lt;/b&gt; \\input{f} 50% &amp; [a](b)</td>" in page
    latex = table(folder, "--format", "latex")
    assert r"Model & @SUM(A1)\_\# \\" in latex
    assert r"\textbackslash{}input\{f\} 50\% \& {[}a{]}(b) & 100.0" in latex


@settings(derandomize=True, max_examples=100)
@given(st.text("ab \n\\`*_[]()<>|&~$#@:!{}%^-.;/", min_size=1).filter(str.strip))
def test_any_name_is_only_text(name):
    page = MarkdownIt().enable(["table", "strikethrough"])
    tokens = page.parse(f"| {markdown_text(name)} |\n| --- |\n")
    (cell,) = (token for token in tokens if token.type == "inline")
    assert [(part.type, part.content) for part in cell.children] == [
        ("text", " ".join(name.split()))
    ]
    ours = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\\texttt\{\\char\d+\}|\{[\[\]*]?\}"
    assert not set(re.sub(ours, "", latex_text(name))) & set("\\&%$#_{}~^[]*\n")


@pytest.mark.slow
def test_suites_and_runs_share_columns_and_say_what_differs(tmp_path, fake_models):
    project = Simulated.on(tmp_path, fake_models["b"], videos=4, per_video=4)
    store, rows = ("--store", project.store.uri), project.rows
    project.add_dataset("pets", rows)
    project.add_dataset("few", rows, limit=2)
    report = project.run()
    assert reelcheck("run", project.write(), "--output", tmp_path / "out", *store).code == 0
    by_name = cells("trial", *store)
    assert by_name == cells(tmp_path / "out") == cells("trial", tmp_path / "out/pets", *store)
    assert each(by_name, "right") == {
        (model, dataset.name): str(accuracy.right)
        for dataset in report.datasets
        for model, accuracy in dataset.accuracy.items()
    }
    assert [by_name["a", name]["flags"] for name in ("pets", "few")] == ["", "L"]

    del project.spec["datasets"]
    project.name, project.panel["models"] = "later", [project.panel["models"][0] | {"name": "c"}]
    project.panel["views"] = {"base": 4, "reversed": 2}
    project.rows = [*rows[1:], rows[0] | {"options": []}]
    questions = str(tmp_path / "questions.json")
    project.spec["dataset"] = {"questions": questions, "skipBadRows": True}
    project.run()
    assert each(cells("trial:pets", "later", *store), "flags") == {
        ("a", "pets"): "",
        ("b", "pets"): "",
        ("c", "pets"): "P Q R",
    }
    assert "c on pets (views.base is 4 frames against 2 frames)" in table(
        "trial:pets", "later", *store
    )


@pytest.mark.slow
def test_a_result_of_the_release_has_its_accuracy_and_protocol(released):  # noqa: F811
    folder = released("routed")
    found = cells(folder)
    assert reelcheck("report", folder).code == 0
    accuracy = json.loads((folder / "report.json").read_text())["accuracy"]
    assert {model: int(row["right"]) for (model, _), row in found.items()} == {
        model: own["right"] for model, own in accuracy.items()
    }
    assert all("own prompt" in row["protocol"] for row in found.values())


def source_of(name, text=None, size=20):
    """A result with one model. Saved probabilities have no texts of their questions."""
    ids = [f"q{n}" for n in range(size)]
    rows = [{"question_id": key, "group_id": key, "question": text, "correct": True} for key in ids]
    answers = pa.Table.from_pylist(rows, GRADED)
    questions = pa.Table.from_pylist(rows if text else [], QUESTION_COLUMNS)
    run = GradedRun(name, dict.fromkeys(ids, "A"), {name: answers}, questions, {})
    accuracy = {name: SimpleNamespace(labelled=size, value=1.0)}
    return Source(name, run, accuracy, "bench", True, True, None, {}, size, 0)


def test_a_result_without_texts_does_not_join_runs_whose_questions_differ(monkeypatch):
    sources = [source_of("saved"), source_of("plain", "What?"), source_of("reworded", "Why?")]
    monkeypatch.setattr(tables, "open_sources", lambda *_: (sources, []))
    (column,) = tables.model_table([], None).columns
    standings = {row: cell.standing for row, cell in column.cells.items()}
    assert standings == {"saved": "best", "plain": "best", "reworded": "unranked"}
