"""The `table` format: one row for each question."""

from collections.abc import Sequence
from typing import Any

from reelcheck.datasets import slices
from reelcheck.datasets.answers import Gold, GoldColumn, option_named
from reelcheck.datasets.cells import lettered_options
from reelcheck.datasets.file_cells import video_of
from reelcheck.datasets.filler import Filler
from reelcheck.datasets.format import Format
from reelcheck.datasets.made_ids import MadeIds
from reelcheck.datasets.option_lists import as_items
from reelcheck.datasets.own_letters import letters_of
from reelcheck.datasets.prompt_column import PromptColumn, prompt_cells
from reelcheck.datasets.question_lines import dropped_warnings, has_option_lines, split_question
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.resaved import Spellings, lookalike_warnings
from reelcheck.datasets.shared_cells import Settings, nominal_end
from reelcheck.datasets.table_columns import (
    LEFT_OUT,
    TableColumns,
    key_of,
    to_ignore,
)
from reelcheck.datasets.types import Question
from reelcheck.files.tables import Row, RowError, as_text

_NAMES = ("question_id", "category", "collection", "group_id")
_TO_HIDE = "use --unlabelled {0}, or dataset.unlabelled: [{0}]"
_TO_SKIP = "to leave out open-ended rows, use --skip-bad-rows, or dataset.skipBadRows: true"


class _Reader:
    """Reads the rows of one table into a `Reading`."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._dataset = reading, reading.dataset
        self._columns = TableColumns(reading)
        self._table = self._columns.table
        self._filler = Filler(reading.dataset.filler)
        self._settings = Settings(self._filler, reading.dataset)
        self._lettered: list[str] = []
        self._made_ids = MadeIds()
        self._golds = GoldColumn(reading.dataset.answer_format)
        self._hidden = 0
        self._doubtful: list[tuple[Gold, int]] = []  # hidden answers that name an option
        self._prompts = PromptColumn(reading.dataset)
        self._with_option_lines: list[str] = []  # the places of such rows
        self._dropped: list[tuple[str, ...]] = []

    def read(self) -> None:
        table, found, dataset = self._table, self._reading.found, self._dataset
        spellings, width, names = Spellings(), 0, list[str]()
        for written in self._columns.rows():
            # Most tables lack most columns, which are then not looked for in every row.
            if len(table.columns) > width:
                width, names = len(table.columns), [n for n in _NAMES if n in table.columns]
                self._lettered = self._columns.lettered()
                self._settings.look_in(table.columns)
            row = spellings.unify(written, names)
            try:
                question = self._question(row)
                if question.question_id:
                    self._add(row, question)
                else:
                    self._made_ids.add(row if dataset.slices else _with_only_answer(row), question)
            except RowError as error:
                table.report_error(row.place, error)
        self._prompts.check(table)
        if self._made_ids:
            self._add_those_without_id()
        self._check_option_lines()
        self._check_hidden_answers()
        found.answers = self._golds.letters(table, _TO_HIDE, dataset.skip_bad_rows)
        self._made_ids.check_repeats(self._reading, table, found.answers)
        found.warnings += self._warnings()
        found.video_folders = (self._reading.folder,)
        if any(found.questions.column("subtitles")):
            found.subtitle_folders = tuple(filter(None, (self._reading.folder, dataset.videos)))

    def _add(self, row: Row, question: Question) -> None:
        key = question.question_id
        if first := self._reading.rows.get(key):
            hint = f"to have ids made, {to_ignore('question_id')}"
            raise RowError(f"question_id {key!r} is also on {first}; {hint}")
        self._reading.add(self._table, row.place, question, None, row)
        if (answer := row.text("answer")) is None:
            return
        if answer not in self._dataset.unlabelled:
            self._golds.add(key, row.place, answer, question.options)
            return
        self._hidden += 1
        if (at := option_named(gold := Gold(row.place, answer, question.options))) is not None:
            self._doubtful.append((gold, at))

    def _add_those_without_id(self) -> None:
        self._columns.require_no_other_id()
        named = self._made_ids.named()
        if by_key := self._keys_are_ids(list(map(key_of, self._made_ids.rows))):
            self._made_ids = MadeIds()
        for row, question in named:
            with self._table.reporting(row.place):
                key = as_text(key_of(row), "its key") if by_key else question.question_id
                # In JSON, only other rows may have the column.
                if key is None or "question_id" in self._table.columns:
                    raise RowError("question_id is empty")
                self._add(row, question.but(question_id=key))

    def _keys_are_ids(self, keys: list[str | None]) -> bool:
        if None in keys or "question_id" in self._dataset.columns:
            return False
        if all(str(key).isdecimal() for key in keys):
            self._reading.found.warnings.append(
                "Ids were made, as the file's keys are numbers and may only count its rows. To "
                "keep them, give each row a question_id."
            )
            return False
        return True

    def _check_option_lines(self) -> None:
        """Beside a column of options, lettered lines may be statements or parts of a question."""
        places = self._with_option_lines
        if not places:
            self._columns.require_options()
        elif not self._columns.has_options:
            self._columns.require_no_other_options()
        else:
            for place in places:
                self._table.report(
                    place,
                    "has 0 options, and its question's lettered lines may not be options; if they "
                    "are, move them to the table's options, or drop those columns"
                    + ("" if self._dataset.skip_bad_rows else f"; {_TO_SKIP}"),
                )
            self._dropped = []
            self._golds.drop(set(places))

    def _check_hidden_answers(self) -> None:
        """Report each mark of a hidden answer that could as well be a gold answer's text."""
        all_are_hidden = not self._golds and len(self._doubtful) < self._hidden
        if not self._doubtful or all_are_hidden:
            return
        if self._golds.may_be_texts():
            for gold, at in self._doubtful:
                lettered = f"{letters_of(gold.options)[at]}. {gold.options[at]}"
                self._table.report(
                    gold.place,
                    f"answer {gold.value!r} is in dataset.unlabelled, but is also the text of an "
                    f"option; empty the cell if the answer is hidden, or else write {lettered!r}",
                )

    def _question(self, row: Row) -> Question:
        """The row's question, whose id is empty if the row has no such column."""
        if LEFT_OUT in row.cells and not row.text("video") and (reason := row.text(LEFT_OUT)):
            raise RowError(reason)
        video = video_of(row)
        self._reading.note_video(self._table, row.place, video)
        setting = self._settings.of(row)
        key = row.required_text("question_id") if "question_id" in row.cells else ""
        text, options = self._text_and_options(row)
        blank = setting.blank_question
        prompt = self._prompts.of(row, text, options)
        return blank.but(
            question_id=key, video=video, question=text, options=options, prompt=prompt
        )

    def _text_and_options(self, row: Row) -> tuple[str, tuple[str, ...]]:
        text = row.required_text("question")
        cells, letters = _option_cells(row, self._lettered)
        if kept := self._filler.from_options(cells, row.place):
            return text, lettered_options(kept, letters[: len(kept)], fewest=2)
        if not has_option_lines(text):
            raise RowError(
                "has 0 options" + ("" if self._dataset.skip_bad_rows else f"; {_TO_SKIP}")
            )
        self._with_option_lines.append(row.place)
        parts = split_question(text)
        self._dropped.append(parts.dropped)
        return parts.question, parts.options

    def _warnings(self) -> list[str]:
        questions = self._reading.found.questions
        warnings = self._columns.warnings() + self._filler.warnings()
        warnings += self._prompts.warnings(questions)
        if "subtitles" in self._table.columns and not self._dataset.subtitles:
            warnings.append("The subtitles column is used only with dataset.subtitles: true.")
        warnings += dropped_warnings(self._dropped)
        warnings += lookalike_warnings("categories", questions.column("category"))
        return warnings + lookalike_warnings("groups", questions.column("group_id"))


