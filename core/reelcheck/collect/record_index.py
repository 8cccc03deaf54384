"""The account of the calls to a panel's local models: stored, still to make, or failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from reelcheck import digests
from reelcheck.collect.units import MAX_QUESTIONS_IN_A_UNIT, Call, Unit
from reelcheck.errors import InputError, IntegrityError
from reelcheck.planning.prepare import PreparedRun
from reelcheck.results.report import Calls
from reelcheck.runs.history import finished_runs
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.runs.plan import Clip, PlannedQuestion
from reelcheck.store import records
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Entry, read_picks
from reelcheck.video.types import Sampling


def record_keys(
    model: PinnedModel, clip: Clip, views: Iterable[Sampling], questions: Iterable[PlannedQuestion]
) -> list[str]:
    """By question and then view. The bytes, window and sampling fix the frame indices, so no
    video is opened to find a key."""
    shown = [(model.key, clip.key, view.spacing, view.frames) for view in views]
    return digests.of_joined(shown, ((q.prompt.text, q.prompt.options) for q in questions))


class RecordIndex:
    """With `trust_sealed`, an object that a finished run sealed need only exist, and is not opened.
    The final task reads them all anyway, and `recheck` takes back those that are damaged."""

    def __init__(
        self, prepared: PreparedRun, namespace: Namespace, trust_sealed: bool = False
    ) -> None:
        self._prepared = prepared
        self._records = namespace.records
        panel, self._models = prepared.plan.panel, prepared.plan.scored_models
        self._views = panel.views.samplings() if panel else {}
        self._objects: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        self._tally: dict[str, Counter[str]] = {model.name: Counter() for model in self._models}
        self.damaged: list[str] = []

        self._clips: dict[Clip, list[PlannedQuestion]] = defaultdict(list)
        for question in prepared.questions:
            self._clips[question.clip].append(question)
        self._keys: dict[tuple[str, Clip], list[str]] = {}
        # Two questions, views or models can share a key, which is then computed once.
        self._askers: dict[str, tuple[str, ...]] = {}
        for model, (clip, questions) in product(self._models, self._clips.items()):
            keys, asker = record_keys(model, clip, self._views.values(), questions), (model.name,)
            self._keys[model.name, clip] = keys
            for key in keys:
                self._askers[key] = self._askers.get(key, ()) + asker

        self._known = {name: name for name in self._stored_objects()}  # one copy of each text
        sealed = _sealed_picks(prepared, namespace) if self._known else {}
        for key, name in sealed.items() if trust_sealed else ():
            if key in self._askers and name in self._known:
                self._settle(key, self._known[name], "reused")
        self._unopened = set(self._objects.values())
        self._adopt(self._objects_that_may_help(), sealed, "reused")

    @property
    def calls(self) -> dict[str, Calls]:
        return {model: Calls(**tally) for model, tally in self._tally.items()}

    @property
    def calls_for_each_model(self) -> int:
        return len(self._prepared.questions) * len(self._views)

    def units(self) -> list[Unit]:
        """What is left: model by model, so that each is loaded once, and largest clip first."""
        units, claimed = [], set(self._failures)
        # Each name has its own order, so that two runs on one dataset seldom meet on a clip.
        name = self._prepared.plan.name
        clips = sorted(
            self._clips, key=lambda c: (-len(self._clips[c]), digests.of_values(name, c.key))
        )
        for model, clip in product(self._models, clips):
            by_question = defaultdict(list)
            for question, view, key in self._calls(model, clip):
                if key not in self._objects and key not in claimed:
                    claimed.add(key)
                    call = Call(key, question.question_id, view, question.prompt)
                    by_question[question.question_id].append(call)
            weights, asked = self._prepared.weights[model.name], list(by_question.values())
            video = self._prepared.videos[self._clips[clip][0].video]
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

    def recheck(self) -> bool:
        """Open the objects that were taken on trust, and say whether any was damaged."""
        opened = records.read_batches(self._records, sorted(self._unopened), ["key"])
        damaged = {name for name, rows in opened if isinstance(rows, IntegrityError)}
        self._unopened = set()
        for key in [key for key, name in self._objects.items() if name in damaged]:
            del self._objects[key]
            for model in self._askers[key]:
                self._tally[model]["reused"] -= 1
        if damaged:
            self._adopt(self._objects_that_may_help(), {}, "reused")
        return bool(damaged)

    def entries(self) -> list[Entry]:
        """By model, question and view."""
        entries = []
        for model in self._models:
            keys = {clip: iter(self._keys[model.name, clip]) for clip in self._clips}
            for question in self._prepared.questions:
                for view, key in zip(self._views, keys[question.clip], strict=False):
                    name = self._objects.get(key)
                    failure = None if name else self._failures[key]
                    entries.append(
                        Entry(question.question_id, model.name, view, key, name, failure)
                    )
        return entries

    def _calls(self, model: PinnedModel, clip: Clip) -> Iterator[tuple[PlannedQuestion, str, str]]:
        asked = product(self._clips[clip], self._views)
        for (question, view), key in zip(asked, self._keys[model.name, clip], strict=True):
            yield question, view, key

    def _stored_objects(self) -> Iterator[str]:
        clips = {digests.short(clip.key) for clip in self._clips}
        for model in {digests.short(model.key) for model in self._models}:
            for key in self._records.at(model).list():
                if key.partition("/")[0] in clips:
                    yield f"{model}/{key}"

    def _objects_that_may_help(self) -> Sequence[str]:
        lacking = {
            records.folder_of(model.key, clip.key)
            for model, clip in product(self._models, self._clips)
            if not all(map(self._objects.__contains__, self._keys[model.name, clip]))
        }
        return sorted(name for name in self._known if name.rpartition("/")[0] in lacking)

    def _adopt(
        self,
        objects: Iterable[str],
        sealed: Mapping[str, str],
        outcome: str,
        unit: Unit | None = None,
    ) -> None:
        """Of several records with one key, take the one that was sealed before, else the oldest."""
        wanted = {call.key for call in unit.calls} if unit else self._askers
        best: dict[str, tuple[bool, int, str]] = {}
        for name, found in records.read_keys(self._records, objects):
            if isinstance(found, IntegrityError):
                self.damaged.append(name)
                continue
            for key, created_at in found:
                if key in wanted and key not in self._objects and key not in self._failures:
                    rank = (sealed.get(key) != name, created_at, name)
                    best[key] = min(best.get(key, rank), rank)
        for key, (_, _, name) in best.items():
            self._settle(key, name, outcome)

    def _settle(self, key: str, object_key: str, outcome: str) -> None:
        self._objects[key] = object_key
        first, *others = self._askers[key]
        self._tally[first][outcome] += 1
        for model in others:
            self._tally[model]["reused"] += 1


def _sealed_picks(prepared: PreparedRun, namespace: Namespace) -> dict[str, str]:
    """This run's, or else those of the last one of its name or schedule."""
    run = namespace.history(prepared.plan.name).run(prepared.plan.digest)
    with suppress(IntegrityError, InputError):  # the oldest records are then taken
        if digest := run.finished_manifest():
            return read_picks(run, digest)
        for last in finished_runs(namespace.history(prepared.series))[:1]:
            return read_picks(namespace.find_run(last.reference), last.manifest)
    return {}
