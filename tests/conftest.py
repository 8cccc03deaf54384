import atexit
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import hypothesis
import pytest

from tests.support.servers.processes import QUICK, TOOLS, free_port, skip_outside_ci
from tests.support.servers.vendors.server import Vendors, environment_for
from tests.support.sleeping.scorer import ENVIRONMENT, SITE, write_model

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=50
)
hypothesis.settings.load_profile("quick")

ACCOUNTS = ("AWS_", "RAY_", "KUBERNETES_", "GOOGLE_", "GEMINI_", "ANTHROPIC_", "OPENAI_")
TRACKERS = ("MLFLOW_", "WANDB_", "DATABRICKS_")
SHARED = ("ray_cluster", "control_plane", "mlflow_server")  # too slow to start twice
SERVERS = (*SHARED, "minio", "llama_server", "lmms_eval")
HEAVY_MODULES = ("torch", "transformers", "ray")
VENDORS_PORT = free_port()
CACHE = tempfile.mkdtemp(prefix="reelcheck-cache-")
atexit.register(shutil.rmtree, CACHE, ignore_errors=True)
atexit.register(shutil.rmtree, f"{CACHE}-wandb", ignore_errors=True)

# Set before any client or server starts, so that no test can reach a developer's own accounts.
for name in [name for name in os.environ if name.startswith(ACCOUNTS + TRACKERS)]:
    del os.environ[name]
os.environ.pop("REELCHECK_STORE", None)
# With any of these, typer or rich colours even the output that a test captures.
for name in ("GITHUB_ACTIONS", "FORCE_COLOR", "PY_COLORS"):
    os.environ.pop(name, None)
os.environ.update(
    environment_for(VENDORS_PORT) | ENVIRONMENT,
    AWS_ACCESS_KEY_ID="test-key-id",
    AWS_SECRET_ACCESS_KEY="test-secret-key",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
    KUBECONFIG=os.devnull,
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    WANDB_BASE_URL=f"http://127.0.0.1:{free_port()}",
    WANDB_ERROR_REPORTING="false",
    WANDB_MODE="offline",
    **{f"WANDB_{kind}_DIR": f"{CACHE}-wandb" for kind in ("CACHE", "CONFIG", "DATA")},
    OMP_NUM_THREADS="1",  # threads that spin as they wait are ruinous on busy cores
    REELCHECK_CACHE=CACHE,
    REELCHECK_CACHE_GB="1",
    PATH=os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS), os.environ["PATH"]]),
)
sys.path.append(str(SITE))

pytest_plugins = [
    "tests.support.servers.browser",
    "tests.support.servers.control_plane",
    "tests.support.servers.hub",
    "tests.support.servers.llama",
    "tests.support.servers.lmms_eval",
    "tests.support.servers.minio",
    "tests.support.servers.mlflow",
    "tests.support.servers.ray_cluster",
]


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="Leave out `server` and `slow` tests, and fail any that needs torch, Ray or a server.",
    )


def pytest_configure(config):
    gc.set_threshold(100_000)  # each full collection walks all of torch and transformers
    if config.option.quick:
        config.option.markexpr = f"({config.option.markexpr or 'not slow'}) and not server"
        os.environ[QUICK] = "1"
        forbid_imports(HEAVY_MODULES, config)


def forbid_imports(names, config):
    """Shadow the modules with ones that raise, here and in the processes that tests start."""
    assert not set(names) & set(sys.modules), "a plugin has imported a heavy module"
    folder = Path(tempfile.mkdtemp(prefix="reelcheck-forbidden-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    for name in names:
        reason = f"the quick tests may not import {name}; move this test out of tests/unit"
        (folder / f"{name}.py").write_text(f"raise RuntimeError({reason!r})\n")
    sys.path.insert(0, str(folder))
    paths = [str(folder), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that need a server, and keep those that share a slow one in one process.

    The slow folders go first, so that short tests fill the end and all processes finish together.
    """
    for item in items:
        if servers := [name for name in SERVERS if name in item.fixturenames]:
            item.add_marker(pytest.mark.server)
            if servers[0] in SHARED:
                item.add_marker(pytest.mark.xdist_group(servers[0]))
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/system/", "tests/models/")))


@pytest.fixture
def vendors():
    """The fake vendors' server. Its port is fixed, as Ray's nodes keep their first variables."""
    with Vendors(VENDORS_PORT) as running:
        yield running


@pytest.fixture(scope="session")
def shared_data():
    """Real clips and saved probabilities, which are kept outside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        skip = pytest.skip if os.environ.get("WITHOUT_SAMPLE_DATA") else skip_outside_ci
        skip("needs the sample data in ../shared/data")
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
