"""Warnings about settings that have no effect, or not the one that their name suggests."""

import re

from reelcheck.spec.models import ModelSource

_GENERATION = re.compile(r"(?:gemini|claude)-(?:[a-z]+-)?(\d+(?:\.\d+)?)")
_FIRST_GEMINI_WITHOUT_TEMPERATURE = 3.6
_FIRST_CLAUDE_THAT_THINKS_UNASKED = 5


def ignored_settings(model: ModelSource) -> list[str]:
    """Return a warning for each setting that a publication would misdescribe."""
    if not model.generates:
        return []
    warnings, is_gemini = [], model.provider == "gemini"
    found = _GENERATION.search(model.model)
    generation = float(found[1]) if found else 0
    samples_freely = is_gemini and generation >= _FIRST_GEMINI_WITHOUT_TEMPERATURE
    if samples_freely and model.sent_temperature is not None:
        warnings.append(
            f"{model.model} is reported to ignore the temperature, so its answers are sampled at "
            f"its own default, and not at {model.sent_temperature:g}."
        )
    if model.sent_temperature == 0 and (model.sampling_options.keys() - {"seed"}):
        warnings.append(
            f"`topP` and `topK` have no effect on {model.model} at temperature 0. Set a "
            "`temperature` to sample."
        )
    only_if_asked = model.provider == "anthropic" and generation < _FIRST_CLAUDE_THAT_THINKS_UNASKED
    if model.effort == "none" and not only_if_asked:
        warnings.append(
            f"`effort: none` sends no setting, so {model.model} thinks as much as it does by "
            "default. For less thinking, set the lowest effort that it takes."
        )
    if model.provider == "openai" and model.endpoint and model.sent_effort != "none":
        warnings.append(
            f"`effort` may have no effect on {model.model}, since llama.cpp and many chat "
            "templates ignore it. If yours does, set `thinking` instead."
        )
    if model.omit_temperature and model.temperature:
        warnings.append(
            f"`temperature` has no effect on {model.model}, since `omitTemperature` is set. "
            "Remove one of them."
        )
    if model.frame_size and model.gets_the_clip:
        warnings.append(
            f"`frameSize` has no effect on {model.model}, which is sent the clip itself. Set "
            "`mediaResolution`, or under routing `frames`."
        )
    return warnings
