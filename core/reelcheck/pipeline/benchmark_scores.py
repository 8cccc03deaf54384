"""A benchmark's own metrics and submission files, from a run's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reelcheck.datasets.format import Format, Graded, Metric, parted
from reelcheck.datasets.read import find_format
from reelcheck.datasets.types import LETTERS
from reelcheck.reliability.responses import Responses
from reelcheck.results.benchmark import Benchmark, OfficialResult, Part
from reelcheck.routing.escalation import Escalated
from reelcheck.routing.routed import Routed
from reelcheck.runs.benchmark_questions import read_roster
from reelcheck.runs.labels import both_labels
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import ROUTED
from reelcheck.store import layout
from reelcheck.store.backends import Store


@dataclass(frozen=True)
class Official:
    report: Benchmark
    files: dict[str, bytes]
    warnings: list[str]


def official_results(
    plan: Plan,
    sealed: Store,
    responses: Responses | None,
    routed: Sequence[Routed],
    escalated: Sequence[Escalated],
) -> Official | None:
    """It opens the test labels, and so must come after the seal."""
    if layout.ROSTER not in plan.checksums:
        return None
    benchmark, roster = find_format(plan.dataset.format), read_roster(sealed, plan)
    pilot, test = both_labels(plan, sealed)
    forced = {row["question_id"]: "A" for row in roster if len(row["options"]) == 1}
    labels = pilot | test | (forced if pilot or test else {})
    files: dict[str, bytes] = {}
    models, warnings = {}, []
    second = {ROUTED: {row.question_id: row.answer for row in escalated}} if escalated else {}
    for name, given in (_answers(responses, routed) | second).items():
        answers = {**given, **forced}
        graded = [
            Graded(**row, answer=answers.get(key), gold=labels.get(key))
            for row in roster
            for key in [row["question_id"]]
        ]
        texts = benchmark.submission(name, graded) if benchmark.submission else {}
        own = {f"{layout.SUBMISSIONS}/{name}/{file}": text.encode() for file, text in texts.items()}
        models[name] = result = _result(benchmark, graded, list(own))
        files |= own
        if result.unanswered and own:
            warnings.append(
                f"The submission of {name} has no answer to {result.unanswered} of {len(graded)} "
                "questions. None was guessed."
            )
    report = Benchmark(
        format=plan.dataset.format,
        title=benchmark.title,
        caveat=benchmark.caveat,
        questions=len(roster),
        labelled_questions=len(labels),
        models=models,
    )
    return Official(report, files, warnings)


def _answers(
    responses: Responses | None, routed: Sequence[Routed]
) -> dict[str, Mapping[str, str | None]]:
    answers: dict[str, Mapping[str, str | None]] = {}
    if responses:
        for model, name in enumerate(responses.models):
            letters = responses.answers(model)
            answers[name] = {
                responses.subjects[row].question_id: LETTERS[letters[row]]
                for row in responses.rows(model)
            }
    for variant in ("sample1", "routed") if routed else ():
        answers[f"routing/{variant}"] = {row.question_id: row.variants()[variant] for row in routed}
    return answers


def _result(benchmark: Format, graded: Sequence[Graded], files: list[str]) -> OfficialResult:
    labelled = [question for question in graded if question.gold]
    headline = next(iter(benchmark.metrics.values()))
    breakdowns = {field: _by(field, labelled, headline) for field in benchmark.breakdowns}
    return OfficialResult(
        metrics={
            name: metric(labelled) if labelled else None
            for name, metric in benchmark.metrics.items()
        },
        unanswered=sum(question.answer is None for question in graded),
        breakdowns={field: parts for field, parts in breakdowns.items() if parts},
        submission=files,
    )


def _by(field: str, labelled: Sequence[Graded], metric: Metric) -> dict[str, Part]:
    parts = parted(labelled, lambda q: q.category if field == "category" else q.details.get(field))
    return {name: Part(questions=len(part), score=metric(part)) for name, part in parts.items()}
