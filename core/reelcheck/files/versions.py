"""The exact version of a video or a weights file that a plan saw, and getting a copy of it."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from pathlib import Path

from reelcheck import digests
from reelcheck.errors import InputError, SourceUnavailableError, VideoError
from reelcheck.files import frame_folders, locations, s3
from reelcheck.files.archives import inside
from reelcheck.files.cache import Cache
from reelcheck.files.ranged import fill_blocks
from reelcheck.files.sources import Fingerprint
from reelcheck.files.transfers import Transfer, tracked
from reelcheck.video.partial import BLOCK_BYTES, PartialVideo, VideoFile, WholeFileNeededError

# A smaller video comes whole in one request, sooner than its index and frames would in several.
SMALLEST_READ_BY_RANGES = 8 << 20


@dataclass(frozen=True, slots=True)
class FileVersion:
    """A file, or a folder of frames, with the checksum that it had when the run was planned."""

    location: str
    fingerprint: Fingerprint
    checksum: str
    rate: Fraction | None = None  # frames per second, for a folder of frames

    def require_unchanged(self) -> None:
        # Another node may hold its own copy of the same bytes, with other modification times.
        with self._once_readable():
            if locations.fingerprint(self.location) != self.fingerprint:
                self._verify(self.location)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """Give a local path to exactly these bytes, or to a video of exactly these frames."""
        if self.fingerprint.packed:
            with ExitStack() as holding:
                with self._tracked("Downloading") as transfer:
                    held = inside.held(self.fingerprint, transfer.advance, self._verify)
                    path = holding.enter_context(held)
                yield path
        elif self.rate or locations.is_remote(self.location):
            cache = Cache.of_this_node()
            with cache.hold(self.checksum, self.fingerprint.size, self.download) as path:
                yield path
        else:
            yield Path(self.location)
            self.require_unchanged()

    @contextmanager
    def for_decoding(self) -> Iterator[VideoFile]:
        """`on_disk`, but of a large video in S3, only what a decoder reads is fetched.

        Those blocks stay in this node's cache, so no model or window fetches them again.
        """
        size = self.fingerprint.size
        is_large_in_s3 = (
            s3.is_s3(self.location) and not self.rate and size >= SMALLEST_READ_BY_RANGES
        )
        with ExitStack() as held:
            whole = cache(lambda: held.enter_context(self.on_disk()))
            if not is_large_in_s3 or (videos := Cache.of_this_node()).has(self.checksum, size):
                yield whole()
                return
            key = digests.of_values("blocks", self.checksum, BLOCK_BYTES)
            path = held.enter_context(videos.hold_sparse(key))

            def fetch(blocks: Sequence[int]) -> None:
                read = partial(s3.read_range, self.location, self.fingerprint)
                try:
                    with self._once_readable(), videos.growing(key, len(blocks) * BLOCK_BYTES):
                        fill_blocks(path, size, blocks, read)
                except s3.OtherVersionError as error:  # its checksum tells whether it has changed
                    raise WholeFileNeededError from error

            yield PartialVideo(path, size, fetch, whole)

    def download(self, path: Path) -> None:
        """Write a copy to `path`, and raise `InputError` unless it has the planned checksum."""
        if self.rate:
            with self._once_readable(), self._tracked("Reading") as transfer:
                frames = frame_folders.write_video(self.location, self.rate, path, transfer.advance)
            self._require(frame_folders.checksum_at(self.rate, frames))
        else:
            with self._once_readable(), self._tracked("Downloading") as transfer:
                locations.download(self.location, path, transfer.advance)
            self._verify(str(path))

    @contextmanager
    def _once_readable(self) -> Iterator[None]:
        """S3 let the plan see this file, so a refusal now is no fault of the file or the spec."""
        try:
            yield
        except s3.RefusedError as error:
            raise SourceUnavailableError(
                f"{str(error).rstrip('.')}. Restore the access to it and to its KMS key, or leave "
                "it out, and run again. The stored answers are kept"
            ) from error

    def _verify(self, copy: str) -> None:
        with self._tracked("Checksumming") as transfer:
            self._require(locations.checksum(copy, transfer.advance))

    def _tracked(self, action: str) -> AbstractContextManager[Transfer]:
        return tracked(f"{action} {posixpath.basename(self.location)}", self.fingerprint.size)

    def _require(self, checksum: str) -> None:
        if checksum != self.checksum:
            raise InputError(f"{self.location}: changed since the run was planned; run again")


@contextmanager
def video_on_disk(video: FileVersion) -> Iterator[Path]:
    """Like `video.on_disk()`, but a video that has gone or changed fails only its own questions."""
    with _failing_its_questions(), video.on_disk() as path:
        yield path


@contextmanager
def video_for_decoding(video: FileVersion) -> Iterator[VideoFile]:
    """`video_on_disk` for a caller that wants only frames, which may not need the whole file."""
    with _failing_its_questions(), video.for_decoding() as opened:
        yield opened


@contextmanager
def _failing_its_questions() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise VideoError(str(error)) from error
