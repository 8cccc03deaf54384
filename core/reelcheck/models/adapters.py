"""Merging a LoRA adapter into its base, after which the model is scored like any other."""

import json
import warnings
from dataclasses import fields
from pathlib import Path
from textwrap import shorten
from typing import Any

import torch
from peft import LoraConfig, PeftModel
from peft.tuners.lora import LoraLayer
from transformers.utils.hub import cached_file

from reelcheck.errors import ModelError
from reelcheck.models.types import ADAPTER_CONFIG, CHAT_TEMPLATE


def merge_adapter(model: Any, source: str, revision: str | None) -> Any:
    """Return the model with the adapter merged in, or raise `ModelError` if any of it fails."""
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*tie_word_embeddings")  # untied below
            adapted = PeftModel.from_pretrained(
                model, source, revision=revision, torch_device="cpu", strict_adapter_check="error"
            )
            targets = [m.get_base_layer() for m in adapted.modules() if isinstance(m, LoraLayer)]
            # Merging into one of two tied matrices would change the other too.
            if head.weight is embedding.weight and (head in targets or embedding in targets):
                head.weight = torch.nn.Parameter(head.weight.clone())
            return adapted.merge_and_unload(safe_merge=True)
    except (RuntimeError, ValueError, KeyError) as error:
        # PEFT lists every key, of which there may be a thousand.
        cause = shorten(str(error), 600)
        raise ModelError(f"its adapter {source} cannot be merged into it: {cause}") from error


def adapter_warnings(source: str, revision: str | None, processor: Any) -> tuple[str, ...]:
    """Return a warning for each template or setting of the adapter that scoring ignores."""

    def text_of(name: str) -> str | None:
        path = cached_file(
            source, name, revision=revision, _raise_exceptions_for_missing_entries=False
        )
        return Path(path).read_text(encoding="utf-8") if path else None

    found = []
    if text_of(CHAT_TEMPLATE) not in (None, processor.chat_template):
        found.append("The adapter was saved with another chat template. The base model's was used.")
    settings = json.loads(text_of(ADAPTER_CONFIG) or "{}")
    known = {field.name for field in fields(LoraConfig)}
    if unknown := sorted(name for name, value in settings.items() if value and name not in known):
        found.append(f"This version of PEFT ignored the adapter's {', '.join(unknown)}.")
    return tuple(found)
