"""The progress bar of a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress

from reelcheck.job.progress import Progress
from reelcheck.results import formatting
from reelcheck_cli.display.results import plain_console

_LOG_EVERY_SECONDS = 15


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """A live bar in a terminal, and a line now and then in a log."""
    console = plain_console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.BarColumn(24),
        progress.TextColumn("{task.description}", markup=False),
    )
    logged_phase, logged_at = "", 0.0
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def watch(state: Progress) -> None:
            nonlocal logged_phase, logged_at
            if state.phase in ("Complete", "Paused", "Failed"):
                return
            line = _describe(state)
            bar.update(
                task, description=line, total=state.total or None, completed=state.calls.done
            )
            due = state.phase != logged_phase or time.monotonic() - logged_at > _LOG_EVERY_SECONDS
            if due and not console.is_terminal:
                console.print(line, soft_wrap=True)
                logged_phase, logged_at = state.phase, time.monotonic()

        yield watch


def _describe(state: Progress) -> str:
    if state.phase != "Scoring":
        return state.message
    parts = [f"Scoring: {state.calls.done}/{state.total} calls"]
    if state.calls.failed:
        parts.append(f"{state.calls.failed} failed")
    if state.spending:
        ended = [item for counts in state.spending.attempts.values() for item in counts.items()]
        if troubled := sum(count for outcome, count in ended if outcome != "replied"):
            parts.append(f"{troubled} attempts lost")
        parts.append(formatting.dollars(state.spending.charged_usd))
    if state.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(state.seconds_left))} left")
    return ". ".join(filter(None, [", ".join(parts), state.message]))
