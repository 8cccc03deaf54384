"""A first plan's videos in S3 are read by Ray's tasks, and not by the driver."""

from reelcheck import digests
from reelcheck.files import locations
from reelcheck.planning import checksums
from reelcheck.store.backends import open_store
from reelcheck_ray.executor import RayExecutor


def test_tasks_checksum_the_videos_and_store_what_they_found(ray_cluster, bucket, monkeypatch):
    videos, store = open_store(f"{bucket}/videos"), open_store(f"{bucket}/checksums")
    contents = {f"{number}.mp4": b"video %d" % number for number in range(4)}
    for name, content in contents.items():
        videos.put(name, content)
    fingerprints = checksums.fingerprint_videos(f"{videos.uri}/{name}" for name in contents)
    monkeypatch.setattr(checksums, "_BATCH_FILES", 2)
    monkeypatch.delattr(locations, "download")  # in this process only
    versions = checksums.checksum_videos(fingerprints, {}, store, RayExecutor().map)
    assert [own.checksum for own in versions.values()] == [
        *map(digests.of_bytes, contents.values())
    ]
    assert checksums.checksum_videos(fingerprints, {}, store) == versions
