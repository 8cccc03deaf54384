"""A local model as a plan stores it."""

from reelcheck.models.types import Precision, Route, ScorerConfig
from reelcheck.schema import Shape

FOLDER_REVISION = "sha256:"


class PinnedModel(Shape):
    name: str
    source: str
    revision: str
    """A Hub commit, or `sha256:` and the digest of a folder's files."""
    precision: Precision
    frame_size: int | None
    route: Route
    trust_remote_code: bool
    key: str
    """The digest of all about this model that can change a record."""

    @property
    def in_folder(self) -> bool:
        return self.revision.startswith(FOLDER_REVISION)

    def scorer_config(self) -> ScorerConfig:
        return ScorerConfig(
            source=self.source,
            revision=None if self.in_folder else self.revision,
            precision=self.precision,
            frame_size=self.frame_size,
            route=self.route,
            trust_remote_code=self.trust_remote_code,
        )
