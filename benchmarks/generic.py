"""Times the generic shared-prefix path against the plain path, on a model without a family.

Run: python -m benchmarks.generic
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.scoring import load_warm, part_of, plan_batch, run
from reelcheck.calls.views import View
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.video.types import Sampling

QUESTIONS, LEAST_SPEED_UP = 29, 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument(
        "--frames", type=int, help="use one view of this many, not the default four"
    )
    parser.add_argument(
        "--plain-questions",
        type=int,
        default=1,
        choices=range(1, QUESTIONS + 1),
        metavar="N",
        help="time the plain path on this many questions, and multiply (default: 1)",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        namespace = Namespace(open_store(scratch), "default")
        batch = plan_batch(Path(scratch), namespace, {"name": "model", "model": options.model})
        if options.frames:
            view = View("base", Sampling("even", options.frames))
            calls = [call._replace(view=view) for call in batch.calls if call.view.name == "base"]
            batch = replace(batch, calls=calls)
        sample = part_of(batch, range(QUESTIONS)[-options.plain_questions :])
        reference, (decoding, scoring, storing) = run(load_warm(batch, "plain"), sample, namespace)
        scores, parts = run(load_warm(batch, "shared-prefix"), batch, namespace)
    plain, shared = decoding + storing + scoring * QUESTIONS / options.plain_questions, sum(parts)
    difference = max(np.abs(np.subtract(scores[key], p)).max() for key, p in reference.items())
    print(
        f"{QUESTIONS} questions: shared prefix {shared:.0f} s, plain {plain:.0f} s, "
        f"{plain / shared:.1f}x (target {LEAST_SPEED_UP}x). "
        f"Largest difference in a probability: {difference:.1e}"
    )
    sys.exit("The target was missed." if plain / shared < LEAST_SPEED_UP else 0)


if __name__ == "__main__":
    main()
