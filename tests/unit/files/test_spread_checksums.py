"""A first plan's videos in S3 are checksummed wherever the executor sends them."""

import pickle

import pytest

from reelcheck import digests
from reelcheck.errors import InputError
from reelcheck.planning import checksums
from reelcheck.planning.checksums import checksum_videos, fingerprint_videos
from tests.unit.files.conftest import put

pytestmark = pytest.mark.server
FILES = {f"{number}.mp4": b"video %d" % number for number in range(6)}


class Elsewhere:
    """Runs copies of the tasks, as another node would. The driver may die before one returns."""

    def __init__(self, dies_after=None):
        self.sent, self._dies_after = 0, dies_after

    def __call__(self, function, shared, items):
        for item in items:
            self.sent += len(item)
            task, *arguments = pickle.loads(pickle.dumps((function, shared, item)))
            result = task(*arguments)
            if self.sent == self._dies_after:
                raise KeyboardInterrupt
            yield result


@pytest.fixture
def fingerprints(bucket, monkeypatch):
    monkeypatch.setattr(checksums, "_BATCH_FILES", 2)
    put(FILES, bucket)
    return fingerprint_videos(f"{bucket}/{name}" for name in FILES)


def test_no_video_is_read_twice_across_a_crash(fingerprints, checksum_store, s3_reads, tmp_path):
    fingerprints |= fingerprint_videos([put({"own.mp4": b"own"}, str(tmp_path)) + "/own.mp4"])
    with pytest.raises(KeyboardInterrupt):
        checksum_videos(fingerprints, {}, checksum_store, Elsewhere(dies_after=2))
    for unknown in (4, 0):
        versions = checksum_videos(fingerprints, {}, checksum_store, nodes := Elsewhere())
        assert nodes.sent == unknown
        assert [version.checksum for version in versions.values()] == [
            digests.of_bytes(content) for content in (*FILES.values(), b"own")
        ]
    assert sorted(key.rpartition("/")[2] for key in s3_reads) == sorted(FILES)


def test_a_video_that_changes_is_named_and_the_others_are_kept(
    fingerprints, checksum_store, bucket
):
    put({"3.mp4": b"another"}, bucket)
    with pytest.raises(InputError, match=r"3\.mp4: changed"):
        checksum_videos(fingerprints, {}, checksum_store, Elsewhere())
    assert len(checksum_store.list()) == 3
    versions = checksum_videos(fingerprint_videos(fingerprints), {}, checksum_store, Elsewhere())
    assert versions[f"{bucket}/3.mp4"].checksum == digests.of_bytes(b"another")


def test_videos_that_the_cache_cannot_hold_are_never_written_to_disk(
    fingerprints, checksum_store, cache, monkeypatch
):
    monkeypatch.setenv("REELCHECK_CACHE_GB", str(20 / 1e9))  # room for two of the six
    versions = checksum_videos(fingerprints, {}, checksum_store, Elsewhere())
    assert [own.checksum for own in versions.values()] == [*map(digests.of_bytes, FILES.values())]
    assert not cache.folder.exists()
