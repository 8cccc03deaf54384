import pytest

from tests.evaluations import Project


@pytest.fixture
def project(tmp_path, tiny_models):
    """Four questions on two clips, for one model under two views: eight calls."""
    return Project.create(tmp_path, {"b": tiny_models["b"]})
