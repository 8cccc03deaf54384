"""The console and the table style that all commands use."""

from rich import box
from rich.console import Console
from rich.table import Column, Table


def plain_console(stderr: bool = False) -> Console:
    """Return a console without markup, so that brackets in a user's names stay text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain_table(*headings: str, text_columns: int) -> Table:
    """Return an empty table whose first `text_columns` hold text, and the others numbers."""
    columns = [
        Column(heading, justify="left" if index < text_columns else "right", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
