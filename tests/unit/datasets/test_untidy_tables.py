"""Tables as people really make them give the right value, or a message with the way out."""

import json
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.datasets.labels import read_labels
from reelcheck.datasets.types import LETTERS
from reelcheck.errors import InputError
from reelcheck.reliability.responses_file import read_responses
from tests.support.commands import reelcheck
from tests.unit.datasets.reading import read

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Zoé") for form in ("NFC", "NFD"))


def write(folder, *changes):
    plain = {"video": "v.mp4", "question": "Hm?", "options": ["cat", "dog", "owl"], "answer": "B"}
    rows = [{"question_id": f"q{n}"} | plain | row for n, row in enumerate(changes, start=1)]
    (folder / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "q.jsonl"


def printed(*arguments):
    outcome = reelcheck("questions", *arguments)
    assert outcome.code == 0, outcome.err
    rows = map(json.loads, outcome.out.splitlines())
    return [(row["options"], row["answer"]) for row in rows], outcome.err


def refusal(*arguments):
    outcome = reelcheck("questions", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    return outcome.err


@given(
    st.permutations("BCDE"),
    st.sampled_from(["({}) {}", "{}. {}", "{}) {}"]),
    st.sampled_from(["{0}", "({0})", "{1}", "{0}. {1}"]),
    st.integers(0, 3),
    st.booleans(),
)
def test_an_options_own_letter_outranks_its_position(
    tmp_path_factory, others, style, gold_style, gold, as_object
):
    pairs = list(zip(["A", *others], ["cat", "dog", "owl", "bee"], strict=False))
    options = dict(pairs) if as_object else [style.format(*pair) for pair in pairs]
    row = {"options": options, "answer": gold_style.format(*pairs[gold])}
    found = read("table", write(tmp_path_factory.mktemp("gap"), row))
    assert found.questions[0].options[LETTERS.index(found.answers["q1"])] == pairs[gold][1]


@pytest.mark.parametrize(
    "style", ["{} - {}", "{} \N{EN DASH} {}", "Option {}: {}", "choice ({}) {}"]
)
def test_a_letter_may_have_a_dash_after_it_or_a_word_before_it(tmp_path, style):
    options = list(map(style.format, "ABDE", ["cat", "A dog", "owl", "bee"]))
    found = read("table", write(tmp_path, {"options": options, "answer": "D"}))
    assert (found.questions[0].options[2], found.answers) == ("owl", {"q1": "C"})


def test_a_difference_is_not_a_lettered_option(tmp_path):
    options = ["A - B", "B - A", "D - C", "E - A"]
    found = read("table", write(tmp_path, {"options": options, "answer": "D"}))
    assert (list(found.questions[0].options), found.answers) == (options, {"q1": "D"})


def test_a_benchmarks_gold_follows_the_options_own_letters(tmp_path):
    row = {
        "video_path": "v.mp4",
        "choices": ["A. cat", "B. dog", "D. owl", "E. bee"],
        "answer": "D",
    }
    found = read("herbench", write(tmp_path, row))
    assert found.answers == {"q1": "C"}
    assert list(found.quirks.values()) == [["q1"]]


@pytest.mark.parametrize(
    ("options", "answer", "cause"),
    [
        (["(A) cat", "(B) dog", "(D) owl"], "C", "not the letter of an option (A, B, D)"),
        (["(A) cat", "(B) dog", "(D) owl", "(E) bee"], 0, "answer '0' is not"),
        (["(A) cat", "(B) dog", "(B) owl"], "B", "lettered A, B, B"),
        (["A. cat", "C. dog", "D. owl", "E. A and C"], "E", "could name other options"),
        ({"A": "B. cat", "B": "A. dog"}, "A", "its texts have other letters"),
        ({"0": "cat", "1": "dog"}, "A", "keys must be letters"),
        ({"a": "cat", "A": "dog", "B": "owl"}, "A", "A appears twice"),
    ],
)
def test_letters_that_could_name_the_wrong_option_are_refused(tmp_path, options, answer, cause):
    assert cause in refusal(write(tmp_path, {"options": options, "answer": answer}))


@pytest.mark.parametrize("options", [["A. Lincoln", "G. Washington"], ["(b) (a)", "(a) (b)"]])
def test_initials_and_orders_stay_in_the_options(tmp_path, options):
    assert printed(write(tmp_path, {"options": options})) == ([(options, "B")], "")


@pytest.mark.parametrize("saved_as", [dict, json.dumps, repr])
def test_options_may_be_an_object_keyed_by_letter(tmp_path, saved_as):
    options = saved_as({"b": "None", "A": "cat", "C": None})
    assert printed(write(tmp_path, {"options": options})) == ([(["cat", "None"], "B")], "")


def test_options_may_be_a_map_of_parquet(tmp_path):
    options = pa.array([[("A", "cat"), ("B", "dog")]], pa.map_(pa.string(), pa.string()))
    columns = {"question_id": ["q"], "video": ["v"], "question": ["Hm?"], "options": options}
    pq.write_table(pa.table(columns), tmp_path / "q.parquet")
    assert printed(tmp_path / "q.parquet") == ([(["cat", "dog"], None)], "")


def test_filler_is_named_and_can_be_dropped(tmp_path):
    path = tmp_path / "q.csv"
    path.write_text(
        "question_id,video,question,A,B,C,D,answer,group_id\n"
        "1,v,Hm?,Two,One,Six,None,D,g\n2,v,Hm?,Yes,No,nan,nan,B,nan\n"
    )
    rows, warned = printed(path)
    assert rows[1] == (["Yes", "No", "nan", "nan"], "B")
    assert "'nan' is the last option in 1 of the rows, such as line 3, and is likely" in warned
    assert "'nan' is the group_id" in warned
    assert "--filler 'nan'" in warned
    assert "None" not in warned
    rows, warned = printed(path, "--filler", "nan")
    assert rows == [(["Two", "One", "Six", "None"], "D"), (["Yes", "No"], "B")]
    assert warned == "warning: Dropped filler from the options of 1 of the rows.\n"
    assert [q.group_id for q in read("table", path, filler=["nan"]).questions] == ["g", None]


@pytest.mark.parametrize("marker", ["NA", "-1", "hidden"])
def test_the_message_names_the_way_to_mark_a_hidden_answer(tmp_path, marker):
    path = write(tmp_path, {}, {"answer": marker})
    assert f"--unlabelled {marker!r}" in refusal(path)
    assert [answer for _, answer in printed(path, "--unlabelled", marker)[0]] == ["B", None]


def test_a_column_that_means_something_else_can_be_ignored(tmp_path):
    path = write(tmp_path, {"split": "Long videos"})
    assert "--column split=" in refusal(path)
    assert printed(path, "--column", "split=") == ([(["cat", "dog", "owl"], "B")], "")
    (question,) = read("table", path, columns={"split": "", "category": "split"}).questions
    assert (question.side, question.category) == (None, "Long videos")
    assert "cannot be ignored" in refusal(path, "--column", "video=")
    assert "question_id=qid" in refusal(path, "--column", "split")


def test_bad_rows_are_left_out_and_counted_only_when_asked(tmp_path):
    path = write(tmp_path, {}, {"options": None}, {"answer": "Z"}, {"question_id": "q1"})
    assert "3 problems" in refusal(path)
    rows, warned = printed(path, "--skip-bad-rows", "--limit", 1)
    assert rows == [(["cat", "dog", "owl"], "B")]
    assert "3 rows were left out" in warned
    assert "line 2: has 0 options" in warned
    assert "has 0 options" in refusal(write(tmp_path, {"options": None}), "--skip-bad-rows")


@pytest.mark.parametrize("answers", [[1, 2], [1, 2, 7], [0, 0, 1, 3]])
def test_skipping_rows_never_guesses_where_indices_start(tmp_path, answers):
    path = write(tmp_path, *({"answer": answer} for answer in answers))
    assert "--answer-format" in refusal(path, "--skip-bad-rows")


@pytest.mark.parametrize("rest", ['2,v,"q,x,y\n3,v,q,x,y', '2,v,"q,x,y\n3,v,q",x,y'])
def test_rows_that_a_quote_has_swallowed_are_not_skipped(tmp_path, rest):
    (tmp_path / "q.csv").write_text(f"question_id,video,question,A,B\n1,v,q,x,y\n{rest}\n")
    assert "quote" in refusal(tmp_path / "q.csv", "--skip-bad-rows")


def test_a_split_file_may_list_a_video_whose_rows_were_left_out(tmp_path):
    path, split = write(tmp_path, {}, {"video": "w.mp4", "options": None}), tmp_path / "split.csv"
    split.write_text("video,split\nv.mp4,test\nw.mp4,pilot\n")
    rows, warned = printed(path, "--skip-bad-rows", "--split-file", split)
    assert len(rows) == 1
    assert "no usable question: 1, such as 'w.mp4'" in warned
    split.write_text("video,split\nv.mp4,train\n")
    assert "split is 'train'" in refusal(path, "--skip-bad-rows", "--split-file", split)


def test_a_fault_of_many_rows_is_printed_once_with_a_count(tmp_path):
    rows = [{"start": f"t{n}"} for n in range(300)]
    rows[100] = {"question": ""}
    assert refusal(write(tmp_path, *rows)).replace(f"{tmp_path}/", "").splitlines() == [
        "error: 2 problems:",
        "  q.jsonl, line 1: start is 't0', which is not a number "
        "(299 rows have this fault: line 1 to 100, 102 to 300)",
        "  q.jsonl, line 101: question is empty",
    ]


def test_an_accent_is_the_same_however_it_is_composed(tmp_path):
    rows = [{"group_id": name, "category": name} for name in (COMPOSED, DECOMPOSED)]
    rows[0] |= {"options": ["Al", COMPOSED], "answer": DECOMPOSED}
    found = read("table", write(tmp_path, *rows))
    assert {(q.group_id, q.category) for q in found.questions} == {(COMPOSED, COMPOSED)}
    assert found.answers["q1"] == "B"

    lines = [f"{key},{name},{name},base,0.5,0.5" for key, name in enumerate((COMPOSED, DECOMPOSED))]
    (tmp_path / "r.csv").write_text("\n".join(["question_id,group_id,model,view,p_A,p_B", *lines]))
    saved = read_responses([str(tmp_path / "r.csv")])
    assert set(saved.calls["model"].to_pylist()) == {COMPOSED}
    assert {facts.group_id for facts in saved.questions.values()} == {COMPOSED}

    (tmp_path / "l.csv").write_text(f"question_id,answer\n{DECOMPOSED},B\n")
    assert read_labels([str(tmp_path / "l.csv")], {COMPOSED: 2}).answers == {COMPOSED: "B"}
    (tmp_path / "l.csv").write_text(f"question_id,answer\n{DECOMPOSED},B\n{COMPOSED},A\n")
    with pytest.raises(InputError, match="is also on line 2"):
        read_labels([str(tmp_path / "l.csv")], {COMPOSED: 2})


@pytest.mark.parametrize("typed", ["counting", "Counting.", "\uff23ounting", "Counting\0"])
def test_a_name_that_is_typed_in_two_ways_is_pointed_out(tmp_path, typed):
    call = {"model": "m", "view": "base", "p_A": 0.5, "p_B": 0.5}
    path = write(tmp_path, *(call | {"category": n, "group_id": n} for n in ("Counting", typed)))
    for found, kinds in (
        (read("table", path), ["categories", "groups"]),
        (read_responses([str(path)]), ["categories", "groups"]),
        (read_labels([str(path)], {"q1": 2, "q2": 2}), ["categories"]),
    ):
        assert [text.split()[1] for text in found.warnings if repr(typed) in text] == kinds
