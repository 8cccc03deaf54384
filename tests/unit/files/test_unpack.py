import gzip
import io
import random
import stat
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelcheck import digests
from reelcheck.errors import InputError
from reelcheck.files import locations, s3
from reelcheck.files.archives.unpack import unpack_archives
from tests.support.commands import reelcheck
from tests.unit.files.conftest import put

_random = random.Random(0)
LITE = {f"videos/trailers/A [film] é {n}.mp4": _random.randbytes(3000) for n in range(6)}
REST = {f"videos/{n}.mp4": _random.randbytes(1024 * n) for n in range(8)}
MAC = {"__MACOSX/videos/._1.mp4": b"x", "videos/._1.mp4": b"x"}


def as_tar(files, **attributes):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            for attribute, value in {"size": len(data), **attributes}.items():
                setattr(info, attribute, value)
            archive.addfile(info, io.BytesIO(data))
    return content.getvalue()


def as_zip(files, mode=stat.S_IFREG):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def pieces(content, size):
    return [content[start : start + size] for start in range(0, len(content), size)]


def herbench():
    """Two whole archives, cut into one series of parts."""
    parts = pieces(as_tar(LITE), 8192) + pieces(as_tar(REST), 8192)
    return {f"videos.tar.part.{number:02d}": part for number, part in enumerate(parts)}


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_archives_are_found_by_globs_and_unpacked_once(publish, tmp_path):
    archives = {
        "a/1.zip": as_zip({"zip/": b"", "zip\\a.mp4": b"a"} | MAC),
        "b/2.tar": as_tar({"./tar/b.mp4": b"b"} | MAC),
        "b/3.tgz": gzip.compress(as_tar({"gz/c.mp4": b"c"})),
        "c [1].zip": as_zip({"d.mp4": b"d"}),
    }
    root, out = publish(archives | herbench()), tmp_path / "out"
    arguments = ("unpack", f"{root}/[ab]/*", f"{root}/c [1].zip", f"{root}/*.part.*", "--to", out)
    expected = {"zip/a.mp4": b"a", "tar/b.mp4": b"b", "gz/c.mp4": b"c", "d.mp4": b"d"} | LITE | REST
    assert "part.00 to videos.tar.part.08: 14 written, 0 already" in reelcheck(*arguments).out
    assert contents(out) == expected
    (out / "videos/3.mp4").write_bytes(b"cut short by another tool")
    assert "videos/3.mp4 differs from the one that is in" in reelcheck(*arguments).err
    (out / "videos/3.mp4").unlink()
    again = reelcheck(*arguments)
    assert (again.code, again.out.count(" 0 written, 1 already there")) == (0, 4)
    assert "1 written, 13 already there" in again.out
    assert contents(out) == expected


def test_the_first_archive_of_a_series_is_whole_alone(tmp_path):
    root = put(herbench(), str(tmp_path))
    assert reelcheck("unpack", f"{root}/videos.tar.part.0[0-3]", "--to", tmp_path / "out").code == 0
    assert contents(tmp_path / "out") == LITE


@pytest.mark.parametrize(
    ("content", "suffixes"),
    [
        (as_zip(LITE), "zip.001 zip.002 zip.003"),
        (gzip.compress(as_tar(LITE)), "tar.gz.part_aa tar.gz.part_ab tar.gz.part_ac"),
    ],
    ids=["zip", "tar.gz"],
)
def test_other_ways_to_number_parts(tmp_path, content, suffixes):
    parts = zip(suffixes.split(), pieces(content, 8000), strict=True)
    root = put({f"v.{suffix}": part for suffix, part in parts}, str(tmp_path))
    assert reelcheck("unpack", f"{root}/v.*", "--to", tmp_path / "out").code == 0
    assert contents(tmp_path / "out") == LITE


@pytest.mark.parametrize("number", range(9))
def test_a_missing_part_is_an_error(tmp_path, number):
    parts = herbench()
    del parts[f"videos.tar.part.{number:02d}"]
    done = reelcheck("unpack", put(parts, str(tmp_path)) + "/videos.*", "--to", tmp_path / "out")
    assert done.code == 2
    assert (f"part.{number:02d}: this part is missing" if number < 8 else "cut short") in done.err


