"""What the calls that are not stored yet are likely to cost, and could cost. No API is called."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from heapq import nlargest
from statistics import fmean

from reelcheck.calls.call import Call, calls_of
from reelcheck.calls.roles import Role
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import VideoError
from reelcheck.files.versions import video_on_disk
from reelcheck.planning.prepare import PreparedRun
from reelcheck.providers import pricing
from reelcheck.providers.frames import fitted_size
from reelcheck.providers.tariffs import TIER_FACTORS
from reelcheck.providers.types import Usage
from reelcheck.routing.escalation import WAYS, most_sent
from reelcheck.runs.questions import Clip
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.spec.models import Tier
from reelcheck.video.process import measure_with_deadline
from reelcheck.video.types import Extent
from reelcheck.video.views import frame_count, size_within

MEASURED_CLIPS = 32
# Until a run has its own figures: the share published for ImplicitQA, and plain assumptions.
DISPUTED_SHARE = 0.207
OUTPUT_SHARE_OF_CAP = 0.25
DEFERRED_SHARE = 0.5
_QUESTIONS_FOR_OWN_SHARE = 30


@dataclass(frozen=True)
class CostEstimate:
    """One role's calls and cost. A cost is None if the price is unknown or no clip was read."""

    stored: int
    likely_calls: int
    most_calls: int
    likely_usd: float | None
    most_usd: float | None

    def at(self, tier: Tier) -> "CostEstimate":
        """This estimate, which must be of the standard tier, at another."""
        factor = TIER_FACTORS[tier]
        likely, most = (usd and usd * factor for usd in (self.likely_usd, self.most_usd))
        return replace(self, likely_usd=likely, most_usd=most)


def estimate(
    prepared: PreparedRun, index: ReplyIndex, deadline_seconds: float, sent: Container[str] = ()
) -> dict[str, CostEstimate]:
    """The estimate at the standard tier for each role whose results are replies.

    `sent` has the keys that are in a vendor's batch, and so are charged already.
    """
    certain: dict[str, list[Call]] = defaultdict(list)
    for call in index.missing():
        if call.key not in sent:
            certain[call.role].append(call)
    possible: dict[str, list[Call]] = defaultdict(list)
    share = DISPUTED_SHARE
    if RESOLVER in index.roles:
        for question in index.unfinished:
            calls = index.due(question)
            if calls[-1].role != RESOLVER and any(
                call.role == PRIMARY and not index.has_ended(call) for call in calls
            ):
                possible[RESOLVER] += calls_of(index.roles[RESOLVER], question)
        decided = len(prepared.questions) - len(possible[RESOLVER])
        # A question that went to the resolver for a truncated or faulty sample has its reply.
        possible[RESOLVER] = [call for call in possible[RESOLVER] if not index.has_ended(call)]
        if decided >= _QUESTIONS_FOR_OWN_SHARE:
            share = index.planned[RESOLVER] / decided

    priced = any(role.tariff and not role.pinned for role in index.roles.values())
    extents = _measure(prepared, index, deadline_seconds) if priced else {}
    estimates = {}
    for name, role in index.roles.items():
        if name == ESCALATION:
            estimates[name] = _of_escalation(prepared, role, extents, index, sent)
            continue
        sure, maybe = (_dollars(role, calls[name], extents, index) for calls in (certain, possible))
        estimates[name] = CostEstimate(
            stored=index.calls[name].reused,
            likely_calls=len(certain[name]) + round(share * len(possible[name])),
            most_calls=len(certain[name]) + len(possible[name]),
            likely_usd=sure[0] + share * maybe[0] if sure and maybe else None,
            most_usd=sure[1] + maybe[1] if sure and maybe else None,
        )
    return estimates


