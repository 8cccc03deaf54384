"""Choosing the digest that identifies a checkpoint folder, and saying why it has changed.

A folder's digest covers every `.json` and `.py` file in it, and stored records are keyed by it.
Most such files cannot change an answer. So a folder keeps a digest that the store already knows
when the two differ only in files that loading never reads.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import combinations, islice

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.planning.checkpoint_files import is_loaded
from reelcheck.problems import first_few
from reelcheck.runs.pinned_model import FOLDER_REVISION
from reelcheck.runs.plan import read_plan
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace, RunHistory

_MOST_GUESSES = 1024
_LISTED_FILES = 8


class FolderVersion(Document):
    """A folder's digest, and the checksums of the files that it had then."""

    revision: str
    files: dict[str, str]


class FolderDigests:
    """Gives the folders of one plan their digests, and collects a warning for each that changed."""

    def __init__(self, namespace: Namespace, history: RunHistory) -> None:
        self.warnings: list[str] = []
        self._namespace, self._history, self._store = namespace, history, namespace.checkpoints
        self._changed: dict[str, FolderVersion] = {}

    def has_records(self, model_key: str) -> bool:
        return digests.short(model_key) in self._models_with_records

    @cached_property
    def _models_with_records(self) -> set[str]:
        return set(self._namespace.records.folders())

    @cached_property
    def _earlier(self) -> dict[str, str]:
        """The digests in the plan of this name's newest run, by folder."""
        with suppress(IntegrityError, NewerFormatError):
            if run := self._history.newest():
                pins = (pin for m in read_plan(run).models for pin in (m.base, m.adapter))
                return {pin.source: pin.revision for pin in pins if pin and not pin.commit}
        return {}

    def revision_of(
        self, folder: str, files: dict[str, str], runs_code: bool, is_used: Callable[[str], bool]
    ) -> str:
        """The digest of a folder with these checksums. `is_used` says if a digest has records."""
        key = f"by-location/{digests.of_values(folder, runs_code)}.json"
        last = self._recall(key)
        # A model's own code may read any file.
        revision = _digest(files) if runs_code else self._choose(files, last, is_used)
        now = FolderVersion(revision=revision, files=files)
        before = last.revision if last else self._earlier.get(folder, revision)
        if before != revision:
            if key not in self._changed:
                changes = _changes(last or _guess(before, files), now, runs_code)
                self.warnings.append(
                    f"{folder} has changed since it was last used ({changes}), so it counts as "
                    "another model, and the answers of the earlier one are not reused."
                )
            self._changed[key] = now
        elif now != last:
            self._store.put(key, now.to_bytes())
        return revision

    def accept_changes(self) -> None:
        """Store the changed folders as they are now. Until then, every plan names the changes."""
        for key, version in self._changed.items():
            self._store.put(key, version.to_bytes())

    def _choose(
        self, files: dict[str, str], last: FolderVersion | None, is_used: Callable[[str], bool]
    ) -> str:
        def is_known(revision: str) -> bool:
            return revision in self._earlier.values() or is_used(revision)

        whole, loaded = _digest(files), _loaded(files)
        key = f"by-content/{digests.of_values(loaded)}.json"
        twin = self._recall(key)
        if is_known(whole):
            revision = whole
        elif last and _loaded(last.files) == loaded:
            revision = last.revision
        else:
            # Runs of release 0.1 stored no list of files, but their digests can be tried.
            guesses = map(_digest, _without_some(files, sorted(files.keys() - loaded.keys())))
            revision = next(filter(is_known, guesses), twin.revision if twin else whole)
        if twin is None:
            self._store.put(key, FolderVersion(revision=revision, files=files).to_bytes())
        return revision

    def _recall(self, key: str) -> FolderVersion | None:
        """A stored version, or None if it is absent or damaged."""
        with suppress(IntegrityError):
            return find_document(self._store, key, FolderVersion)
        return None


def _digest(files: Mapping[str, str]) -> str:
    return FOLDER_REVISION + digests.of_values(files)


def _loaded(files: Mapping[str, str]) -> dict[str, str]:
    return {name: checksum for name, checksum in files.items() if is_loaded(name)}


def _without_some(files: Mapping[str, str], names: list[str]) -> Iterator[dict[str, str]]:
    """Yield the files without all of `names`, then without one of them, two, and so on."""
    sizes = (len(names), *range(1, len(names)))
    for gone in islice((c for size in sizes for c in combinations(names, size)), _MOST_GUESSES):
        yield {name: checksum for name, checksum in files.items() if name not in gone}


def _guess(revision: str, files: Mapping[str, str]) -> FolderVersion | None:
    """The version with this digest, if files have only been added to it since."""
    fitting = (some for some in _without_some(files, sorted(files)) if _digest(some) == revision)
    return next((FolderVersion(revision=revision, files=some) for some in fitting), None)


def _changes(before: FolderVersion | None, now: FolderVersion, runs_code: bool) -> str:
    if before is None:
        return "an older Reelcheck ran it, and did not store which files it had"
    old, new = before.files, now.files
    if not runs_code and _loaded(old) != _loaded(new):
        old, new = _loaded(old), _loaded(new)
    kinds = {
        "added": sorted(new.keys() - old.keys()),
        "changed": sorted(name for name in new.keys() & old.keys() if new[name] != old[name]),
        "removed": sorted(old.keys() - new.keys()),
    }
    return "; ".join(
        f"{kind}: {first_few(names, _LISTED_FILES)}" for kind, names in kinds.items() if names
    )