@settings(max_examples=150)
@given(
    name=st.sampled_from([*herbench(), "a.zip", "a.tgz", "a.tar"]),
    lost=st.integers(1, 45_000) | st.integers(1, 16).map(lambda blocks: 512 * blocks),
)
@pytest.mark.slow
def test_a_cut_file_never_yields_a_wrong_file_or_quietly_fewer(name, lost):
    whole = LITE | REST
    archives = herbench()
    if name not in archives:
        pack = {"a.zip": as_zip, "a.tar": as_tar}.get(name, lambda f: gzip.compress(as_tar(f)))
        archives = {name: pack(whole)}
    archives[name] = archives[name][:-lost]
    with tempfile.TemporaryDirectory() as folder:
        try:
            list(unpack_archives([put(archives, f"{folder}/in") + "/*"], f"{folder}/out"))
        except InputError:
            assert contents(f"{folder}/out").items() <= whole.items()
        else:  # only padding was lost
            assert contents(f"{folder}/out") == whole


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_tar({"../a": b"x"}), "outside the destination"),
        (as_tar({"/a": b"x"}), "outside the destination"),
        (as_zip({"b\\..\\..\\a": b"x"}), "outside the destination"),
        (as_tar({"a": b""}, type=tarfile.SYMTYPE, linkname="b"), "is a link"),
        (as_tar({"a": b""}, type=tarfile.LNKTYPE, linkname="b"), "is a link"),
        (as_zip({"a": b"b"}, stat.S_IFLNK), "is a link"),
        (flipped(as_zip(LITE), 1000), "Bad CRC"),
        (flipped(as_tar(REST), 512), "bad checksum"),
        (flipped(gzip.compress(as_tar({"a": b"x"})), -5), "CRC check failed"),
        (as_tar({"a": b"x"})[:1024], "its end is missing"),
        (as_tar({"a/" * 1500 + "v": b"x"}), "1,500 folders deep, and the limit is 100"),
        (as_zip({"a/" * 1500 + "v": b"x"}), "1,500 folders deep, and the limit is 100"),
        (as_zip({}), "holds no files"),
        (b"version https://git-lfs.github.com/spec/v1", "no zip, tar or tar.gz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_named_and_writes_nothing(tmp_path, content, cause):
    done = reelcheck(
        "unpack", put({"in": content}, str(tmp_path)) + "/in", "--to", tmp_path / "a/b"
    )
    assert done.code == 2
    assert done.err.startswith(f"error: {tmp_path}/in: ")
    assert cause in done.err
    assert list(contents(tmp_path)) == ["in"]


def test_namesakes_and_globs_that_match_nothing_are_refused(tmp_path):
    root = put({"1.zip": as_zip({"a": b"1"}), "2.zip": as_zip({"a": b"2"})}, str(tmp_path))
    assert "*.tar: no such file" in reelcheck("unpack", f"{root}/*.tar", "--to", root).err
    assert "its a differs from the one in" in reelcheck("unpack", f"{root}/*.zip", "--to", root).err


def test_what_a_killed_command_left_is_taken_over(tmp_path):
    left = f"out/.{digests.short(digests.of_values('a'))}.unpacking"
    root = put({"1.zip": as_zip({"a": b"whole"}), left: b"half of it"}, str(tmp_path))
    assert reelcheck("unpack", f"{root}/1.zip", "--to", f"{root}/out").code == 0
    assert contents(tmp_path / "out") == {"a": b"whole"}


def test_unpacking_into_s3_leaves_no_half_file_and_resumes(bucket, hub):
    files = LITE | {"large.mp4": random.Random(1).randbytes(9 << 20), "empty": b""}
    whole = as_tar(files)
    cut = hub.publish({"v.tar": whole[: 9 << 20]})
    assert reelcheck("unpack", f"{cut}/v.tar", "--to", f"{bucket}/out/").code == 2
    assert not locations.is_file(f"{bucket}/out/large.mp4")
    assert "Uploads" not in s3.client().list_multipart_uploads(Bucket=s3.bucket_and_key(bucket)[0])
    arguments = ("unpack", hub.publish({"v.tar": whole}) + "/v.tar", "--to", f"{bucket}/out")
    assert "2 written, 6 already there" in reelcheck(*arguments).out
    assert "0 written, 8 already there" in reelcheck(*arguments).out
    assert {name: locations.read_bytes(f"{bucket}/out/{name}", 1 << 24) for name in files} == files


def test_no_file_is_dropped_or_replaced_for_a_namesake(tmp_path):
    contents_by_name = {"1.tar": b"AAAA", "2.tar": b"BBBB", "3.tar": b"longer"}
    root = put({name: as_tar({"v": v}) for name, v in contents_by_name.items()}, str(tmp_path))
    for pattern in ("[12].tar", "3.tar"):
        assert "its v differs" in reelcheck("unpack", f"{root}/{pattern}", "--to", f"{root}/o").err
    assert contents(tmp_path / "o") == {"v": b"AAAA"}


@pytest.mark.parametrize("pack", [as_zip, as_tar])
@pytest.mark.parametrize("place", ["tmp_path", pytest.param("bucket", marks=pytest.mark.server)])
def test_another_file_of_the_same_size_is_not_already_there(request, tmp_path, pack, place):
    root = put({"1": pack({"v": b"AAAA"}), "2": pack({"v": b"AAAB"})}, str(tmp_path))
    out = f"{request.getfixturevalue(place)}/out"
    assert "1 written" in reelcheck("unpack", f"{root}/1", "--to", out).out
    other = reelcheck("unpack", f"{root}/2", "--to", out)
    assert (other.code, other.out) == (2, "")
    assert "its v differs from the one that is in" in other.err
    assert "1 already there" in reelcheck("unpack", f"{root}/1", "--to", out).out
