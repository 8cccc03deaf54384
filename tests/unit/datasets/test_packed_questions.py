"""Questions that are packed into columns, and cells that are read once for many rows."""

import math
import re
from copy import copy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from reelcheck.datasets import types
from reelcheck.datasets.read import read_dataset
from reelcheck.datasets.types import Copy, Question, Questions
from reelcheck.files.tables import Row, RowError
from reelcheck.runs.audit_files import has_corrections
from reelcheck.spec.dataset import Dataset
from reelcheck.video.types import Window
from tests.unit.datasets.reading import read
from tests.unit.datasets.rows import PLAIN, save

TEXT = st.text("aé😀 ", max_size=2)
MAYBE = st.none() | TEXT
QUESTION = st.builds(
    Question,
    *(TEXT, TEXT, TEXT, st.lists(TEXT, max_size=3).map(tuple)),
    window=st.sampled_from([Window(), Window(0.5, 2.0), Window(end_frame=7)]),
    **dict.fromkeys(("category", "collection", "group_id", "video_id", "prompt"), MAYBE),
    side=st.sampled_from([None, "pilot"]),
    fps=st.sampled_from([None, 3]),
    copies=st.sampled_from([(), (Copy("b", trimmed=True),)]),
    subtitles=st.sampled_from([(), ("a.srt",)]),
    subtitle_offset=st.sampled_from([0.0, 1.5]),
    **dict.fromkeys(("details", "slices"), st.sampled_from([{}, {"a": None}, {"a": "b"}])),
)


@pytest.fixture(autouse=True, scope="module")
def small_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(types, "_QUESTIONS_IN_A_PART", 2)
        yield


@given(plain=st.lists(QUESTION, max_size=5))
def test_packed_questions_come_back_as_they_were(plain):
    packed = Questions(plain)
    assert (len(packed), repr(list(packed))) == (len(plain), repr(plain))
    assert list(packed.column("copies")) == [question.copies for question in plain]
    assert packed.array("end").to_pylist() == [question.window.end for question in plain]
    assert copy(packed) == packed == plain


def test_a_format_may_change_the_questions_as_it_would_a_list():
    plain = [Question(f"q{n}", "v", "Why?", ("a", "b")) for n in range(5)]
    packed = Questions(plain)
    for questions in (plain, packed):
        for place, question in enumerate(questions):
            questions[place] = replace(question, category=str(place))
        del questions[1]
        questions.sort(key=lambda question: question.category, reverse=True)
        questions.append(questions[0].but(question_id="new"))
        questions[:2] = questions[:1]
    assert list(packed) == plain
    assert list(packed.column("question_id")) == ["q4", "q2", "q0", "new"]


def test_cells_that_are_equal_but_read_differently_are_not_shared(tmp_path):
    rows = [
        PLAIN | {"question_id": n, "category": cell} for n, cell in enumerate([1, True, [1, 2]])
    ]
    found = read("table", save(tmp_path / "q.jsonl", rows))
    assert [question.category for question in found.questions] == ["1", "True", "1, 2"]

    book = Workbook()
    book.active.append(["question_id", "video", "question", "A", "B", "start"])
    for number, start in enumerate([1.25, 1.26], start=2):
        book.active.append([number, "v.mp4", "Why?", "cat", "dog", start])
        book.active.cell(number, 6).number_format = "0.0"
    book.save(tmp_path / "q.xlsx")
    assert [q.window.start for q in read("table", tmp_path / "q.xlsx").questions] == [1.25, 1.26]


def test_a_column_that_only_later_rows_have_is_read(tmp_path):
    first = {"question_id": "a", "video": "v.mp4", "question": "Why?", "A": "x", "B": "y"}
    rows = [first, first | {"question_id": "b", "C": "z", "end": 2}, first | {"question_id": "c"}]
    found = read("table", save(tmp_path / "q.jsonl", rows))
    shapes = [(len(question.options), question.window.end) for question in found.questions]
    assert shapes == [(2, None), (3, 2), (2, None)]


def test_each_row_that_shares_a_fault_or_filler_is_counted(tmp_path):
    rows = [PLAIN | {"question_id": n, "category": "nan", "start": -1} for n in range(3)]
    found = read_dataset(Dataset(questions=str(save(tmp_path / "q.jsonl", rows))))
    assert [problem.place for problem in found.problems] == ["line 1", "line 2", "line 3"]
    assert "'nan' is the category in 3 of the rows" in found.warnings[0]


@given(text=st.text("01.,e-+_ n٣", max_size=5) | st.sampled_from(["inf", "nan", "1e999", "0x1"]))
def test_only_plain_numbers_are_numbers(text):
    row, bare = Row("line 1", {"x": text}), text.strip().replace(",", ".")
    is_number = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?", bare)
    if not bare or (is_number and math.isfinite(float(bare))):
        assert row.number("x") == (float(bare) if bare else None)
    else:
        with pytest.raises(RowError, match="not a number"):
            row.number("x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", False),
        ("question_id,correction\n", False),
        ("question_id,gold\né,B\n", False),
        ("Correction\nquestion_id|correction\né| \n", False),
        ("Correction\nquestion_id|correction\né|B\n", True),
        ('question_id,correction\n"é,B\n', True),
        ("question_id,correction,correction\né,,B\n", True),
    ],
)
def test_a_table_of_suspects_is_kept_if_it_may_hold_corrections(text, expected, encoding):
    assert has_corrections(text.encode(encoding)) is expected
