import pytest

from reelcheck.store.backends import open_store


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    place = tmp_path if request.param == "folder" else request.getfixturevalue("bucket")
    return open_store(f"{place}/store")
