"""How much of a provider's capacity a run uses.

`reelcheck run` calls the tests' stand-in, which takes a second over each call and answers 429 above
64 at once. Run it from the repository's root: python -m benchmarks.routing
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.scripts import routing_project, thing
from tests.support.servers.vendors import Vendors

CALL_SECONDS = 1.0
AT_ONCE = 64
TARGET = 0.85


def measure(questions: int, per_clip: int, disputed_every: int) -> float:
    def script(call):
        time.sleep(CALL_SECONDS)
        disputed = disputed_every and thing(call) % disputed_every == 0
        return "Hard to say." if disputed and call.vendor == "gemini" else "Answer: A"

    with tempfile.TemporaryDirectory() as folder, Vendors() as vendors:
        project = routing_project(Path(folder), questions // per_clip, questions, budgetUSD=1000)
        del project.spec["workers"]
        vendors.script, vendors.max_at_once = script, AT_ONCE
        command = [Path(sys.executable).with_name("reelcheck"), "run", project.write()]
        started = time.monotonic()
        subprocess.run(
            [*command, "--store", project.store.uri],
            env=os.environ | vendors.environment,
            check=True,
            capture_output=True,
        )
        whole = time.monotonic() - started
    answered = [call.at for call in vendors.calls if call.status == 200]
    seconds = max(answered) + CALL_SECONDS - min(answered)
    share = len(answered) / seconds / (AT_ONCE / CALL_SECONDS)
    disputes = f"1 in {disputed_every}" if disputed_every else "none"
    print(
        f"disputed {disputes}: {len(answered)} calls in {seconds:.1f} s, {share:.1%} of capacity; "
        f"{len(vendors.calls) - len(answered)} got 429; the whole command took {whole:.1f} s"
    )
    return share


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--questions", type=int, default=1002)
    parser.add_argument("--per-clip", type=int, default=3, help="questions for each clip")
    options = parser.parse_args()
    shares = [measure(options.questions, options.per_clip, every) for every in (0, 5)]
    sys.exit(min(shares) < TARGET)
