"""`report.html`: one file that needs no network."""

from base64 import b64encode
from collections.abc import Sequence
from inspect import getmembers, isfunction

from jinja2 import Environment, PackageLoader, StrictUndefined

from reelcheck.reliability.predictions import Predictions
from reelcheck.report import formats
from reelcheck.report.curves import risk_coverage_svg
from reelcheck.report.schema import Report


def render_html(report: Report, panel: Sequence[Predictions]) -> str:
    environment = Environment(
        loader=PackageLoader("reelcheck.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(getmembers(formats, isfunction))
    curves = {}
    for test in (predictions.of_split("test") for predictions in panel):
        if len(test) and report.reliability:
            selected = report.reliability.models[test.model].selected
            curves[test.model] = b64encode(risk_coverage_svg(test, selected)).decode()
    return environment.get_template("report.html").render(report=report, curves=curves)
