"""Storing a decision with its checksums, and opening the test labels only behind them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.reliability.development import DevelopmentRows, LabelledRun, development_rows
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.target_check import CheckOutcome, FittedModels, OpenedDecision, decide
from reelcheck.results.decision import Decision, Seal
from reelcheck.runs.labels import open_labels
from reelcheck.spec.evaluation import TargetCheck
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document, read_sealed

_BESIDE_THE_SEAL = (
    layout.RESPONSES,
    layout.DEVELOPMENT,
    layout.DECISION,
    layout.FITTED_MODELS,
    layout.PILOT_SCORES,
)
LABEL_FILES = (layout.PILOT_LABELS, layout.TEST_LABELS)


def decide_and_seal(
    responses: Responses,
    development_runs: Sequence[LabelledRun],
    settings: TargetCheck,
    *,
    results: Store,
    labels: Store,
    label_checksums: Mapping[str, str],
) -> None:
    """Make the decision from the pilot's labels, and seal it. The test labels stay unopened."""
    pilot_labels = open_labels(labels, layout.PILOT_LABELS, label_checksums[layout.PILOT_LABELS])
    development = development_rows(development_runs, responses)
    outcome = decide(responses, pilot_labels, development, settings)
    seal(responses, development, outcome, results, label_checksums)


def seal(
    responses: Responses,
    development: DevelopmentRows,
    outcome: CheckOutcome,
    results: Store,
    label_checksums: Mapping[str, str],
) -> None:
    """Write a decision with its inputs, and then seal.json, which holds their checksums."""
    files = {
        layout.RESPONSES: parquet.to_bytes(responses.to_table()),
        layout.DEVELOPMENT: parquet.to_bytes(development.to_table()),
        layout.DECISION: outcome.decision.to_bytes(),
        layout.FITTED_MODELS: outcome.fitted.to_bytes(),
        layout.PILOT_SCORES: parquet.to_bytes(_scores_table(responses, outcome)),
    }
    for key, content in files.items():
        results.put(key, content)
    checksums = {key: digests.of_bytes(content) for key, content in files.items()}
    checksums |= {key: label_checksums[key] for key in LABEL_FILES}
    results.put(layout.SEAL, Seal(checksums=checksums).to_bytes())


def read_seal(results: Store) -> dict[str, str]:
    """Return the checksums in seal.json, by file name."""
    checksums = read_document(results, layout.SEAL, Seal).checksums
    if missing := {*_BESIDE_THE_SEAL, *LABEL_FILES} - set(checksums):
        raise IntegrityError(
            f"{results.uri}/{layout.SEAL} has no checksum for {min(missing)}",
            f"{results.uri}/{layout.SEAL}",
        )
    return checksums


def copy_sealed(source: Store, destination: Store) -> None:
    checksums = read_seal(source)
    for key in (*_BESIDE_THE_SEAL, layout.SEAL):
        destination.put(key, read_sealed(source, key, checksums.get(key)))


def open_decision(results: Store) -> tuple[Responses, CheckOutcome]:
    """Return the sealed responses and decision, after checking them. No label is opened."""
    checksums = read_seal(results)
    decision = read_document(results, layout.DECISION, Decision, checksums[layout.DECISION])
    fitted = read_document(
        results, layout.FITTED_MODELS, FittedModels, checksums[layout.FITTED_MODELS]
    )
    scores = _table(results, layout.PILOT_SCORES, checksums).to_pydict()
    owners, values = np.array(scores["model"], dtype=object), np.array(scores["score"], dtype=float)
    outcome = CheckOutcome(
        decision, fitted, {name: values[owners == name] for name in decision.models}
    )
    return Responses.from_table(_table(results, layout.RESPONSES, checksums)), outcome


def unseal(results: Store, labels: Store) -> OpenedDecision:
    """Check every sealed file, and only then open the labels."""
    checksums, (responses, outcome) = read_seal(results), open_decision(results)
    development = _table(results, layout.DEVELOPMENT, checksums)
    return OpenedDecision(
        responses=responses,
        development=DevelopmentRows.from_table(
            outcome.decision.development, development, responses
        ),
        outcome=outcome,
        pilot_labels=open_labels(labels, layout.PILOT_LABELS, checksums[layout.PILOT_LABELS]),
        test_labels=open_labels(labels, layout.TEST_LABELS, checksums[layout.TEST_LABELS]),
    )


def open_labelled_run(name: str, results: Store, labels: Store) -> LabelledRun:
    """Return a finished result's responses and labels, for use as a development run."""
    opened = unseal(results, labels)
    return LabelledRun(name, opened.responses, opened.labels)


def _table(results: Store, key: str, checksums: Mapping[str, str]) -> pa.Table:
    return parquet.read(results, key, checksums[key])


def _scores_table(responses: Responses, outcome: CheckOutcome) -> pa.Table:
    rows = [
        {"question_id": responses.subjects[row].question_id, "model": name, "score": score}
        for model, name in enumerate(responses.models)
        for row, score in zip(
            responses.rows(model, "pilot"), outcome.pilot_scores[name], strict=True
        )
    ]
    fields = [("question_id", pa.string()), ("model", pa.string()), ("score", pa.float64())]
    return pa.Table.from_pylist(rows, pa.schema(fields))
