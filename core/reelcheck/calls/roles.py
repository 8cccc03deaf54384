"""The calls whose results are replies: samples, resolutions, and a served panel member's views."""

from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from reelcheck import digests
from reelcheck.calls.prompts import option_order, reasoning_text
from reelcheck.models.types import Prompt
from reelcheck.providers.pricing import Tariff
from reelcheck.providers.servers import named_server, server_here
from reelcheck.providers.types import Reply
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.runs.plan import Clip, Plan, PlannedQuestion
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.spec.models import ModelSource, RoutedModel
from reelcheck.store.replies import StoredReply
from reelcheck.video.types import DECODER_VERSION, Sampling, ViewFrames

RESOLUTION = "resolution"


class Reservation(NamedTuple):
    id: str
    worst_case_usd: float  # as reckoned, before any allowance for earlier overruns


@dataclass(frozen=True)
class Slot:
    """One of the calls that a role makes for a question."""

    sampling: Sampling | None  # None for the clip itself
    turn: int = 0  # how many places the options are rotated


@dataclass(frozen=True, slots=True)
class Call:
    """It holds no label."""

    key: str
    role: str
    slot: str
    question_id: str
    clip: Clip
    sampling: Sampling | None
    prompt: Prompt  # with the options as the model sees them
    order: tuple[int, ...]
    text: str

    @property
    def frames(self) -> int | None:
        return self.sampling.frames if self.sampling else None


@dataclass(frozen=True, eq=False)
class Role:
    name: str
    model: ModelSource
    slots: dict[str, Slot]
    pinned: PinnedModel | None
    tariff: Tariff | None

    @property
    def is_routed(self) -> bool:
        return isinstance(self.model, RoutedModel)

    @property
    def uploads(self) -> bool:
        return not any(slot.sampling for slot in self.slots.values())

    def calls(self, question: PlannedQuestion) -> list[Call]:
        return [self._call(question, name, slot) for name, slot in self.slots.items()]

    def record(
        self,
        call: Call,
        reply: Reply,
        picked: ViewFrames,
        latency_seconds: float,
        reservation: Reservation | None = None,
    ) -> StoredReply:
        return StoredReply(
            key=call.key,
            role=call.role,
            slot=call.slot,
            question_id=call.question_id,
            provider=self.model.provider,
            model=self.model.model,
            server=None if self.pinned else server_here(self.model),
            prompt=call.text,
            options=call.prompt.options,
            media_checksum=call.clip.media_checksum,
            frame_indices=picked.indices,
            timestamps=picked.timestamps,
            reservation=reservation.id if reservation else None,
            worst_case_usd=reservation.worst_case_usd if reservation else None,
            cost_usd=self.tariff.cost(reply.usage) if self.tariff and reply.usage else None,
            latency_seconds=latency_seconds,
            created_at=datetime.now(UTC),
            reply=reply,
        )

    def _call(self, question: PlannedQuestion, name: str, slot: Slot) -> Call:
        options, sampling = question.prompt.options, slot.sampling
        order = option_order(options, slot.turn)
        prompt = Prompt(question.prompt.question, tuple(options[place] for place in order))
        text = prompt.text
        if self.is_routed and not self.pinned:
            text = reasoning_text(prompt, sampling.frames if sampling else None)
        frames = sampling and (sampling.spacing, sampling.frames, str(sampling.phase))
        # Samples differ by their index alone. A panel member's name and its views' are no matter.
        # A resolution is the same whichever trigger asked for it.
        asker = (self.name.replace(ESCALATION, RESOLVER), name) if self.is_routed else None
        key = digests.of_values(
            asker, self._settings, question.clip.key, frames, text, prompt.options
        )
        return Call(
            key, self.name, name, question.question_id, question.clip, sampling, prompt, order, text
        )

    @cached_property
    def _settings(self) -> str:
        """All about the model that goes into a request. Prices and limits do not."""
        if self.pinned:
            return self.pinned.key
        model = self.model
        sent: list[object] = [model.provider, model.model, model.endpoint and named_server(model)]
        if not self.uploads:
            sent += [model.frame_side, DECODER_VERSION]
        if isinstance(model, RoutedModel):
            temperature = model.sent_temperature
            sent += [model.output_cap, model.sent_effort]
            sent.append(None if temperature is None else float(temperature))
        return digests.of_values(*sent)


def roles_of(plan: Plan) -> dict[str, Role]:
    slots: dict[str, dict[str, Slot]] = {}
    if plan.panel:
        views = {view: Slot(sampling) for view, sampling in plan.panel.views.samplings().items()}
        slots |= {model.name: views for model in plan.panel.models if not model.is_local}
    if plan.routing and plan.trigger:
        slots[ESCALATION] = {RESOLUTION: _slot(plan.routing.resolver, 0, 1)}
    elif plan.routing:
        primary = plan.routing.primary
        slots[PRIMARY] = {
            f"sample{index + 1}": _slot(
                primary, index if primary.is_perturbed else 0, primary.samples
            )
            for index in range(primary.samples)
        }
        slots[RESOLVER] = {RESOLUTION: _slot(plan.routing.resolver, 0, 1)}
    sources, pinned = plan.sources, {model.name: model for model in plan.models}
    return {
        name: Role(name, sources[name], slots[name], pinned.get(name), plan.tariffs[name])
        for name in slots
    }


def _slot(model: RoutedModel, turn: int, turns: int) -> Slot:
    frames = model.frame_count
    if frames is None:
        return Slot(None, turn)
    if not turn:
        return Slot(Sampling("even", frames))
    return Slot(Sampling("centred", frames, Fraction(turn, turns)), turn)
