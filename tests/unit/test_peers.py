"""The comparison with other tools: its verdict and its clock."""

import subprocess
import sys

import pytest

from benchmarks import scoring
from benchmarks.workload import cpu_seconds


def timings(seconds, letter="A", tokens=700):
    """Ours take 10 s at each number of questions, and lmms-eval's as given."""
    found = {}
    for count, theirs in seconds.items():
        ours, answers = [["A", 700, [0.75, 0.25]]] * count, [[letter, tokens, None]] * count
        found["reelcheck", count] = {"loading": 1, "seconds": 10, "answers": ours}
        found["lmms-eval", count] = {"loading": 1, "seconds": theirs, "answers": answers}
    return found


MET = {1: 11, 4: 40, 29: 250}


def test_each_ratio_is_that_of_two_whole_timings(capsys):
    assert scoring.report(timings(MET)) == []
    assert "29 | lmms-eval | 250.0 | 25.00x | 1.0 | 20300 | 29 of 29" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (timings(MET | {29: 249}), "At 29, the speed-up over lmms-eval is below 25"),
        (timings(MET | {1: 9}), "At 1, the speed-up"),
        (timings({1: 11, 4: 40}), "At 29, Reelcheck or lmms-eval has not been timed"),
        (timings(MET, letter="B"), "letters or token counts differ"),
        (timings(MET, tokens=701), "letters or token counts differ"),
    ],
)
def test_a_slow_missing_or_unlike_run_misses_the_target(found, reason):
    assert reason in scoring.report(found)[0]


def test_the_clock_counts_a_child_while_it_runs_and_after_it_ends():
    work = "import time\nwhile time.process_time() < 0.5: pass\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    started = cpu_seconds()
    with subprocess.Popen([sys.executable, "-c", work], **pipes) as child:
        child.stdout.readline()
        running = cpu_seconds()
        child.communicate(b"\n")
    assert running - started > 0.45
    assert cpu_seconds() > running - 0.05
