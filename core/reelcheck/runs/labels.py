"""A run's two label files: one for the pilot and one for the test split."""

from collections.abc import Mapping

import pyarrow as pa

from reelcheck.runs.plan import Plan
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store

_SCHEMA = pa.schema([("question_id", pa.string()), ("answer", pa.string())])


def labels_to_bytes(answers: Mapping[str, str]) -> bytes:
    ids = sorted(answers)
    return sorted_labels_to_bytes(ids, [answers[key] for key in ids])


def sorted_labels_to_bytes(ids: list[str] | pa.Array, letters: list[str] | pa.Array) -> bytes:
    """The same bytes, from the ids in ascending order and their letters."""
    return parquet.to_bytes(pa.table([ids, letters], schema=_SCHEMA))


def open_labels(store: Store, key: str, checksum: str | None) -> dict[str, str]:
    """Read one label file, as the correct letter by question id."""
    columns = parquet.read(store, key, checksum).to_pydict()
    return dict(zip(columns["question_id"], columns["answer"], strict=True))


def both_labels(plan: Plan, store: Store) -> tuple[dict[str, str], dict[str, str]]:
    """Return the pilot's labels and the test split's."""
    pilot, test = (
        open_labels(store, key, plan.checksums[key])
        for key in (layout.PILOT_LABELS, layout.TEST_LABELS)
    )
    return pilot, test
