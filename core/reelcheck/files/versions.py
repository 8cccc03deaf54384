"""One version of a video or a weights file, known by its checksum."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from reelcheck.errors import InputError, VideoError
from reelcheck.files import frame_videos, locations
from reelcheck.files.cache import Cache


@dataclass(frozen=True, slots=True)
class FileVersion:
    location: str
    stamp: str
    checksum: str
    rate: Fraction | None = None  # frames a second, for a folder of frames

    def require_unchanged(self) -> None:
        # Another node may hold its own copy of the same bytes, with other times.
        if locations.stamp(self.location) != self.stamp:
            self._require(locations.checksum(self.location))

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A local path to exactly these bytes, or to a video of exactly these frames."""
        if self.rate or locations.is_remote(self.location):
            size = locations.size_in(self.stamp)
            with Cache.of_this_node().hold(self.checksum, size, self.download) as path:
                yield path
        else:
            yield Path(self.location)
            self.require_unchanged()

    def download(self, path: Path) -> None:
        if self.rate:
            content = frame_videos.write_video(self.location, self.rate, path)
            self._require(frame_videos.checksum_at(self.rate, content))
        else:
            locations.download(self.location, path)
            self._require(locations.checksum(str(path)))

    def _require(self, checksum: str) -> None:
        if checksum != self.checksum:
            raise InputError(f"{self.location}: changed since the run was planned; run again")


@contextmanager
def video_on_disk(video: FileVersion) -> Iterator[Path]:
    """A video that has gone or changed since the plan fails only its own questions."""
    try:
        with video.on_disk() as path:
            yield path
    except InputError as error:
        raise VideoError(str(error)) from error
