"""Recognising that a new plan describes a run that is already stored.

A run is named by the digest of its plan.json, but those bytes also depend on things that do not
change the run: list prices, the wording of quirks, and the pyarrow version, which shows in the
checksums of the Parquet objects. So plans are compared by content. A run that matches keeps its
stored bytes, and with them its name, its checksums, its parser and its decision.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from reelcheck import digests
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.runs.plan import Plan
from reelcheck.store import layout, parquet
from reelcheck.store.documents import parse_document, read_sealed
from reelcheck.store.layout import Run, RunHistory


def match_stored_run(
    plan: Plan, objects: Mapping[str, bytes], history: RunHistory, parsers: Sequence[int]
) -> tuple[Plan, dict[str, bytes]]:
    """Return the plan and objects of the stored run with the same content, or else those given.

    The stored run may have any parser version in `parsers`. The objects that are returned include
    plan.json.
    """
    variants = (plan.model_copy(update={"parser_version": version}) for version in parsers)
    by_digest = {variant.digest: variant for variant in variants}
    for run in _candidates(history, plan.digest):
        if run.digest in by_digest:  # known even if its plan.json is damaged
            plan = by_digest[run.digest]
            break
        with suppress(IntegrityError, NewerFormatError):  # what cannot be read cannot match
            content = read_sealed(run.store, layout.PLAN, run.digest)
            stored = parse_document(content, Plan, f"{run.store.uri}/{layout.PLAN}")
            fits = stored.parser_version in parsers and _content(stored) == _content(plan)
            if fits and (same := _same_objects(run, stored, objects)):
                return stored, same | {layout.PLAN: content}
    return plan, {**objects, layout.PLAN: plan.to_bytes()}


def _candidates(history: RunHistory, digest: str) -> Iterator[Run]:
    """The newest run comes first, so that repeating or resuming it reads no other plan."""
    newest = None
    with suppress(IntegrityError):
        newest = history.newest()
    if newest:
        yield newest
    others = (run for run in history.runs() if run != newest)
    yield from sorted(others, key=lambda run: run.digest != digest)


def _content(plan: Plan) -> dict[str, object]:
    """The fields that decide whether two plans are one run. A spec's own prices are among them."""
    quirks = sorted((quirk.questions, quirk.examples) for quirk in plan.quirks)
    ignored = {"tariffs": None, "parser_version": None}
    return dict(plan) | ignored | {"quirks": quirks, "checksums": set(plan.checksums)}


def _same_objects(run: Run, stored: Plan, objects: Mapping[str, bytes]) -> dict[str, bytes] | None:
    """Return the run's objects as its plan sealed them, or None if their rows are not these."""
    sealed = dict(objects)
    for key, fresh in objects.items():
        # Where the checksum fits, the fresh bytes serve even if the stored copy is damaged.
        if digests.of_bytes(fresh) != stored.checksums[key]:
            sealed[key] = read_sealed(run.store, key, stored.checksums[key])
            # A bundle follows from the run in `taken_from`, on which both plans agree.
            uri = f"{run.store.uri}/{key}"
            if key != layout.BUNDLE and not parquet.same_rows(sealed[key], fresh, uri):
                return None
    return sealed
