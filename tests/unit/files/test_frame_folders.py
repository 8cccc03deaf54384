import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from reelcheck.errors import InputError, VideoError
from reelcheck.files.frame_folders import frames_among
from reelcheck.files.sources import Fingerprint, NoSuchFileError
from reelcheck.files.versions import video_on_disk
from reelcheck.planning.checksums import checksum_videos, fingerprint_videos
from reelcheck.video.cut import cut_clip
from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling, Window
from tests.support.clips import draw_frame, read_number
from tests.unit.files.conftest import put
from tests.unit.video.checks import assert_exact, steady
from tests.unit.video.test_cuts import assert_shows

STRAYS = {"v/.DS_Store": b"x", "v/._1.jpg": b"x", "v/Thumbs.db": b"x", "v/notes.txt": b"x"}


def picture(number, kind="JPEG", size=(64, 48), mode="RGB", **options):
    content = io.BytesIO()
    Image.fromarray(draw_frame(number, size=size)).convert(mode).save(content, kind, **options)
    return content.getvalue()


def frames(count, name="v/{:05d}.jpg", kind="JPEG"):
    return {name.format(number + 1): picture(number, kind) for number in range(count)}


def planned(folder, checksum_store, rate=3):
    return checksum_videos(fingerprint_videos([folder]), {folder: rate}, checksum_store)[folder]


def test_a_folder_is_decoded_and_cut_as_a_video_is(publish, checksum_store, tmp_path):
    version = planned(publish(frames(20, "v/frame{}.JPG") | STRAYS) + "/v", checksum_store)
    local = planned(put(frames(20), str(tmp_path / "copy")) + "/v", checksum_store)
    assert version.checksum == local.checksum
    with version.on_disk() as path:
        assert assert_exact(path, steady(20, 3)).duration == 20 / 3
        clip = decode_clip(path, Window(1, 3), {"all": Sampling("even", 6)})
        assert sorted(clip.images) == [3, 4, 5, 6, 7, 8]
        cut = cut_clip(path, Window(1, 3, end_frame=7), tmp_path / "cut.mp4")
        assert_shows(cut, range(3, 7), steady(4, 3))


@pytest.mark.parametrize("rate", [0.001, 0.5, 29.97, 30000 / 1001, 1000])
def test_png_frames_keep_every_pixel_and_their_times(tmp_path, checksum_store, rate):
    folder = put(frames(5, "v/{}.png", "PNG"), str(tmp_path)) + "/v"
    with planned(folder, checksum_store, rate).on_disk() as path:
        clip = decode_clip(path, Window(), {"all": Sampling("even", 5)})
    assert clip.views["all"].timestamps == pytest.approx(steady(5, rate), rel=1e-9)
    assert all(np.array_equal(clip.images[n], draw_frame(n)) for n in range(5))


@pytest.mark.parametrize(
    ("kind", "variants"),
    [
        (
            "JPEG",
            [{}, {"size": (161, 99)}, {"mode": "L"}, {"progressive": True}, {"size": (32, 24)}],
        ),
        ("PNG", [{}, {"size": (161, 99)}, {"mode": "L"}, {"mode": "RGBA"}, {"mode": "P"}]),
    ],
)
def test_frames_may_differ_in_size_and_coding(tmp_path, checksum_store, kind, variants):
    files = {f"v/{n}.jpg": picture(n, kind, **options) for n, options in enumerate(variants)}
    with planned(put(files, str(tmp_path)) + "/v", checksum_store).on_disk() as path:
        clip = decode_clip(path, Window(), {"all": Sampling("even", 5)})
    assert [read_number(clip.images[n]) for n in range(5)] == [0, 1, 2, 3, 4]
    assert {image.shape for image in clip.images.values()} == {(48, 64, 3)}


