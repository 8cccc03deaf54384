"""The parts of an Evaluation that name a model: a panel member, the primary and the resolver."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator
from pydantic.alias_generators import to_camel

from reelcheck.base import SpecSchema, added_field
from reelcheck.models.types import Precision, Route

MAX_FRAMES = 1024

Location = Annotated[str, Field(min_length=1, max_length=2048)]
ProviderName = Literal["gemini", "anthropic", "openai", "local"]
MediaResolution = Literal["low", "medium", "high"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
# The one effort that a vendor's SDK lacks.
LACKING_EFFORT = {"gemini": "max", "anthropic": "minimal"}
Tier = Literal["standard", "batch", "flex"]
# The tier at which a vendor charges half.
CHEAPER_TIER: dict[str, Tier] = {"anthropic": "batch", "gemini": "flex"}

_FLEX_QUEUE_SECONDS = 900  # Google aims to answer within 15 minutes
_DEFAULT_FRAMES = 24
_DEFAULT_FRAME_SIDE = 1024
_DEFAULT_OUTPUT_TOKENS = {"gemini": 16_384, "anthropic": 16_000, "openai": 4096, "local": 4096}
_ONLY_LOCAL = (
    *("pointer", "adapter", "adapter_revision"),
    *("precision", "route", "trust_remote_code", "scorer"),
    *("processor_options", "template_options"),
)
_ONLY_API = (
    *("endpoint", "api_key_env", "price", "requests_per_minute", "max_concurrency"),
    *("timeout_seconds", "max_attempts", "effort", "tokens_per_minute"),
)
_SAMPLING = ("top_p", "top_k", "seed")
# The fields of a panel member that belong to one way of answering.
ONLY_GENERATING = ("max_output_tokens", "effort", "temperature", "omit_temperature", *_SAMPLING)
ONLY_SCORING = ("cue", "exact_letters")
WITHOUT_PROBABILITIES = ("gemini", "anthropic")
_ONLY_GEMINI = ("fps", "media_resolution")
_ONLY_SERVED = ("frames_as", "max_video_frames", "exact_letters", "extra_body")
_SHAPE_SERVED_REQUESTS = ("cue", "frames_as", "exact_letters", "extra_body")
# The reply is read, and its cost bounded, on the strength of these.
_OWN_REQUEST_FIELDS = ("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens")
# The request's field for each setting that `extraBody` can override, other than `thinking`.
_SENT_AS = {
    **{"temperature": "temperature", "topP": "top_p", "topK": "top_k", "seed": "seed"},
    "effort": "reasoning_effort",
}


def fields_unused_by(provider: str, *, in_panel: bool) -> tuple[str, ...]:
    """Return the fields that must keep their defaults with this provider."""
    if provider == "local":
        # Under routing, a local model is only scored.
        own = (
            ("omit_temperature",) if in_panel else ("max_output_tokens", "temperature", "thinking")
        )
        return (*_ONLY_API, *_ONLY_SERVED, *_ONLY_GEMINI, *own)
    if provider == "openai":
        return (*_ONLY_LOCAL, *_ONLY_GEMINI)
    unused = (*_ONLY_LOCAL, *_ONLY_SERVED, "thinking", "cue")
    if provider == "anthropic":
        return (*unused, *_ONLY_GEMINI, "temperature", *_SAMPLING)
    return unused


class Price(SpecSchema):
    input: float = Field(ge=0)
    """The price of a million input tokens, in dollars."""
    output: float = Field(ge=0)
    """The price of a million output tokens, thinking included, in dollars."""
    cached_input: float | None = Field(default=None, ge=0)
    """The price of a million input tokens that are read from the provider's cache. Default: the
    same as `input`."""


class ModelSource(SpecSchema):
    """The fields that every model has: where it comes from, and how it is called."""

    provider: ProviderName
    """Who runs the model. `openai` is any OpenAI-compatible server, and `local` is an open model
    that Reelcheck loads itself."""
    model: Location
    """The provider's id for the model. For a local model: a Hub id, a folder or an s3:// prefix."""
    pointer: bool = False
    """Local models: `model` is a text file that names the checkpoint to use. Each run reads it
    once."""
    frame_size: int | None = Field(default=None, ge=16, le=4096)
    """The edge of a frame, in pixels. Default: a local model's own size, or at most 1024 for an API
    model."""
    revision: str = Field(default="main", min_length=1, max_length=255)
    """Local models: the branch, tag or commit on the Hub. A run pins it to a commit. API models:
    your own name for the weights behind the server, which is not sent to it. A new name asks every
    question again."""
    adapter: Location | None = None
    """Local models: a LoRA adapter to merge into `model`, as a Hub id, a folder or an s3://
    prefix."""
    adapter_revision: str = Field(default="main", min_length=1, max_length=255)
    """Local models: the adapter's branch, tag or commit on the Hub. A run pins it to a commit."""
    precision: Literal["auto", Precision] = "auto"
    """Local models: the number format. `auto` is bfloat16 on a GPU and float32 on a CPU. `mixed`
    uses bfloat16 for the vision encoder only. `float16` is for a GPU that lacks bfloat16."""
    route: Route = "shared-prefix"
    """Local models: `shared-prefix` processes a clip's frames once for all its questions. `plain`
    runs a whole forward pass for each question."""
    trust_remote_code: bool = False
    """Local models: allow the Python code that comes with the checkpoint to run."""
    cue: str | None = added_field(None, max_length=256)
    """Local and served models: the words that start the model's reply, so that its next token is a
    letter, such as ` Answer:`. Default: none for a served model; for a local one its family's, or
    else one that is found when it loads."""
    processor_options: dict[str, JsonValue] | None = added_field(None, max_length=32)
    """Local models: arguments for the model's image or video processor, by their names in
    transformers, such as `{do_image_splitting: true}`."""
    template_options: dict[str, JsonValue] | None = added_field(None, max_length=32)
    """Local models: variables for the model's chat template, such as `{reasoning_effort: low}`.
    Default: thinking is off."""
    scorer: str | None = added_field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=63)
    """Local models: a scorer that another package provides. Default: one that is named after the
    checkpoint's `model_type` if it is installed, and otherwise Reelcheck's own."""
    endpoint: str | None = Field(default=None, pattern=r"^https?://[^\s@?#]+$", max_length=2048)
    """API models: the base URL of a server other than the vendor's. The only key that it is sent is
    the one that `apiKeyEnv` names."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$", max_length=128)
    """API models: the environment variable that holds the API key. Default: the vendor's usual
    variable."""
    price: Price | None = None
    """API models: the price of tokens at the standard tier. Default: the list price, if
    genai-prices has it."""
    tier: Tier = added_field("standard")
    """Claude and Gemini: wait longer and pay half. `batch` uses Claude's batch API, which can take
    a day. `flex` uses Gemini's spare capacity, and adds 15 minutes to `timeoutSeconds`."""
    requests_per_minute: int | None = Field(default=None, ge=1, le=1_000_000)
    """API models: the maximum number of calls to this provider in any minute, over all workers."""
    tokens_per_minute: int | None = added_field(None, ge=1, le=1_000_000_000)
    """API models: the maximum number of input tokens, as estimated, that are sent to this provider
    in any minute, over all workers."""
    max_concurrency: int = Field(default=64, ge=1, le=1024)
    """API models: the maximum number of calls to this provider at once. Fewer are sent while the
    provider answers with HTTP 429 or is overloaded."""
    timeout_seconds: float = Field(default=600, gt=0, le=7200)
    """API models: the time limit for one attempt at a call, or for an uploaded video to become
    ready."""
    max_attempts: int = Field(default=6, ge=1, le=20)
    """API models: how many times a call is tried before it counts as failed. An HTTP 429 counts as
    a quarter of an attempt."""
    thinking: bool | None = added_field(None)
    """Served models, and local ones that generate: whether the chat template lets the model think
    before it answers. Default: false for a panel member that is local or has an `endpoint`, and
    otherwise the server's choice."""
    frames_as: Literal["images", "video"] = added_field("images")
    """Served models: send the frames as separate `images`, or as one `video` with their times,
    which vLLM takes."""
    max_video_frames: int = added_field(32, ge=1, le=MAX_FRAMES)
    """Served models: the most frames of a video that the server keeps, which is vLLM's
    `num_frames`. A view with more is refused."""
    extra_body: dict[str, JsonValue] | None = added_field(None, max_length=32)
    """Served models: fields to merge into each request, such as `{top_logprobs: 200}`. A null
    removes a field. The report shows them, so put no secret here."""

    if TYPE_CHECKING:
        # Each subclass declares these itself: a routed model's are always written to a plan, in
        # their released order, and a panel member's only when they are set.
        max_output_tokens: int | None = None
        effort: Effort | None = None
        temperature: float = 0
        omit_temperature: bool = False
        fps: float | None = None
        media_resolution: MediaResolution | None = None

    @property
    def generates(self) -> bool:
        """Whether it writes a reply, rather than giving each option a probability."""
        return not self.is_local

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    @property
    def is_location(self) -> bool:
        """Whether `model` is a path or an s3:// URI, rather than an id."""
        return self.is_local and (self.pointer or self.model.startswith(("/", "s3://")))

    @property
    def served_revision(self) -> str | None:
        """The name that the spec gives to the weights behind an API, if it gives one."""
        return None if self.is_local or self.revision == "main" else self.revision

    @property
    def longest_call_seconds(self) -> float:
        """The time limit for one attempt at a call, with any wait in the vendor's queue."""
        return self.timeout_seconds + (_FLEX_QUEUE_SECONDS if self.tier == "flex" else 0)

    @property
    def frame_side(self) -> int:
        """The longest edge of the frames that are sent to an API."""
        return self.frame_size or _DEFAULT_FRAME_SIDE

    @property
    def gets_the_clip(self) -> bool:
        """Whether it is sent the video itself, and not frames."""
        return self.fps is not None

    @property
    def frames_field(self) -> str:
        """The field of a spec that sets how many frames it sees, for messages."""
        return "frames"

    @property
    def output_cap(self) -> int:
        """The most tokens that one call may write."""
        usual = _DEFAULT_OUTPUT_TOKENS[self.provider]
        return (self.max_output_tokens or usual) if self.generates else 1

    @property
    def sent_effort(self) -> Effort:
        return self.effort or ("high" if self.provider in ("gemini", "anthropic") else "none")

    @property
    def sent_temperature(self) -> float | None:
        return None if self.omit_temperature or self.provider == "anthropic" else self.temperature

    @property
    def sampling_options(self) -> dict[str, Any]:
        """Those of `top_p`, `top_k` and `seed` that are set."""
        return self.model_dump(include=set(_SAMPLING), by_alias=False)

    @property
    def generation_settings(self) -> dict[str, JsonValue]:
        """The settings in force for a panel member's written replies, by their names in a spec."""
        return {}

    @property
    def sent_thinking(self) -> bool | None:
        """What a server is told about thinking, if anything."""
        return self.thinking

    @property
    def request_settings(self) -> dict[str, JsonValue]:
        """The settings in force that shape an API model's requests, by their names in a spec."""
        if self.is_local:
            return {}
        fields = self.model_dump(include={*_ONLY_GEMINI, *_SHAPE_SERVED_REQUESTS})
        settings = {name: value for name, value in fields.items() if value}
        return self._in_force(settings | {"thinking": self.sent_thinking})

    def _in_force(self, settings: dict[str, Any]) -> dict[str, JsonValue]:
        """These settings, without those that are unset, or that `extraBody` overrides."""
        extra = self.extra_body or {}
        lost = {name for name, field in _SENT_AS.items() if field in extra}
        template = extra.get("chat_template_kwargs", {})
        if not isinstance(template, dict) or "enable_thinking" in template:
            lost.add("thinking")
        return {n: value for n, value in settings.items() if value is not None and n not in lost}

    @model_validator(mode="after")
    def _fields_fit_the_provider(self) -> Self:
        unused = fields_unused_by(self.provider, in_panel=isinstance(self, PanelModel))
        if name := self._first_set(unused):
            raise ValueError(f"{name} does not apply to provider {self.provider}")
        if self.effort and self.effort == LACKING_EFFORT.get(self.provider):
            raise ValueError(f"provider {self.provider} has no effort {self.effort}")
        if self.tier not in ("standard", cheaper := CHEAPER_TIER.get(self.provider)):
            advice = f"use tier: {cheaper}" if cheaper else "remove `tier`"
            raise ValueError(f"provider {self.provider} has no tier {self.tier}; {advice}")
        if self.pointer and self.revision != "main":
            raise ValueError("revision does not apply to a pointer; put it in the pointer file")
        if self.adapter_revision != "main" and not self.adapter:
            raise ValueError("adapterRevision needs an adapter")
        if own := [name for name in _OWN_REQUEST_FIELDS if name in (self.extra_body or {})]:
            raise ValueError(f"extraBody cannot set {own[0]}, which Reelcheck decides; remove it")
        return self

    def _first_set(self, names: tuple[str, ...]) -> str | None:
        """The first of these fields that does not have its default, by its name in a spec."""
        fields = type(self).model_fields
        given = (n for n in names if n in fields and getattr(self, n) != fields[n].default)
        return next(map(to_camel, given), None)


