"""Draw the demo's clips, and write questions whose answers are known from the drawing.

Usage: python draw_clips.py FOLDER
"""

import argparse
import csv
import random
from dataclasses import dataclass
from pathlib import Path

import av
from PIL import Image, ImageDraw

CLIPS = 16
FRAMES = 24
FRAME_RATE = 8
SIDE = 256
SUPERSAMPLING = 3
LETTERS = "ABCD"

COLOURS = {"red": "#e01818", "blue": "#1848f0", "yellow": "#f8d808", "purple": "#9820c8"}
BACKGROUNDS = {"white": "#ffffff", "black": "#000000", "green": "#38a048", "grey": "#909090"}
SHAPES = ("circle", "square", "triangle", "star")
COUNTS = ("one", "two", "three", "four")
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
ENDINGS = ("it disappears", "it grows", "it shrinks", "it turns orange")


@dataclass(frozen=True)
class Scene:
    """What a clip shows: identical shapes cross a plain background, and then change."""

    colour: str
    background: str
    shape: str
    count: str
    direction: str
    ending: str


# A question's category is the field of `Scene` that answers it.
QUESTIONS = {
    "colour": ("What colour is the moving shape at the start?", tuple(COLOURS)),
    "shape": ("Which shape is shown?", SHAPES),
    "background": ("What colour is the background?", tuple(BACKGROUNDS)),
    "count": ("How many shapes are there at the start?", COUNTS),
    "direction": ("In which direction does the shape move?", tuple(DIRECTIONS)),
    "ending": ("What happens to the shape at the end?", ENDINGS),
}


def deal(values: tuple[str, ...], count: int, rng: random.Random) -> list[str]:
    """Return `count` of the values in random order, each about as often as the others."""
    rounds, remainder = divmod(count, len(values))
    return rng.sample([*values * rounds, *rng.sample(values, remainder)], count)


def invent_scenes(rng: random.Random) -> list[Scene]:
    while True:
        fields = {name: deal(options, CLIPS, rng) for name, (_, options) in QUESTIONS.items()}
        scenes = [Scene(**{name: fields[name][i] for name in fields}) for i in range(CLIPS)]
        if len(set(scenes)) == CLIPS:
            return scenes


def draw_shape(
    pen: ImageDraw.ImageDraw, shape: str, x: float, y: float, radius: float, colour: str
) -> None:
    if shape == "circle":
        pen.circle((x, y), radius, colour)
    elif shape == "star":
        turns = [(1 if point % 2 else 0.45) * 1j ** (point * 0.4 + 1) for point in range(10)]
        pen.polygon([(x + 1.2 * radius * z.real, y + 1.2 * radius * z.imag) for z in turns], colour)
    else:
        pen.regular_polygon((x, y, 1.2 * radius), 4 if shape == "square" else 3, fill=colour)


def draw_frame(scene: Scene, progress: float) -> Image.Image:
    side = SIDE * SUPERSAMPLING
    image = Image.new("RGB", (side, side), BACKGROUNDS[scene.background])
    count = COUNTS.index(scene.count) + 1
    radius, colour = side * min(0.14, 0.26 / count), COLOURS[scene.colour]
    if progress > 0.78:  # the ending takes up about the last fifth of the clip
        radius *= {"it disappears": 0, "it grows": 1.55, "it shrinks": 0.4}.get(scene.ending, 1)
        colour = "#ff8000" if scene.ending == "it turns orange" else colour
    dx, dy = DIRECTIONS[scene.direction]
    travelled = 0.48 * (progress - 0.5)
    for lane in range(count if radius else 0):
        across = (lane + 0.5) / count
        x, y = (0.5 + dx * travelled, across) if dx else (across, 0.5 + dy * travelled)
        draw_shape(ImageDraw.Draw(image), scene.shape, x * side, y * side, radius, colour)
    return image.reduce(SUPERSAMPLING)


def write_clip(path: Path, scene: Scene) -> None:
    unfinished = path.with_suffix(".part")
    with av.open(unfinished, "w", format="mp4") as container:
        stream = container.add_stream("libx264", FRAME_RATE, {"qp": "16", "preset": "veryfast"})
        stream.width = stream.height = SIDE
        stream.codec_context.thread_count = 1  # the bytes depend on the number of threads
        for number in range(FRAMES):
            frame = av.VideoFrame.from_image(draw_frame(scene, number / (FRAMES - 1)))  # type: ignore[no-untyped-call]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    unfinished.replace(path)


def question_rows(videos: dict[str, Scene], rng: random.Random) -> list[list[str]]:
    """Return every question for every clip, with the right letters balanced in each category."""
    letters = {category: deal(tuple(LETTERS), CLIPS, rng) for category in QUESTIONS}
    rows = []
    for video, scene in videos.items():
        for category, (question, choices) in QUESTIONS.items():
            gold, letter = getattr(scene, category), letters[category].pop()
            options = rng.sample([choice for choice in choices if choice != gold], 3)
            options.insert(LETTERS.index(letter), gold)
            question_id = f"{Path(video).stem}-{category}"
            rows.append([question_id, video, question, *options, letter, category])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw the demo's clips and questions.")
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)
    videos = {f"clip-{i:02}.mp4": scene for i, scene in enumerate(invent_scenes(rng), start=1)}
    # Always redrawn, so that a clip can never be older than its questions.
    for video, scene in videos.items():
        write_clip(folder / video, scene)
    rows = question_rows(videos, rng)
    with (folder / "questions.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["question_id", "video", "question", *LETTERS, "answer", "category"])
        writer.writerows(rows)
    print(f"Drew {len(videos)} clips with {len(rows)} questions in {folder}")


if __name__ == "__main__":
    main()
