"""From a model in a spec to its provider. An SDK is imported only when it is used."""

from reelcheck.providers.types import CallError, Provider
from reelcheck.spec.models import ModelSource, RoutedModel


def connect(model: ModelSource) -> Provider:
    """Make a client to keep. This sends nothing, but a missing key is a fatal `CallError`."""
    if model.provider == "openai":
        from reelcheck.providers.openai_compatible import OpenAICompatible

        return OpenAICompatible(model)
    if model.provider == "gemini" and isinstance(model, RoutedModel):
        from reelcheck.providers.gemini import Gemini

        return Gemini(model)
    if model.provider == "anthropic" and isinstance(model, RoutedModel):
        from reelcheck.providers.claude import Claude

        return Claude(model)
    raise CallError("fatal", f"{model.model} is not served by an API", may_be_billed=False)
