"""Measuring how large a Parquet file is when unpacked, without unpacking it.

Parquet stores a repeated value once, so a file of a few kilobytes can hold gigabytes.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_BYTES_PER_VALUE = 8
_ROWS_AT_A_TIME = 16


def unpacked_size(content: bytes, limit: int) -> int:
    """Roughly the bytes that all the file's values take. Counting stops once it passes `limit`."""
    metadata = pq.read_metadata(pa.BufferReader(content))
    stated, counted = 0, 0
    # The text columns that may store a value once for many rows, by how they do it.
    by_dictionary, by_prefix = set(), set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for index in range(group.num_columns):
            chunk = group.column(index)
            width = max(_BYTES_PER_VALUE, metadata.schema.column(index).length)
            stated += max(chunk.total_uncompressed_size, chunk.num_values * width)
            if chunk.physical_type == "BYTE_ARRAY" and "DELTA_BYTE_ARRAY" in chunk.encodings:
                by_prefix.add(chunk.path_in_schema)
            elif chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                by_dictionary.add(chunk.path_in_schema)
    sizes = _text_sizes(content, sorted(by_dictionary - by_prefix), sorted(by_prefix))
    while max(stated, counted) <= limit and (size := next(sizes, None)) is not None:
        counted += size
    return max(stated, counted)


def _text_sizes(content: bytes, by_dictionary: list[str], by_prefix: list[str]) -> Iterator[int]:
    """Yield the sizes of these columns part by part, without repeating a dictionary's values."""
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=by_dictionary)
    for number in range(file.num_row_groups) if by_dictionary else ():
        table = file.read_row_group(number, by_dictionary, use_threads=False)
        yield from (_text_bytes(part) for column in table.columns for part in column.chunks)
    if by_prefix:
        batches = file.iter_batches(_ROWS_AT_A_TIME, columns=by_prefix, use_threads=False)
        yield from (batch.nbytes for batch in batches)


def _text_bytes(array: Any) -> int:
    """The bytes of text in an array of any nesting, with each repeat counted."""
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes
