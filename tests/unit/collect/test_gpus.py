"""Reading and checking the GPUs. A small C library stands in for NVIDIA's driver."""

import ctypes
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from reelcheck.collect import gpus, loading
from reelcheck.collect.gpus import Gpu, local_gpus, require_usable_gpus
from reelcheck.errors import GpuUnsupportedError, ModelError
from reelcheck.job.progress import FINAL_REASONS, read_progress
from reelcheck.job.request import REQUIRE_CUDA
from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck.pipeline.run import run_evaluation
from reelcheck.runs.pinned_model import PinnedModel
from tests.support.evaluations import Project

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

GIB = 2**30
V100, T4, H100 = 70, 75, 90
DRIVER = """
int cuda, count, capabilities[2];
int cuInit(int flags) { return count ? 0 : 100; }
int cuDriverGetVersion(int *version) { *version = cuda; return 0; }
int cuDeviceGetCount(int *found) { *found = count; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal + 7; return 0; }
int cuDeviceTotalMem_v2(unsigned long *bytes, int device) {
    *bytes = (device + 9UL) << 30;
    return 0;
}
int cuDeviceGetAttribute(int *value, int which, int device) {
    int capability = capabilities[device - 7];
    *value = which == 75 ? capability / 10 : which == 76 ? capability % 10 : -1;
    return 0;
}
"""
RELEASE = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release Build\n"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "driver.so"
    build = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(build, input=DRIVER, text=True, check=True)
    return ctypes.CDLL(library)


@pytest.fixture
def node(driver, tmp_path, monkeypatch):
    """Sets up a GPU pod: the CUDA that its driver supports, its cards, and torch's build."""

    def node(cuda, *cards, torch="13.0"):
        ctypes.c_int.in_dll(driver, "cuda").value = cuda
        ctypes.c_int.in_dll(driver, "count").value = len(cards)
        (ctypes.c_int * 2).in_dll(driver, "capabilities")[: len(cards)] = cards
        (tmp_path / "version.py").write_text(f"cuda = {torch!r}")

    (tmp_path / "release").write_text(RELEASE)
    monkeypatch.setattr(gpus, "_DRIVER_RELEASE", tmp_path / "release")
    monkeypatch.setattr(gpus, "_driver", lambda: driver)
    monkeypatch.setattr(gpus, "find_spec", lambda _: SimpleNamespace(origin=tmp_path / "torch.py"))
    monkeypatch.setenv(REQUIRE_CUDA, "1")
    local_gpus.cache_clear()
    yield node
    local_gpus.cache_clear()


def test_the_cards_are_read_from_the_driver(node):
    node(13000, T4, H100)
    assert local_gpus() == (Gpu(16 * GIB, False, (7, 5)), Gpu(17 * GIB, True, (9, 0)))


def test_an_old_driver_is_named_for_good_before_any_weights_are_fetched(node, monkeypatch):
    node(12080, H100)
    monkeypatch.setattr(loading.hub, "download_weights", lambda *_: pytest.fail("a download"))
    model = PinnedModel.model_construct(source="org/model", revision="a" * 40)
    with pytest.raises(GpuUnsupportedError) as refused:
        loading.load_pinned(model, [], threads=1, gpus=0.5)
    assert str(refused.value) == (
        "NVIDIA's driver 570.86.15 supports CUDA 12.8, but torch was built for CUDA 13.0. "
        "Upgrade the GPU nodes' driver to 580 or later, or select other nodes."
    )
    assert refused.value.reason in FINAL_REASONS


def test_the_operator_is_told_the_final_reason(node, tmp_path, fake_models):
    node(12080, H100)
    model = shutil.copytree(fake_models["b"], tmp_path / "b")
    (model / "config.json").write_text('{"model_type": "qwen3_vl"}')  # which torch would load
    project = Project.create(tmp_path, {"b": model}, videos=1, questions=1)
    project.spec["workers"]["gpus"] = 1
    with pytest.raises(GpuUnsupportedError):
        run_evaluation(project.evaluation(), project.store, LocalExecutor(), job="job")
    progress = read_progress(project.namespace.history("trial"), "job")
    assert (progress.phase, progress.reason) == ("Failed", "GpuUnsupported")
    assert "570.86.15" in progress.message


def test_an_old_driver_is_named_even_if_its_release_and_its_cards_are_hidden(node):
    node(12020)
    gpus._DRIVER_RELEASE.unlink()
    with pytest.raises(GpuUnsupportedError, match=r"^NVIDIA's driver supports CUDA 12\.2,"):
        require_usable_gpus(1)


@pytest.mark.parametrize(("cards", "share"), [([V100], 1), ([V100], 0.5), ([H100, V100], 2)])
def test_a_card_that_cuda_has_dropped_is_named_anywhere(node, monkeypatch, cards, share):
    node(13000, *cards)
    monkeypatch.delenv(REQUIRE_CUDA)
    with pytest.raises(GpuUnsupportedError, match=r"capability 7\.0, .* needs 7\.5 or later"):
        require_usable_gpus(share)


@pytest.mark.parametrize(
    ("cuda", "cards", "torch"),
    [
        (13000, [T4], "13.0"),
        (13000, [H100], "13.2"),
        (13000, [V100], "12.6"),
        (13000, [H100, V100], "13.0"),  # the second card is not used
        (12080, [V100], None),
    ],
)
def test_what_torch_can_run_on_is_accepted(node, cuda, cards, torch):
    node(cuda, *cards, torch=torch)
    assert require_usable_gpus(1) is None


def test_outside_a_gpu_pod_an_old_driver_leaves_the_model_to_the_cpu(node, monkeypatch):
    node(12080, V100)
    monkeypatch.delenv(REQUIRE_CUDA)
    assert require_usable_gpus(1) is None


@pytest.mark.parametrize("fault", ["finds no GPU", "is missing"])
def test_a_fault_that_another_node_may_not_have_is_retried(node, monkeypatch, fault):
    node(13000)
    if fault == "is missing":
        monkeypatch.setattr(gpus, "_driver", lambda: None)
    with pytest.raises(ModelError, match=fault) as refused:
        require_usable_gpus(1)
    assert refused.value.reason not in FINAL_REASONS