class PanelModel(ModelSource):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=63)
    """The model's name in the results. Models of different runs are paired by this name."""
    provider: ProviderName = "local"
    """Who runs the model. `local` is an open model that Reelcheck loads itself, `openai` is any
    OpenAI-compatible server, and `anthropic` is Claude."""
    answer: Literal["score", "generate"] | None = added_field(None)
    """`score` reads each option's probability, under every view. `generate` lets the model write
    one reply, under the base view. Default: `score`, but `generate` for Gemini and Claude."""
    exact_letters: bool = added_field(False)
    """Served models: ask for the log-probability of each option's letter, which vLLM gives, and
    not for the 20 likeliest tokens."""
    max_output_tokens: int | None = added_field(None, ge=1, le=1_000_000)
    """Generating: the maximum number of tokens for thinking and reply together. Raising it redoes
    only the truncated replies. Default: 16384 for Gemini, 16000 for Claude and 4096 for others."""
    temperature: float = added_field(0, ge=0, le=2)
    """Generating: the sampling temperature. 0 takes the likeliest token. It cannot be set for
    Claude, and nor can `topP`, `topK` or `seed`."""
    top_p: float | None = added_field(None, gt=0, le=1)
    """Generating: sample from the likeliest tokens that together have this probability. Default:
    the checkpoint's or the server's."""
    top_k: int | None = added_field(None, ge=1, le=1_000_000)
    """Generating: sample from this many of the likeliest tokens. Default: the checkpoint's or the
    server's."""
    seed: int | None = added_field(None, ge=0, le=2**31 - 1)
    """Generating: the random seed. Change it to get another sample. Default: 0 for a local model,
    and none is sent to an API."""
    omit_temperature: bool = added_field(False)
    """Generating API models: send no temperature, so that the server uses its own default."""
    effort: Effort | None = added_field(None)
    """Generating API models: the reasoning effort. `none` sends no such setting. Gemini has no
    `max`, and Claude no `minimal`. Default: `high`, or `none` for the provider `openai`."""
    fps: float | None = added_field(None, gt=0, le=24)
    """Gemini: send the clip itself with its sound, to be read at this many frames a second.
    Default: it gets the frames of the base view, like the other models."""
    media_resolution: MediaResolution | None = added_field(None)
    """Gemini: how many tokens it spends on a frame. Default: its own, which is `high`, or `low`
    with `fps`."""

    @property
    def generates(self) -> bool:
        return self.answer == "generate" or self.provider in WITHOUT_PROBABILITIES

    @property
    def frames_field(self) -> str:
        return "panel.views"

    @property
    def sent_thinking(self) -> bool | None:
        # OpenAI itself refuses fields that it does not know.
        has_template = self.is_local or (self.provider == "openai" and self.endpoint)
        return False if self.thinking is None and has_template else self.thinking

    @property
    def generation_settings(self) -> dict[str, JsonValue]:
        if not self.generates:
            return {}
        settings = {
            "maxOutputTokens": self.output_cap,
            "temperature": self.sent_temperature,
            "thinking": self.sent_thinking if self.is_local else None,
            "effort": None if self.sent_effort == "none" else self.sent_effort,
            **self.model_dump(include={*_SAMPLING, *_ONLY_GEMINI}),
        }
        return self._in_force(settings)

    @model_validator(mode="after")
    def _fields_fit_the_answer(self) -> Self:
        if self.generates and self.answer == "score":
            raise ValueError(f"provider {self.provider} gives no probabilities; remove `answer`")
        if self.generates and (name := self._first_set(ONLY_SCORING)):
            raise ValueError(f"{name} does not apply to a model that generates")
        needs_text = (*ONLY_GENERATING, "thinking") if self.is_local else ONLY_GENERATING
        if not self.generates and (name := self._first_set(needs_text)):
            raise ValueError(f"{name} needs answer: generate")
        if self.generates and "enable_thinking" in (self.template_options or {}):
            raise ValueError("set `thinking`, in place of enable_thinking in templateOptions")
        return self