def as_row(question: Question, answer: str | None) -> dict[str, Any]:
    """A question as a row of the `table` format, which reads back as the same question."""
    window, subtitles = question.window, question.subtitles
    if_set = {
        **prompt_cells(question),
        "subtitles": subtitles[0] if len(subtitles) == 1 else list(subtitles),
        "subtitle_offset": question.subtitle_offset,
        slices.PRINTED: dict(question.slices),
    }
    return {
        "question_id": question.question_id,
        "video": question.video,
        "question": question.question,
        "options": list(question.options),
        "answer": answer,
        "category": question.category,
        "collection": question.collection,
        "group_id": question.group_id,
        "start": window.start or None,
        "end": window.end or nominal_end(window.end_frame, question.fps),
        "end_frame": window.end_frame,
        "fps": question.fps,
        "split": question.side,
    } | {name: value for name, value in if_set.items() if value}


def _with_only_answer(row: Row) -> Row:
    return Row(row.place, {"answer": row.cells.get("answer")})


def _option_cells(row: Row, lettered: Sequence[str]) -> tuple[list[Any], str]:
    """The cells of a row's options, and any letters that the file gives them."""
    texts = list(map(row.text, lettered))
    listed = row.cells.get("options")
    if listed is None or listed == "":
        while texts and texts[-1] is None:
            texts.pop()
        return texts, ""
    if texts and texts[0]:
        raise RowError("has both an options list and columns A, B, ...; keep one")
    return as_items(listed)


FORMAT = Format("Table", lambda reading: _Reader(reading).read(), metrics={})
