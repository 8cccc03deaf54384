"""Turning Arrow columns of names into numbers, with no Python object for a row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def numbered(column: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """Return a column's distinct texts in sorted order, and each row's place among them.

    The column may be dictionary-encoded. A null has the place -1.

    >>> names, places = numbered(pa.chunked_array([["b", None], ["a", "b"]]))
    >>> names.to_pylist(), places.tolist()
    (['a', 'b'], [1, -1, 0, 1])
    """
    encoded = pc.dictionary_encode(column).combine_chunks()
    names = encoded.dictionary.cast(pa.string())
    codes = encoded.indices.cast(pa.int32()).fill_null(len(names)).to_numpy()
    used = np.zeros(len(names) + 1, dtype=bool)  # a filter leaves unused names in a dictionary
    used[codes] = True
    order = pc.sort_indices(names).to_numpy()
    order = order[used[order]]
    places = np.full(len(used), -1, dtype=np.int32)
    places[order] = np.arange(len(order))
    return names.take(order), places[codes]


def first_rows(places: NDArray[np.integer], count: int) -> NDArray[np.int64]:
    """Return the first row that has each of `count` places, or the number of rows if none has."""
    first = np.full(count, len(places))
    np.minimum.at(first, places, np.arange(len(places)))
    return first
