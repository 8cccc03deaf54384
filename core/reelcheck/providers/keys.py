"""Finding a model's API key, and removing it from replies and errors."""

import os
import re
from dataclasses import dataclass, field

from reelcheck.providers.types import CallError
from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.models import ModelSource

_DUMMY = "no-key"  # Given no key, an SDK would look for the user's own.
_MASK = "[key]"
_SHORTEST_SECRET = 12


@dataclass(frozen=True)
class ApiKey:
    """An API key, which its `repr` does not show."""

    value: str = field(repr=False)

    def hide_in_reply(self, text: str) -> str:
        """Mask the key, unless it is a short dummy such as `A`, which a model may well write."""
        return text.replace(self.value, _MASK) if len(self.value) >= _SHORTEST_SECRET else text

    def hide_in_error(self, text: str) -> str:
        """Mask the key. A short one is masked only where it is a whole word."""
        return re.sub(rf"(?<!\w){re.escape(self.value)}(?!\w)", _MASK, self.hide_in_reply(text))


def find_key(model: ModelSource) -> ApiKey:
    """Return the key from the environment. A custom endpoint gets a dummy unless it names one."""
    if model.endpoint and not model.api_key_env:
        return ApiKey(_DUMMY)
    variables = (model.api_key_env,) if model.api_key_env else vendor_of(model).key_variables
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            if not (value.isascii() and value.isprintable()):
                problem = f"{variable} has a line break or another invalid character: set it again"
                raise CallError("fatal", problem, may_be_billed=False)
            return ApiKey(value)
    problem = f"{model.model} needs a key: set {' or '.join(variables)}"
    raise CallError("fatal", problem, may_be_billed=False)
