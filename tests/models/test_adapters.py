"""LoRA adapters against PEFT's own forward pass, and those that must be refused."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
import transformers as tf
from peft import PeftModel
from safetensors.torch import load_file, save_file

from reelcheck.errors import ModelError
from reelcheck.models.scorer import load_scorer
from reelcheck.models.types import ScorerConfig
from tests.models.samples import FAMILIES, PROMPTS, largest_difference, make_clip
from tests.models.test_stock import FRAMES, SIZES, stock_inputs, stock_scores
from tests.support.tiny_models import build_tiny_adapter

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")
CLIP = make_clip({"base": FRAMES}, shape=(180, 320))
ASKED = {"base": PROMPTS[1:2]}


def scorer_of(base, adapter=None, **settings):
    config = ScorerConfig(str(base), adapter=adapter and str(adapter), **settings)
    return load_scorer(config, "cpu")


def assert_as_peft(family, base, adapter):
    processor = tf.AutoProcessor.from_pretrained(base)
    model = PeftModel.from_pretrained(tf.AutoModelForImageTextToText.from_pretrained(base), adapter)
    cue = " Answer:" if family == "smolvlm" else ""
    inputs = stock_inputs(processor, CLIP, PROMPTS[1], cue, **SIZES.get(family, {}))
    unmerged = stock_scores(model, processor.tokenizer, inputs, PROMPTS[1])
    scorer = scorer_of(base, adapter)
    assert (scorer.route, scorer.warnings) == ("shared-prefix", ())
    assert largest_difference(scorer.score(CLIP, ASKED), unmerged) < 1e-4
    assert largest_difference(scorer_of(base).score(CLIP, ASKED), unmerged) > 1e-3


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def adapter(checkpoint, tmp_path):
    return build_tiny_adapter(checkpoint("qwen3_vl"), tmp_path / "adapter")


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"llava_onevision2"}))
def test_the_fast_path_gives_pefts_own_scores(checkpoint, tmp_path, family):
    assert_as_peft(family, checkpoint(family), build_tiny_adapter(checkpoint(family), tmp_path))


@pytest.mark.parametrize(
    "settings",
    [
        {"use_dora": True, "use_rslora": True, "task_type": "CAUSAL_LM"},
        {"target_modules": ["q_proj"], "modules_to_save": ["merger", "lm_head"]},
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["embed_tokens"], "ensure_weight_tying": True},
        {"target_modules": ["q_proj"], "trainable_token_indices": list(range(32, 100))},
    ],
    ids=str,
)
def test_variants_of_lora_do_so_too_on_tied_embeddings(checkpoint, tmp_path, settings):
    model = tf.AutoModelForImageTextToText.from_pretrained(checkpoint("qwen3_vl"))
    model.config.tie_word_embeddings = model.config.text_config.tie_word_embeddings = True
    model.lm_head.weight = model.get_input_embeddings().weight
    base = shutil.copytree(checkpoint("qwen3_vl"), tmp_path / "base")
    model.save_pretrained(base)
    assert "lm_head.weight" not in load_file(base / "model.safetensors")
    assert_as_peft("qwen3_vl", base, build_tiny_adapter(base, tmp_path / "adapter", **settings))


def test_remote_code_takes_an_adapter(checkpoint, shared, tmp_path):
    base = checkpoint("llava_onevision2")
    scorer = scorer_of(base, build_tiny_adapter(base, tmp_path), trust_remote_code=True)
    alone = shared("llava_onevision2").score(CLIP, ASKED)
    assert scorer.route == "shared-prefix"
    assert largest_difference(scorer.score(CLIP, ASKED), alone) > 1e-3


@pytest.mark.parametrize("precision", ["bfloat16", "mixed"])
def test_lower_precisions_keep_the_adapter(checkpoint, shared, adapter, precision):
    exact = scorer_of(checkpoint("qwen3_vl"), adapter).score(CLIP, ASKED)
    rounded = scorer_of(checkpoint("qwen3_vl"), adapter, precision=precision).score(CLIP, ASKED)
    effect = largest_difference(shared("qwen3_vl").score(CLIP, ASKED), exact)
    assert largest_difference(rounded, exact) < effect / 4


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda w, key: w.pop(key), "missing adapter keys"),
        (lambda w, key: w.update({key.replace("model.model", "x"): w[key] + 1}), "unexpected"),
        (lambda w, key: w.update({key: torch.ones(3, 3)}), "size mismatch"),
        (lambda w, key: w[key].fill_(torch.nan), "NaN"),
    ],
)
def test_an_adapter_is_never_applied_in_part(checkpoint, adapter, edit, cause):
    weights = load_file(adapter / "adapter_model.safetensors")
    edit(weights, min(weights))
    save_file(weights, adapter / "adapter_model.safetensors")
    with pytest.raises(ModelError, match=f"adapter {adapter} cannot be merged.*{cause}"):
        scorer_of(checkpoint("qwen3_vl"), adapter)


def test_another_familys_adapter_is_refused(checkpoint, adapter):
    with pytest.raises(ModelError, match="cannot be merged") as error:
        scorer_of(checkpoint("smolvlm"), adapter)
    assert len(str(error.value)) < 1000


def test_transformers_never_applies_an_adapter_by_itself(checkpoint, adapter):
    shutil.copytree(checkpoint("qwen3_vl"), adapter, dirs_exist_ok=True)
    with pytest.raises(ModelError, match="it holds an adapter"):
        scorer_of(adapter)


def test_what_an_adapter_brings_in_vain_is_reported(checkpoint, adapter):
    shutil.copy(checkpoint("qwen3_vl") / "chat_template.jinja", adapter)
    assert scorer_of(checkpoint("qwen3_vl"), adapter).warnings == ()
    (adapter / "chat_template.jinja").write_text("Another")
    edit_json(adapter / "adapter_config.json", use_future=True, use_other=False)
    template, setting = scorer_of(checkpoint("qwen3_vl"), adapter).warnings
    assert "another chat template" in template
    assert setting.endswith("ignored the adapter's use_future.")


def test_a_model_without_an_adapter_loads_where_peft_is_absent(checkpoint):
    code = (
        "import sys; sys.modules['peft'] = None;"
        "from reelcheck.models.scorer import ScorerConfig, load_scorer;"
        "print(load_scorer(ScorerConfig(sys.argv[1]), 'cpu').route)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, checkpoint("qwen3_vl")])
    assert output.strip() == b"shared-prefix"