class RoutedModel(ModelSource):
    """A model that takes part in routing, and answers in text."""

    frames: int | None = Field(default=None, ge=1, le=MAX_FRAMES)
    """The number of frames to show, spread evenly over the clip. Default: 24, but Gemini gets the
    whole clip with its sound."""
    max_output_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    """API models: the maximum number of tokens for thinking and reply together. Default: 16384 for
    Gemini, 16000 for Claude and 4096 for others."""
    effort: Effort | None = None
    """API models: the reasoning effort. `none` sends no such setting, which leaves it to the
    model. Gemini has no `max`, and Claude no `minimal`. Default: `high`, or `none` for the provider
    `openai`."""
    temperature: float = Field(default=0, ge=0, le=2)
    """API models: the sampling temperature. It cannot be set for Claude."""
    omit_temperature: bool = False
    """API models: send no temperature, so that the server uses its own default."""
    fps: float | None = added_field(None, gt=0, le=24)
    """Gemini: how many frames it takes from each second of the clip. Default: its own, which is 1.
    It cannot be set with `frames`."""
    media_resolution: MediaResolution | None = added_field(None)
    """Gemini: how many tokens it spends on a frame. Default: its own, which is `low` for a clip and
    `high` for `frames`."""

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if self.fps and self.frames:
            raise ValueError("fps applies to a whole clip, and so cannot be set with frames")
        return self

    @property
    def gets_the_clip(self) -> bool:
        return self.frame_count is None

    @property
    def frame_count(self) -> int | None:
        """The number of frames to show, or None to send the whole clip."""
        return self.frames or (None if self.provider == "gemini" else _DEFAULT_FRAMES)


class Primary(RoutedModel):
    """Routing's first model, which answers each question several times."""

    samples: int = Field(default=3, ge=2, le=16)
    """How many times each question is asked, in independent calls."""
    perturb: bool | None = None
    """Vary the order of the options and the frames between samples, so that a deterministic model
    can disagree with itself. Default: true for local models, and for `openai` at temperature 0."""

    @property
    def is_perturbed(self) -> bool:
        deterministic = self.is_local or (self.provider, self.sent_temperature) == ("openai", 0)
        return deterministic if self.perturb is None else self.perturb
