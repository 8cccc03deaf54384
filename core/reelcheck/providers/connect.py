"""Creating the `Provider` for a model in a spec."""

from pkgutil import resolve_name

from reelcheck.providers.types import CallError, Provider
from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.models import ModelSource


def connect(model: ModelSource) -> Provider:
    """Return a provider to reuse for all of `model`'s calls.

    Nothing is sent yet, but a missing API key raises a fatal `CallError`.
    """
    if model.is_local:
        raise CallError("fatal", f"{model.model} is not served by an API", may_be_billed=False)
    provider: Provider = resolve_name(vendor_of(model).provider_class)(model)
    return provider
