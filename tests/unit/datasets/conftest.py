import pytest

from tests.unit.datasets.layouts import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "benchmark")
