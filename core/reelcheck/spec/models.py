"""The parts of an Evaluation that name a model: a panel member, the primary and the resolver."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from reelcheck.base import SpecSchema
from reelcheck.models.types import Precision, Route

MAX_FRAMES = 1024

Location = Annotated[str, Field(min_length=1, max_length=2048)]
ProviderName = Literal["gemini", "anthropic", "openai", "local"]
Effort = Literal["none", "low", "medium", "high"]

_DEFAULT_FRAMES = 24
_DEFAULT_FRAME_SIDE = 1024
_DEFAULT_OUTPUT_TOKENS = {"gemini": 16_384, "anthropic": 16_000, "openai": 4096, "local": 1}
_ONLY_LOCAL = (
    *("pointer", "revision", "adapter", "adapter_revision"),
    *("precision", "route", "trust_remote_code"),
)
_ONLY_API = (
    *("endpoint", "api_key_env", "price", "requests_per_minute", "max_concurrency"),
    *("timeout_seconds", "max_attempts", "max_output_tokens", "effort", "temperature"),
)


def fields_unused_by(provider: str) -> tuple[str, ...]:
    if provider == "local":
        return _ONLY_API
    return (*_ONLY_LOCAL, "temperature") if provider == "anthropic" else _ONLY_LOCAL


class Price(SpecSchema):
    input: float = Field(ge=0)
    """Dollars for a million input tokens."""
    output: float = Field(ge=0)
    """Dollars for a million output tokens, thinking included."""
    cached_input: float | None = Field(default=None, ge=0)
    """Dollars for a million tokens read from a cache. By default, as `input`."""


class ModelSource(SpecSchema):
    provider: ProviderName
    """Who serves the model. `openai` is any OpenAI-compatible server; `local` is an open model."""
    model: Location
    """The provider's id of the model. For a local one, a Hub id, a folder or an s3:// prefix."""
    pointer: bool = False
    """Local: `model` is a text file that names the checkpoint. Each run reads it once."""
    frame_size: int | None = Field(default=None, ge=16, le=4096)
    """The frame edge in pixels. By default a local model's own, and at most 1024 for an API."""
    revision: str = Field(default="main", min_length=1, max_length=255)
    """Local: the Hub branch, tag or commit. The plan pins it to a commit."""
    adapter: Location | None = None
    """Local: a LoRA adapter that is merged into `model`: a Hub id, a folder or an s3:// prefix."""
    adapter_revision: str = Field(default="main", min_length=1, max_length=255)
    """Local: the adapter's Hub branch, tag or commit. The plan pins it to a commit."""
    precision: Literal["auto", Precision] = "auto"
    """Local: `auto` is bfloat16 on GPUs, else float32. `mixed` is bfloat16 for vision alone."""
    route: Route = "shared-prefix"
    """Local: `plain` runs one whole forward pass for each question."""
    trust_remote_code: bool = False
    """Local: whether to run the Python code that the checkpoint ships."""
    endpoint: str | None = Field(default=None, pattern=r"^https?://[^\s@?#]+$", max_length=2048)
    """API: another server's base URL. It gets no key but the one that `apiKeyEnv` names."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$", max_length=128)
    """API: the environment variable that holds the key. By default, the vendor's usual one."""
    price: Price | None = None
    """API: what tokens cost. By default the list price, if Reelcheck knows it."""
    requests_per_minute: int | None = Field(default=None, ge=1, le=1_000_000)
    """API: the most calls to this provider in any minute, from all workers together."""
    max_concurrency: int = Field(default=64, ge=1, le=1024)
    """API: the most calls to this provider at once. It is lowered while the provider says 429."""
    timeout_seconds: float = Field(default=600, gt=0, le=7200)
    """API: the longest wait for one attempt, or for an upload to become usable."""
    max_attempts: int = Field(default=6, ge=1, le=20)
    """API: attempts at a call before it counts as failed. A 429 counts as a quarter of one."""

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    @property
    def is_location(self) -> bool:
        return self.is_local and (self.pointer or self.model.startswith(("/", "s3://")))

    @property
    def frame_side(self) -> int:
        return self.frame_size or _DEFAULT_FRAME_SIDE

    @model_validator(mode="after")
    def _fields_fit_the_provider(self) -> Self:
        fields = type(self).model_fields
        for name in fields_unused_by(self.provider):
            if name in fields and getattr(self, name) != fields[name].default:
                raise ValueError(f"{to_camel(name)} does not apply to provider {self.provider}")
        if self.pointer and self.revision != "main":
            raise ValueError("revision does not apply to a pointer; put it in the pointer file")
        if self.adapter_revision != "main" and not self.adapter:
            raise ValueError("adapterRevision needs an adapter")
        return self


class PanelModel(ModelSource):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=63)
    """The model's name in results. Development runs are matched by it."""
    provider: Literal["local", "openai"] = "local"
    """`openai` is an OpenAI-compatible server that returns log-probabilities."""


class RoutedModel(ModelSource):
    frames: int | None = Field(default=None, ge=1, le=MAX_FRAMES)
    """Frames spread evenly over the clip. By default 24, but Gemini gets the video with sound."""
    max_output_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    """API: the cap on thinking and reply. By default 16384 (Gemini), 16000 (Claude) or 4096."""
    effort: Effort | None = None
    """API: how hard to think. `none` asks for nothing. By default `high`, but `none` for openai."""
    temperature: float = Field(default=0, ge=0, le=2)
    """API: the sampling temperature. Claude takes none."""
    omit_temperature: bool = False
    """API: leave the temperature to the server."""

    @property
    def frame_count(self) -> int | None:
        """None for the clip itself."""
        return self.frames or (None if self.provider == "gemini" else _DEFAULT_FRAMES)

    @property
    def output_cap(self) -> int:
        return self.max_output_tokens or _DEFAULT_OUTPUT_TOKENS[self.provider]

    @property
    def sent_effort(self) -> Effort:
        return self.effort or ("high" if self.provider in ("gemini", "anthropic") else "none")

    @property
    def sent_temperature(self) -> float | None:
        return None if self.omit_temperature or self.provider == "anthropic" else self.temperature


class Primary(RoutedModel):
    samples: int = Field(default=3, ge=2, le=16)
    """Independent calls for each question."""
    perturb: bool | None = None
    """Vary option order and frames. By default, for local models and openai at temperature 0."""

    @property
    def is_perturbed(self) -> bool:
        deterministic = self.is_local or (self.provider, self.sent_temperature) == ("openai", 0)
        return deterministic if self.perturb is None else self.perturb
