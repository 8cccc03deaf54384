"""One description of a table, from which come its HTML, its CSV and its JSON."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from reelcheck.files.csv_output import csv_text
from reelcheck.store import layout
from reelcheck.store.backends import Store, blank_others

# A key, a heading, and how to write a figure. Without that, the column is text.
Column = tuple[str, str] | tuple[str, str, Callable[[Any], str]]


@dataclass(frozen=True)
class DataTable:
    name: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]

    @property
    def headings(self) -> list[tuple[str, bool]]:
        """Each with whether its column is text."""
        return [(heading, not show) for _, heading, *show in self.columns]

    @property
    def shown(self) -> Iterator[list[tuple[str, bool]]]:
        for row in self.rows:
            yield [
                (show[0](row[key]), False) if show else (_joined(row[key]) or "", True)
                for key, _, *show in self.columns
            ]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """Unrounded and flat: an interval is two columns."""
        flat = [
            {name: cell for key, *_ in self.columns for name, cell in _flattened(key, row[key])}
            for row in self.rows
        ]
        keys = {key: None for row in flat for key in row}
        return [keys | row for row in flat]

    @cached_property
    def csv(self) -> bytes:
        rows = [*map(list, self.records[:1]), *(list(row.values()) for row in self.records)]
        return csv_text(rows).encode("utf-8-sig")  # without the mark, Excel misreads accents

    @cached_property
    def json(self) -> bytes:
        return json.dumps(self.records).encode() + b"\n"


def write_tables(results: Store, tables: Iterable[DataTable]) -> None:
    files = {
        f"{layout.TABLES}/{table.name}.{kind}": getattr(table, kind)
        for table in tables
        for kind in ("csv", "json")
        if table.rows
    }
    for key, content in files.items():
        results.put(key, content)
    blank_others(results, layout.TABLES, files)


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, BaseModel):
        for name, part in value:
            yield from _flattened(key if name in ("value", "points") else f"{key}_{name}", part)
    elif key.endswith("interval"):
        stem = key.removesuffix("interval")
        yield from zip((f"{stem}low", f"{stem}high"), value or (None, None), strict=True)
    else:
        yield key, _joined(value)


def _joined(value: Any) -> Any:
    return ", ".join(value) if isinstance(value, list) else value
