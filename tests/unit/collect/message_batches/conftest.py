from datetime import UTC, datetime, timedelta

import pytest

from reelcheck.collect.message_batches import look
from reelcheck.errors import BatchPendingError
from tests.support.scripts import CLAUDE, batch_project

BATCHED = CLAUDE | {"tier": "batch"}


class Clock:
    """Reelcheck's time for batches, which a test can move ahead."""

    ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.ahead


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(look, "now", clock := Clock())
    return clock


@pytest.fixture
def panel(tmp_path, vendors):
    return batch_project(tmp_path)


def pending(project):
    with pytest.raises(BatchPendingError) as waiting:
        project.run()
    return waiting.value


def finish(project):
    """Run again every hour, as a user or the operator would, and return the report."""
    for _ in range(12):
        try:
            return project.run()
        except BatchPendingError:
            look.now.ahead += timedelta(hours=1)
    pytest.fail("the run is still waiting")


def sizes(vendors):
    return [len(batch.requests) for batch in vendors.batches.created]


def history_of(project):
    return project.namespace.history(project.name)
