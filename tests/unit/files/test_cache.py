import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.errors import DiskError, InputError
from reelcheck.files import locations
from reelcheck.files.cache import Cache
from reelcheck.files.sources import NoSuchFileError
from reelcheck.planning.checksums import checksum_videos, fingerprint_videos
from tests.unit.files.conftest import put

ASKER = """
import sys
from reelcheck.files.cache import Cache

def make(path):
    path.write_bytes(b"half")
    print("making", flush=True)
    sys.stdin.readline()
    path.write_bytes(b"complete")

with Cache.of_this_node().hold(sys.argv[1], 8, make) as path:
    print(path.read_text(), flush=True)
    sys.stdin.readline()
"""


def asker(key):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen([sys.executable, "-c", ASKER, key], **pipes)


def hold(cache, key, size):
    return cache.hold(key, size, lambda path: path.write_bytes(key.encode() * size))


def use(cache, key, size):
    with hold(cache, key, size) as path:
        return path.read_bytes()


def kept(cache):
    return sorted(path.name for path in cache.folder.iterdir())


def test_a_video_is_fetched_once_from_the_plan_to_its_last_unit(bucket, s3_reads, checksum_store):
    video = put({"a.mp4": b"video"}, bucket) + "/a.mp4"
    for _ in range(2):
        version = checksum_videos(fingerprint_videos([video]), {}, checksum_store)[video]
        with version.on_disk() as path:
            assert path.read_bytes() == b"video"
    assert s3_reads == ["a.mp4"]


def test_threads_on_a_new_node_share_one_download(
    bucket, s3_reads, checksum_store, monkeypatch, tmp_path
):
    video = put({"a.mp4": b"video"}, bucket) + "/a.mp4"
    version = checksum_videos(fingerprint_videos([video]), {}, checksum_store)[video]
    monkeypatch.setenv("REELCHECK_CACHE", str(tmp_path / "another node"))
    together = threading.Barrier(8)

    def read(_):
        together.wait()
        with version.on_disk() as path:
            return path.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(read, range(8))) == {b"video"}
    assert s3_reads == ["a.mp4"] * 2

    monkeypatch.setenv("REELCHECK_CACHE", str(tmp_path / "a third"))
    put({"a.mp4": b"other"}, bucket)
    with pytest.raises(InputError, match="changed since the run was planned"), version.on_disk():
        pass


def test_another_process_is_waited_for_and_its_file_is_not_evicted(cache):
    small = Cache(cache.folder, 10)
    with asker("a") as other, ThreadPoolExecutor() as pool:
        assert other.stdout.readline() == "making\n"
        waiting = pool.submit(use, cache, "a", 8)
        use(small, "b", 8)
        other.stdin.write("\n")
        assert (waiting.result(), other.stdout.readline()) == (b"complete", "complete\n")
        use(small, "c", 8)
        assert kept(cache) == ["a.8"]


@pytest.mark.parametrize("next_key", ["a", "b"])
def test_what_a_killed_process_left_is_neither_served_nor_kept(cache, next_key):
    with asker("a") as other:
        other.stdout.readline()
        other.kill()
    assert kept(cache) == ["a.8.part"]
    assert use(cache, next_key, 8) == next_key.encode() * 8
    assert kept(cache) == [f"{next_key}.8"]


def test_the_least_recently_used_goes_first_and_a_huge_file_displaces_nothing(cache):
    small = Cache(cache.folder, 100)
    for key in "abcad":
        use(small, key, 30)
    (cache.folder / "notes.txt").write_text("not the cache's")
    assert use(small, "e", 500) == b"e" * 500
    assert kept(cache) == ["a.30", "c.30", "d.30", "notes.txt"]


@given(steps=st.lists(st.tuples(st.integers(1, 9), st.booleans())), bound=st.integers(0, 20))
def test_files_in_use_stay_and_the_rest_keep_to_the_bound(steps, bound):
    with tempfile.TemporaryDirectory() as folder:
        cache, held = Cache(Path(folder, "videos"), bound), {}
        cache.folder.mkdir()
        with ExitStack() as stack:
            for size, stays in steps:
                if stays:
                    held[stack.enter_context(hold(cache, str(size), size))] = size
                assert use(cache, str(size), size) == str(size).encode() * size
                assert all(path.exists() for path in held)
                total = sum(path.stat().st_size for path in cache.folder.iterdir())
                assert total <= bound + sum(held.values())
        assert sum(path.stat().st_size for path in cache.folder.iterdir()) <= bound


def test_threads_that_evict_each_other_always_get_their_own_bytes(cache):
    small = Cache(cache.folder, 25)
    keys = [str(number * 7 % 5) for number in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda key: use(small, key, 10), keys)) == [
            key.encode() * 10 for key in keys
        ]
    assert len(kept(cache)) <= 2


def test_a_full_disk_is_blamed_and_not_the_video(cache, hub):
    video = hub.publish({"a.mp4": b"video"}) + "/a.mp4"
    full = cache.hold("a", 5, lambda _: locations.download(video, Path("/dev/full")))
    with pytest.raises(DiskError, match=r"cache .* too full .* REELCHECK_CACHE"), full:
        pass
    assert kept(cache) == []


@pytest.mark.parametrize("bound", ["lots", "-1", "nan", "5GB"])
def test_a_bad_bound_is_named(monkeypatch, bound):
    monkeypatch.setenv("REELCHECK_CACHE_GB", bound)
    with pytest.raises(DiskError, match=f"REELCHECK_CACHE_GB must be a number .* not {bound}"):
        Cache.of_this_node()


def test_the_default_is_in_the_users_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    assert Cache.of_this_node() == Cache(tmp_path / "reelcheck" / "videos", 20 * 10**9)


@pytest.mark.slow
def test_many_files_keep_to_the_bound_and_are_not_listed_at_every_use(tmp_path, monkeypatch):
    cache, listings, listdir = Cache(tmp_path / "videos", 1800), [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listings.append(path) or listdir(path))
    for number in range(1000):
        use(cache, f"{number:03x}", 3)
        assert 3 * len(listdir(cache.folder)) <= cache.max_bytes
    assert len(listings) < 200


def test_many_videos_in_a_folder_are_fingerprinted_by_one_listing(bucket, monkeypatch):
    videos = [f"{bucket}/clips/{number}.mp4" for number in range(100)]
    put({f"{number}.mp4": bytes(number) for number in range(100)}, f"{bucket}/clips")
    expected, asked, fingerprint = (
        {video: locations.fingerprint(video) for video in videos},
        [],
        locations.fingerprint,
    )
    monkeypatch.setattr(
        locations, "fingerprint", lambda video: asked.append(video) or fingerprint(video)
    )
    fingerprints = fingerprint_videos([*videos, absent := f"{bucket}/clips/absent.mp4"])
    assert isinstance(fingerprints.pop(absent), NoSuchFileError)
    assert (fingerprints, asked) == (expected, [absent])
