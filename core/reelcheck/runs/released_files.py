"""Telling our files from a user's where no list names them, as in release 0.1's folders."""

import re
from contextlib import suppress

from reelcheck import digests
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.results.report import Report
from reelcheck.runs.sealing import LABEL_FILES, SEALED_FILES
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document

STUDY_NAMES = ("pilot-size", "panel-budget", "leave-one-out", "per-group")
_OF_A_RUN = (layout.PLAN, layout.QUESTIONS, layout.MANIFEST, layout.DETAILS)
_OF_A_CHECK = (*SEALED_FILES, layout.PREDICTIONS)
_OF_EVERY_RESULT = (*LABEL_FILES, layout.REPORT_JSON, layout.REPORT_HTML)
_DATA = (
    *(*_OF_A_RUN, *_OF_A_CHECK, *_OF_EVERY_RESULT),
    *(layout.ROUTING, layout.ESCALATION, layout.ROSTER),
    *(f"{layout.STUDIES}/{name}.json" for name in STUDY_NAMES),
)
_TABLE_NAMES = {
    *("models", "decisions", "candidates", "thresholds", "scores", "tasks", "task-scores"),
    *("model-pairs", "regression", "differences", "flips", "benchmark", "benchmark-parts"),
    *("routing", "routing-by-pilot", "routing-categories", "routing-detectors", "routing-replies"),
    *("escalation", "escalation-curves", "baselines", "unanimity", *STUDY_NAMES),
    *("cost", "stages", "panel", "failures", "quirks", "questions"),
}
_FORMAT_MARK = re.compile(rb'\n "formatVersion": |reelcheck(\.formatVersion|-format-version)')
_TABLE_JSON = re.compile(rb'\[\{"[^"]+": .*\}\]\n')


def usual_files(*, of_run: bool, with_check: bool) -> set[str]:
    """Return the files that every result of this kind has."""
    return {*_OF_EVERY_RESULT, *_OF_A_RUN * of_run, *_OF_A_CHECK * with_check}


def files_of(report: Report) -> set[str]:
    """Return the files that a result with this report has, apart from tables and studies."""
    keys = usual_files(of_run=bool(report.run), with_check=bool(report.reliability))
    sections = {
        layout.ROUTING: report.routing,
        layout.ESCALATION: report.escalation,
        layout.GENERATED: report.generating,
    }
    return keys | {key for key, section in sections.items() if section} | _submissions(report)


def named_by_report(folder: Store) -> set[str]:
    report = _report_in(folder)
    return files_of(report) if report else set()


def marked(folder: Store) -> set[str]:
    """Return the files that have both the name of a result's file and Reelcheck's format mark."""
    return {key for key in _DATA if _FORMAT_MARK.search(folder.get(key) or b"")}


def recognised(folder: Store) -> set[str]:
    """Return the files that earlier results have left in a folder, going by their content."""
    keys = marked(folder)
    if not keys & {*_OF_EVERY_RESULT, layout.SEAL}:  # no result was ever written here
        return set()
    # A user's own export may have the bundle's name and format, but no plan has its checksum.
    bundle = digests.of_bytes(folder.get(layout.BUNDLE) or b"")
    if bundle.encode() in (folder.get(layout.PLAN) or b""):
        keys.add(layout.BUNDLE)
    for name in folder.at(layout.TABLES).list():
        stem, _, suffix = name.partition(".")
        csv, json = (f"{layout.TABLES}/{stem}.{kind}" for kind in ("csv", "json"))
        is_named_so = stem in _TABLE_NAMES and suffix == "csv"
        if is_named_so and _TABLE_JSON.fullmatch(folder.get(json) or b""):
            keys |= {csv, json}
    if report := _report_in(folder):
        present = {f"{layout.SUBMISSIONS}/{key}" for key in folder.at(layout.SUBMISSIONS).list()}
        keys |= _submissions(report) & present
    return keys


def _submissions(report: Report) -> set[str]:
    models = report.benchmark.models.values() if report.benchmark else ()
    return {key for model in models for key in model.submission}


def _report_in(folder: Store) -> Report | None:
    with suppress(IntegrityError, NewerFormatError):
        return read_document(folder, layout.REPORT_JSON, Report)
    return None