def _of_escalation(
    prepared: PreparedRun,
    role: Role,
    extents: dict[Clip, Extent],
    index: ReplyIndex,
    sent: Container[str],
) -> CostEstimate:
    """The estimate for a trigger. Its questions are not chosen yet, so the dearest bound it."""
    trigger, questions = prepared.plan.trigger, len(prepared.questions)
    assert trigger
    calls = [call for question in prepared.questions for call in calls_of(role, question)]
    stored = sum(call.key in index.replies for call in calls)
    calls = [call for call in calls if call.key not in index.replies and call.key not in sent]
    ways = len(WAYS) if trigger.baselines else 1
    most = min(len(calls), ways * most_sent(trigger, questions))
    share = 1 - (1 - (trigger.share or DEFERRED_SHARE)) ** ways
    likely = max(0, min(most, round(share * questions) - (questions - len(calls))))
    each = [_dollars(role, [call], extents, index) for call in calls]
    costs = None if None in each else list(filter(None, each))
    return CostEstimate(
        stored=stored,
        likely_calls=likely,
        most_calls=most,
        likely_usd=None if costs is None else likely * fmean([c[0] for c in costs] or [0]),
        most_usd=None if costs is None else sum(nlargest(most, (c[1] for c in costs))),
    )


def _measure(
    prepared: PreparedRun, index: ReplyIndex, deadline_seconds: float
) -> dict[Clip, Extent]:
    questions = prepared.questions if prepared.plan.trigger else index.unfinished
    videos = {question.clip: prepared.videos[question.video] for question in questions}
    extents = {}
    for clip in sorted(videos, key=lambda clip: clip.key)[:MEASURED_CLIPS]:
        with suppress(VideoError), video_on_disk(videos[clip]) as path:
            extents[clip] = measure_with_deadline(path, clip.window, deadline_seconds)
    return extents


def _dollars(
    role: Role, calls: Sequence[Call], extents: dict[Clip, Extent], index: ReplyIndex
) -> tuple[float, float] | None:
    """The likely and the highest cost. A clip that was not measured counts as the mean one.

    But at a frame rate, its highest cost allows for as many frames as its window could hold.
    """
    if role.pinned or not calls:
        return 0.0, 0.0
    if role.tariff is None or not (extents or all(call.view.is_blind for call in calls)):
        return None
    model, measured = role.model, [*extents.values()] or [Extent(0, 1, 1)]
    mean = Extent(
        fmean(extent.seconds for extent in measured),
        round(fmean(extent.width for extent in measured)),
        round(fmean(extent.height for extent in measured)),
    )
    cap = pricing.most_output_tokens(model)
    written = index.output_tokens[role.name]
    usual = round(fmean(written) if written else cap * OUTPUT_SHARE_OF_CAP)
    likely = most = 0.0
    for call in calls:
        whole = extents.get(call.clip, mean)
        sampling = call.view.sampling
        size = size_within(whole.width, whole.height, sampling.max_pixels if sampling else None)
        extent = Extent(whole.seconds, *fitted_size(*size, model.frame_side))
        usual_frames, most_frames = _frames(call, extents)
        output = min(max(usual, index.stored.truncated_at.get(call.key, 0)), cap)
        usual_input = pricing.usual_input_tokens(model, call.text, usual_frames, extent)
        most_input = pricing.most_input_tokens(model, call.text, most_frames, extent)
        likely += role.tariff.cost(Usage(input=usual_input, output=output))
        most += pricing.most_usd(model, role.tariff, most_input)
    return likely, most


def _frames(call: Call, extents: dict[Clip, Extent]) -> tuple[int | None, int | None]:
    """The frames that a call is likely to show, and the most that it can."""
    view, own = call.view, extents.get(call.clip)
    seconds = own.seconds if own else call.clip.window.most_seconds
    if view.sampling and view.sampling.fps and math.isinf(seconds):
        # The mean length would mislead, as the cap cuts only the long clips.
        counts = [frame_count(view.sampling, extent.seconds) for extent in extents.values()]
        return round(fmean(counts)), view.sampling.frames
    return view.frames_in(seconds), view.most_frames_in(seconds)
