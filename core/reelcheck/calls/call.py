"""A call is one question, put to one model under one view. Its key names its stored result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from itertools import groupby
from typing import NamedTuple

from reelcheck import digests
from reelcheck.calls.prompts import option_order, reasoning_text, refer_to_others, templated
from reelcheck.calls.roles import Role
from reelcheck.calls.subtitle_text import SubtitleText
from reelcheck.calls.views import View
from reelcheck.models.types import Prompt
from reelcheck.runs.questions import NO_CLIP, Clip, PlannedQuestion
from reelcheck.spec.evaluation import ESCALATION, RESOLVER
from reelcheck.spec.protocol import PromptSettings
from reelcheck.store.records import with_cap
from reelcheck.video.types import DECODER_VERSION


class Call(NamedTuple):
    """All that a worker needs to ask a question. A call never holds the label."""

    key: str
    role: str
    view: View
    question_id: str
    clip: Clip
    prompt: Prompt  # with the options in the order that the model sees, but no subtitles yet
    order: Sequence[int]  # for each of those options, its place in the original question
    subtitles: SubtitleText | None = None

    def prompt_for(self, clip_end: float, timestamps: Sequence[float]) -> Prompt:
        """The whole prompt, given when the decoded clip ends and when its view's frames are."""
        if not self.subtitles:
            return self.prompt
        return replace(self.prompt, subtitles=self.subtitles.shown(clip_end, timestamps))

    @property
    def shared_text(self) -> str:
        """The part of `text` that the clip's other questions have too."""
        return (self.prompt.system or "") + (self.subtitles.longest if self.subtitles else "")

    @property
    def text(self) -> str:
        """The most text that the call can send, to count its tokens. `prompt_for` is sent."""
        return self.shared_text + self.prompt.text

    @property
    def stored_text(self) -> str:
        """The user's text as it is kept with the answer, with a note for the subtitles."""
        return (self.subtitles.note if self.subtitles else "") + self.prompt.text


_Wording = tuple[Prompt, Sequence[int], SubtitleText | None]


def make_call(role: Role, view: View, question: PlannedQuestion) -> Call:
    """The call that puts `question` to a model under `view`.

    The key is a digest of all that decides the answer, and no video is opened to find it. If a
    change here alters any key, users pay again for results that they have.
    """
    prompt, _, subtitles = wording = _worded(role, view, question)
    clip = _clip_shown(view, question)
    key = digests.of_bytes(_key_start(role, view, clip, subtitles) + _key_end(prompt))
    if role.stores_records and role.output_cap:
        key = with_cap(key, role.output_cap)
    return _call(key, role, view, question, wording)


class CallMaker:
    """`make_call` for very many questions. What views or neighbours share is worked out once.

    A view is given by its place in `views`. Those that a question is asked under come first.
    """

    def __init__(self, role: Role) -> None:
        self._role, self.views = role, [*role.views, *role.probes]
        sampled = role.samples_subtitles
        ways = [
            (v.rotation, v.is_blind, v.reasoning, (v.reasoning or sampled) and v.sampling)
            for v in self.views
        ]
        self._worded_as = [ways.index(way) for way in ways]  # the first view with the same words
        self._alike = [
            list(places) for _, places in groupby(range(len(ways)), self._worded_as.__getitem__)
        ]
        self._clip = NO_CLIP
        self._starts: dict[tuple[int, SubtitleText | None], list[bytes]] = {}  # of that clip's keys

    def key_digests(self, question: PlannedQuestion) -> bytes:
        """The digests in the keys of all the question's calls, one after another."""
        if question.clip is not self._clip and question.clip != self._clip:
            self._clip, self._starts = question.clip, {}
        role, found, asked = self._role, b"", len(views_for(self._role, question))
        for places in self._alike:
            if places[0] >= asked:
                break
            prompt, _, subtitles = _worded(role, view := self.views[places[0]], question)
            if not (starts := self._starts.get((places[0], subtitles))):
                clip = _clip_shown(view, question)
                starts = [_key_start(role, self.views[p], clip, subtitles) for p in places]
                self._starts[places[0], subtitles] = starts
            end = _key_end(prompt)
            for start in starts:
                found += sha256(start + end).digest()
        return found

    def calls(self, question: PlannedQuestion, keys: Mapping[int, str]) -> list[Call]:
        """The question's calls under these views, whose keys are known."""
        role, views, worded_as = self._role, self.views, self._worded_as
        wordings = {p: _worded(role, views[p], question) for p in {worded_as[p] for p in keys}}
        return [
            _call(key, role, views[place], question, wordings[worded_as[place]])
            for place, key in keys.items()
        ]


