"""Calls with no result: how they are reported, and how many a run may have."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reelcheck.errors import ModelError, StopRequestedError, StoreError, TooManyFailuresError
from reelcheck.results.report import Failure
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.spec.probes import PROBE_VIEWS
from reelcheck.store.lease import LeaseLostError
from reelcheck.store.manifest import Entry, Manifest

_LISTED_FAILURES = 20
REPLIES_ARE_KEPT = "Its replies are stored, so give it a new revision if you change its server."


def ends_every_dataset(error: Exception) -> bool:
    """Whether the other datasets of a suite must stop too."""
    return isinstance(error, StoreError | LeaseLostError | StopRequestedError)


def group_failures(questions: Iterable[PlannedQuestion], entries: Iterable[Entry]) -> list[Failure]:
    """The failed calls among these, grouped by video and cause."""
    causes = defaultdict(list)
    for entry in entries:
        if entry.failure:
            causes[entry.question_id].append(entry.failure)
    lost = defaultdict(list)
    for question in questions if causes else ():
        for cause in causes.get(question.question_id, ()):
            lost[question.video, cause].append(question.question_id)
    return [
        Failure(video=video, cause=cause, calls=len(ids), question_ids=sorted(set(ids)))
        for (video, cause), ids in sorted(lost.items())
    ]


def require_few_failures(
    plan: Plan, questions: Sequence[PlannedQuestion], failed: Manifest, calls: Mapping[str, int]
) -> None:
    """Raise if a larger share of any model's calls failed than the spec allows, probes apart.

    `failed` has the rows of the failed calls, and `calls` each model's number besides probes.
    """

    def entries() -> Iterator[Entry]:
        return (entry for entry in failed.entries() if entry.view not in PROBE_VIEWS)

    counts = Counter(entry.model for entry in entries())
    for model in plan.sources:
        field, limit = plan.failure_limit(model)
        if counts[model] and counts[model] / calls[model] > limit:
            failures = group_failures(questions, entries())
            lines = [
                f"{counts[model]} of the {calls[model]} calls of {model} failed, more than "
                f"{field} ({limit:g}), so there is no verdict. Finished records "
                f"are kept, and every failure is in {failed.uri}.",
                *(f"{failure.video}: {failure.cause}" for failure in failures[:_LISTED_FAILURES]),
            ]
            raise TooManyFailuresError(
                "\n  ".join(lines) + _unreadable(questions, entries(), field)
            )


def _unreadable(questions: Sequence[PlannedQuestion], entries: Iterable[Entry], field: str) -> str:
    if not (lost := {entry.question_id for entry in entries if entry.fault == "video"}):
        return ""
    return (
        f"\nThe video could not be read for {len(lost)} of {len(questions)} questions. Replace "
        f"those files, or raise {field} to get an accuracy in which these questions count as wrong."
    )


def failure_warnings(failures: Sequence[Failure]) -> list[str]:
    if not failures:
        return []
    lost = {question for failure in failures for question in failure.question_ids}
    return [
        f"Calls failed on {len(lost)} questions. Running again retries them. "
        f"{failures[0].video}: {failures[0].cause}"
    ]


def probe_failure_warnings(entries: Iterable[Entry], probes: int) -> list[str]:
    """A warning if any of these entries is a probe's that failed. The run has `probes` in all."""
    failed = (entry for entry in entries if entry.failure and entry.view in PROBE_VIEWS)
    if not (first := next(failed, None)):
        return []
    count = 1 + sum(1 for _ in failed)
    return [
        f"{count} of the {probes} probe calls failed, which affects only the audit. "
        f"Running again retries them. {first.question_id}, {first.view}: {first.failure}"
    ]


def require_letter_mass(
    model: str, median_mass: float, minimum: float, served: bool = False
) -> None:
    """Raise if a model puts too little probability on the option letters to be choosing one."""
    if median_mass < minimum:
        raise ModelError(
            f"model {model} puts almost no probability on the option letters (median "
            f"{median_mass:.2g}, below panel.minLetterMass of {minimum:g}), so its answers mean "
            "nothing and there is no verdict. It may need a cue, such as cue: 'Answer:'. A model "
            "that thinks first needs its thinking turned off, or answer: generate"
            + (f". {REPLIES_ARE_KEPT}" if served else "")
        )
