"""Risk-coverage curves as SVG."""

import io

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reelcheck.reliability.aurc import risk_curve
from reelcheck.reliability.predictions import Predictions


def risk_coverage_svg(test: Predictions, selected: str) -> bytes:
    figure = Figure(figsize=(4.4, 3.3), layout="constrained")
    axes = figure.subplots()
    coverage = np.arange(1, len(test) + 1) / len(test)
    original = risk_curve(test.correct, test.original_score)
    axes.plot(coverage, original, color="#555555", linestyle="--", label="own confidence")
    if selected != "original":
        axes.plot(coverage, risk_curve(test.correct, test.score), color="#0b62c4", label=selected)
    top = max(axes.get_ylim()[1] if original.any() else 0, 0.05)
    axes.set(xlim=(0, 1), ylim=(-0.02 * top, top))
    axes.set(xlabel="Coverage: share of answers kept", ylabel="Risk: errors among those kept")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="best")
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "reelcheck"}):  # the same bytes every time
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()
