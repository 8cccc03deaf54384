"""Reading the `responses.jsonl` format that the reliability paper's authors publish."""

from collections.abc import Sequence

from reelcheck.datasets.split import read_side
from reelcheck.files.tables import Row, RowError, Table

_PROBABILITIES = "candidate_probabilities"
FIELDS = ("question_id", "video_id", "model_id", "view_id", _PROBABILITIES)
_VIEWS = {
    "invariant_nuisance": "shifted",
    "dense_acquisition": "dense",
    "temporal_order_destruction": "reversed",
}


def holds_records(location: str) -> bool:
    """Return whether the file is in that format, judging by its first row.

    The column names cannot tell: in other tables, `video_id` and `role` may mean something else.
    """
    if not location.lower().removesuffix(".gz").endswith(".jsonl"):
        return False
    first = next(iter(Table(location, ())), None)
    return first is not None and _PROBABILITIES in first.cells and "p_a" not in first.cells


def as_response(row: Row, probability_columns: Sequence[str]) -> Row:
    """Convert a record to a row of our responses table. Its `answer` is no label, so is unused."""
    if (status := row.text("status") or "ok") != "ok":
        raise RowError(f"status is {status!r}; remove a failed call, which then counts as missing")
    values = row.cells.get(_PROBABILITIES)
    if not isinstance(values, list) or not 2 <= len(values) <= len(probability_columns):
        raise RowError(f"{_PROBABILITIES} must list 2 to {len(probability_columns)} numbers")
    view = row.required_text("view_id")
    cells = {
        "group_id": row.required_text("video_id"),
        "model": row.required_text("model_id"),
        "view": _VIEWS.get(view, view),
        "split": read_side(row, "role"),
    }
    return Row(row.place, row.cells | cells | dict(zip(probability_columns, values, strict=False)))
