"""Drawing the report's plots with matplotlib."""

import io
import warnings
from functools import lru_cache
from textwrap import shorten

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reelcheck.report.plots import BLUE, GREY, ForestPlot, LinePlot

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


@lru_cache(maxsize=256)
def draw(plot: LinePlot | ForestPlot) -> str:
    """Return a plot as SVG. Equal plots, as small datasets often give, are drawn once."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure, image = Figure(), io.StringIO()
        if isinstance(plot, LinePlot):
            _draw_lines(figure, plot)
        else:
            _draw_forest(figure, plot)
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def _axes(figure: Figure, width: float, height: float, left: float) -> Axes:
    """Add axes with margins in inches. Fixed margins draw several times as fast as fitted ones."""
    figure.set_size_inches(width, height)
    figure.subplots_adjust(left / width, 0.55 / height, 1 - 0.25 / width, 1 - 0.1 / height)
    return figure.subplots()


def _draw_lines(figure: Figure, plot: LinePlot) -> None:
    axes = _axes(figure, 4.4, 3.3, 0.85) if plot.y_max else _axes(figure, 6, 3.6, 0.9)
    for line in plot.lines:
        axes.plot(line.x, line.y, line.style, color=line.colour, markersize=4, label=line.label)
    if plot.y_max:
        axes.set(xlim=(0, 1), ylim=(-0.02 * plot.y_max, plot.y_max))
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.xaxis.set_major_formatter("${x:g}" if plot.x_in_dollars else PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="best", title=plot.legend_title)


def _draw_forest(figure: Figure, plot: ForestPlot) -> None:
    labels = [
        shorten(label, 44, placeholder="…") if " " in label else label[:44]
        for label, *_ in plot.estimates
    ]
    left = 0.3 + 0.085 * max(map(len, labels))
    axes = _axes(figure, left + 4.2, 0.75 + 0.26 * len(labels), left)
    axes.axvline(0, color="#999999", linewidth=1)
    for place, (_, value, interval) in enumerate(plot.estimates):
        colour = BLUE if place < plot.emphasised or not plot.emphasised else GREY
        if interval:
            axes.plot(interval, [place, place], color=colour)
        axes.plot([value or 0], [place], "o", color=colour, markersize=5)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel=plot.x_label)
