import pytest

from reelcheck.store.backends import open_store


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.server)])
def store(request, tmp_path):
    place = tmp_path if request.param == "folder" else request.getfixturevalue("bucket")
    return open_store(f"{place}/store")
