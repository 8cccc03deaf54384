"""Loading a checkpoint from the Hub or a folder onto a device."""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import PreTrainedConfig
from transformers.utils import logging
from transformers.utils.peft_utils import find_adapter_config_file

from reelcheck.errors import ModelError
from reelcheck.models.architectures import why_not_scorable
from reelcheck.models.checkpoint_config import quantisation_of
from reelcheck.models.cpu_kernels import prefer_onednn, prefer_sigmoid_gelu
from reelcheck.models.families import find_family
from reelcheck.models.family import Family
from reelcheck.models.loaded import LoadedModel
from reelcheck.models.placement import cast_unquantised, placement_options, require_on_cards
from reelcheck.models.precision import return_float32, run_in_bfloat16
from reelcheck.models.types import ScorerConfig

WEIGHT_TYPES = {
    "float32": torch.float32,
    "mixed": torch.float32,
    "bfloat16": torch.bfloat16,
    "float16": torch.float16,
}


def load_family(config: ScorerConfig, device: torch.device) -> LoadedModel:
    """Load the model, its adapter and its processor. A checkpoint that lacks weights is refused."""
    logging.disable_progress_bar()  # transformers' bars would garble the run's own
    # transformers would apply such an adapter unchecked, to a base model that is not pinned.
    if find_adapter_config_file(config.source, revision=config.revision):
        raise ModelError("it holds an adapter; give it as `adapter`, and its base as the model")
    settings, _ = PreTrainedConfig.get_config_dict(config.source, revision=config.revision)
    if "model_type" not in settings:
        raise ModelError("it has no config.json with a model_type")
    if problem := why_not_scorable(settings):
        raise ModelError(f"it {problem}")
    family = find_family(settings["model_type"])
    options: dict[str, Any] = {
        "revision": config.revision,
        # Never None, with which transformers would prompt on the terminal and set an alarm signal.
        "trust_remote_code": config.trust_remote_code,
    }
    placement = placement_options(config, settings, device)
    model, report = (
        (family or Family)
        .model_loader(settings)
        .from_pretrained(
            config.source,
            dtype=WEIGHT_TYPES[config.precision],
            output_loading_info=True,
            **_without_kernels(settings),
            **placement,
            **options,
        )
    )
    require_on_cards(model)
    if quantisation_of(settings) == "bitsandbytes":
        cast_unquantised(model, WEIGHT_TYPES[config.precision])
    # transformers fills missing weights with random numbers and carries on.
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"its checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    if config.generates and not model.can_generate():
        raise ModelError("its code has no `generate`, so it can be scored but cannot write replies")
    if config.adapter:
        from reelcheck.models.adapters import merge_adapter  # only this needs PEFT

        model = merge_adapter(model, config.adapter, config.adapter_revision)
    if "device_map" not in placement:
        model.to(device)
    model.eval().requires_grad_(False)
    if device.type == "cuda":
        # cuDNN would otherwise round a float32 convolution's inputs to 10 bits.
        torch.backends.cudnn.allow_tf32 = False
    if config.precision == "mixed":
        for module in _vision_modules(model, family):
            run_in_bfloat16(module, device.type)
            if family is None:
                return_float32(module)
    if device.type == "cpu":
        prefer_onednn(model)
        prefer_sigmoid_gelu(model)
    processor = (family or Family).load_processor(config.source, **options)
    if not hasattr(processor, "image_processor"):
        raise ModelError("it has no processor for images")
    usual = "" if config.generates else (family or Family).answer_cue
    cue = usual if config.cue is None else config.cue
    given = (config.frame_size, cue, config.processor_options, config.template_options)
    return (family or LoadedModel)(model, processor, *given, config.generates)


def _without_kernels(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `from_pretrained` that keep a model on torch's own operations.

    On a GPU, transformers would download unpinned kernels, which also need a C compiler. So it
    would for one that the config names, such as the flash attention that a model was trained with.
    """
    named = ("attn_implementation", "experts_implementation")
    unwanted = [name for name in named if settings.get(name) not in (None, "eager", "sdpa")]
    return {"use_kernels": False, **dict.fromkeys(unwanted)}


def _vision_modules(model: Any, family: type[Family] | None) -> list[Any]:
    if family:
        return [model.base_model.get_submodule(name) for name in family.vision_modules]
    if (tower := model.get_encoder("image")) is model:
        raise ModelError("its vision tower cannot be found for precision mixed; use another")
    return [tower]
