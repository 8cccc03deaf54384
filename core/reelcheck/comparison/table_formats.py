"""Writing a table of models as Markdown, CSV or LaTeX. In each, a user's names stay text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from reelcheck.comparison.table import FLAGS, Cell, Column, ModelTable
from reelcheck.files.csv_output import csv_text
from reelcheck.results.comparison import MIN_SHARE
from reelcheck.results.formatting import ABSENT

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LATEX_MARKS = {
    **{mark: rf"\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after a row's end, these would be its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "†": r"\dag{}",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")
_CSV_HEADINGS = (
    *("model", "benchmark", "accuracy_percent", "interval_low_percent", "interval_high_percent"),
    *("right", "labelled", "unanswered", "videos", "standing", "p_value_against_best", "flags"),
    *("notes", "protocol", "run"),
)


def as_markdown(table: ModelTable) -> str:
    def shown(cell: Cell) -> str:
        value, low, high = _percentages(cell)
        value = {"best": f"**{value}**", "tied": f"{value}†"}.get(cell.standing, value)
        return f"{value} ({low} to {high})" + f" {','.join(cell.flags)}" * bool(cell.flags)

    grid = _grid(table, markdown_text, shown)
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in grid)
    return "\n".join([*lines, "", *(f"- {markdown_text(line)}" for line in legend(table)), ""])


def as_latex(table: ModelTable) -> str:
    """Return a `table` environment that needs no package."""

    def shown(cell: Cell) -> str:
        value, low, high = _percentages(cell)
        marks = {"best": rf"\textbf{{{value}}}", "tied": rf"{value}\dag{{}}"}
        flags = rf"\textsuperscript{{{','.join(cell.flags)}}}" * bool(cell.flags)
        return rf"{marks.get(cell.standing, value)} {{\scriptsize ({low}--{high})}}{flags}"

    headings, *rows = (" & ".join(row) + r" \\" for row in _grid(table, latex_text, shown))
    lines = [
        *(r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}"),
        *(r"\hline", headings, r"\hline", *rows, r"\hline", r"\end{tabular}"),
        r"\par\smallskip{\footnotesize\raggedright",
        *(latex_text(line) + r"\par" for line in legend(table)),
        *("}", r"\end{table}", ""),
    ]
    return "\n".join(lines)


def as_csv(table: ModelTable) -> str:
    """Return a row for each cell, which says all that the legend would."""
    rows: list[tuple[object, ...]] = [_CSV_HEADINGS]
    for row in table.rows:
        for column in table.columns:
            if cell := column.cells.get(row):
                found = cell.accuracy
                figures = (round(100 * value, 4) for value in (found.value, *found.interval))
                counts = (found.right, found.labelled, found.unanswered, found.videos)
                p_value = None if cell.p_value is None else float(f"{cell.p_value:.4g}")
                notes = " ".join(f"{FLAGS[flag]} ({why})." for flag, why in cell.flags.items())
                about = (" ".join(cell.flags), notes, cell.protocol, cell.run.name)
                rows.append((row, column.name, *figures, *counts, cell.standing, p_value, *about))
    return csv_text(rows)


FORMATS = {"markdown": as_markdown, "csv": as_csv, "latex": as_latex}


def legend(table: ModelTable) -> Iterator[str]:
    """Yield the sentences that explain the table. Each starts with words of ours, not a name."""
    cells = [(column, cell) for column in table.columns for cell in column.cells.values()]
    unknown = ["N" in cell.flags for _, cell in cells]
    by_video = "" if all(unknown) else " by video" + " where the videos are known" * any(unknown)
    yield (
        f"Accuracy in percent on all labelled questions, with its 95% interval{by_video}. An "
        "unanswered question counts as wrong."
    )
    if any(cell.standing == "best" for _, cell in cells):
        shared = ", on the questions that each pair shares" * any("Q" in c.flags for _, c in cells)
        yield (
            f"Bold is the best of its column{shared}. † could not be told from the best by a "
            f"paired test{by_video}, at 5% with Holm's correction for all pairs in the column."
            + " A gap between two cells with N is real only if no questions share a video."
            * (sum(unknown) > 1)
        )
    yield from map(_coverage, table.columns)
    for flag, meaning in FLAGS.items():
        rows = defaultdict(list)
        for column, cell in cells:
            if flag in cell.flags:
                rows[column.name, cell.flags[flag]].append(cell.row)
        each = (f"{', '.join(own)} on {name} ({detail})" for (name, detail), own in rows.items())
        if rows:
            yield f"{flag}: {meaning}: {'; '.join(each)}."
    unranked = [f"{c.row} on {column.name}" for column, c in cells if c.standing == "unranked"]
    if unranked:
        share = f"under {MIN_SHARE:.0%} of the questions are shared with the rest of the column"
        yield f"Not ranked, since {share}: {'; '.join(unranked)}."
    unanswered = [
        f"{cell.row} on {column.name} ({cell.accuracy.unanswered:,})"
        for column, cell in cells
        if cell.accuracy.unanswered
    ]
    if unanswered:
        yield f"Unanswered questions: {'; '.join(unanswered)}."
    yield from (f"Note: {note}" for note in table.notes)


def _coverage(column: Column) -> str:
    found = column.usual.accuracy
    videos = "" if "N" in column.usual.flags else f" on {found.videos:,} videos"
    usual = (c.protocol for c in column.cells.values() if c.protocol and "P" not in c.flags)
    protocol = f" Protocol: {summary}." if (summary := next(usual, None)) else ""
    return f"Column {column.name}: {found.labelled:,} questions{videos}.{protocol}"


def _grid(
    table: ModelTable, text: Callable[[str], str], shown: Callable[[Cell], str]
) -> list[list[str]]:
    grid = [["Model", *(text(column.name) for column in table.columns)]]
    for row in table.rows:
        cells = (column.cells.get(row) for column in table.columns)
        grid.append([text(row), *(shown(cell) if cell else ABSENT for cell in cells)])
    return grid


def _percentages(cell: Cell) -> list[str]:
    return [f"{100 * value:.1f}" for value in (cell.accuracy.value, *cell.accuracy.interval)]


def _one_line(text: str) -> str:
    return " ".join("".join(mark if mark.isprintable() else " " for mark in text).split())


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", _one_line(text))


def latex_text(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", _one_line(text).translate(str.maketrans(_LATEX_MARKS)))
