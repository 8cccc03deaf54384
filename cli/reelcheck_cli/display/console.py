"""The console and the table style that all commands use."""

from collections.abc import Container, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table


def plain_console(stderr: bool = False) -> Console:
    """Return a console without markup, so that brackets in a user's names stay text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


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
