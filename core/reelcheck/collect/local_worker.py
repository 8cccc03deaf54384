"""A worker that answers a clip's samples or resolutions with an open model, on the fast path."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.roles import Call, Role
from reelcheck.collect.scoring import load_pinned
from reelcheck.datasets.types import LETTERS
from reelcheck.errors import ModelError
from reelcheck.files.versions import FileVersion, video_on_disk
from reelcheck.models.types import OptionScores, Scorer
from reelcheck.providers.types import Reply, Usage
from reelcheck.store import layout
from reelcheck.store.replies import write_reply
from reelcheck.video.process import decode_with_deadline

# With less of its probability on the option letters, a model has not chosen among them.
_MIN_LETTER_MASS = 0.05


class LocalWorker:
    """Holds both roles' models, since their calls alternate. One clip decodes as another scores."""

    def __init__(
        self,
        roles: Mapping[str, Role],
        history: layout.RunHistory,
        run: layout.Run,
        deadline: float,
        *,
        weights: Mapping[str, Sequence[FileVersion]],
        threads: int,
        on_gpu: bool,
    ) -> None:
        self._roles = roles
        self._replies = history.replies
        self._run = run
        self._deadline = deadline
        self._weights = weights
        self._resources = (threads, on_gpu)
        self._scoring = threading.Lock()
        self._loaded: dict[str, tuple[Scorer, str]] = {}

    def answer(self, calls: Sequence[Call], video: FileVersion) -> dict[str, ReplySummary]:
        """The calls are of one role and one clip."""
        role = self._roles[calls[0].role]
        by_slot: dict[str, list[Call]] = defaultdict(list)
        for call in calls:
            by_slot[call.slot].append(call)
        views = {call.slot: call.sampling for call in calls if call.sampling}
        with video_on_disk(video) as path:
            clip = decode_with_deadline(path, calls[0].clip.window, views, self._deadline)
        prompts = {slot: [call.prompt for call in by_slot[slot]] for slot in by_slot}
        with self._scoring:
            try:
                scorer, device = self._scorer(role)
                started = time.perf_counter()
                scores = scorer.score(clip, prompts)
            except ModelError as error:
                raise ModelError(f"{role.name}: {error}") from error
            latency = (time.perf_counter() - started) / len(calls)

        receipts = {}
        for slot, asked in by_slot.items():
            for call, scored in zip(asked, scores[slot], strict=True):
                reply = _as_reply(scored, role, scorer, device)
                stored = role.record(call, reply, clip.views[slot], latency)
                receipts[call.key] = ReplySummary.of(write_reply(self._replies, stored), stored)
        return receipts

    def _scorer(self, role: Role) -> tuple[Scorer, str]:
        assert role.pinned
        if role.pinned.key not in self._loaded:
            self._run.require_visible()
            weights = self._weights[role.name]
            self._loaded[role.pinned.key] = load_pinned(role.pinned, weights, *self._resources)
        return self._loaded[role.pinned.key]


def _as_reply(scores: OptionScores, role: Role, scorer: Scorer, device: str) -> Reply:
    assert role.pinned
    best = LETTERS[scores.probabilities.index(max(scores.probabilities))]
    return Reply(
        text=f"Answer: {best}" if scores.letter_mass >= _MIN_LETTER_MASS else "",
        ending="complete",
        model_version=f"{role.pinned.source}@{role.pinned.revision}",
        usage=Usage(),
        raw={
            "probabilities": list(scores.probabilities),
            "letterMass": scores.letter_mass,
            "precision": role.pinned.precision,
            "route": scorer.route,
            "device": device,
        },
    )
