import json
import subprocess
import sys

import pytest

from tests.support.commands import reelcheck


@pytest.fixture
def check(tmp_path):
    """Check a model that always says A. That is right for `colour`, and wrong for `count`."""

    def run(videos):
        responses, labels = ["question_id,group_id,category,model,view,p_A,p_B"], []
        for video in range(videos):
            for category, answer, p_a in (("colour", "A", 0.75), ("count", "B", 0.625)):
                responses.append(f"{category}{video},v{video},{category},m,base,{p_a},{1 - p_a}")
                labels.append(f"{category}{video},{answer}")
        (tmp_path / "p.csv").write_text("\n".join(responses))
        (tmp_path / "l.csv").write_text("\n".join(["question_id,answer", *labels]))
        arguments = ("--labels", tmp_path / "l.csv", "--output", tmp_path / "out")
        printed = reelcheck("check", tmp_path / "p.csv", *arguments).out
        return " ".join(printed.split()), json.loads((tmp_path / "out/report.json").read_text())

    return run


def test_accuracy_comes_first_and_then_each_category(check):
    printed, _ = check(videos=6)
    places = [printed.index(row) for row in ("m 6/12 = 50.0%", "colour 6/6", "count 0/6")]
    assert places == sorted(places)
    assert places[-1] < printed.index("The target check was skipped")


def test_a_category_covers_all_its_questions_and_not_its_test_split(tmp_path):
    rows = [f"q{n},v{n},{'pilot' if n < 4 else 'test'},count,m,base,0.8,0.2" for n in range(7)]
    columns = "question_id,group_id,split,category,model,view,p_A,p_B"
    (tmp_path / "p.csv").write_text("\n".join([columns, *rows]))
    labels = [f"q{n},{'A' if n < 3 else 'B'}" for n in range(7)]
    (tmp_path / "l.csv").write_text("\n".join(["question_id,answer", *labels]))
    arguments = ("--labels", tmp_path / "l.csv", "--output", tmp_path / "out")
    printed = " ".join(reelcheck("check", tmp_path / "p.csv", *arguments).out.split())
    assert "count 3/7 = 42.9%" in printed
    assert " 0.0%" not in printed


@pytest.mark.parametrize(("videos", "reason"), [(6, "too small"), (20, "No learned score")])
def test_a_check_that_chose_no_score_is_not_shown_as_a_failure(check, videos, reason):
    printed, report = check(videos)
    assert reason in printed
    assert "Not passed" not in printed
    assert report["reliability"]["passed"] is False


@pytest.mark.slow
def test_showing_results_imports_no_statistics_or_plotting():
    heavy = {"sklearn", "scipy", "matplotlib"}
    script = f"import sys, reelcheck_cli.display.results; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
