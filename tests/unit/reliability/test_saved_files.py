import pytest

from tests.support.commands import reelcheck

RESPONSES = """\
question_id,group_id,model,view,p_A,p_B,p_C
001,v1,m,base,0.25,0.75,
002,v2,m,base,0.5,0.2,0.3
"""
LABELS = "question_id,answer\n001,B\n002,C\n"


@pytest.fixture
def check(tmp_path):
    def check(responses=RESPONSES, labels=LABELS):
        (tmp_path / "r.csv").write_text(responses)
        (tmp_path / "l.csv").write_text(labels)
        return reelcheck(
            "check",
            tmp_path / "r.csv",
            "--labels",
            tmp_path / "l.csv",
            "--output",
            tmp_path / "out",
        )

    return check


def test_a_spreadsheets_files_give_the_same_report(check, tmp_path):
    assert check().code == 0
    clean = (tmp_path / "out" / "report.json").read_text()
    saved = (
        RESPONSES.replace(",", ";")
        .replace(".", ",")
        .replace("base", "Base")
        .replace(";\n", ";NA\n")
    )
    assert check(f"\ufeffResults\n\n{saved}", LABELS.replace("answer", "ANSWER ").lower()).code == 0
    assert (tmp_path / "out" / "report.json").read_text() == clean


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("003,v,m,base,25,75,", "r.csv, line 4: probabilities must lie in 0 to 1"),
        ("003,v,m,base,0.2,0.2,", "these sum to 0.4"),
        ("003,v,m,base,inf,0.5,", "p_a is 'inf'"),
        ("003,v,m,base,0.2,0.5,NaN", "these sum to 0.7"),
        ("003,v,m,base,0.5,,0.5", "with no gap"),
        ("001,v1,m,base,0.5,0.5,", "the same question, model and view as on line 2"),
        ("001,v9,m,dense,0.5,0.5,", "group_id is 'v9', but 'v1'"),
        ("001,v1,m,dense,0.5,0.25,0.25", "option_count is 3, but 2"),
        ("001,v1,n,dense,0.5,0.5,", "model 'n' has no view named base"),
        ("003,v1,M,base,0.5,0.5,", "differ only in case"),
        ("003,v1,m.,base,0.5,0.5,", "models 'm' and 'm.' differ only"),
        ("003,v1,m,\uff42ase,0.5,0.5,", "views 'base' and"),
        ("003,v1,m,base\u200b,0.5,0.5,", "holds an invisible character"),
    ],
)
def test_a_bad_response_is_refused_with_its_cause(check, tmp_path, row, cause):
    outcome = check(RESPONSES + row)
    assert outcome.code == 2
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("001,C\n002,A", "l.csv, line 2: answer 'C' is not the letter of an option (A to B)"),
        ("001,A\n001,B", "is also on line 2"),
        ("1,A\n2,B", "no question_id matches the responses; here is '1', there '001'"),
        ("001,1\n002,2", "could be an option's index from 0 or an option's index from 1"),
    ],
)
def test_a_bad_label_is_refused_with_its_cause(check, rows, cause):
    outcome = check(labels=f"question_id,answer\n{rows}")
    assert outcome.code == 2
    assert cause in outcome.err


def test_labels_and_responses_without_a_partner_are_counted(check):
    out = check(labels="question_id,answer\n001,A\n999,B").out
    assert "Labelled questions with no response: 1, such as 999" in out
    assert "Questions with no label: 1, such as 002" in out


def test_a_column_that_is_not_read_is_named(check):
    out = check(labels="question_id,answer,split\n001,A,pilot\n002,B,test").out
    assert "Ignored columns of the labels table: split." in out


def test_an_input_is_never_overwritten(check, tmp_path):
    check()
    given = tmp_path / "out" / "responses.parquet"
    outcome = reelcheck("check", given, "--labels", tmp_path / "l.csv", "--output", given.parent)
    assert outcome.code == 2
    assert "would be overwritten" in outcome.err


def test_ids_that_a_spreadsheet_changed_are_not_dropped_in_silence(check):
    assert "question_id is '2'" in check(labels="question_id,answer\n001,B\n2,C").err
    assert "a spreadsheet lost it" in check(labels="question_id,answer\n001,B\n#NAME?,C").err
