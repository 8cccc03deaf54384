"""The table of calls: what every model said to every question under every view.

A row is one call, whether the model gave probabilities or text. A column that a source does not
have is null: an output folder, for one, does not say how long a call took. There may be millions of
rows, so every text that repeats is dictionary-encoded.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.datasets.types import LETTERS
from reelcheck.providers.types import Usage
from reelcheck.runs.columns import among, filtered, in_schema, plain
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.store import layout

Row = dict[str, Any]
Tables = Mapping[str, pa.Table]  # a result's Parquet tables, by file name

_TEXT, _NUMBER = pa.string(), pa.float64()
_ONE_OF_MANY, _ONE_OF_FEW = pa.dictionary(pa.int32(), _TEXT), pa.dictionary(pa.int16(), _TEXT)
SCHEMA = pa.schema(
    {
        "question_id": _ONE_OF_MANY,
        **dict.fromkeys(("model", "view"), _ONE_OF_FEW),
        "letter": _ONE_OF_FEW,  # in the question's own order of options
        "outcome": _ONE_OF_FEW,  # "answered", or why there is no letter
        "probabilities": pa.list_(_NUMBER),
        "text": _TEXT,  # a panel member's whole reply, or the end of one in routing
        "thinking": _TEXT,  # the end of a panel member's thinking, where that is not hidden
        **dict.fromkeys(("object", "model_version", "server"), _ONE_OF_MANY),
        **dict.fromkeys(("route", "device"), _ONE_OF_FEW),
        **dict.fromkeys(("letter_mass", "seconds", "thinking_tokens", "cost_usd"), _NUMBER),
        "cue": _ONE_OF_FEW,  # with which a local model's reply was started
        "absent_letters": pa.int64(),
        "usage": pa.struct(dict.fromkeys(Usage.model_fields, pa.int64())),
        "warnings": pa.list_(_ONE_OF_MANY),
    }
)
NO_ANSWERS = SCHEMA.empty_table()
_RESOLUTION = "resolution"
_ROWS_AT_ONCE = 10_000
_SHOWN_CHARACTERS = 800


def from_rows(rows: Iterable[Row]) -> pa.Table:
    """Build a table of calls a batch at a time, so that few rows are Python objects at once."""
    remaining, parts = iter(rows), [NO_ANSWERS]
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        parts.append(with_schema(pa.Table.from_struct_array(pa.array(batch, pa.struct(SCHEMA)))))
    return pa.concat_tables(parts)


def where(answers: pa.Table, **values: object) -> pa.Table:
    """Return the rows that have these values. None selects the nulls."""
    kept = np.ones(len(answers), bool)
    for name, value in values.items():
        column = answers[name]
        if isinstance(value, str):
            kept &= among(column, [value])
        else:
            found = pc.is_null(column) if value is None else pc.equal(column, value)
            kept &= np.asarray(pc.fill_null(found, False))
    return filtered(answers, kept)


def having(answers: pa.Table, column: str) -> pa.Table:
    """Return the rows in which this column is not null."""
    return filtered(answers, pc.is_valid(answers[column]))


def rows_of(answers: pa.Table, *columns: str) -> list[Row]:
    """Return each row's question id and the given columns."""
    return list(plain(answers, "question_id", *columns).to_pylist())


def letters_at(places: Any) -> pa.DictionaryArray:
    """Return the letters at these places of the alphabet, with a null for each -1."""
    indices = pa.array(places.astype(np.int16), mask=places < 0)
    return pa.DictionaryArray.from_arrays(indices, list(LETTERS))


def end_of(text: str) -> str:
    """Return a text, or only its end if it is long."""
    return f"…{text[-_SHOWN_CHARACTERS:]}" if len(text) > _SHOWN_CHARACTERS else text


def generated_file(calls: pa.Table, models: Sequence[str]) -> pa.Table:
    """Return the content of generated.parquet: every call of these panel members."""
    columns = ["question_id", "model", "view", "letter", "outcome", "text", "thinking"]
    own = plain(filtered(calls.select(columns), among(calls["model"], models)))
    own = own.sort_by([("model", "ascending"), ("question_id", "ascending")])
    return own.rename_columns({"letter": "answer"})


def calls_in(tables: Tables) -> pa.Table:
    """Return the calls that a result's tables record."""
    parts = [from_rows(_routing_calls(tables))]
    if (generated := tables.get(layout.GENERATED)) is not None:
        parts.append(with_schema(generated, letter=generated["answer"]))
    if (responses := tables.get(layout.RESPONSES)) is not None:
        options = [name for name in responses.column_names if name.startswith("p_")]
        padded = np.column_stack([responses[name].to_numpy() for name in options])
        given = ~np.isnan(padded)
        offsets = np.concatenate([[0], np.cumsum(given.sum(axis=1))])
        calls = with_schema(
            responses.select(["question_id", "model", "view"]),
            letter=letters_at(np.nanargmax(padded, axis=1)),
            outcome=pa.repeat("answered", len(responses)),
            probabilities=pa.ListArray.from_arrays(offsets, padded[given]),
        )
        parts.insert(0, calls)
    return pa.concat_tables(parts)


def with_schema(table: pa.Table, **added: Any) -> pa.Table:
    """Return a table and the `added` columns as a table of calls. Its other columns are null."""
    return in_schema(SCHEMA, table, **added)


def _routing_calls(tables: Tables) -> Iterator[Row]:
    for row in tables[layout.ROUTING].to_pylist() if layout.ROUTING in tables else ():
        samples = zip(row["samples"], row["sample_outcomes"], strict=False)
        calls = [(PRIMARY, f"sample{n}", *sample) for n, sample in enumerate(samples, start=1)]
        if row["resolver_outcome"]:
            calls.append((RESOLVER, _RESOLUTION, row["resolver"], row["resolver_outcome"]))
        for call in calls:
            # The file has only the samples' mean thinking, which the first one stands for.
            thinking = row["thinking_tokens"] if call is calls[0] else None
            fields = dict(zip(("model", "view", "letter", "outcome"), call, strict=True))
            yield fields | {"question_id": row["question_id"], "thinking_tokens": thinking}
    for row in tables[layout.ESCALATION].to_pylist() if layout.ESCALATION in tables else ():
        if row["asked"]:
            call_of = {key: row[key] for key in ("question_id", "cost_usd")}
            yield call_of | {"model": ESCALATION, "view": _RESOLUTION, "letter": row["resolver"]}
