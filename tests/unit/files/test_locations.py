import hashlib
import io
import json
import os
import random
import subprocess
import traceback
from pathlib import Path

import pytest
from huggingface_hub import parse_hf_uri
from hypothesis import given
from hypothesis import strategies as st

from reelcheck import digests
from reelcheck.errors import InputError, SourceUnavailableError
from reelcheck.files import locations
from reelcheck.files.hub import pin
from reelcheck.files.ranged import RangedFile
from reelcheck.files.sources import NoSuchFileError
from reelcheck.job.permissions import Permissions
from reelcheck.planning.checksums import checksum_videos, fingerprint_videos
from tests.support.servers.hub import TOKEN
from tests.unit.files.conftest import put

AWKWARD = "my clips/a @b #1 100%?é.mp4"
NOISE = random.Random(0).randbytes(3 << 20)


def test_every_kind_of_place_reads_alike(publish):
    root = publish({AWKWARD: NOISE, "my clips/q.csv": b"text", "empty.txt": b""})
    folder = locations.parent(file := locations.resolve(f"./x/../{AWKWARD}", root))
    assert (folder, file) == (f"{root}/my clips", f"{root}/{AWKWARD}")
    assert sorted(locations.names_in(folder)) == [AWKWARD.split("/")[1], "q.csv"]
    assert locations.entries_in(root) == {
        "my clips": None,
        "empty.txt": locations.fingerprint(f"{root}/empty.txt"),
    }
    assert locations.checksum(file) == hashlib.sha256(NOISE).hexdigest()
    assert locations.read_bytes(f"{root}/empty.txt", 1) == b""
    assert locations.is_file(file)
    for other in (root, folder, f"{folder}/", f"{root}/no/file", f"{file}/below"):
        assert not locations.is_file(other)
    assert locations.names_in(f"{root}/no/folder") == []
    with locations.open_binary(file) as stream:
        stream.seek(-5, io.SEEK_END)
        assert (stream.read(), stream.read()) == (NOISE[-5:], b"")
        stream.seek(7)
        assert stream.read(3) == NOISE[7:10]
        stream.seek(len(NOISE) + 1)
        assert stream.read() == b""
    with pytest.raises(NoSuchFileError, match=r"/gone\.mp4"):
        locations.read_bytes(f"{root}/gone.mp4", 1)


@given(
    root=st.sampled_from(["hf://datasets/o/n", "hf://o/n", "hf://models/o/n"]),
    revision=st.sampled_from(["", "@v1", "@refs/pr/3", "@refs/convert/parquet", "@a%2Fb"]),
    parts=st.lists(st.text("a @#%", min_size=1, max_size=3), min_size=1, max_size=3),
)
def test_hub_names_are_joined_as_its_client_splits_them(root, revision, parts):
    base = root + revision
    file = locations.resolve("/".join(parts), base)
    expected, found = parse_hf_uri(base), parse_hf_uri(file)
    assert (found.id, found.revision) == (expected.id, expected.revision)
    assert found.path_in_repo == "/".join(parts)
    for _ in range(len(parts) + 1):
        file = locations.parent(file)
    assert file == base
    with pytest.raises(InputError, match=f"leads out of {root}"):
        locations.resolve("../other/file", base)


