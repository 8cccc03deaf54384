"""Checking a result of release 0.1, which has no list of checksums.

The plan and the seal hold checksums of some files. The tables of answers must follow from those
files and from their own columns, and agree with report.json.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pydantic.alias_generators import to_camel

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.reliability.metrics import metrics_of
from reelcheck.reliability.predictions import predict, predictions_table
from reelcheck.results.report import Reliability, Report
from reelcheck.results.routing import EscalationReport, RoutingReport
from reelcheck.runs.answers import Row
from reelcheck.runs.labels import both_labels
from reelcheck.runs.plan import Plan, read_questions_in
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.runs.released_files import STUDY_NAMES, files_of
from reelcheck.runs.sealing import unseal
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.checked import Expected
from reelcheck.store.documents import read_document, read_sealed

Labels = Mapping[str, str]
_ABOUT = ("question_id", "group_id", "split")
_ROUTING_VIEW = re.compile(r"sample[1-9][0-9]*|resolution")


def released_checksums(folder: Store, planned: Store) -> Expected:
    """Check a result's files by what they hold, and return the checksums that they then have."""
    report = read_document(folder, layout.REPORT_JSON, Report)
    if report.accuracy is not None:  # which release 0.1 did not write
        uri = f"{folder.uri}/{layout.CHECKSUMS}"
        raise IntegrityError(f"{uri} is missing", uri)
    try:
        keys = _check(folder, planned, report)
    except IntegrityError as error:
        witnesses = f"{layout.SEAL} or {layout.REPORT_JSON}"
        message = f"{error}, unless the damage is in {witnesses}, by which it is checked"
        raise IntegrityError(message, error.uri) from error
    files = {key: folder.get(key) for key in keys}
    return {key: [digests.of_bytes(file)] for key, file in files.items() if file is not None}


def _check(folder: Store, planned: Store, report: Report) -> set[str]:
    keys, plan, predictions = files_of(report), None, []
    if report.run or folder.uri != planned.uri:
        plan = read_document(planned, layout.PLAN, Plan, (report.run or "").partition("@")[2])
    with _checking(folder, layout.REPORT_JSON):
        _require(bool(report.reliability), plan is None or bool(plan.panel))
        _require(bool(report.escalation), bool(plan and plan.trigger))
        _require(bool(report.routing), bool(plan and plan.routing and not plan.trigger))
    if report.reliability:
        predictions = _check_predictions(folder, planned, report.reliability)
        keys |= set(_checked_studies(folder, report))
    if plan is None:
        return keys
    for key, checksum in plan.checksums.items():
        read_sealed(planned, key, checksum)
    questions, (pilot, test) = read_questions_in(planned, plan), both_labels(plan, planned)
    ids = {question.question_id for question in questions}
    with _rows(folder, layout.MANIFEST) as rows:
        _require({row["question_id"] for row in rows}, ids)
        _check_manifest(rows, plan)
    with _rows(folder, layout.DETAILS) as rows:
        _require({row["question_id"] for row in rows} - ids, set())
        for row in rows:
            _require(isinstance(row["thumbnail"], bytes | None), True)
            _require(all(reply.keys() == {"slot", "text"} for reply in row["replies"] or ()), True)
    if report.routing:
        with _rows(folder, layout.ROUTING) as rows:
            _check_routing(rows, questions, pilot | test, report.routing)
    if report.escalation:
        with _rows(folder, layout.ESCALATION) as rows:
            _check_escalation(rows, predictions, pilot | test, report.escalation)
    return keys | set(plan.checksums)


def _check_manifest(rows: Sequence[Row], plan: Plan) -> None:
    """A comparison learns from these rows whether two runs rest on the same replies."""
    views = plan.panel.views.samplings() if plan.panel else {}
    local = {model.name for model in plan.models}
    for row in rows:
        _require(row["model"] in plan.sources, True)
        _require(row["view"] in views or bool(_ROUTING_VIEW.fullmatch(row["view"])), True)
        _require(row["object"] is None, row["failure"] is not None)
        if row["object"] and row["model"] not in local:
            _require(row["object"].partition("/")[0], row["key"])
    _require(len({(row["question_id"], row["model"], row["view"]) for row in rows}), len(rows))


