"""A table's `prompt` column, which may hold something else, such as a generated video's caption."""

import math
from typing import Any

from reelcheck.datasets.own_letters import Relettered, describe_letters
from reelcheck.datasets.shown_text import holds, misplaced_option
from reelcheck.datasets.table_columns import USE_PROMPT, to_ignore
from reelcheck.datasets.types import Question, Questions
from reelcheck.files.tables import Row, RowError, Table
from reelcheck.spec.dataset import Dataset

_TO_USE = "use --column prompt=prompt, or dataset.columns: {prompt: prompt}"


class PromptColumn:
    """Gives each row's prompt. Unless the column is mapped, a cell must plainly be one."""

    def __init__(self, dataset: Dataset) -> None:
        self._is_outranked = bool(dataset.prompt and dataset.prompt.template)
        self._is_mapped = bool(dataset.columns.get("prompt"))
        self._filler = dataset.filler
        self._prompts: list[str] = []  # the places of the cells that are prompts
        self._others: list[str] = []
        self._without_options: list[str] = []

    def of(self, row: Row, question: str, options: tuple[str, ...]) -> str | None:
        """The row's own prompt, with all its white space, as it must equal that of another tool."""
        cell = row.cells.get("prompt")
        if cell is None or self._is_outranked or self._is_empty(cell):
            return None
        is_wanted = self._is_mapped or str(row.cells.get(USE_PROMPT)).lower() == "true"
        if not (is_wanted or _is_prompt(cell, question, options)):
            self._others.append(row.place)
            return None
        self._prompts.append(row.place)
        if isinstance(cell, list | dict):
            raise RowError(f"prompt must be text; or {to_ignore('prompt')}")
        text = row.required_text("prompt")
        _require_same_letters(text, options)
        if not holds(text, options):
            self._without_options.append(row.place)
        return str(cell) if isinstance(cell, str) else text

    def check(self, table: Table) -> None:
        """Report a column of which only some cells are prompts. Call it after the last row."""
        if self._prompts and self._others:
            table.report(
                self._others[0],
                f"prompt holds neither the question nor all the options ({len(self._others):,} of "
                f"the rows are like that), but on {self._prompts[0]} it does. To ask every prompt "
                f"as it is, {_TO_USE}. Otherwise, {to_ignore('prompt')}",
                affects_others=True,
            )

    def warnings(self, questions: Questions) -> list[str]:
        warnings = []
        if self._others:
            warnings.append(
                "Ignored the prompt column, as no cell of it holds its row's question or options. "
                f"To ask its texts in place of those, {_TO_USE}."
            )
        elif not self._is_mapped and (
            used := len(questions) - questions.array("prompt").null_count
        ):
            warnings.append(
                f"The prompt column is in use: {used:,} of the {len(questions):,} questions "
                f"are asked in its words, as they are. Otherwise, {to_ignore('prompt')}."
            )
        if places := self._without_options:
            warnings.append(
                f"{len(places):,} of the prompts, such as that on {places[0]}, do not hold all "
                "their options, and a model is shown no others."
            )
        return warnings

    def _is_empty(self, cell: Any) -> bool:
        is_nan = isinstance(cell, float) and math.isnan(cell)  # as pandas writes a gap
        return is_nan or str(cell).strip() in ("", *self._filler)


def prompt_cells(question: Question) -> dict[str, Any]:
    """The cells that read back as a question's prompt, with no mapping."""
    if question.prompt is None:
        return {}
    is_plain = _is_prompt(question.prompt, question.question, question.options)
    return {"prompt": question.prompt} | ({} if is_plain else {USE_PROMPT: True})


def _is_prompt(cell: Any, question: str, options: tuple[str, ...]) -> bool:
    return isinstance(cell, str) and (holds(cell, [question]) or holds(cell, options))


def _require_same_letters(prompt: str, options: tuple[str, ...]) -> None:
    if isinstance(options, Relettered):
        raise RowError(
            f"its options are lettered {describe_letters(options)}, but a reply to its prompt is "
            f"read by letters that go from A with no gap; letter them so, or {to_ignore('prompt')}"
        )
    if misplaced := misplaced_option(prompt, options):
        raise RowError(
            f"prompt shows {misplaced}, so a reply would be graded as another option; give the "
            f"options in the prompt's order, or {to_ignore('prompt')}"
        )
