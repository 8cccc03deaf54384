import pytest

from tests.support.servers.team import Team


@pytest.fixture
def team(control_plane, tmp_path):
    return Team(control_plane, tmp_path)
