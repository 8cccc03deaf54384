"""The work that a worker is handed. Importing it is quick, since every worker has to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reelcheck.files.versions import FileVersion
from reelcheck.models.types import Prompt
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.runs.plan import Clip
from reelcheck.store import records
from reelcheck.video.types import Sampling

# Bounds the work that a dying worker can lose when one clip has very many questions.
MAX_QUESTIONS_IN_A_UNIT = 256


@dataclass(frozen=True, slots=True)
class Call:
    key: str
    question_id: str
    view: str
    prompt: Prompt


@dataclass(frozen=True, eq=False)
class Unit:
    """Calls that one model answers from one decoding of one clip. It holds no label."""

    model: PinnedModel
    weights: Sequence[FileVersion]
    clip: Clip
    video: FileVersion
    views: Mapping[str, Sampling]
    calls: Sequence[Call]

    @property
    def folder(self) -> str:
        return records.folder_of(self.model.key, self.clip.key)

    @property
    def needed_views(self) -> dict[str, Sampling]:
        return {call.view: self.views[call.view] for call in self.calls}
