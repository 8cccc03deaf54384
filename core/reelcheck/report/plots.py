"""What each plot of the report shows. `svg.py` draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from reelcheck import digests
from reelcheck.reliability.metrics import calibration_bins
from reelcheck.results import formatting
from reelcheck.results.report import Report
from reelcheck.results.routing import Point
from reelcheck.runs.answers import having, where
from reelcheck.runs.output import ResultData
from reelcheck.stats.aurc import Bools, risk_curve

BLUE, GREY, ORANGE = "#0b62c4", "#555555", "#c2570b"
_CURVE_POINTS = 400
_FEWEST_IN_A_BIN = 5
_MAX_MODEL_PAIRS = 40

# A label, a value, and its interval.
Estimate = tuple[str, float | None, tuple[float, float] | None]


class Line(NamedTuple):
    label: str  # empty for a line that the legend leaves out
    colour: str
    style: str  # a matplotlib format string
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class LinePlot:
    """Lines over axes in percent. With a `y_max`, the plot is small and x spans 0 to 100%."""

    lines: tuple[Line, ...]
    x_label: str
    y_label: str
    y_max: float | None = None
    legend_title: str | None = None
    x_in_dollars: bool = False


@dataclass(frozen=True)
class ForestPlot:
    """Estimates with their intervals, one below another. The first `emphasised` stand out."""

    estimates: tuple[Estimate, ...]
    x_label: str
    emphasised: int = 0


class Plotter:
    """Turns plots into SVG, and reuses those that were drawn for an earlier page."""

    def __init__(self, earlier: Mapping[str, str]) -> None:
        self._earlier = earlier
        self.drawn: dict[str, str] = {}

    def svg(self, plot: LinePlot | ForestPlot) -> bytes:
        key = digests.of_values(repr(plot))
        if key in self._earlier:
            self.drawn[key] = self._earlier[key]
        else:
            from reelcheck.report.svg import draw  # matplotlib is slow to import

            self.drawn[key] = draw(plot)
        return self.drawn[key].encode()


def plots_of(report: Report, data: ResultData) -> dict[str, Any]:
    """Return the report's plots by name. `risk` and `calibration` hold one for each model."""
    plots: dict[str, Any] = {"risk": {}, "calibration": {}, **_forests(report)}
    check, final = report.reliability, where(having(data.answers, "score"), split="test")
    for name, model in check.models.items() if check else ():
        if check and len(test := where(final, model=name)):
            gold = [data.labels[key] for key in test["question_id"].to_pylist()]
            correct = np.array(test["letter"].to_pylist()) == gold
            plots["risk"][name] = _risk_coverage(test, correct, model.selected, check.max_risk)
            plots["calibration"][name] = _calibration(test, correct)
    if report.escalation and report.escalation.curves:
        plots["cost"] = _accuracy_against_cost(report.escalation.curves)
    return plots


def _line(label: str, colour: str, style: str, x: Any, y: Any) -> Line:
    return Line(label, colour, style, tuple(map(float, x)), tuple(map(float, y)))


def _risk_coverage(test: pa.Table, correct: Bools, selected: str, limit: float | None) -> LinePlot:
    at = np.unique(np.linspace(0, len(test) - 1, _CURVE_POINTS).astype(int))
    coverage = (at + 1) / len(test)
    curves = [("original_score", "own confidence", GREY, "--"), ("score", selected, BLUE, "-")]
    lines = [
        _line(label, colour, style, coverage, risk_curve(correct, test[column].to_numpy())[at])
        for column, label, colour, style in curves[: 1 if selected == "original" else 2]
    ]
    lines += [_line("risk limit", ORANGE, "-", (0, 1), (limit, limit))] if limit else []
    top = max(0.05, 1.05 * max(max(line.y) for line in lines))
    labels = "Coverage: share of answers kept", "Risk: errors among those kept"
    return LinePlot(tuple(lines), *labels, top)


def _calibration(test: pa.Table, correct: Bools) -> LinePlot:
    series = [("original_score", "own confidence", GREY), ("probability", "calibrated", BLUE)]
    lines = [_line("", "#bbbbbb", "-", (0, 1), (0, 1))]
    for column, label, colour in series[: 1 if test["probability"].null_count else 2]:
        bins = calibration_bins(stated := test[column].to_numpy())
        full = (counts := np.bincount(bins)) >= _FEWEST_IN_A_BIN
        x, y = (np.bincount(bins, values)[full] / counts[full] for values in (stated, correct))
        lines.append(_line(label, colour, "o-", x, y))
    return LinePlot(tuple(lines), "Stated probability", "Share right", 1.02)


def _accuracy_against_cost(curves: Mapping[str, Sequence[Point]]) -> LinePlot:
    priced = any(point.cost_usd for curve in curves.values() for point in curve)
    looks = {"score": (BLUE, "o-"), "confidence": (GREY, "s--"), "random": (ORANGE, "^:")}
    lines = []
    for way, curve in curves.items():
        x = [(point.cost_usd or 0) if priced else point.share for point in curve]
        lines.append(_line(way, *looks[way], x, [point.accuracy for point in curve]))
    x_label = "The resolver's cost on the test split" if priced else "Share routed"
    return LinePlot(tuple(lines), x_label, "Accuracy", None, "Routed by", priced)


def _forests(report: Report) -> dict[str, ForestPlot]:
    forests = {}
    if (check := report.reliability) and check.interval:
        selected: list[Estimate] = [("selected, mean", check.gain, check.interval)]
        selected += [(f"selected, {name}", m.gain, m.interval) for name, m in check.models.items()]
        others = sorted(report.studies.baselines or [], key=lambda row: -(row.gain.value or 0))
        rows = (*selected, *((row.name, row.gain.value, row.gain.interval) for row in others))
        forests["gains"] = ForestPlot(rows, "Gain over own confidence, %", len(selected))
    if report.routing and report.routing.accuracy:
        changes = {name: row.over_sample1.avg for name, row in report.routing.accuracy.items()}
        names = ["routed", *(name for name in changes if name not in ("routed", "sample1"))]
        rows = tuple((formatting.variant(n), changes[n].points, changes[n].interval) for n in names)
        forests["routing"] = ForestPlot(rows, "Accuracy over sample 1, points", 1)
    if report.regression and (models := report.regression.models):
        rows = tuple((name, change.points, change.interval) for name, change in models.items())
        forests["regression"] = ForestPlot(rows, f"Change in {report.regression.metric}, points")
    if 1 < len(pairs := report.model_pairs) <= _MAX_MODEL_PAIRS:
        rows = tuple((f"{p.first} → {p.second}", p.change.points, p.change.interval) for p in pairs)
        forests["pairs"] = ForestPlot(rows, "Change in accuracy, points")
    return forests
