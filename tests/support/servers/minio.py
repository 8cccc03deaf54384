import os
import uuid
from contextlib import contextmanager, suppress

import httpx
import pytest

from reelcheck.files import s3
from tests.support.servers.processes import eventually, require_programs, running


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with started(tmp_path_factory.mktemp("minio")):
        yield


@contextmanager
def started(folder):
    require_programs("minio")
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    address = endpoint.removeprefix("http://")

    def ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"{endpoint}/minio/health/cluster").is_success

    with running(
        ["minio", "server", folder / "data", "--address", address, "--quiet"],
        folder / "log",
        HOME=str(folder),
        MINIO_ROOT_USER=os.environ["AWS_ACCESS_KEY_ID"],
        MINIO_ROOT_PASSWORD=os.environ["AWS_SECRET_ACCESS_KEY"],
        MINIO_BROWSER="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_UPDATE="off",
    ) as process:
        eventually(ready)
        yield process


def new_bucket():
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3.client().create_bucket(Bucket=name)
    return f"s3://{name}"


def upload(folder, uri):
    for path in folder.rglob("*.*"):
        s3.client().upload_file(str(path), *s3.bucket_and_key(f"{uri}/{path.relative_to(folder)}"))


@pytest.fixture
def bucket(minio):
    return new_bucket()
