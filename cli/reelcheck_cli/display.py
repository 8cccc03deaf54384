"""What the commands show in a terminal."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from textwrap import indent
from typing import get_args

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from reelcheck.comparison.schema import Comparison
from reelcheck.progress import Progress
from reelcheck.report import formats
from reelcheck.report.advice import next_steps
from reelcheck.report.data_table import DataTable
from reelcheck.report.official_schema import Benchmark, Quirk
from reelcheck.report.routing_schema import RoutingReport
from reelcheck.report.schema import Reliability, Report
from reelcheck.report.tables import comparison_tables, tables_of
from reelcheck.routing.answers import read_answer
from reelcheck.spec_analysis import Study
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.replies import StoredReply

_LOG_EVERY_SECONDS = 15
_LISTED_FLIPS = 20


def plain_console(stderr: bool = False) -> Console:
    """Without markup, so that brackets in a user's names stay text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain_table(*headings: str, text_columns: int) -> Table:
    columns = [
        Column(heading, justify="left" if index < text_columns else "right", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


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
        parts.append(formats.dollars(state.spending.charged_usd))
    if state.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(state.seconds_left))} left")
    return ". ".join(filter(None, [", ".join(parts), state.message]))


def show_report(report: Report, results: Store) -> None:
    if report.benchmark:
        _show_benchmark(report.benchmark)
    if report.reliability:
        _show_reliability(report.reliability)
    if report.routing:
        _show_routing(report.routing)
    if report.escalation:
        cost = formats.dollars(report.escalation.resolver.cost_usd)
        print(f"{report.escalation.verdict} Cost: {cost}.")
    if report.regression:
        show_comparison(report.regression)
    for name, table in tables_of(report).items():
        if name == "thresholds":
            _show_table(table)
        elif name in get_args(Study):
            print(f"The study {name} is in the report, and in {layout.TABLES}/{name}.csv.")
    show_quirks(report.quirks)
    for warning in report.warnings:
        print(f"Warning: {warning}")
    for step in next_steps(report, results.uri):
        print(f"Next: {step}")
    if report.run:
        calls = report.calls
        counts = f"{calls.made} calls made, {calls.reused} reused, {calls.failed} failed"
        print(f"Run {report.run}: {counts}.")
    print(f"Report: {results.uri}/{layout.REPORT_HTML}")


def show_comparison(comparison: Comparison) -> None:
    changes, differences, flips = comparison_tables(comparison)
    shown = ("model", "before", "after", "points", "interval", "verdict")
    _show_table(replace(changes, columns=[c for c in changes.columns if c[0] in shown]))
    if differences.rows:
        print("What differs between the runs:")
        _show_table(replace(differences, columns=differences.columns[1:]))
    if flips.rows:
        print(f"Flips: {len(flips.rows)}. The first:" if flips.rows[_LISTED_FLIPS:] else "Flips:")
        _show_table(replace(flips, rows=flips.rows[:_LISTED_FLIPS]))
    print(*comparison.notes, comparison.verdict, sep="\n")


def _show_table(data: DataTable) -> None:
    table = plain_table(*(heading for heading, _ in data.headings), text_columns=0)
    for column, (_, is_text) in zip(table.columns, data.headings, strict=True):
        column.justify = "left" if is_text else "right"
    for row in data.shown:
        table.add_row(*(cell for cell, _ in row))
    if data.rows:
        plain_console().print(table)


def show_quirks(quirks: Iterable[Quirk]) -> None:
    for quirk in quirks:
        print(
            f"Note: {quirk.questions} of the questions, such as {quirk.examples[0]}: {quirk.rule}"
        )


def show_reply(stored: StoredReply) -> None:
    answer = read_answer(stored.reply, stored.options)
    reading = answer.letter(range(len(stored.options))) or f"no letter ({answer.outcome})"
    print(f"{stored.role}, answered by {answer.model_version}, on question {stored.question_id}:")
    print(indent(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", stored.reply.text), "  "))
    cost = formats.dollars(stored.cost_usd)
    print(f"Read as {reading}. It took {stored.latency_seconds:.1f} s; cost: {cost}.\n")


def _show_benchmark(benchmark: Benchmark) -> None:
    first = next(iter(benchmark.models.values()))
    table = plain_table(benchmark.title, *first.metrics, "Unanswered", text_columns=1)
    for name, model in benchmark.models.items():
        scores = map(formats.exact_fraction, model.metrics.values())
        table.add_row(name, *scores, str(model.unanswered))
    plain_console().print(table)
    if first.submission:
        print(f"Submission files are in {layout.SUBMISSIONS}/, beside the report.")


def _show_routing(routing: RoutingReport) -> None:
    if routing.accuracy:
        table = plain_table(
            "Answer", "AvgAcc", "MacroAvgAcc", "Over sample 1 [95%]", text_columns=1
        )
        for name, row in routing.accuracy.items():
            table.add_row(
                formats.variant(name) + (" (by the labels)" if name == "bestSample" else ""),
                formats.exact_fraction(row.avg),
                formats.exact_fraction(row.macro),
                "" if name == "sample1" else formats.difference(row.over_sample1.avg),
            )
        plain_console().print(table)
    print(routing.verdict)
    stages = (f"{name} {formats.dollars(stage.cost_usd)}" for name, stage in routing.stages.items())
    print(f"Cost: {formats.dollars(routing.cost_usd)} ({', '.join(stages)}).")


def _show_reliability(check: Reliability) -> None:
    table = plain_table(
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
    plain_console().print(table)
    print(check.verdict)
    if any(model.selected != "original" for model in check.models.values()) and check.evaluated:
        interval = formats.interval(check.interval)
        print(f"Mean gain on the test half: {formats.percent(check.gain)} (95%: {interval}).")
    for name, model in check.models.items():
        print(f"  {name}: {model.reason}")
