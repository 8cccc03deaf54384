"""One module for each `model_type` that has a faster path. Listing them imports no torch."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reelcheck.models.family import Family


def supported_model_types() -> frozenset[str]:
    """Return the values of `model_type` in `config.json` that have a family."""
    return frozenset(module.name for module in pkgutil.iter_modules(__path__))


def find_family(model_type: str) -> "type[Family] | None":
    """Return the class for a model type, if it has one."""
    if model_type not in supported_model_types():
        return None
    family: type[Family] = import_module(f"{__name__}.{model_type}").FAMILY
    return family
