"""The audit's files: the probes' answers, and the evidence on each label."""

import codecs

import pyarrow as pa

from reelcheck.errors import InputError
from reelcheck.files.tables import MissingColumnsError, NoRowsError, Table
from reelcheck.runs.answers import NO_ANSWERS, with_schema
from reelcheck.runs.columns import plain
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store

PROBES = "probes.parquet"
SUSPECTS = "suspects.parquet"
SUSPECTS_CSV = f"{layout.TABLES}/suspect-labels.csv"

SUSPECTS_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("question_id", "group_id", "category", "gold", "suggested"), pa.string()),
        "suspect": pa.bool_(),
        **dict.fromkeys(("gold_support", "suggested_support"), pa.float64()),
        **dict.fromkeys(("answers", "answers_for_gold", "answers_for_suggested"), pa.int64()),
    }
)
SUSPICION = [
    ("gold_support", "ascending"),
    ("answers_for_suggested", "descending"),
    ("question_id", "ascending"),
]


def probes_file(probes: pa.Table) -> pa.Table:
    """Return the content of probes.parquet, from the probes' rows of the table of calls."""
    own = plain(probes, "question_id", "model", "view", "letter", "outcome", "probabilities")
    own = own.sort_by([(name, "ascending") for name in ("model", "view", "question_id")])
    return own.rename_columns({"letter": "answer"})


def stored_probes(folder: Store) -> pa.Table:
    """Return a result's probe calls as a table of calls, which is empty without probes."""
    if PROBES not in folder.list():
        return NO_ANSWERS
    table = parquet.read(folder, PROBES)
    return with_schema(table, letter=table["answer"])


def has_corrections(content: bytes) -> bool:
    """Return whether someone has filled in suspect-labels.csv, as a spreadsheet may save it."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    table = Table(SUSPECTS_CSV, ["correction"], content=text.encode())
    table.header.expected = ["question_id"]
    try:
        # A file that can no longer be read was changed, and may hold someone's work.
        return any(row.cells["correction"] for row in table) or bool(table.problems)
    except (MissingColumnsError, NoRowsError):
        return False
    except InputError:
        return True


def ranked_labels(folder: Store) -> pa.Table:
    """Return a result's labelled questions, with the least likely label first.

    The file is in the order of the ids, which no rounding on another machine can change.
    """
    if SUSPECTS not in folder.list():
        return SUSPECTS_SCHEMA.empty_table()
    return parquet.read(folder, SUSPECTS).sort_by(SUSPICION)
