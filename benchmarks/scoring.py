"""Time the shared-prefix path beside the plain one: same weights, precision, frames and run."""

import argparse
import itertools
import time
from collections.abc import Sequence
from typing import get_args

import numpy as np
import torch
from numpy.typing import NDArray

from reelcheck.models.scorer import load_scorer
from reelcheck.models.types import OptionScores, Precision, Prompt, Scorer, ScorerConfig
from reelcheck.video.types import DecodedClip, Sampling, ViewFrames
from reelcheck.video.views import frame_positions

VIEWS = {
    "base": Sampling("even", 16),
    "shifted": Sampling("centred", 8),
    "dense": Sampling("even", 24),
    "reversed": Sampling("reversed", 8),
}
# Questions a clip, and the least speed-up expected there.
TARGETS = {1: None, 4: 3.6, 29: 18.0}
# Long enough that views share frames only where their spacing makes them, as in real videos.
CLIP_FRAMES, RATE = 2773, 30
COLOURS = {"red": (220, 30, 30), "green": (30, 160, 60), "blue": (30, 60, 220)}

Scores = dict[str, list[OptionScores]]


def draw_frame(index: int) -> NDArray[np.uint8]:
    frame = np.full((360, 640, 3), 235, np.uint8)
    for lane, colour in enumerate(COLOURS.values()):
        left = 540 * index * (lane + 1) // (3 * CLIP_FRAMES)
        frame[10 + 120 * lane : 110 + 120 * lane, left : left + 100] = colour
    return frame


def draw_clip() -> DecodedClip:
    indices = {name: frame_positions(sampling, CLIP_FRAMES) for name, sampling in VIEWS.items()}
    return DecodedClip(
        images={index: draw_frame(index) for index in set().union(*indices.values())},
        views={name: ViewFrames(at, tuple(i / RATE for i in at)) for name, at in indices.items()},
        start=0.0,
        duration=CLIP_FRAMES / RATE,
    )


def write_questions() -> list[Prompt]:
    kinds = {
        "Where is the {} square {}?": ("left", "right", "in the middle", "not shown"),
        "Which way does the {} square move {}?": ("left", "right", "up", "down"),
        "How many {} squares are there {}?": ("one", "two", "three", "none"),
        "Is the {} square ahead {}?": ("yes", "no", "it is level", "it is hidden"),
    }
    moments = ("at the start", "halfway through", "at the end")
    return [
        Prompt(wording.format(colour, moment), options)
        for moment, colour, (wording, options) in itertools.product(moments, COLOURS, kinds.items())
    ]


def timed(scorer: Scorer, clip: DecodedClip, prompts: Sequence[Prompt]) -> tuple[Scores, float]:
    start = time.perf_counter()
    scores = scorer.score(clip, dict.fromkeys(clip.views, prompts))
    return scores, time.perf_counter() - start


def load_warm(config: ScorerConfig, clip: DecodedClip, prompt: Prompt) -> Scorer:
    scorer = load_scorer(config)
    if scorer.route != config.route:
        raise SystemExit(" ".join(scorer.warnings))
    # The first call also pages the weights in and picks kernels.
    two_frames = ViewFrames(clip.views["base"].indices[:2], clip.views["base"].timestamps[:2])
    sample = DecodedClip(clip.images, {"base": two_frames}, clip.start, clip.duration)
    scorer.score(sample, {"base": [prompt]})
    return scorer


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM2-256M-Video-Instruct")
    parser.add_argument("--precision", default="float32", choices=get_args(Precision))
    parser.add_argument("--frame-size", type=int, default=256)
    parser.add_argument(
        "--plain-questions",
        type=int,
        default=2,
        choices=range(1, max(TARGETS) + 1),
        metavar="N",
        help="time the plain path on this many questions, and multiply (default: 2)",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    clip, questions = draw_clip(), write_questions()[: max(TARGETS)]
    settings = {"precision": arguments.precision, "frame_size": arguments.frame_size}
    fast, plain = (
        load_warm(ScorerConfig(arguments.model, route=route, **settings), clip, questions[0])
        for route in ("shared-prefix", "plain")
    )
    cuda = torch.cuda.is_available()
    device = torch.cuda.get_device_name() if cuda else f"{torch.get_num_threads()} CPU threads"
    print(f"{arguments.model}, {arguments.precision}, {arguments.frame_size} px, {device}")
    shown = sum(view.frames for view in VIEWS.values())
    print(f"{shown} frames in {len(VIEWS)} views, {len(clip.images)} of them distinct")

    # Spread out, so that questions from the first and the last pack are both compared.
    sampled = np.linspace(0, len(questions) - 1, arguments.plain_questions, dtype=int).tolist()
    reference, seconds = timed(plain, clip, [questions[number] for number in sampled])
    plain_seconds = seconds / len(sampled)
    print(f"plain path: {plain_seconds:.1f} s a question, timed on {len(sampled)} and multiplied\n")

    print("questions   plain s   shared s   speed-up   target")
    differences, missed = [], False
    for count, target in TARGETS.items():
        scores, seconds = timed(fast, clip, questions[:count])
        gain = count * plain_seconds / seconds
        verdict = f"{target}x, {'met' if gain >= target else 'MISSED'}" if target else "-"
        missed |= gain < (target or 0)
        row = f"{count:9} {count * plain_seconds:9.1f} {seconds:10.1f} {gain:9.1f}x   {verdict}"
        print(row, flush=True)
        differences += [
            np.abs(np.subtract(scores[view][number].probabilities, expected.probabilities)).max()
            for view in VIEWS
            for number, expected in zip(sampled, reference[view], strict=True)
            if number < count
        ]
    print(f"\nlargest difference in a probability: {max(differences):.1e}")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
