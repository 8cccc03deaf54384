"""A scorer shares its process with the command, so it must be quiet and give its memory back."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from reelcheck.errors import ModelError
from reelcheck.models.scorer import load_scorer
from reelcheck.models.types import ScorerConfig
from tests.models.samples import FAMILIES, PROMPTS, make_clip
from tests.support.tiny_models import build_tiny_adapter

CLIP = make_clip({"base": [0, 1]})
ON_A_THREAD = """
import sys
from concurrent.futures import ThreadPoolExecutor
from tests.models.samples import PROMPTS, make_clip

def score(source):
    from reelcheck.models.scorer import ScorerConfig, load_scorer

    scorer = load_scorer(ScorerConfig(source, trust_remote_code=True), "cpu")
    scorer.score(make_clip({"base": [0, 1]}), {"base": PROMPTS})
    return scorer.route

assert set(ThreadPoolExecutor(1).map(score, sys.argv[1:])) == {"shared-prefix"}
"""


@pytest.fixture
def no_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def weights_left_after_dropping(load):
    scorer = load()
    scorer.score(CLIP, {"base": PROMPTS})
    weights = {name: weakref.ref(weight) for name, weight in scorer.family.model.named_parameters()}
    del scorer
    return [name for name, weight in weights.items() if weight() is not None]


def test_importing_loading_and_scoring_on_a_thread_print_nothing(checkpoint, pytestconfig):
    command = [sys.executable, "-c", ON_A_THREAD, *map(checkpoint, FAMILIES)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_remote_code_without_consent_is_refused_on_a_thread_with_no_prompt(checkpoint, capfd):
    config = ScorerConfig(str(checkpoint("llava_onevision2")))
    with ThreadPoolExecutor(1) as thread, pytest.raises(ModelError, match="trust_remote_code"):
        thread.submit(load_scorer, config, "cpu").result()
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("precision", ["float32", "mixed"])
def test_a_dropped_scorer_frees_its_weights_at_once(load, no_cycle_collector, family, precision):
    assert weights_left_after_dropping(lambda: load(family, precision=precision)) == []


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_a_scorer_with_an_adapter_does_too(load, checkpoint, tmp_path, no_cycle_collector):
    adapter = str(build_tiny_adapter(checkpoint("smolvlm"), tmp_path))
    assert weights_left_after_dropping(lambda: load("smolvlm", adapter=adapter)) == []


def test_an_error_in_the_vision_tower_does_not_leave_autocast_on(load):
    tower = load("internvl", precision="mixed").family.model.base_model.vision_tower
    with pytest.raises(TypeError):
        tower()
    assert not torch.is_autocast_enabled("cpu")
