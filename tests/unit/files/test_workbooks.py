"""Excel workbooks, as every reader of tables takes them."""

import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from openpyxl import Workbook

from reelcheck.datasets.labels import read_labels
from reelcheck.errors import InputError
from reelcheck.files import workbooks
from reelcheck.reliability.responses_file import read_responses
from reelcheck.video.types import Window
from tests.unit.datasets.reading import read

HEADER = ["Question ID", "video", "question", "A", "B", "answer"]
ROW = ["q1", "v.mp4", "Hm?", "cat", "dog", "B"]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "q.xlsx"


def workbook(*rows, **other_sheets):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for name, lines in other_sheets.items():
        sheet = book.create_sheet(name, 0)
        for line in lines:
            sheet.append(line)
    return book


def rewrite(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def with_option(path, value, number_format="General"):
    book = workbook(HEADER, ROW)
    book.active["D2"] = value
    book.active["D2"].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (4.0, "General", "4"),
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
        (4010069381, "0.00E+00", "4010069381"),
        (1.5, "0.00", "1.50"),
        (-2.25, "0.0;[Red]-0.0", "-2.3"),
        (7, "000", "007"),
        (0.5, "0%", "50%"),
        (5, '0"%"', "5%"),
        (1200, '"$"#,##0.00', "$1200.00"),
        (3, '0.# "km"', "3 km"),
        (0.75, "# ?/?", "3/4"),
        (-1.5, "#\\ ?/?", "-1 1/2"),
        (2, "# ??/??", "2"),
        (4 / 3, "?/?", "4/3"),
        (0.5, "# ?/8", "4/8"),
        (12, "@", "12"),
        (True, "General", "TRUE"),
        (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(2024, 3, 1, 9, 30), "m/d/yy h:mm", "2024-03-01 09:30:00"),  # noqa: DTZ001
        (time(1, 30), "h:mm", "1:30"),
        (time(15), "h:mm AM/PM", "3:00 PM"),
        (time(0, 1, 30), "mm:ss", "01:30"),
        (time(0, 1, 5, 500_000), "mm:ss.0", "01:05.5"),
        (timedelta(seconds=3605), "[h]:mm:ss", "1:00:05"),
        ("clip_x1080_a", "@", "clip_x1080_a"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(path, value, number_format, shown):
    assert read("table", with_option(path, value, number_format)).questions[0].options[0] == shown


@pytest.mark.parametrize(
    ("value", "number_format", "cause"),
    [
        ("=1+1", "General", "is a formula with no saved result"),
        ("#NAME?", "General", "holds the spreadsheet's error #NAME"),
        (date(2024, 3, 4), "d-mmm", "is part of a date"),
        (1234567890123456789, "0", "is a number of over 15 digits"),
        (1_500_000, '0.0,,"M"', "is 1500000 in the number format"),
        (5, '[>9]0"k";0', "is 5 in the number format"),
        (0.123, "# ?/?", "is 0.123 in the number format"),
        (timedelta(hours=24.5), "[h]:mm:ss", "is 24:30:00, as a spreadsheet makes of 24:30;"),
    ],
)
def test_a_lost_value_is_refused_only_in_a_column_that_is_read(path, value, number_format, cause):
    with pytest.raises(InputError, match=f"row 2: a {cause}"):
        read("table", with_option(path, value, number_format))
    book = workbook([*HEADER, "notes"], [*ROW, value])
    book.active["G2"].number_format = number_format
    book.save(path)
    assert read("table", path).answers == {"q1": "B"}


def test_a_formula_gives_its_saved_result_unless_a_script_put_zero_there(path):
    rewrite(with_option(path, "=1-1"), SHEET, b"<v />", b"<v>0</v>")
    with pytest.raises(InputError, match="no saved result"):
        read("table", path)
    rewrite(path, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")
    assert read("table", path).questions[0].options == ("0", "dog")


def test_a_formula_may_give_an_empty_text(path):
    workbook([*HEADER, "category"], [*ROW, '=""']).save(path)
    rewrite(path, SHEET, b'r="G2"', b'r="G2" t="str"')
    assert read("table", path).questions[0].category is None


def test_a_number_is_not_rounded_to_what_its_cell_shows(path):
    book = workbook([*HEADER, "start", "end"], [*ROW, 1.26, time(0, 1, 30)])
    book.active["G2"].number_format = "0.0"
    book.save(path)
    assert read("table", path).questions[0].window == Window(1.26, 90)


def test_minutes_that_a_spreadsheet_took_for_hours_give_no_window(path):
    book = workbook([*HEADER, "start", "end"], [*ROW, time(23, 10), timedelta(hours=24.5)])
    book.active["G2"].number_format = "h:mm"
    book.save(path)
    with pytest.raises(InputError, match="row 2: end is 24:30:00"):
        read("table", path)
    book.active["H2"].number_format = "[h]:mm"
    book.save(path)
    assert read("table", path).questions[0].window == Window(1390, 1470)


def test_titles_margins_merged_cells_and_a_wrong_stated_size_change_nothing(path):
    second = ["q2", None, "Eh?", "x", "y", "A"]
    book = workbook(["My questions"], [], [None, *HEADER], [None, *ROW], [None, *second], [" "])
    book.active.merge_cells("A1:G1")
    book.active.merge_cells("C4:C5")
    book.save(path)
    rewrite(path, SHEET, b'ref="A1:G6"', b'ref="A1:A1"')
    found = read("table", path)
    assert (found.answers, found.videos["v.mp4"].row) == ({"q1": "B", "q2": "A"}, "row 4")
    assert (found.questions[1].video, found.warnings) == ("v.mp4", [])


def test_a_value_under_no_heading_is_refused(path):
    workbook(HEADER, [*ROW, "owl"]).save(path)
    with pytest.raises(InputError, match="row 2: column 7 has a value but no name"):
        read("table", path)


def test_the_one_visible_sheet_with_the_columns_is_read_and_the_others_are_named(path):
    book = workbook(HEADER, ROW, Notes=[["Read me"]], Old=[HEADER, ["q0", *ROW[1:]]], Empty=[])
    book.save(path)
    with pytest.raises(InputError, match="the sheets 'Old', 'Sheet' could each be the table"):
        read("table", path)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    found = read("table", path)
    assert found.answers == {"q1": "B"}
    assert found.warnings == ["Ignored sheets of the questions table: Old, Notes."]


def test_labels_responses_and_split_files_may_be_workbooks(path):
    book = workbook(
        [*HEADER, "group_id", "model", "view", "p_A", "p_B", "split"],
        [*ROW, "v.mp4", "m", "base", 0.125, 0.875, "test"],
    )
    book.active["J2"].number_format, book.active["K2"].number_format = "0%", "0.0??"
    book.save(path)
    assert read_labels([str(path)], {"q1": 2}).answers == {"q1": "B"}
    assert read_responses([str(path)]).calls["probabilities"][0].as_py() == [0.125, 0.875]
    assert (
        read("table", path, columns={"split": ""}, splitFile=str(path)).questions[0].side == "test"
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        pytest.param(b"<sheetData>", b" " * 2**23 + b"<sheetData>", "200 times", id="padding"),
        (b'<row r="2"', b'<row r="99999999999"', "limit of 1,000 cells"),
        (b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "cannot be read"),
        (b"</sheetData>", b"", "cannot be read"),
    ],
)
def test_a_damaged_or_swollen_workbook_is_refused(path, monkeypatch, old, new, cause):
    monkeypatch.setattr(workbooks, "MAX_CELLS", 1000)
    rewrite(with_option(path, "cat"), SHEET, old, new)
    with pytest.raises(InputError, match=cause):
        read("table", path)


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_CHARACTERS"])
def test_a_workbook_past_a_limit_is_refused(path, monkeypatch, limit):
    monkeypatch.setattr(workbooks, limit, 1000)
    with pytest.raises(InputError, match="passes the limit"):
        read("table", with_option(path, "x" * 1000))
