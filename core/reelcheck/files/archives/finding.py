"""From names and globs to archives, each a single file or the numbered parts of one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count, product
from pathlib import Path
from string import ascii_lowercase

from reelcheck.errors import InputError, raise_problems
from reelcheck.files import hub, locations

_PART = re.compile(
    r"(.+\.(?:tar|tgz|gz|zip)(?:[._]part[._-]?|\.(?=[0-9])))([0-9]+|[a-z]{2})", re.IGNORECASE
)
_GLOB = re.compile(r"[*?[]")


@dataclass(frozen=True)
class Archive:
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        first, *others = self.parts
        return f"{first} to {others[-1].rpartition('/')[2]}" if others else first


def find_archives(patterns: Iterable[str]) -> list[Archive]:
    problems = []
    suffixes: dict[str, set[str]] = {}
    pins: dict[str, str] = {}
    for pattern in patterns:
        if locations.is_hub(pattern):  # one commit for all the parts
            repository, path = locations.root_and_path(pattern)
            pins[repository] = pins.get(repository) or hub.pin(repository)
            files = _matching(f"{pins[repository]}/{path}")
        else:
            files = _matching(locations.resolve(pattern, str(Path.cwd())))
        if not files:
            problems.append(f"{pattern}: no such file")
        for file in files:
            stem, suffix = part.groups() if (part := _PART.fullmatch(file)) else (file, "")
            suffixes.setdefault(stem, set()).add(suffix)
    raise_problems(problems)
    return [_in_order(stem, found) for stem, found in suffixes.items()]


def _matching(pattern: str) -> list[str]:
    if locations.is_file(pattern):
        return [pattern]
    return [file for file in _expanded(pattern) if locations.is_file(file)]


def _expanded(pattern: str) -> list[str]:
    if not _GLOB.search(pattern):
        return [pattern]
    parent, _, last = pattern.rpartition("/")
    return [
        f"{folder}/{name}"
        for folder in _expanded(parent)
        for name in sorted(locations.entries_in(f"{folder}/"))
        if name == last or (fnmatchcase(name, last) and not name.startswith("."))
    ]


def _in_order(stem: str, suffixes: set[str]) -> Archive:
    ordered = sorted(suffixes, key=lambda suffix: (len(suffix), suffix))
    expected: Iterable[str] = [""]
    if ordered[0].isdigit():
        # `split -d` counts from 0, and 7-Zip's NAME.001 from 1.
        first = 0 if int(ordered[0]) == 0 or stem.lower().endswith(".part.") else 1
        expected = (f"{number:0{len(ordered[0])}d}" for number in count(first))
    elif ordered[0]:
        expected = map("".join, product(ascii_lowercase, repeat=2))
    for found, wanted in zip(ordered, expected, strict=False):
        if found.lower() != wanted:
            raise InputError(f"{stem}{wanted}: this part is missing")
    return Archive(tuple(stem + suffix for suffix in ordered))
