"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import shorten

import matplotlib
import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reelcheck.reliability.metrics import calibration_bins
from reelcheck.results.routing import Point
from reelcheck.stats.aurc import risk_curve

# A label, a value, and its interval.
VendorClient = tuple[str, float | None, tuple[float, float] | None]

_BLUE, _GREY, _ORANGE = "#0b62c4", "#555555", "#c2570b"
_CURVE_POINTS = 400
_FEWEST_IN_A_BIN = 5
_STYLE = {
    "svg.hashsalt": "reelcheck",  # the same bytes every time
    "svg.fonttype": "none",  # so that the browser's fonts draw any script
    "text.parse_math": False,  # a model's name may have dollar signs
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


@contextmanager
def _drawing(image: io.BytesIO, width: float, height: float, left: float) -> Iterator[Axes]:
    """Margins are in inches. Fixed ones draw several times as fast as fitted ones."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(width, height))
        figure.subplots_adjust(left / width, 0.55 / height, 1 - 0.25 / width, 1 - 0.1 / height)
        yield figure.subplots()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})


def _in_percent(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def risk_coverage(test: pa.Table, selected: str, max_risk: float | None) -> bytes:
    """`test` holds one model's predictions on the test half."""
    correct = test["correct"].to_numpy()
    at = np.unique(np.linspace(0, len(test) - 1, _CURVE_POINTS).astype(int))
    with _drawing(image := io.BytesIO(), 4.4, 3.3, 0.85) as axes:
        curves = [
            ("original_score", "own confidence", _GREY, "--"),
            ("score", selected, _BLUE, "-"),
        ]
        for column, label, colour, style in curves[: 1 if selected == "original" else 2]:
            risk = risk_curve(correct, test[column].to_numpy())
            axes.plot((at + 1) / len(test), risk[at], style, color=colour, label=label)
        if max_risk:
            axes.axhline(max_risk, color=_ORANGE, linewidth=1, label="risk limit")
        top = max(axes.get_ylim()[1] if not correct.all() else 0, 0.05)
        axes.set(xlim=(0, 1), ylim=(-0.02 * top, top))
        axes.set(xlabel="Coverage: share of answers kept", ylabel="Risk: errors among those kept")
        _in_percent(axes)
        axes.legend(loc="best")
    return image.getvalue()


def calibration(test: pa.Table) -> bytes:
    correct = test["correct"].to_numpy()
    series = [("original_score", "own confidence", _GREY), ("probability", "calibrated", _BLUE)]
    with _drawing(image := io.BytesIO(), 4.4, 3.3, 0.8) as axes:
        axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=1)
        for column, label, colour in series[: 1 if test["probability"].null_count else 2]:
            bins = calibration_bins(stated := test[column].to_numpy())
            full = (counts := np.bincount(bins)) >= _FEWEST_IN_A_BIN
            x, y = (np.bincount(bins, values)[full] / counts[full] for values in (stated, correct))
            axes.plot(x, y, "o-", color=colour, markersize=4, label=label)
        axes.set(xlim=(0, 1), ylim=(-0.02, 1.02), xlabel="Stated probability", ylabel="Share right")
        _in_percent(axes)
        axes.legend(loc="best")
    return image.getvalue()


def forest(lines: Sequence[VendorClient], unit: str, emphasised: int = 0) -> bytes:
    """The first `emphasised` lines stand out."""
    labels = [
        shorten(label, 44, placeholder="…") if " " in label else label[:44] for label, *_ in lines
    ]
    left = 0.3 + 0.085 * max(map(len, labels))
    with _drawing(image := io.BytesIO(), left + 4.2, 0.75 + 0.26 * len(lines), left) as axes:
        axes.axvline(0, color="#999999", linewidth=1)
        for place, (_, value, interval) in enumerate(lines):
            colour = _BLUE if place < emphasised or not emphasised else _GREY
            if interval:
                axes.plot(interval, [place, place], color=colour)
            axes.plot([value or 0], [place], "o", color=colour, markersize=5)
        axes.set_yticks(range(len(lines)), labels)
        axes.set(ylim=(len(lines) - 0.4, -0.6), xlabel=unit)
    return image.getvalue()


def accuracy_against_cost(curves: Mapping[str, Sequence[Point]]) -> bytes:
    priced = any(point.cost_usd for curve in curves.values() for point in curve)
    styles = {"score": (_BLUE, "o-"), "confidence": (_GREY, "s--"), "random": (_ORANGE, "^:")}
    with _drawing(image := io.BytesIO(), 6, 3.6, 0.9) as axes:
        for way, curve in curves.items():
            colour, style = styles[way]
            x = [(point.cost_usd or 0) if priced else point.share for point in curve]
            axes.plot(x, [p.accuracy for p in curve], style, color=colour, markersize=4, label=way)
        _in_percent(axes)
        if priced:
            axes.xaxis.set_major_formatter("${x:g}")
        axes.set(
            xlabel="The resolver's cost on the test half" if priced else "Share routed",
            ylabel="Accuracy",
        )
        axes.legend(loc="best", title="Routed by")
    return image.getvalue()
