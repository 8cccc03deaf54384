"""Reading the records and replies that a manifest names into the table of calls."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reelcheck.calls.prompts import rotated
from reelcheck.datasets.types import LETTERS
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.pipeline.record_rows import record_rows
from reelcheck.pipeline.reply_rows import reply_rows
from reelcheck.reliability.responses import BASE_VIEW, QuestionInfo, Responses
from reelcheck.runs.answers import NO_ANSWERS, letters_at, where, with_schema
from reelcheck.runs.columns import among, distinct, filtered, places_in, release_memory
from reelcheck.runs.imported import ImportedAnswers
from reelcheck.runs.output import NO_QUESTIONS
from reelcheck.runs.plan import Plan, read_questions
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.probes import PROBE_VIEWS, ROTATION_VIEWS
from reelcheck.stats.aurc import Ints
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import Manifest

_FROM_THE_MANIFEST = ("question_id", "model", "view", "object")


@dataclass(frozen=True)
class Gathered:
    """The calls from which results are assembled.

    A probe's call is in `probes` alone, so that it can enter no figure by accident.
    """

    calls: pa.Table
    plan: Plan | None = None
    questions: PlannedQuestions = field(default_factory=lambda: NO_QUESTIONS)
    failed: pa.Table | None = None  # the manifest's rows of failed calls; only a stored run has it
    unreadable: Collection[str] = ()  # the questions whose video could not be read
    without_response: Sequence[QuestionInfo] = ()  # in a check, those that only the labels have
    imported: ImportedAnswers | None = None
    probes: pa.Table = field(default_factory=lambda: NO_ANSWERS)  # which only the audit may read

    @classmethod
    def of_import(cls, imported: ImportedAnswers) -> "Gathered":
        return cls(
            imported.calls, questions=PlannedQuestions.of(imported.questions), imported=imported
        )

    @property
    def is_from_store(self) -> bool:
        """Whether the calls were read from records and replies, and not from a result's tables."""
        return self.failed is not None

    @cached_property
    def scored_models(self) -> set[str]:
        """The panel's models that gave probabilities under the base view."""
        is_scored = np.asarray(self.calls["probabilities"].is_valid())
        scored = filtered(self.calls.select(["model", "view"]), is_scored)
        return set(distinct(where(scored, view=BASE_VIEW)["model"]))

    @property
    def has_target_check(self) -> bool:
        """Whether the panel gave enough to check. A reused decision needs all of its models."""
        if self.plan and self.plan.taken_from:
            return self.scored_models >= self.plan.setups.keys()
        return bool(self.scored_models)

    @property
    def escalates(self) -> bool:
        """Whether there is a trigger, and its model has scored answers to send."""
        trigger = self.plan and self.plan.trigger
        return bool(trigger and self.has_target_check and trigger.model in self.scored_models)

    def responses(self) -> Responses:
        """Return the panel's probabilities as the array that the target check takes."""
        assert self.plan
        calls = self.calls.select(["question_id", "model", "view", "probabilities"])
        table = self.questions.table
        subjects = table.append_column("option_count", pc.list_value_length(table["options"]))
        return Responses.from_calls(subjects, calls, self.plan.setups)


def gather(
    namespace: Namespace,
    run: Run,
    plan: Plan,
    manifest: Manifest,
    parallel_map: ParallelMap = map_here,
) -> Gathered:
    """Read one row for each call of the manifest. A damaged object raises `IntegrityError`."""
    questions, failed = read_questions(run, plan), manifest.failed()
    calls, probes = _calls(namespace, run, plan, questions, manifest, parallel_map), NO_ANSWERS
    if plan.probes:
        is_probe = among(calls["view"], PROBE_VIEWS)
        calls, probes = filtered(calls, ~is_probe), _unrotated(filtered(calls, is_probe), questions)
        failed = filtered(failed, ~among(failed["view"], PROBE_VIEWS))
    unreadable = distinct(where(failed, fault="video")["question_id"])
    release_memory()
    return Gathered(calls, plan, questions, failed, unreadable, probes=probes)


def _calls(
    namespace: Namespace,
    run: Run,
    plan: Plan,
    questions: PlannedQuestions,
    manifest: Manifest,
    parallel_map: ParallelMap,
) -> pa.Table:
    """Return the calls that records answer, then those that replies do, and then the failed."""
    listed = manifest.columns(*_FROM_THE_MANIFEST)
    release_memory()
    objects = listed["object"].chunk(0)
    is_answered = np.asarray(objects.is_valid())
    is_local = among(listed["model"], [model.name for model in plan.scored_models])
    kinds = is_answered & is_local, is_answered & ~is_local, ~is_answered
    local, served, failed = map(_rows_where, kinds)
    local, records = record_rows(namespace.records, plan, manifest, objects, local, parallel_map)
    replies = reply_rows(namespace.history(run.name).replies, plan, questions, listed, served)
    lost = with_schema(pa.table({"outcome": pa.repeat("failed", len(failed))}))
    listed = listed.take(np.concatenate([local, served, failed]))
    about = {name: listed[name] for name in _FROM_THE_MANIFEST}
    return with_schema(pa.concat_tables([records, replies, lost]), **about)


def _rows_where(kept: NDArray[np.bool_]) -> NDArray[Any]:
    return np.flatnonzero(kept).astype(np.int32)  # half the memory of NumPy's own indices


def _unrotated(probes: pa.Table, questions: PlannedQuestions) -> pa.Table:
    """Return the calls with each rotation's letter and probabilities in the question's own order.

    The letter is the one that the model chose, so a tie goes to the option that it saw first.
    """
    table = questions.table
    counts: Ints = np.asarray(pc.list_value_length(table["options"]))
    counts = counts[places_in(probes["question_id"], table["question_id"])]
    letters, seen = (
        places_in(probes["letter"], LETTERS).copy(),
        probes["probabilities"].combine_chunks(),
    )
    values, starts = np.array(seen.values), np.asarray(seen.offsets)
    is_scored = np.asarray(seen.is_valid())
    for view in ROTATION_VIEWS.keys() & distinct(probes["view"]):
        in_view, places = among(probes["view"], [view]), ROTATION_VIEWS[view]
        for count in np.unique(counts[in_view]).tolist():
            own = in_view & (counts == count) & (letters >= 0)
            letters[own] = np.array(rotated(count, places))[letters[own]]
            first = starts[:-1][own & is_scored, None]
            values[first + np.arange(count)] = values[first + rotated(count, -places)]
    probabilities = pa.ListArray.from_arrays(starts, values, mask=seen.is_null())
    return with_schema(probes, letter=letters_at(letters), probabilities=probabilities)
