"""Recognising results that are already finished, so that repeating a run computes nothing."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import IntegrityError
from reelcheck.runs.output import CACHE
from reelcheck.spec.analysis import ReportSettings
from reelcheck.store.backends import Store
from reelcheck.store.documents import find_document, read_sealed
from reelcheck.store.reading import read_ahead


class Cache(Document):
    """What a repeated run needs beyond the result's own files. It is written after all of them."""

    warnings: list[str]
    """The report's warnings, without those about the attempt."""
    plots: dict[str, str]
    """The page's plots as SVG, by the digest of what they show."""
    fingerprint: str
    """A digest of the above, of every file, and of the code and settings that made them."""

    @classmethod
    def of(
        cls, folder: Store, settings: ReportSettings, warnings: list[str], plots: dict[str, str]
    ) -> "Cache":
        """Return the cache for the files that are in `folder` at this moment."""
        keys = [key for key in folder.list() if key != CACHE]
        files = read_ahead(keys, lambda key: digests.of_bytes(read_sealed(folder, key)))
        checksums = {key: str(checksum) for key, checksum in files}
        inputs = (_software(), settings.model_dump(), warnings, plots, checksums)
        return cls(warnings=warnings, plots=plots, fingerprint=digests.of_values(*inputs))


def _software() -> list[str]:
    """Identify the code behind the figures. Two checkouts can share a version number."""
    package = Path(digests.__file__).parent
    files = sorted(path for path in package.rglob("*.*") if path.parent.name != "__pycache__")
    source = digests.of_bytes(b"".join(map(Path.read_bytes, files)))
    return [source, *map(version, ("reelcheck", "numpy", "scikit-learn"))]


def find_cache(folder: Store, settings: ReportSettings) -> Cache | None:
    """Return the cache if this code finished these results, and nothing has changed since."""
    with suppress(IntegrityError):  # the results are then made again
        cache = find_document(folder, CACHE, Cache)
        if cache and cache == Cache.of(folder, settings, cache.warnings, cache.plots):
            return cache
    return None
