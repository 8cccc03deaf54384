"""Storing a decision with its checksums, and opening the test labels only behind them."""

from collections.abc import Mapping, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.reliability.development import DevelopmentRows, LabelledRun, development_rows
from reelcheck.reliability.responses import Responses, Subjects
from reelcheck.reliability.target_check import CheckOutcome, FittedModels, OpenedDecision, decide
from reelcheck.results.decision import Decision, Seal
from reelcheck.runs.columns import release_memory
from reelcheck.runs.labels import open_labels
from reelcheck.spec.target_check import TargetCheck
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
SEALED_FILES = (*_BESIDE_THE_SEAL, layout.SEAL)
LABEL_FILES = (layout.PILOT_LABELS, layout.TEST_LABELS)
_REPEATED = (*Subjects.SCHEMA.names, "model", "view", "model_revision")


def decide_and_seal(
    responses: Responses,
    development_runs: Sequence[LabelledRun],
    settings: TargetCheck,
    results: Store,
    labels: Store,
    label_checksums: Mapping[str, str],
) -> None:
    """Make the decision from the pilot's labels, and seal it. The test labels stay unopened."""
    pilot_labels = open_labels(labels, layout.PILOT_LABELS, label_checksums[layout.PILOT_LABELS])
    development = development_rows(development_runs, responses)
    release_memory()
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
        layout.RESPONSES: _responses_file(responses),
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
        uri = f"{results.uri}/{layout.SEAL}"
        raise IntegrityError(f"{uri} has no checksum for {min(missing)}", uri)
    return checksums


def copy_sealed(source: Store, destination: Store) -> None:
    checksums = read_seal(source)
    for key in SEALED_FILES:
        destination.put(key, read_sealed(source, key, checksums.get(key)))


def open_decision(results: Store) -> tuple[Responses, CheckOutcome]:
    """Return the sealed responses and decision, after checking them. No label is opened."""
    sealed = read_seal(results)
    decision = read_document(results, layout.DECISION, Decision, sealed[layout.DECISION])
    fitted = read_document(
        results, layout.FITTED_MODELS, FittedModels, sealed[layout.FITTED_MODELS]
    )
    scores = parquet.read(
        results, layout.PILOT_SCORES, sealed[layout.PILOT_SCORES], ["model", "score"]
    )
    pilot_scores = {
        name: scores.filter(pc.field("model") == name)["score"].to_numpy()
        for name in decision.models
    }
    responses = Responses.from_table(read_responses_table(results, sealed[layout.RESPONSES]))
    release_memory()
    return responses, CheckOutcome(decision, fitted, pilot_scores)


def read_responses_table(results: Store, checksum: str | None = None) -> pa.Table:
    """Return responses.parquet with its texts dictionary-encoded, as they repeat for each call."""
    content = read_sealed(results, layout.RESPONSES, checksum)
    return parquet.from_bytes(content, f"{results.uri}/{layout.RESPONSES}", encoded=_REPEATED)


def unseal(results: Store, labels: Store) -> OpenedDecision:
    """Check every sealed file, and only then open the labels."""
    sealed, (responses, outcome) = read_seal(results), open_decision(results)
    table = parquet.read(results, layout.DEVELOPMENT, sealed[layout.DEVELOPMENT])
    development = DevelopmentRows.from_table(outcome.decision.development, table, responses)
    pilot_labels, test_labels = (open_labels(labels, key, sealed[key]) for key in LABEL_FILES)
    return OpenedDecision(responses, development, outcome, pilot_labels, test_labels)


def _responses_file(responses: Responses) -> bytes:
    first = next(parts := responses.table_parts())
    return parquet.parts_to_bytes(first.schema, chain([first], parts))


def _scores_table(responses: Responses, outcome: CheckOutcome) -> pa.Table:
    parts = []
    for model, name in enumerate(responses.models):
        ids = responses.subjects.table["question_id"].take(responses.rows(model, "pilot"))
        owner, scores = pa.repeat(name, len(ids)), outcome.pilot_scores[name]
        parts.append(pa.table({"question_id": ids, "model": owner, "score": scores}))
    return pa.concat_tables(parts)
