"""Telling the user, on stderr, what a command is waiting for.

A terminal gets a spinner or a bar that vanishes afterwards, and a log gets plain lines. Both show
the downloads under way, and neither shows anything of a short wait.
"""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from rich import filesize
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from reelcheck.files import transfers
from reelcheck.terminal import inert, inert_output
from reelcheck_cli.display.console import plain_console

if TYPE_CHECKING:
    from reelcheck.job.progress import Progress

QUIET_SECONDS = 1.5
LOG_EVERY_SECONDS = 15.0
_TICK_SECONDS = 0.25
_LISTED_TRANSFERS = 4


@dataclass(frozen=True)
class Status:
    """One line of the display, with a bar if it has a `total`."""

    message: str
    counts: str = ""
    done: int = 0
    total: int | None = None

    def __str__(self) -> str:
        return ". ".join(filter(None, [self.counts, self.message]))


# The waits under way, the outermost first. The innermost is shown.
_waits: list[Callable[[], Status]] = []


def waiting(message: str) -> AbstractContextManager[None]:
    """Show `message` and any downloads if the block takes long. Blocks may be nested."""
    return _showing(lambda: Status(message))


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """Show a run's progress. Yields the function to give each update to, from any thread."""
    status = Status("Starting")

    def watch(progress: "Progress") -> None:
        nonlocal status
        if not progress.ended:
            status = run_status(progress)

    with _showing(lambda: status):
        yield watch


def run_status(progress: "Progress") -> Status:
    """Return the line for a run: its counts once calls are being made, and before that its step."""
    from reelcheck.results.formatting import dollars

    calls, spending = progress.calls, progress.spending
    attempts = spending.attempts.values() if spending else ()
    lost = sum(n for counts in attempts for outcome, n in counts.items() if outcome != "replied")
    if progress.phase != "Scoring" or (progress.message and not calls.made + calls.failed + lost):
        return Status(progress.message or progress.phase)
    parts = [f"Scoring: {calls.done}/{progress.total} calls"]
    if calls.failed:
        parts.append(f"{calls.failed} failed")
    if lost:
        parts.append(f"{lost} attempts lost")
    if spending:
        parts.append(dollars(spending.charged_usd))
    if progress.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
    return Status(progress.message, ", ".join(parts), calls.done, progress.total)


def _transfer_statuses() -> list[Status]:
    statuses = []
    for transfer in transfers.active[:_LISTED_TRANSFERS]:
        done, total = transfer.done_bytes, transfer.total_bytes
        size = filesize.decimal(done) + (f" of {filesize.decimal(total)}" if total else "")
        statuses.append(Status("", f"{transfer.description}: {size}", done, total))
    return statuses


@contextmanager
def _showing(status: Callable[[], Status]) -> Iterator[None]:
    display = _drawing if plain_console(stderr=True).is_interactive else _logging
    _waits.append(status)
    try:
        with display() if len(_waits) == 1 else nullcontext():  # the outermost wait shows them all
            yield
    finally:
        _waits.remove(status)


@contextmanager
def _drawing() -> Iterator[None]:
    """Show the terminal's display. Whatever is printed meanwhile appears above it."""
    shown_from, spinner = time.monotonic() + QUIET_SECONDS, Spinner("dots")

    def draw() -> Table:
        rows = Table.grid(padding=(0, 1))
        if time.monotonic() >= shown_from:
            for status in (_waits[-1](), *_transfer_statuses()):
                row = Table.grid(padding=(0, 1))
                bar = [ProgressBar(status.total, status.done, width=20)] if status.total else []
                row.add_row(*bar, Text(inert(str(status)), overflow="fold"))
                rows.add_row(spinner, row)
        return rows

    live = Live(
        console=plain_console(stderr=True),
        get_renderable=draw,
        transient=True,
        refresh_per_second=1 / _TICK_SECONDS,
        redirect_stdout=sys.stdout.isatty(),  # output to a file or a pipe must stay there
    )
    with live, inert_output():  # rich has put streams of its own in the place of the inert ones
        yield


@contextmanager
def _logging() -> Iterator[None]:
    """Print a line when the message changes, and repeat lines with counts now and then."""
    ended, log = threading.Event(), sys.stderr

    def write_lines() -> None:
        message, counted_at, pause = None, -math.inf, QUIET_SECONDS
        while not ended.wait(pause):
            status, pause = _waits[-1](), _TICK_SECONDS
            counting = [line for line in (status, *_transfer_statuses()) if line.counts]
            lines = [status] if status.message != message else []
            if counting and (lines or time.monotonic() - counted_at >= LOG_EVERY_SECONDS):
                lines += [line for line in counting if line not in lines]
                counted_at = time.monotonic()
            message = status.message
            log.write("".join(f"{line}\n" for line in lines))
            log.flush()

    thread = threading.Thread(target=write_lines, name="reelcheck-progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
