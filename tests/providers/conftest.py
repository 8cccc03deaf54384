import pytest

from tests.servers.vendors import vendors  # noqa: F401


@pytest.fixture(autouse=True)
def only_the_stand_in(vendors, monkeypatch):  # noqa: F811
    """No test here can reach a vendor, or use a developer's own key."""
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
