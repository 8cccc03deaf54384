import pytest

from tests.support.evaluations import Project


@pytest.fixture
def project(tmp_path, fake_models):
    """Four questions on two clips, for one model under two views: eight calls."""
    return Project.create(tmp_path, {"b": fake_models["b"]})
