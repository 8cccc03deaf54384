"""What the commands show in a terminal."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from reelcheck.progress import Progress
from reelcheck.report import formats
from reelcheck.report.schema import Report
from reelcheck.store import layout
from reelcheck.store.backends import Store

if TYPE_CHECKING:
    from reelcheck.planning.ledger import Ledger
    from reelcheck.planning.prepare import Prepared

_LOG_EVERY_SECONDS = 15


def _console(stderr: bool = False) -> Console:
    """Without markup, so that brackets in a user's names stay text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _table(*headings: str, text_columns: int) -> Table:
    columns = [
        Column(heading, justify="left" if index < text_columns else "right", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """A live bar in a terminal, and a line now and then in a log."""
    console = _console(stderr=True)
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
            if state.phase in ("Complete", "Failed"):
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
    if state.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(state.seconds_left))} left")
    return ". ".join(filter(None, [", ".join(parts), state.message]))


def show_report(report: Report, results: Store) -> None:
    console, check = _console(), report.reliability
    table = _table(
        "Model",
        "Score",
        "Accuracy\nall",
        "Accuracy\ntest",
        "AURC\noriginal",
        "AURC\nscore",
        "Gain",
        text_columns=2,
    )
    for name, model in check.models.items():
        table.add_row(
            name,
            model.selected,
            formats.fraction(model.labelled_accuracy),
            formats.fraction(model.accuracy),
            formats.decimal(model.aurc_original),
            formats.decimal(model.aurc),
            formats.percent(model.gain),
        )
    console.print(table)
    print(check.verdict)
    if any(model.selected != "original" for model in check.models.values()) and check.evaluated:
        interval = formats.interval(check.interval)
        print(f"Mean gain on the test half: {formats.percent(check.gain)} (95%: {interval}).")
    for name, model in check.models.items():
        print(f"  {name}: {model.reason}")
    for warning in report.warnings:
        print(f"Warning: {warning}")
    if report.run:
        calls = report.calls
        counts = f"{calls.made} calls made, {calls.reused} reused, {calls.failed} failed"
        print(f"Run {report.run}: {counts}.")
    print(f"Report: {results.uri}/{layout.REPORT_HTML}")


def show_plan(prepared: "Prepared", ledger: "Ledger") -> None:
    plan, questions = prepared.plan, prepared.questions
    splits = Counter(question.split for question in questions)
    print(
        f"Run {plan.name}@{plan.digest}: {len(questions)} questions "
        f"({splits['pilot']} pilot, {splits['test']} test, {splits['unlabelled']} unlabelled) "
        f"on {len(prepared.videos)} videos."
    )
    to_make: Counter[str] = Counter()
    for unit in ledger.units():
        to_make[unit.model.name] += len(unit.calls)
    table = _table("Model", "Pinned to", "Precision", "Calls", "Stored", "To make", text_columns=3)
    for model in plan.models:
        counts = (ledger.calls_for_each_model, ledger.calls[model.name].reused, to_make[model.name])
        table.add_row(model.name, model.revision[:19], model.precision, *map(str, counts))
    _console().print(table)
    for warning in prepared.warnings:
        print(f"Warning: {warning}")
    print(f"{to_make.total()} calls to make.")
