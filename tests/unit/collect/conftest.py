import pytest

from reelcheck.collect.api import retries
from tests.support.scripts import routing_project


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def project(tmp_path, vendors):
    """Four questions on two clips, routed with the method's defaults."""
    return routing_project(tmp_path)
