"""One module for each supported `model_type`, named for it. Listing them imports no torch."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from reelcheck.errors import ModelError

if TYPE_CHECKING:
    from reelcheck.models.family import Family


def supported_model_types() -> frozenset[str]:
    """Return the values of `model_type` in `config.json` that can be loaded."""
    return frozenset(module.name for module in pkgutil.iter_modules(__path__))


def find_family(model_type: str) -> "type[Family]":
    """Return the class for a model type, or raise `ModelError` if there is none."""
    if model_type not in supported_model_types():
        supported = ", ".join(sorted(supported_model_types()))
        raise ModelError(f"model type {model_type!r} is not supported; use one of {supported}")
    family: type[Family] = import_module(f"{__name__}.{model_type}").FAMILY
    return family
