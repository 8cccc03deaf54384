"""Finding a provider's key, and keeping it out of all that comes back."""

import os
import re
from dataclasses import dataclass, field

from reelcheck.providers.types import CallError
from reelcheck.spec.models import ModelSource

_USUAL_VARIABLES = {
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
}
_DUMMY = "no-key"  # Given no key, an SDK would look for the user's own.
_MASK = "[key]"
_SHORTEST_SECRET = 12


@dataclass(frozen=True)
class ApiKey:
    value: str = field(repr=False)

    def hide_in_reply(self, text: str) -> str:
        """A short key, such as `A` or `none`, is a dummy that a model may write by chance."""
        return text.replace(self.value, _MASK) if len(self.value) >= _SHORTEST_SECRET else text

    def hide_in_error(self, text: str) -> str:
        return re.sub(rf"(?<!\w){re.escape(self.value)}(?!\w)", _MASK, self.hide_in_reply(text))


def find_key(model: ModelSource) -> ApiKey:
    if model.endpoint and not model.api_key_env:
        return ApiKey(_DUMMY)
    variables = (model.api_key_env,) if model.api_key_env else _USUAL_VARIABLES[model.provider]
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            if not (value.isascii() and value.isprintable()):
                problem = f"{variable} has a line break or another character that no key has"
                raise CallError("fatal", problem, may_be_billed=False)
            return ApiKey(value)
    problem = f"{model.model} needs a key: set {' or '.join(variables)}"
    raise CallError("fatal", problem, may_be_billed=False)
