"""The account of the calls to a panel's local models: stored, still to make, or failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.models.types import Prompt
from reelcheck.planning.files import FileVersion
from reelcheck.planning.pinned_model import PinnedModel
from reelcheck.planning.plan import Clip, PlannedQuestion
from reelcheck.planning.prepare import Prepared
from reelcheck.report.schema import Calls
from reelcheck.store import records
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Entry, read_manifest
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


def record_key(model: PinnedModel, clip: Clip, sampling: Sampling, prompt: Prompt) -> str:
    """The bytes, window and sampling fix the frame indices, so no video is opened to find a key."""
    frames = (clip.key, sampling.spacing, sampling.frames)
    return digests.of_values(model.key, *frames, prompt.text, prompt.options)


class Ledger:
    def __init__(self, prepared: Prepared, namespace: Namespace) -> None:
        self._prepared = prepared
        self._records = namespace.records
        panel = prepared.plan.panel
        self._views = panel.views.samplings() if panel else {}
        self._objects: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        self._tally: dict[str, Counter[str]] = {
            m.name: Counter() for m in prepared.plan.scored_models
        }
        self.damaged: list[str] = []

        # Two questions, views or models can share a key, which is then computed once.
        self._askers: dict[str, list[str]] = defaultdict(list)
        for model, _, call in self._calls(prepared.plan.scored_models, prepared.questions):
            self._askers[call.key].append(model.name)
        self._clips: dict[Clip, list[PlannedQuestion]] = defaultdict(list)
        for question in prepared.questions:
            self._clips[question.clip].append(question)
        self._known = set(self._stored_objects())
        self._adopt(sorted(self._known), _sealed_picks(prepared, namespace), "reused")

    @property
    def calls(self) -> dict[str, Calls]:
        return {model: Calls(**tally) for model, tally in self._tally.items()}

    @property
    def calls_for_each_model(self) -> int:
        return len(self._prepared.questions) * len(self._views)

    def units(self) -> list[Unit]:
        """What is left: model by model, so that each is loaded once, and largest clip first."""
        units, claimed = [], set(self._objects)
        # Each name has its own order, so that two runs on one dataset seldom meet on a clip.
        name = self._prepared.plan.name
        clips = sorted(
            self._clips.items(),
            key=lambda item: (-len(item[1]), digests.of_values(name, item[0].key)),
        )
        for model in self._prepared.plan.scored_models:
            weights = self._prepared.weights[model.name]
            for clip, questions in clips:
                video = self._prepared.videos[questions[0].video]
                by_question = defaultdict(list)
                for _, _, call in self._calls([model], questions):
                    if call.key not in claimed:
                        claimed.add(call.key)
                        by_question[call.question_id].append(call)
                asked = list(by_question.values())
                for start in range(0, len(asked), MAX_QUESTIONS_IN_A_UNIT):
                    batch = asked[start : start + MAX_QUESTIONS_IN_A_UNIT]
                    calls = [call for of_question in batch for call in of_question]
                    units.append(Unit(model, weights, clip, video, self._views, calls))
        return units

    def stored(self, unit: Unit, object_key: str) -> None:
        for call in unit.calls:
            self._settle(call.key, object_key, "made")

    def failed(self, unit: Unit, cause: str) -> None:
        for call in unit.calls:
            self._failures[call.key] = cause
            for model in self._askers[call.key]:
                self._tally[model]["failed"] += 1

    def remainder(self, unit: Unit) -> Unit | None:
        """What is left of a unit whose worker died, perhaps just after storing it."""
        return self._less(unit, records.objects_in(self._records, unit.folder), "made")

    def unshared(self, unit: Unit, objects: Iterable[str]) -> Unit | None:
        """What is left of a unit, given what other Evaluations have stored since the start."""
        return self._less(unit, objects, "reused")

    def _less(self, unit: Unit, objects: Iterable[str], outcome: str) -> Unit | None:
        self._adopt([name for name in objects if name not in self._known], {}, outcome, unit)
        calls = [call for call in unit.calls if call.key not in self._objects]
        if len(calls) == len(unit.calls):
            return unit
        return replace(unit, calls=calls) if calls else None

    def entries(self) -> list[Entry]:
        return [
            Entry(
                question_id=question.question_id,
                model=model.name,
                view=call.view,
                key=call.key,
                object=self._objects.get(call.key),
                failure=None if call.key in self._objects else self._failures[call.key],
            )
            for model, question, call in self._calls(
                self._prepared.plan.scored_models, self._prepared.questions
            )
        ]

    def _calls(
        self, models: Iterable[PinnedModel], questions: Sequence[PlannedQuestion]
    ) -> Iterator[tuple[PinnedModel, PlannedQuestion, Call]]:
        for model in models:
            for question in questions:
                for view, sampling in self._views.items():
                    key = record_key(model, question.clip, sampling, question.prompt)
                    yield model, question, Call(key, question.question_id, view, question.prompt)

    def _stored_objects(self) -> Iterator[str]:
        clips = {digests.short(clip.key) for clip in self._clips}
        for model in {digests.short(model.key) for model in self._prepared.plan.scored_models}:
            for key in self._records.at(model).list():
                if key.partition("/")[0] in clips:
                    yield f"{model}/{key}"

    def _adopt(
        self,
        objects: Iterable[str],
        sealed: Mapping[str, str],
        outcome: str,
        unit: Unit | None = None,
    ) -> None:
        """Of several records with one key, take the one that was sealed before, else the oldest."""
        wanted = {call.key for call in unit.calls} if unit else self._askers
        best: dict[str, tuple[bool, datetime, str]] = {}
        for name, rows in records.read_batches(self._records, objects, ["key", "created_at"]):
            if isinstance(rows, IntegrityError):
                self.damaged.append(name)
                continue
            for row in rows:
                if (key := row["key"]) in wanted:
                    rank = (sealed.get(key) != name, row["created_at"], name)
                    best[key] = min(best.get(key, rank), rank)
        for key, (_, _, name) in best.items():
            self._settle(key, name, outcome)

    def _settle(self, key: str, object_key: str, outcome: str) -> None:
        self._objects[key] = object_key
        first, *others = self._askers[key]
        self._tally[first][outcome] += 1
        for model in others:
            self._tally[model]["reused"] += 1


def _sealed_picks(prepared: Prepared, namespace: Namespace) -> dict[str, str]:
    run = namespace.history(prepared.plan.name).run(prepared.plan.digest)
    with suppress(IntegrityError):  # the oldest records are then taken
        if digest := run.finished_manifest():
            return {e.key: e.object for e in read_manifest(run, digest) if e.object}
    return {}
