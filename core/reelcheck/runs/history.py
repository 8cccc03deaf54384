"""The list of finished runs of one name or schedule."""

from datetime import UTC, datetime

from reelcheck.base import Document
from reelcheck.runs.plan import PinnedRun
from reelcheck.store.backends import keys_like
from reelcheck.store.layout import RunHistory


def note_finished(series: RunHistory, run: PinnedRun) -> None:
    """Add a run to the list, unless it is already the newest.

    Each entry is in an object's name, so that one request reads the whole list.
    """
    if finished_runs(series)[:1] != [run]:
        key = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}_{run.reference}_{run.manifest}.json"
        series.finished.put(key, Document().to_bytes())


def finished_runs(series: RunHistory) -> list[PinnedRun]:
    """Return the finished runs, newest first."""
    keys = keys_like(series.finished, r"[0-9T.]+_[^_/]+_[0-9a-f]{16}\.json")
    names = (key.removesuffix(".json").split("_") for key in reversed(keys))
    return [PinnedRun(reference=run, manifest=manifest) for _, run, manifest in names]
