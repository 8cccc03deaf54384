"""The console and the table style that all commands use."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from reelcheck.terminal import inert


class _InertConsole(Console):
    """rich writes past `inert_output` to send its own codes, so its text is made inert here."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(inert(text), **options)


def plain_console(stderr: bool = False) -> Console:
    """Return a console without markup, so that brackets in a user's names stay text."""
    return _InertConsole(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(
    headings: Sequence[str], rows: Iterable[Iterable[object]], text_columns: Container[int] = (0,)
) -> None:
    """Print a table. The columns at `text_columns` hold text, and the others numbers."""
    columns = [
        Column(heading, justify="left" if index in text_columns else "right", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*map(str, row))
    plain_console().print(table)