def calls_of(role: Role, question: PlannedQuestion) -> list[Call]:
    """The question's call under each of the role's views, and then those of its probes."""
    return [make_call(role, view, question) for view in views_for(role, question)]


def views_for(role: Role, question: PlannedQuestion) -> Sequence[View]:
    """The views and probes that a question is asked under. Only real rotations are among them."""
    if not role.probes:
        return role.views
    orders = len(question.prompt.options) if can_rotate(role.prompt, question) else 1
    return [*role.views, *(view for view in role.probes if view.rotation < orders)]


def can_rotate(settings: PromptSettings | None, question: PlannedQuestion) -> bool:
    """Whether a question means the same, and can be worded, with its options in another order."""
    return _lists_its_options(settings, question) and not refer_to_others(question.prompt.options)


def _lists_its_options(settings: PromptSettings | None, question: PlannedQuestion) -> bool:
    """Whether we write the options into the prompt. Words that have them already fix the order."""
    if settings and settings.template:
        return settings.shows("options")
    return question.own_prompt is None


def _call(key: str, role: Role, view: View, question: PlannedQuestion, wording: _Wording) -> Call:
    clip = _clip_shown(view, question)
    if view.sampling and view.sampling.spacing == "shuffled":
        view = _shuffled_for(view, _key_of(clip))
    return Call(key, role.name, view, question.question_id, clip, *wording)


def _key_start(role: Role, view: View, clip: Clip, subtitles: SubtitleText | None) -> bytes:
    """The part of a key that says who is asked and what is shown."""
    sampling, system = view.sampling, role.prompt.system if role.prompt else None
    shown: tuple[object, ...]
    if role.stores_records:
        # A record's key has no place for the phase, which a panel's views cannot set.
        assert sampling
        shown = (role.key, _key_of(clip), sampling.spacing, sampling.frames)
    else:
        # Routing's samples may differ by their name alone. Either trigger shares a resolution.
        asker = (role.name.replace(ESCALATION, RESOLVER), view.name) if role.is_routed else None
        frames = sampling and (sampling.spacing, sampling.frames, str(sampling.phase))
        shown = (asker, role.key, _key_of(clip), frames)
        if view.is_probe and role.uploads and sampling and sampling.frames:
            shown += (role.model.frame_side, DECODER_VERSION)  # which such a role's key lacks
    if sampling and sampling.options:
        shown += (sampling.options,)
    if system or subtitles:
        shown += ({"system": system, "subtitles": subtitles and subtitles.key},)
    return digests.opening(*shown)


def _key_end(prompt: Prompt) -> bytes:
    return digests.closing_texts(prompt.text, prompt.options)


def _clip_shown(view: View, question: PlannedQuestion) -> Clip:
    return NO_CLIP if view.is_blind else question.clip


def _worded(role: Role, view: View, question: PlannedQuestion) -> _Wording:
    """The call's prompt, the order of its options, and its subtitles."""
    subtitles = None if view.is_blind else question.subtitles  # they go with the video
    prompt, settings, wording = question.prompt, role.prompt, question.own_prompt
    order: Sequence[int] = range(len(prompt.options))
    if view.rotation and _lists_its_options(settings, question):
        order = option_order(prompt.options, view.rotation)
        prompt = Prompt(prompt.question, tuple(prompt.options[place] for place in order))
    before = None
    if settings and settings.template:
        before, wording = templated(settings, prompt)
        if before and not subtitles:
            wording = before + wording
    elif wording is None and view.reasoning:
        wording = reasoning_text(prompt, view.sampling)
    if settings or wording is not None:
        system = settings.system if settings else None
        prompt = Prompt(prompt.question, prompt.options, wording, system=system)
    if not subtitles:
        return prompt, order, None
    frames = view.sampling.frames if view.sampling and role.samples_subtitles else None
    return prompt, order, SubtitleText(subtitles, question.clip.window, frames, before)


@lru_cache(maxsize=64)
def _shuffled_for(view: View, seed: str) -> View:
    assert view.sampling
    return replace(view, sampling=replace(view.sampling, seed=seed))


@lru_cache(maxsize=1024)
def _key_of(clip: Clip) -> str:
    return clip.key
