"""A local model as a plan stores it."""

from typing import Any

from reelcheck.base import Schema, added_field
from reelcheck.models.types import Precision, Route, ScorerConfig

FOLDER_REVISION = "sha256:"


class Pin(Schema, extra="forbid"):
    """The exact version of a model's or an adapter's weights."""

    source: str
    ref: str
    """The branch, tag or commit that was asked for."""
    revision: str
    """A Hub commit, or `sha256:` and the digest of a folder's files."""

    @property
    def commit(self) -> str | None:
        return None if self.revision.startswith(FOLDER_REVISION) else self.revision


class Lora(Schema, extra="forbid"):
    """A LoRA adapter, and the base model that it is merged into."""

    adapter: Pin
    base: Pin

    @property
    def revision(self) -> str:
        # The adapter comes first: it is what changes, and tables show only a revision's start.
        return f"lora:{self.adapter.revision}+{self.base.revision}"


class PinnedScorer(Schema, extra="forbid"):
    """The name and version of a scorer that another package provides."""

    name: str
    version: str


class Generation(Schema, extra="forbid"):
    """How a local model writes its replies, apart from the output cap."""

    temperature: float
    top_p: float | None
    top_k: int | None
    seed: int


class PinnedModel(Schema, extra="forbid"):
    """A local model with exact weights and settings."""

    name: str
    source: str
    """The Hub id, folder or prefix that the spec's `model`, or its pointer file, names."""
    revision: str
    """The version of all the weights: a `Pin`'s revision, or a `Lora`'s."""
    lora: Lora | None = None
    precision: Precision
    frame_size: int | None
    route: Route
    trust_remote_code: bool
    key: str
    """The model's part of a cache key: a digest of everything that can change its output."""
    versions: dict[str, int] = added_field({})
    """The versions of the scoring code that only some architectures use. They are in the key."""
    cue: str | None = added_field(None)
    processor_options: dict[str, Any] = added_field({})
    template_options: dict[str, Any] = added_field({})
    scorer: PinnedScorer | None = added_field(None)
    generation: Generation | None = added_field(None)
    """Absent for a model that is scored."""

    @property
    def base(self) -> Pin:
        if self.lora:
            return self.lora.base
        ref = "main" if self.revision.startswith(FOLDER_REVISION) else self.revision
        return Pin(source=self.source, ref=ref, revision=self.revision)

    @property
    def adapter(self) -> Pin | None:
        return self.lora.adapter if self.lora else None

    @property
    def input_settings(self) -> dict[str, object]:
        """What decides the model's input besides its frames, without the fields that are unset."""
        fields = {"versions", "cue", "processor_options", "template_options", "scorer"}
        return self.model_dump(include=fields)

    def scorer_config(self) -> ScorerConfig:
        return ScorerConfig(
            source=self.base.source,
            revision=self.base.commit,
            precision=self.precision,
            frame_size=self.frame_size,
            route=self.route,
            trust_remote_code=self.trust_remote_code,
            adapter=self.adapter.source if self.adapter else None,
            adapter_revision=self.adapter.commit if self.adapter else None,
            cue=self.cue,
            processor_options=self.processor_options,
            template_options=self.template_options,
            generates=self.generation is not None,
        )
