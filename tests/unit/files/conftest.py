from pathlib import Path

import pytest

from reelcheck.files import s3
from reelcheck.files.cache import Cache
from reelcheck.store.backends import open_store


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REELCHECK_CACHE", str(tmp_path / "cache"))
    return Cache.of_this_node()


@pytest.fixture
def checksum_store(tmp_path):
    return open_store(str(tmp_path / "checksums"))


@pytest.fixture(params=["path", pytest.param("s3", marks=pytest.mark.server), "hub"])
def publish(request, tmp_path):
    """Puts files, bytes by name, in each kind of place, and returns where they are."""
    if request.param == "hub":
        return request.getfixturevalue("hub").publish
    root = request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "data")
    return lambda files: put(files, root)


def put(files, root):
    for name, content in files.items():
        if s3.is_s3(root):
            bucket, key = s3.bucket_and_key(f"{root}/{name}")
            s3.client().put_object(Bucket=bucket, Key=key, Body=content)
        else:
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_bytes(content)
    return root


@pytest.fixture
def s3_reads(minio):
    """The keys that this process gets from S3."""
    keys = []

    def note(params, **_):
        keys.append(params["Key"])

    s3.client().meta.events.register("provide-client-params.s3.GetObject", note)
    yield keys
    s3.client().meta.events.unregister("provide-client-params.s3.GetObject", note)
