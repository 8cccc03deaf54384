"""What reading a questions table costs, beside the release. Run: python -m benchmarks.reading"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.release import release_environment

QUESTIONS_A_VIDEO = 10
MOST_MICROSECONDS = 25  # for each question of the first kind of table
# The most by which a question may cost more in the largest table than in the one before.
TOLERANCE = 1.3
TABLES = {
    "questions.csv": "CSV",
    "questions.jsonl": "JSON Lines",
    "windows.csv": "CSV, no two windows alike",
}

# It runs in a fresh process, and uses only names that the release has too.
MEASURE = """
import re, sys, time
from pathlib import Path
from reelcheck.datasets.read import read_dataset
from reelcheck.spec import Dataset

def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

read_dataset(Dataset(questions=sys.argv[1]))  # a small table, so that imports are not counted
before, start = peak_bytes(), time.process_time()
found = read_dataset(Dataset(questions=sys.argv[2]))
assert not found.problems, found.problems[0]
print(len(found.answers), time.process_time() - start, peak_bytes() - before)
"""


def write_table(path: Path, questions: int) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        header = ["question_id", "video", "question", *"ABCD", "answer", "start", "end"]
        if path.suffix == ".csv":
            writer.writerow(header)
        for n in range(questions):
            video, text = f"clips/{n // QUESTIONS_A_VIDEO}.mp4", f"What happens after event {n}?"
            options = [f"the thing numbered {n + k} moves" for k in range(4)]
            start = n / 8 if path.stem == "windows" else n % 7
            cells = [f"q{n}", video, text, *options, "ABCD"[n % 4], start, start + 7.5]
            if path.suffix == ".csv":
                writer.writerow(cells)
            else:
                row = dict(zip(header, cells, strict=True))
                row["options"] = [row.pop(letter) for letter in "ABCD"]
                print(json.dumps(row), file=file)


def measure(path: Path, questions: int, environment: dict[str, str]) -> tuple[float, float]:
    """Return the microseconds of CPU time and the bytes of added peak memory for each question."""
    write_table(small := path.with_stem("small"), 2000)
    command = [sys.executable, "-c", MEASURE, str(small), str(path)]
    printed = subprocess.check_output(command, env=os.environ | environment, text=True)
    count, seconds, memory = map(float, printed.split())
    assert count == questions
    return 1e6 * seconds / questions, memory / questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--questions", type=int, nargs=2, default=[20_000, 200_000])
    small, large = parser.parse_args().questions
    first, *others = TABLES
    costs = {}
    print("table | questions | release, for each question | today")
    with tempfile.TemporaryDirectory() as folder:
        release = release_environment(Path(folder, "release"))
        for name, questions in [(first, small), (first, large), *((n, small) for n in others)]:
            write_table(path := Path(folder, name), questions)
            both = [measure(path, questions, environment) for environment in (release, {})]
            costs[name, questions] = both[1][0]
            figures = " | ".join(f"{time:.0f} µs of CPU, {memory:,.0f} B" for time, memory in both)
            print(f"{TABLES[name]} | {questions:,} | {figures}", flush=True)
    if costs[first, large] > TOLERANCE * costs[first, small]:
        sys.exit("The cost of a question grows with the table.")
    if costs[first, large] > MOST_MICROSECONDS:
        sys.exit(f"A question takes more than {MOST_MICROSECONDS} µs.")


if __name__ == "__main__":
    main()