def test_the_checksum_covers_bytes_order_and_rate(tmp_path, checksum_store):
    folder = put(frames(3), str(tmp_path)) + "/v"
    versions = [planned(folder, checksum_store), planned(folder, checksum_store, 4)]
    put({"v/00001.jpg": picture(1), "v/00002.jpg": picture(0)}, str(tmp_path))
    versions.append(planned(folder, checksum_store))
    put({"v/00003.jpg": picture(9)}, str(tmp_path))
    versions.append(planned(folder, checksum_store))
    assert len({version.checksum for version in versions}) == 4
    with pytest.raises(InputError, match="changed since"), versions[0].on_disk():
        pass


def test_frames_are_fetched_once(bucket, s3_reads, checksum_store):
    folder = put(frames(4), bucket) + "/v"
    for _ in range(2):
        with planned(folder, checksum_store).on_disk() as path:
            assert_exact(path, steady(4, 3))
    assert sorted(s3_reads) == list(frames(4))


def test_the_hubs_frames_are_planned_without_a_download(hub, checksum_store):
    assert planned(hub.publish(frames(4)) + "/v", checksum_store).rate == 3
    assert not hub.downloads


@pytest.mark.parametrize("damage", [b"", b"<html>", picture(1)[:-200], picture(1, "PNG")], ids=len)
def test_a_damaged_frame_fails_its_video_and_not_the_plan(publish, checksum_store, cache, damage):
    version = planned(publish(frames(3) | {"v/00002.jpg": damage}) + "/v", checksum_store)
    with pytest.raises(VideoError, match=r"/v: its frames? .*00002\.jpg"), video_on_disk(version):
        pass
    assert not list(cache.folder.iterdir())


def test_every_folder_without_a_rate_is_named_and_files_need_none(tmp_path, checksum_store):
    root = put(frames(1, "a/{}.jpg") | frames(1, "b/{}.jpg") | {"c.mp4": b"x"}, str(tmp_path))
    fingerprints = fingerprint_videos(f"{root}/{name}" for name in ("a", "b", "c.mp4"))
    with pytest.raises(InputError, match=r"2 problems:\n.*/a: .*`fps` column.*\n.*/b: "):
        checksum_videos(fingerprints, {f"{root}/b": 0}, checksum_store)
    version = checksum_videos(fingerprints, dict.fromkeys(fingerprints, 3), checksum_store)[
        f"{root}/c.mp4"
    ]
    with version.on_disk() as path:
        assert path == Path(root, "c.mp4")


def test_what_is_absent_is_told_from_what_is_unfit(publish):
    root = publish({"notes/a.txt": b"x"})
    absent, unfit = fingerprint_videos([f"{root}/note", f"{root}/notes"]).values()
    assert (type(absent), type(unfit)) == (NoSuchFileError, InputError)
    assert "no .jpg or .png frames" in str(unfit)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1.jpg 2.png", "one kind, not 1.jpg and 2.png"),
        ("1.jpg 2.jpg 3.webp", "one kind"),
        ("1.jpg clip.mp4", "one kind"),
        ("1.jpg 01.jpg", "order of 01.jpg and 1.jpg is not clear"),
        ("1.jpg 2.jpg cover.jpg", "not clear"),
        ("a1.jpg b2.jpg", "not clear"),
        ("cam1_1.jpg cam1_2.jpg cam2_1.jpg", "not clear"),
        ("0.5.jpg 0.25.jpg 1.0.jpg", "not clear"),
        ("1.jpg 2.jpg 4.jpg", "missing between 2.jpg and 4.jpg"),
    ],
)
def test_a_doubtful_folder_is_refused(names, cause):
    with pytest.raises(InputError, match=f"^/v: .*{cause}"):
        frames_among(dict.fromkeys(names.split(), Fingerprint("v", 1)), "/v")


@given(
    name=st.sampled_from(["{}.png", "{:05d}.jpg", "s01e02_{}.JPEG", "frame{}_720p.jpg"]),
    first=st.integers(0, 200),
    step=st.sampled_from([1, 5, 100 / 3]),
    order=st.integers(1, 30).flatmap(lambda count: st.permutations(range(count))),
)
def test_frames_are_in_the_order_of_their_numbers(name, first, step, order):
    names = [name.format(first + round(place * step)) for place in range(len(order))]
    assert list(frames_among({names[place]: Fingerprint("v", 1) for place in order}, "/v")) == names