def _check_predictions(folder: Store, planned: Store, reported: Reliability) -> list[Row]:
    panel = predict(unseal(folder, planned))
    expected: list[Row] = predictions_table(panel).to_pylist()
    with _rows(folder, layout.PREDICTIONS) as rows:
        _require(rows, expected)
        # Only a learned score is rounded otherwise on another CPU. A last bit can break a tie.
        for row, fresh in zip(rows, expected, strict=True):
            for name in ("original_score", "score"):
                _require(row[name] == fresh[name] or fresh[name] != fresh["original_score"], True)
    with _checking(folder, layout.REPORT_JSON):
        for predictions in panel:
            for name, value in metrics_of(predictions.of_split("test")):
                if name.endswith(("questions", "accuracy", "original")):
                    _require(getattr(reported.models[predictions.model], name), value)
    return expected


def _checked_studies(folder: Store, report: Report) -> Iterator[str]:
    """Yield the stored studies that the report has too. Any other may be of an earlier result."""
    reported = report.studies.model_dump(mode="json")
    for name in STUDY_NAMES:
        key, field = f"{layout.STUDIES}/{name}.json", to_camel(name.replace("-", "_"))
        if reported[field] is not None and (content := folder.get(key)):
            with _checking(folder, key):
                _require(json.loads(content)["studies"][field], reported[field])
            yield key


def _check_routing(
    rows: Sequence[Row], questions: Sequence[PlannedQuestion], labels: Labels, report: RoutingReport
) -> None:
    right: Counter[str] = Counter()
    outcomes: dict[str, Counter[str]] = {"primary": Counter(), "resolver": Counter()}
    for row, question in zip(rows, questions, strict=True):
        samples, gold = row["samples"], labels.get(question.question_id)
        calls = [("primary", *call) for call in zip(samples, row["sample_outcomes"], strict=True)]
        failed = calls[0][2] == "failed"
        answer = None if failed else next(filter(None, [row["resolver"], *samples]), None)
        expected = {name: getattr(question, name) for name in (*_ABOUT, "category")}
        expected |= {"answer": answer, "correct": gold and answer == gold}
        _require(row, row | expected | {"disagree": row["resolver_outcome"] is not None})
        _require(isinstance(row["thinking_tokens"], float | None), True)
        if row["disagree"]:
            calls.append(("resolver", row["resolver"], row["resolver_outcome"]))
        else:
            _require(set(filter(None, samples)) <= {answer} or failed, True)
        for stage, letter, outcome in calls:
            _require(letter is not None, outcome == "answered")
            graded = "unlabelled" if gold is None else "right" if letter == gold else "wrong"
            outcomes[stage][graded if letter else outcome] += 1
        if gold and not failed:
            variants = {f"sample{n}": letter for n, letter in enumerate(samples, start=1)}
            right.update(k for k, given in (variants | {"routed": answer}).items() if given == gold)
    _require(outcomes, {stage: +Counter(counts) for stage, counts in report.outcomes.items()})
    for name, accuracy in (report.accuracy or {}).items():
        if name.startswith(("sample", "routed")):
            _require(right[name], accuracy.right)


def _check_escalation(
    rows: Sequence[Row], predictions: Sequence[Row], labels: Labels, report: EscalationReport
) -> None:
    own = [predicted for predicted in predictions if predicted["model"] == report.model]
    for row, predicted in zip(rows, own, strict=True):
        answer = (row["sent"] and row["resolver"]) or predicted["answer"]
        gold = labels.get(predicted["question_id"])
        expected = {name: predicted[name] for name in (*_ABOUT, "original_score", "score")}
        expected |= {"own": predicted["answer"], "answer": answer}
        _require(row, row | expected | {"correct": gold and answer == gold})
        _require(row["asked"] or (row["resolver"], row["cost_usd"]) == (None, None), True)
        _require(isinstance(row["cost_usd"], float | None), True)
    _require(sum(row["sent"] for row in rows), report.sent)


def _require(stored: Any, expected: Any) -> None:
    """Raise `ValueError` unless two values are the same, apart from rounding."""
    if stored == expected:
        return
    if isinstance(stored, dict) and stored.keys() == expected.keys():
        stored, expected = [stored[key] for key in expected], list(expected.values())
    if isinstance(stored, list):
        for pair in zip(stored, expected, strict=True):
            _require(*pair)
    elif not math.isclose(stored, expected, rel_tol=1e-9, abs_tol=1e-9):
        raise ValueError


@contextmanager
def _rows(folder: Store, key: str) -> Iterator[list[Row]]:
    with _checking(folder, key):
        table = parquet.read(folder, key)
        table.validate(full=True)
        yield table.to_pylist()


@contextmanager
def _checking(folder: Store, key: str) -> Iterator[None]:
    """Blame a file for what goes wrong in the block. Damage can give any value any type."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, pa.ArrowException) as error:
        uri = f"{folder.uri}/{key}"
        raise IntegrityError(f"{uri} does not agree with the result's other files", uri) from error
