import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling, Window
from tests.support.clips import write_clip

SCRIPT = Path(__file__).parents[3] / "examples" / "demo" / "draw_clips.py"
RGB = {
    **{"red": (255, 0, 0), "blue": (0, 0, 255), "yellow": (255, 255, 0), "purple": (160, 0, 200)},
    **{"white": (255,) * 3, "black": (0,) * 3, "green": (0, 160, 0), "grey": (128,) * 3},
}


def draw(folder):
    subprocess.run([sys.executable, SCRIPT, folder], check=True)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    files = draw(folder)
    return folder, files, list(csv.DictReader(files["questions.csv"].decode().splitlines()))


def describe(path):
    """The answers, as measured in the decoded pixels."""
    clip = decode_clip(path, Window(), {"v": Sampling("even", 3)})
    first, middle, last = (image.astype(int) for image in clip.images.values())
    before, during, after = (abs(i - first[0, 0]).sum(axis=2) > 90 for i in (first, middle, last))
    labels, count = ndimage.label(ndimage.binary_opening(before))
    share = (labels == 1)[ndimage.find_objects(labels)[0]].mean()
    shapes = {"square": 1, "circle": 0.785, "triangle": 0.54, "star": 0.42}
    dy, dx = np.subtract(ndimage.center_of_mass(during), ndimage.center_of_mass(before))
    moves = {"left": -dx, "right": dx, "up": -dy, "down": dy}
    areas = {"it disappears": 0, "it shrinks": 0.16, "it turns orange": 1, "it grows": 2.4}

    def nearest(table, value):
        return min(table, key=lambda name: np.abs(np.subtract(table[name], value)).sum())

    return {
        "colour": nearest(RGB, np.median(first[before], axis=0)),
        "background": nearest(RGB, first[0, 0]),
        "shape": nearest(shapes, share),
        "count": ["one", "two", "three", "four"][count - 1],
        "direction": max(moves, key=moves.get),
        "ending": nearest(areas, after.sum() / before.sum()),
    }


@pytest.mark.slow
def test_the_demos_answers_are_true_of_its_pictures(demo):
    folder, _, rows = demo
    seen = {video: describe(folder / video) for video in {row["video"] for row in rows}}
    for row in rows:
        assert row[row["answer"]] == seen[row["video"]][row["category"]], row["question_id"]


@pytest.mark.slow
def test_the_demo_has_distinct_clips_and_balanced_letters(demo):
    _, files, rows = demo
    assert len({files[row["video"]] for row in rows}) == 16
    assert set(Counter(row["video"] for row in rows).values()) == {6}
    letters = Counter((row["category"], row["answer"]) for row in rows)
    for category in {row["category"] for row in rows}:
        counts = [letters[category, letter] for letter in "ABCD"]
        assert max(counts) - min(counts) <= 1


@pytest.mark.slow
def test_drawing_the_demo_again_gives_the_same_bytes(demo, tmp_path):
    assert draw(tmp_path) == demo[1]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_test_clips_bytes_follow_its_seed(tmp_path, suffix):
    clips = [write_clip(tmp_path / f"a.{suffix}", seed=seed).read_bytes() for seed in (1, 1, 2)]
    assert clips[0] == clips[1] != clips[2]
