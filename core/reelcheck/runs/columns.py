"""Working on tables of millions of rows without copying what repeats.

A column whose values repeat is dictionary-encoded, and all the empty columns share their memory.
Arrow's own functions would spell both out for every row.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reelcheck.stats.aurc import Bools, Ints

_NULLS_IN_A_CHUNK = 2**16
_ROWS_AT_ONCE = 5_000


def in_schema(schema: pa.Schema, table: pa.Table, **added: Any) -> pa.Table:
    """Return a table and the `added` columns with this schema. Its other columns are null."""
    given = dict(zip(table.column_names, table.columns, strict=True)) | added
    columns = []
    for field in schema:
        column: Any = given.get(field.name)
        if column is not None and not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column)
        is_empty = column is None or column.null_count == len(column)
        columns.append(_nulls(len(table), field.type) if is_empty else column.cast(field.type))
    return pa.table(columns, schema)


def plain(table: pa.Table, *names: str) -> pa.Table:
    """Return these columns, or all, with none dictionary-encoded."""
    return pa.table({name: decoded(table[name]) for name in names or table.column_names})


def decoded(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def by_value(column: pa.ChunkedArray, function: Callable[[Any], Any]) -> Any:
    """Apply a function of arrays to a column, but only once to each value in a dictionary."""
    if not (pa.types.is_dictionary(column.type) and column.num_chunks):
        return function(decoded(column))
    found, parts = function(pa.chunked_array(part.dictionary for part in column.chunks)), []
    for part in column.chunks:
        size = len(part.dictionary)
        parts += found[:size].take(part.indices).chunks
        found = found[size:]
    return pa.chunked_array(parts, found.type)


def among(column: pa.ChunkedArray, values: Any) -> Bools:
    """Return whether each row of a text column has one of these values."""
    wanted = _text_array(values)
    return _filled(by_value(column, lambda own: pc.is_in(own, wanted)), False)


def places_in(column: Any, values: Any) -> Ints:
    """Return the first place of each row's text among these values, or -1 where it has none."""
    wanted = _text_array(values)
    return _filled(by_value(column, lambda own: pc.index_in(own, wanted)), -1)


def looked_up(ids: Any, texts: Mapping[str, str]) -> Any:
    """Return the text that each of these ids has, such as its label, or a null if it has none."""
    places = places_in(ids, texts.keys())
    return _text_array(texts.values()).take(pa.array(places, mask=places < 0))


def distinct(column: Any) -> list[Any]:
    """Return a column's values, each once and in the order in which they first appear."""
    parts = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    found = (value for part in parts for value in decoded(part.unique()).to_pylist())
    return [value for value in dict.fromkeys(found) if value is not None]


def highest(lists: pa.ListArray) -> tuple[Ints, Ints]:
    """Return the first place of each list's highest number, and how many places have that number.

    A null or an empty list gets -1 and 0.
    """
    counts = np.asarray(pc.fill_null(pc.list_value_length(lists), 0))
    first, sharing = np.full(len(counts), -1), np.zeros(len(counts), np.int64)
    values, starts = np.asarray(lists.flatten()), np.cumsum(counts) - counts
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        own = values[starts[rows, None] + np.arange(count)]
        first[rows] = own.argmax(axis=1)
        sharing[rows] = (own == own.max(axis=1, keepdims=True)).sum(axis=1)
    return first, sharing


def differs(one: Any, other: Any) -> Bools:
    """Return whether two columns differ in each row. A null equals only a null.

    >>> differs(pa.array([["a"], ["a"], None, []]), pa.array([["a"], ["b"], None, None])).tolist()
    [False, True, False, True]
    """
    if not pa.types.is_list(one.type):
        just_one_null = pc.xor(one.is_null(), other.is_null())
        return np.array(pc.coalesce(pc.not_equal(one, other), just_one_null), bool)
    found = differs(pc.list_value_length(one), pc.list_value_length(other))
    if found.any():
        one, other = one.filter(~found), other.filter(~found)
    rows = np.flatnonzero(~found)[np.asarray(pc.list_parent_indices(one))]
    found[rows[differs(pc.list_flatten(one), pc.list_flatten(other))]] = True
    return found


def filtered(table: pa.Table, kept: Any) -> pa.Table:
    """Return the rows for which `kept`, which has no nulls, is true."""
    kept = np.asarray(kept)
    count, first = int(np.count_nonzero(kept)), int(kept.argmax()) if len(kept) else 0
    if count and kept[first : first + count].all():  # as a model's rows mostly are
        return table.slice(first, count)
    mask = pa.array(kept)
    return _each_filled(table, count, lambda column: column.filter(mask))


def taken(table: pa.Table, rows: Ints) -> pa.Table:
    """Return these rows, with a row of nulls for each -1."""
    if len(rows) == len(table) and np.array_equal(rows, np.arange(len(rows))):
        return table
    places = pa.array(rows, mask=rows < 0)
    return _each_filled(table, len(rows), lambda column: column.take(places))


def rows_for(ids: Any, table: pa.Table) -> pa.Table:
    """Return the table's first row for each question id, or a row of nulls if it has none."""
    return taken(table, places_in(ids, table["question_id"]))


def values_in(column: pa.ChunkedArray) -> Iterator[Any]:
    """Yield a column's values. Few are Python objects at any one time."""
    parts = (column.slice(at, _ROWS_AT_ONCE) for at in range(0, len(column), _ROWS_AT_ONCE))
    return chain.from_iterable(decoded(part).to_pylist() for part in parts)


def tuples_in(table: pa.Table, *names: str) -> Iterator[tuple[Any, ...]]:
    """Yield each row's values of these columns."""
    return zip(*(values_in(table[name]) for name in names), strict=True)


def release_memory() -> None:
    """Hand back what Arrow has freed, which it would keep for a while and NumPy cannot reuse."""
    pa.default_memory_pool().release_unused()


def _each_filled(table: pa.Table, count: int, change: Callable[[Any], Any]) -> pa.Table:
    columns = [
        change(column) if column.null_count < len(column) else _nulls(count, column.type)
        for column in table.columns
    ]
    return pa.table(columns, table.schema)


def _text_array(values: Any) -> pa.Array:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.array(list(values), pa.string())
    values = decoded(values)
    if isinstance(values, pa.Array):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _filled(column: Any, instead: object) -> NDArray[Any]:
    return np.asarray(pc.fill_null(column, instead))


def _nulls(count: int, kind: pa.DataType) -> pa.ChunkedArray:
    whole, rest = divmod(count, _NULLS_IN_A_CHUNK)
    chunk = _chunk_of_nulls(kind)
    return pa.chunked_array([*[chunk] * whole, chunk[:rest]])


@cache
def _chunk_of_nulls(kind: pa.DataType) -> pa.Array:
    return pa.nulls(_NULLS_IN_A_CHUNK, kind)
