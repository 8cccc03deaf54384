"""Times Reelcheck, lmms-eval and llama-server, each answering 1, 4 and 29 questions on a clip.

Run: python -m benchmarks.scoring
A time is the CPU time of all processes from the video file to the last answer. Loading, which
ends with one question on one frame, is timed apart. Nothing is multiplied.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from benchmarks import contestants
from benchmarks.llama_peer import llama_server
from benchmarks.workload import Answer, Answerer, Workload, cpu_seconds, decode_and_answer

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
OURS, LMMS_EVAL, LLAMA_SERVER, PLAIN = "reelcheck", "lmms-eval", "llama-server", "plain"
# For each number of questions a clip, the least speed-up over lmms-eval.
TARGETS = {1: 1.0, 4: 1.0, 29: 25.0}

Timing = dict  # "loading" and "seconds", and the "answers"


def measure(
    contestant: AbstractContextManager[Answerer], workload: Workload, files: Mapping[int, Path]
) -> None:
    """Time a contestant at each number of questions, and write each timing to its file."""
    started = cpu_seconds()
    with contestant as answerer:
        decode_and_answer(answerer, workload.warm_up)
        loading = cpu_seconds() - started
        for count, file in files.items():
            started, answers = cpu_seconds(), decode_and_answer(answerer, workload.first(count))
            timing = {"loading": loading, "seconds": cpu_seconds() - started, "answers": answers}
            file.write_text(json.dumps(timing))


def report(timings: Mapping[tuple[str, int], Timing]) -> list[str]:
    """Print the timings, and return the targets that they miss or cannot show."""
    answers = {key: [Answer(*a) for a in timing["answers"]] for key, timing in timings.items()}
    print("questions | contestant | CPU s | over ours | loading | prompt tokens | same as ours")
    for (name, count), timing in timings.items():
        ours, tokens = timings.get((OURS, count)), sum(a.tokens for a in answers[name, count])
        ratio = f"{timing['seconds'] / ours['seconds']:.2f}x" if ours else "-"
        same = contestants.agreement(answers[OURS, count], answers[name, count]) if ours else "-"
        seconds, loading = f"{timing['seconds']:.1f}", f"{timing['loading']:.1f}"
        print(count, name, seconds, ratio, loading, tokens, same, sep=" | ")
    missed = []
    for count, target in TARGETS.items():
        ours, theirs = (OURS, count), (LMMS_EVAL, count)
        if not {ours, theirs} <= timings.keys():
            missed.append(f"At {count}, Reelcheck or lmms-eval has not been timed.")
        elif [a[:2] for a in answers[ours]] != [a[:2] for a in answers[theirs]]:
            missed.append(f"At {count}, lmms-eval's letters or token counts differ from ours.")
        elif timings[theirs]["seconds"] < target * timings[ours]["seconds"]:
            missed.append(f"At {count}, the speed-up over lmms-eval is below {target:g}.")
    return missed


def main() -> None:
    names = (OURS, LMMS_EVAL, LLAMA_SERVER, PLAIN)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lmms-eval", default=".tools/lmms-eval/bin/python", metavar="PYTHON")
    parser.add_argument("--llama-server", default=".tools/llama/bin/llama-server", metavar="PATH")
    parser.add_argument("--frames", type=int, default=8)
    parser.add_argument("--questions", nargs="+", type=int, choices=TARGETS, default=TARGETS)
    parser.add_argument(
        "--only",
        nargs="*",
        choices=names,
        default=names[:3],
        help="time only these; plain is Reelcheck's plain route, one forward pass a question",
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the timings here, and show earlier ones"
    )
    options = parser.parse_args()
    starts = {
        OURS: partial(contestants.reelcheck, route="shared-prefix"),
        LMMS_EVAL: partial(contestants.lmms_eval, python=options.lmms_eval),
        LLAMA_SERVER: partial(llama_server, program=options.llama_server),
        PLAIN: partial(contestants.reelcheck, route="plain"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)) / f"{options.frames}-frames"
        kept.mkdir(parents=True, exist_ok=True)
        files = {(name, n): kept / f"{name}-{n}.json" for n in TARGETS for name in names}
        model = {"model": MODEL, "precision": "float32"}
        workload = Workload.plan(Path(scratch), model, options.frames)
        for name in options.only:
            due = {count: files[name, count] for count in options.questions}
            measure(starts[name](workload), workload, due)
        timings = {
            key: json.loads(file.read_text()) for key, file in files.items() if file.exists()
        }
    sys.exit("\n".join(report(timings)) or 0)


if __name__ == "__main__":
    main()
