"""The memory and CPU time that each part of a command takes, read from /proc while it runs."""

import re
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.1
_SAMPLES_BETWEEN_SEARCHES = 5  # looking for new processes is the costly part
_FINAL_TASK, _HELPER_TASK = "ray::finish_run", "ray::_map_item"


@dataclass
class Footprint:
    """The parts are `driver`, `final`, `helpers` (the final task's own tasks) and `others`."""

    output: str = field(default="", repr=False)
    wall_seconds: float = 0
    cpu_seconds: Counter[str] = field(default_factory=Counter)
    peaks: dict[tuple[str, int], int] = field(default_factory=dict)  # bytes, by part and process

    def peak(self, *parts: str) -> int:
        """The sum of the peaks of these parts' processes, which need not come at the same time."""
        return sum(size for (part, _), size in self.peaks.items() if part in parts)


def footprint_of(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> Footprint:
    """Run a command, which has to succeed, and watch it and all the processes under it."""
    found, spent, started = Footprint(), Counter[int](), time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        driver = psutil.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        try:
            for sample in takewhile(lambda _: driver.poll() is None, count()):
                if sample % _SAMPLES_BETWEEN_SEARCHES == 0:
                    processes = [driver, *driver.children(recursive=True)]
                _sample(processes, spent, found)
                time.sleep(_SAMPLE_SECONDS)
        finally:
            if driver.poll() is None:
                driver.terminate()
                driver.wait()
        found.wall_seconds = time.monotonic() - started
        output.seek(0)
        found.output = output.read()
    if driver.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{found.output}")
    return found


def _sample(processes: Sequence[psutil.Process], spent: Counter[int], found: Footprint) -> None:
    """Add what each process has used since the last sample to the part that it now plays."""
    titles = {}
    for process in processes:
        with suppress(psutil.Error):  # it has just ended
            titles[process] = " ".join(process.cmdline())
    is_finishing = any(title.startswith(_FINAL_TASK) for title in titles.values())
    for process, title in titles.items():
        if process is processes[0]:
            part = "driver"
        elif title.startswith(_FINAL_TASK):
            part = "final"
        else:  # a short task may fall between two samples, so idle workers count too
            is_helper = is_finishing and title.startswith((_HELPER_TASK, "ray::IDLE"))
            part = "helpers" if is_helper else "others"
        with suppress(psutil.Error, OSError):
            seconds = sum(process.cpu_times()[:2])
            found.cpu_seconds[part] += seconds - spent[process.pid]
            spent[process.pid] = seconds
            status = Path(f"/proc/{process.pid}/status").read_text()
            if part != "others" and (peak := re.search(r"VmHWM:\s*(\d+)", status)):
                found.peaks[part, process.pid] = int(peak[1]) * 1024
