"""A batch is the calls that one open model answers from one decoding of one clip."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.call import Call
from reelcheck.calls.roles import Role
from reelcheck.errors import VideoError
from reelcheck.files.versions import FileVersion, video_for_decoding
from reelcheck.store import records
from reelcheck.store.backends import Store
from reelcheck.video.fitting import Fitting
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import BYTES_A_PIXEL, MAX_CLIP_BYTES, NO_FRAMES, DecodedClip, Sampling
from reelcheck.video.views import most_frames

# This bounds the work that a dying worker can lose when one clip has very many questions.
MAX_QUESTIONS_IN_A_BATCH = 256
_FULL_HD = 1920 * 1080


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch's calls, and where the model's weights and the video are."""

    role: Role
    weights: Sequence[FileVersion]
    video: FileVersion
    calls: Sequence[Call]

    @property
    def folder(self) -> str:
        """Where its records go."""
        return records.folder_of(self.role.key, self.calls[0].clip.key)

    @cached_property
    def _one_call_a_view(self) -> list[Call]:
        firsts: dict[str, Call] = {}
        for call in self.calls:
            firsts.setdefault(call.view.name, call)
        return list(firsts.values())

    @property
    def for_decoding(self) -> "Batch":
        """A batch that needs the same frames, and is far smaller to send."""
        return replace(self, calls=self._one_call_a_view)

    @property
    def samplings(self) -> dict[str, Sampling]:
        """How each view that its calls use picks its frames."""
        views = (call.view for call in self._one_call_a_view)
        return {view.footage: view.sampling for view in views if view.sampling}

    @property
    def is_blind(self) -> bool:
        """Whether its calls show no video. They may then be about any number of clips."""
        return self.calls[0].view.is_blind

    @property
    def has_only_probes(self) -> bool:
        return all(call.view.is_probe for call in self._one_call_a_view)

    @property
    def probes(self) -> list[str]:
        """The probes that any of its calls belong to."""
        return list(dict.fromkeys(filter(None, (c.view.probe for c in self._one_call_a_view))))

    def by_probe(self) -> "dict[str | None, Batch]":
        """Its calls grouped by their probe, with None for the answers."""
        groups = defaultdict(list)
        for call in self.calls:
            groups[call.view.probe].append(call)
        return {probe: replace(self, calls=calls) for probe, calls in groups.items()}

    @property
    def bytes_to_allow(self) -> int:
        """The most that its frames can take: at their pixel budget, or else in full HD."""
        seconds = self.calls[0].clip.window.most_seconds
        pixels = sum(
            most_frames(sampling, seconds) * (sampling.max_pixels or _FULL_HD)
            for sampling in self.samplings.values()
        )
        return min(pixels * BYTES_A_PIXEL, MAX_CLIP_BYTES)

    def by_failure(self, failures: Mapping[str, str]) -> "dict[str | None, Batch]":
        """Its calls grouped by their cause of failure, with None for those that did not fail."""
        if not failures:
            return {None: self}
        groups = defaultdict(list)
        for call in self.calls:
            groups[failures.get(call.key)].append(call)
        return {cause: replace(self, calls=calls) for cause, calls in groups.items()}


@dataclass(frozen=True)
class Decoded:
    """How decoding a batch's clip ended."""

    failure: str | None
    seconds: float = 0
    objects: Sequence[str] = ()  # in the batch's folder by now, perhaps from another Evaluation
    clip_bytes: int = 0


@dataclass(frozen=True)
class StoredBatch:
    """What a scorer stored: one object of records, or else a reply for each call."""

    latency_seconds: float  # of each call
    letter_masses: Sequence[float]
    object: str = ""
    replies: Sequence[ReplySummary] = ()
    failures: Mapping[str, str] = field(default_factory=dict)  # by key, for calls left out above


def decode_batch(
    batch: Batch, deadline_seconds: float, fitting: Fitting | None = None
) -> DecodedClip:
    """The frames of all the views that the batch's calls use."""
    if batch.is_blind:
        return DecodedClip({}, dict.fromkeys(batch.samplings, NO_FRAMES), start=0, duration=0)
    with video_for_decoding(batch.video) as video:
        window = batch.calls[0].clip.window
        return decode_with_deadline(video, window, batch.samplings, deadline_seconds, fitting)


def decode(
    batch: Batch, store: Store, deadline: float, fitting: Fitting | None = None
) -> tuple[Decoded, DecodedClip | None]:
    """The decoding task. Its outcome comes apart from the frames, which only a scorer needs."""
    started = time.monotonic()
    try:
        failure, clip = None, decode_batch(batch, deadline, fitting)
    except VideoError as error:
        failure, clip = str(error), None
    objects = records.objects_in(store, batch.folder) if batch.role.stores_records else []
    size = sum(image.nbytes for image in clip.images.values()) if clip else 0
    return Decoded(failure, time.monotonic() - started, objects, size), clip
