"""The paper's architectures: at full size on a GPU, and tiny without one.

On a host with only torch, torchvision, transformers, accelerate and pytest:
PYTHONPATH=core pytest --noconftest tests/models/test_full_size.py
"""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks import architectures, gpu, vllm_peer
from reelcheck.models.families import find_family
from tests.support.tiny_models import Size

ON_GPU = torch.cuda.is_available()


@pytest.mark.parametrize("name", architectures.FULL)
def test_the_shared_prefix_stays_near_the_plain_path_in_bfloat16(name, tmp_path):
    size, device = (architectures.FULL[name], "cuda") if ON_GPU else (Size(), "cpu")
    scorer = architectures.load_random(name, size, device, "bfloat16", tmp_path)
    assert (scorer.route, scorer.warnings) == ("shared-prefix", ())
    clip, _ = gpu.clip_for(scorer.family, 12_000 if ON_GPU else 1)
    assert gpu.measure(scorer, clip, repeats=1).difference < 0.1


@pytest.mark.parametrize(
    ("name", "billions"), [("qwen3_vl", 8.77), ("internvl", 15.1), ("llava_onevision2", 8.5)]
)
def test_the_full_sizes_can_be_built_and_given_long_prompts(name, billions, tmp_path):
    model = architectures.build_on("meta", name, architectures.FULL[name], tmp_path)
    family = find_family(name)(model, find_family(name).load_processor(str(tmp_path)), None)
    weights = sum(weight.numel() for weight in family.model.parameters())
    assert weights / 1e9 == pytest.approx(billions, rel=0.01)
    assert gpu.clip_for(family, 12_000)[1] == pytest.approx(12_000, rel=0.04)


def test_a_stand_in_for_vllm_gets_our_tokens_and_gives_our_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support/vllm_stand_in"))
    scorer = architectures.load_random(vllm_peer.FAMILY, Size(), "cpu", "float32", tmp_path)
    clip, prompts = gpu.clip_for(scorer.family, 220)[0], gpu.QUESTIONS[8:11]
    assert len(clip.images) > 2
    vllm_peer.write_job(tmp_path, scorer, clip, prompts, repeats=2)
    ours = scorer.score(clip, {"base": prompts})["base"]
    found = vllm_peer.run_job(tmp_path, sys.executable, ours)
    assert found.tokens == found.our_tokens
    assert found.difference < 1e-4


def test_the_benchmark_needs_none_of_the_other_libraries():
    absent = [
        "pydantic",
        "pyarrow",
        "boto3",
        "av",
        "ray",
        "sklearn",
        "matplotlib",
        "accelerate",
        "peft",
        "hypothesis",
    ]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import benchmarks.gpu"
    command = [sys.executable, "-c", f"{script}; print('imported')"]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2]) == b"imported\n"
