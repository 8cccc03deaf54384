"""Routing by disagreement: each question's samples, the resolver's answer and the final one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar

import pyarrow as pa

from reelcheck.calls.answers import Outcome, disagree, first_letter, majority, vote
from reelcheck.errors import IntegrityError
from reelcheck.reliability.final_check import STEADY_VIDEOS
from reelcheck.results.routing import RoutingFigures
from reelcheck.routing.second_opinion import SecondOpinion
from reelcheck.runs.answers import Row, rows_of, where
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.spec.evaluation import PRIMARY, RESOLVER

_NO_CALL: Row = {"letter": None, "outcome": "failed", "thinking_tokens": None}


@dataclass(frozen=True, slots=True)
class Routed(SecondOpinion):
    """One row of routing.parquet: the primary's samples, and the resolver's answer if asked."""

    derived: ClassVar[tuple[str, ...]] = ("disagree", "answer")

    category: str | None
    samples: Sequence[str | None]
    sample_outcomes: Sequence[Outcome]
    thinking_tokens: float | None  # the mean over the samples
    resolver: str | None
    resolver_outcome: Outcome | None  # None where it was not asked

    @property
    def disagree(self) -> bool:
        both = zip(self.samples, self.sample_outcomes, strict=True)
        return disagree(letter for letter, outcome in both if outcome != "failed")

    @property
    def answer(self) -> str | None:
        return None if self.first_sample_failed else first_letter([self.resolver, *self.samples])

    @property
    def answer_without_resolver(self) -> str | None:
        return None if self.first_sample_failed else first_letter(self.samples)

    @property
    def first_sample_failed(self) -> bool:
        """Whether the first sample got no reply, in which case every variant is unanswered.

        Otherwise an outage would make routing look better than its baseline, the first sample.
        """
        return self.sample_outcomes[0] == "failed"

    def variants(self) -> dict[str, str | None]:
        """Return the answer under each way of combining the samples and the resolver."""
        agreed = majority(self.samples)
        answers = {
            **{f"sample{number}": letter for number, letter in enumerate(self.samples, start=1)},
            "majority": vote(self.samples),
            # A resolver that is taken only when it agrees with the majority says the same as it.
            "strongFilter": agreed or first_letter(self.samples),
            "pooled": vote([*self.samples, self.resolver]),
            "routed": self.answer,
        }
        return dict.fromkeys(answers) if self.first_sample_failed else answers


def routed_questions(
    questions: Sequence[PlannedQuestion], calls: pa.Table, sample_count: int
) -> list[Routed]:
    """Return one row for each question, from the primary's and the resolver's calls."""
    primary: dict[str, dict[str, Row]] = defaultdict(dict)
    for call in rows_of(where(calls, model=PRIMARY), "view", *_NO_CALL):
        primary[call["question_id"]][call["view"]] = call
    resolver = {c["question_id"]: c for c in rows_of(where(calls, model=RESOLVER), *_NO_CALL)}
    rows = []
    for question in questions:
        key = question.question_id
        samples = [primary[key].get(f"sample{n + 1}", _NO_CALL) for n in range(sample_count)]
        thinking = [s["thinking_tokens"] for s in samples if s["thinking_tokens"] is not None]
        row = Routed(
            *(key, question.group_id, question.split, question.category),
            samples=[sample["letter"] for sample in samples],
            sample_outcomes=[sample["outcome"] for sample in samples],
            thinking_tokens=fmean(thinking) if thinking else None,
            resolver=resolver.get(key, {}).get("letter"),
            resolver_outcome=resolver.get(key, {}).get("outcome"),
        )
        if row.disagree != (key in resolver):
            raise IntegrityError(
                f"the samples of question {key} do not read as they did when the resolver's "
                "questions were chosen; run the Evaluation again"
            )
        rows.append(row)
    return rows


def routing_warnings(rows: Sequence[Routed], figures: RoutingFigures, perturbed: bool) -> list[str]:
    warnings = []
    if all(len(set(filter(None, row.samples))) < 2 for row in rows):
        advice = "" if perturbed else " If it is deterministic, set routing.primary.perturb."
        warnings.append(f"The primary's samples never gave different letters.{advice}")
    for stage, counts in figures.outcomes.items():
        lost = {k: n for k, n in counts.items() if n and k not in ("right", "wrong", "unlabelled")}
        if listed := ", ".join(f"{count} {kind}" for kind, count in lost.items()):
            warnings.append(f"Calls of the {stage} that gave no letter: {listed}.")
    if unanswered := sum(row.answer is None and row.split != "unlabelled" for row in rows):
        warnings.append(f"Questions with no routed answer, which count as wrong: {unanswered}.")
    if 0 < figures.labelled_videos < STEADY_VIDEOS:
        warnings.append(
            f"Routing was judged on only {figures.labelled_videos} videos, so its intervals are "
            "too narrow to trust."
        )
    return warnings
