import atexit
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import hypothesis
import pytest

from tests.support.servers.processes import TOOLS, free_port
from tests.support.servers.vendors.server import Vendors, environment_for
from tests.support.sleeping.scorer import write_model

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=50
)
hypothesis.settings.load_profile("quick")

ACCOUNTS = ("AWS_", "RAY_", "KUBERNETES_", "GOOGLE_", "GEMINI_", "ANTHROPIC_", "OPENAI_")
VENDORS_PORT = free_port()
CACHE = tempfile.mkdtemp(prefix="reelcheck-cache-")
atexit.register(shutil.rmtree, CACHE, ignore_errors=True)

# Set before any client or server starts, so that no test can reach a developer's own accounts.
for name in [name for name in os.environ if name.startswith(ACCOUNTS)]:
    del os.environ[name]
os.environ.pop("REELCHECK_STORE", None)
os.environ.update(
    environment_for(VENDORS_PORT),
    AWS_ACCESS_KEY_ID="test-key-id",
    AWS_SECRET_ACCESS_KEY="test-secret-key",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
    KUBECONFIG=os.devnull,
    OMP_NUM_THREADS="1",  # threads that spin as they wait are ruinous on busy cores
    REELCHECK_CACHE=CACHE,
    REELCHECK_CACHE_GB="1",
    PATH=os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS), os.environ["PATH"]]),
)

pytest_plugins = [
    "tests.support.servers.browser",
    "tests.support.servers.control_plane",
    "tests.support.servers.hub",
    "tests.support.servers.minio",
    "tests.support.servers.ray_cluster",
]


def pytest_configure():
    gc.set_threshold(100_000)  # each full collection walks all of torch and transformers


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a cluster run in one process, and the others in whichever is free."""
    for item in items:
        if shared := next(
            (f for f in ("ray_cluster", "control_plane") if f in item.fixturenames), ""
        ):
            item.add_marker(pytest.mark.xdist_group(shared))


@pytest.fixture
def vendors():
    """Always on one port, since Ray's nodes keep the variables that they started with."""
    with Vendors(VENDORS_PORT) as running:
        yield running


@pytest.fixture(scope="session")
def shared_data():
    """Real clips and saved probabilities, which are kept outside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the sample data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def fake_models(tmp_path_factory):
    """Three checkpoints for the sleeping scorer, which needs no torch."""
    folder = tmp_path_factory.mktemp("fake")
    return {name: Path(write_model(folder / name, folder / "log")["model"]) for name in "abc"}


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Three checkpoints of different families, with random weights."""
    from tests.support.tiny_models import build_tiny_model

    folder = tmp_path_factory.mktemp("tiny")
    families = {"a": "internvl", "b": "qwen3_vl", "c": "smolvlm"}
    return {name: build_tiny_model(family, folder / name) for name, family in families.items()}