@pytest.mark.parametrize("root", ["hf://datasets/org/pinned", "hf://org/pinned"])
def test_a_pin_outlasts_its_branch(hub, root, tmp_path):
    hub.publish({AWKWARD: b"old"}, root)
    hub.publish({AWKWARD: b"proposed"}, root, "refs/pr/3")
    pinned = pin(f"{root}/{AWKWARD}")
    hub.publish({AWKWARD: b"new"}, root)
    asked = len(hub.requests)
    assert pin(pinned) == pinned
    assert len(hub.requests) == asked
    locations.download(pinned, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"old"
    assert locations.read_bytes(f"{root}/{AWKWARD}", 9) == b"new"
    assert locations.read_bytes(f"{root}@refs/pr/3/{AWKWARD}", 9) == b"proposed"


@pytest.mark.parametrize("layout", ["videos/{}.mp4", "videos/{}/clip.mp4"])
def test_hub_videos_are_checksummed_from_the_listing(hub, checksum_store, layout):
    files = {layout.format(number): b"%d" % number for number in range(1000)}
    root = pin(hub.publish(files))
    fingerprints = fingerprint_videos(f"{root}/{name}" for name in files)
    versions = checksum_videos(fingerprints, {}, checksum_store)
    assert {video: version.checksum for video, version in versions.items()} == {
        f"{root}/{name}": hashlib.sha256(content).hexdigest() for name, content in files.items()
    }
    absent = fingerprint_videos(
        f"{root}/{other}{name}" for name in files for other in ("x/", "videos/")
    )
    assert all(isinstance(error, NoSuchFileError) for error in absent.values())
    assert len(hub.requests) < 70
    assert not hub.downloads


def test_a_hub_download_is_verified_and_a_bad_one_is_not_kept(hub, checksum_store, cache):
    video = pin(hub.publish({"a.mp4": b"right"}) + "/a.mp4")
    version = checksum_videos(fingerprint_videos([video]), {}, checksum_store)[video]
    hub.blobs[version.checksum] = b"wrong"
    with pytest.raises(InputError, match=r"a\.mp4: changed"), version.on_disk():
        pass
    assert not list(cache.folder.iterdir())


def test_a_dropped_download_goes_on_where_it_was(hub):
    file = hub.publish({"a.mp4": NOISE}) + "/a.mp4"
    hub.drop_after = 700_000
    assert locations.read_bytes(file, len(NOISE)) == NOISE
    assert len(hub.downloads) == 5
    hub.drop_after = 0
    with pytest.raises(SourceUnavailableError, match="the Hub does not answer"):
        locations.checksum(file)


def test_an_object_that_is_replaced_midway_is_not_spliced(bucket):
    with locations.open_binary(put({"a": NOISE}, bucket) + "/a") as stream:
        assert stream.read(1) == NOISE[:1]
        put({"a": NOISE[::-1]}, bucket)
        stream.seek(len(NOISE) - 1)
        with pytest.raises(InputError, match="changed while it was being read"):
            stream.read()


@given(moves=st.lists(st.tuples(st.integers(0, 60), st.integers(0, 30))), lasts=st.integers(1, 9))
def test_a_ranged_file_reads_as_a_file_does_however_often_it_drops(moves, lasts):
    content = NOISE[:50]

    def blocks(start):
        for number, at in enumerate(range(start, len(content), 7)):
            if number == lasts:
                raise SourceUnavailableError
            yield content[at : at + 7]

    stream = io.BufferedReader(RangedFile(blocks, lambda: len(content)), 4)
    for start, count in moves:
        stream.seek(start)
        assert stream.read(count) == content[start : start + count]


@pytest.mark.parametrize("action", [locations.is_file, locations.checksum])
def test_refusals_name_their_cause_and_never_the_token(hub, monkeypatch, action):
    root = hub.publish({"a.mp4": b"x"})
    hub.gated.add(gated := hub.publish({"a.mp4": b"x"}))
    for location, token, cause in [
        ("hf://datasets/org/absent/a.mp4", "hf_secret", "no such repository, or it is private"),
        (f"{root}@v9/a.mp4", "hf_secret", "no such revision"),
        (f"{root}@{'0' * 40}/a.mp4", "hf_secret", "no such revision"),
        (f"{gated}/a.mp4", "hf_secret", "gated; accept its terms"),
        (f"{root}/a.mp4", "hf_secret\v!", "check HF_TOKEN"),
        ("hf://datasets/org", "hf_secret", "not of the form"),
    ]:
        monkeypatch.setenv("HF_TOKEN", token)
        with pytest.raises(InputError, match=cause) as caught:
            action(location)
        assert str(caught.value).startswith(location.removesuffix("/a.mp4"))
        assert token[:9] not in "".join(traceback.format_exception(caught.value, limit=0))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert action(pin(f"{gated}/a.mp4"))


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_is_not_taken_for_absence_and_is_waited_out_once(hub, status):
    root = hub.publish({"a.mp4": b"x"})
    file = pin(f"{root}/a.mp4")
    hub.failure = status
    with pytest.raises(SourceUnavailableError, match=f"the Hub answers {status}"):
        fingerprint_videos(f"{file}{number}" for number in range(500))
    assert len(hub.requests) < 20
    for action, location in [
        (locations.is_file, file),
        (locations.checksum, file),
        (pin, root),
    ]:
        with pytest.raises(SourceUnavailableError):
            action(location)


@pytest.mark.slow
def test_the_command_reads_questions_from_the_hub_without_the_run_extra(hub):
    root = hub.publish({"q.csv": b"question_id,video,question,A,B\nq1,a.mp4,What?,cat,dog\n"})
    done = subprocess.run(
        ["reelcheck", "questions", f"{root}/q.csv"],
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(done.stdout)["options"] == ["cat", "dog"]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "huggingface_hub" in imported
    assert not imported & {"av", "torch", "transformers", "ray", "PIL"}


def test_a_cluster_may_read_the_hub_but_no_other_host():
    permissions = Permissions(store="s3://store")
    permissions.require_location("hf://datasets/org/name/q.csv")
    with pytest.raises(InputError, match="must be in S3 or on the Hub"):
        permissions.require_location("https://example.invalid/q.csv")


def test_fingerprints_keep_the_text_that_stored_checksums_are_found_by(publish):
    root = publish({"a.mp4": b"abc", "q.csv": b"abc", "v/1.jpg": b"abc"})
    video, table, folder = (f"{root}/{name}" for name in ("a.mp4", "q.csv", "v"))
    sha256 = hashlib.sha256(b"abc").hexdigest()

    def expected(file):
        if root.startswith("s3://"):
            return '"900150983cd24fb0d6963f7d28e17f72":3'
        if root.startswith("hf://"):
            in_git = "git:f2ba8f84ab5c1bce84a7b441cb1959cfc7093b7f:3"
            return in_git if file == table else f"sha256:{sha256}:3"
        return f"{Path(file).stat().st_mtime_ns}:{Path(file).stat().st_ctime_ns}:3"

    frames = digests.of_values({"1.jpg": expected(f"{folder}/1.jpg")})
    if root.startswith("hf://"):
        frames = f"sha256:{digests.of_values(sha256)}"
    found = fingerprint_videos([video, table, folder]).values()
    assert list(map(str, found)) == [expected(video), expected(table), f"{frames}:frames:3"]
