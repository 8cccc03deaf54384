"""Reading NAME@DIGEST as people type it, and saying what they may have meant."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

from reelcheck.errors import InputError
from reelcheck.problems import first_few
from reelcheck.spec.analysis import RUN_REFERENCE
from reelcheck.store.reading import for_each

if TYPE_CHECKING:
    from reelcheck.store.layout import Namespace

DIGEST = re.compile("[0-9a-f]{16}")
_BARE_DIGEST = "[0-9a-f]{4,16}"
_NEAR_NAMES, _LISTED_RUNS = 5, 20


def spell_out(namespace: "Namespace", reference: str) -> str:
    """Return a reference with its digest in full, if that fits a stored run or suite.

    A digest may be shortened, and needs no name before it.
    """
    name, at, start = reference.partition("@")
    if not at and re.fullmatch(_BARE_DIGEST, name) and name not in namespace.names():
        name, at, start = "", "@", name
    if not re.fullmatch(RUN_REFERENCE, name or "any") or not (
        re.fullmatch("[0-9a-f]{1,16}", start := start.lower()) if at else name
    ):
        raise InputError(f"{reference} is not a run's NAME or NAME@DIGEST{_near(namespace, name)}")
    if name and (not at or DIGEST.fullmatch(start)):
        return name + at + start
    parts = [namespace.history(name)] if name else namespace.histories()
    known = (
        found for part in for_each(parts, lambda part: part.references()).values() for found in part
    )
    fitting = [found for found in known if found.partition("@")[2].startswith(start)]
    if len(fitting) > 1:
        raise InputError(
            f"{reference} fits several runs: {first_few(fitting, _LISTED_RUNS)}. Give more digits"
        )
    if not fitting:
        raise no_run(namespace, reference)
    return fitting[0]


def no_run(namespace: "Namespace", reference: str) -> InputError:
    """Return the error for a reference that names no run, with those that it may have meant."""
    name, _, digest = reference.partition("@")
    missing = f"no run {reference} in namespace {namespace.name} of {namespace.root.uri}"
    if not name:
        return InputError(missing)
    history = namespace.history(name)
    datasets = [dataset.name for dataset in history.datasets() if dataset.runs()]
    if datasets and (not digest or digest in history.indexes.folders()):
        return InputError(f"{name} is a suite; name one of its datasets: {', '.join(datasets)}")
    if others := history.references():
        return InputError(f"{missing}. That name has {first_few(others, _LISTED_RUNS)}")
    return InputError(missing + _near(namespace, name))


def _near(namespace: "Namespace", name: str) -> str:
    """Return a sentence with the stored names that are most like this one, if any is."""
    owner, colon, _ = (name := name.lower()).partition(":")
    owners = map(namespace.history, _closest(owner, namespace.names()))
    parts = [part for found in owners for part in (found, *(found.datasets() if colon else ()))]
    stored = [part.name for part in parts if part.references()]
    near = _closest(name, stored) or stored
    return f". Did you mean {', '.join(near)}?" if name and near else ""


def _closest(name: str, names: Sequence[str]) -> list[str]:
    alike = get_close_matches(name, names, _NEAR_NAMES)
    return list(dict.fromkeys([*alike, *(other for other in names if name in other)]))[:_NEAR_NAMES]
