"""`report.html`: one file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from inspect import getmembers, isfunction
from typing import Any

import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined

from reelcheck.report import plots
from reelcheck.report.advice import next_steps
from reelcheck.report.data_table import DataTable
from reelcheck.report.question_list import CONFIDENT, QuestionList
from reelcheck.results import formatting
from reelcheck.results.report import Reliability, Report
from reelcheck.runs.output import Results
from reelcheck.store import layout

MAX_ROWS = 500  # of a table on the page; its files have them all
_MAX_FOREST_LINES = 40
_ENVIRONMENT = Environment(
    loader=PackageLoader("reelcheck.report", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(
    getmembers(formatting, isfunction), base64=lambda b: b64encode(b).decode()
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render_html(
    results: Results, report: Report, tables: Mapping[str, DataTable], questions: QuestionList
) -> str:
    script = files("reelcheck.report").joinpath("templates/questions.js").read_text("utf-8")
    drawn = _check_plots(results, report.reliability) if report.reliability else {}
    if report.escalation and report.escalation.curves:
        drawn["cost"] = plots.accuracy_against_cost(report.escalation.curves)
    return _ENVIRONMENT.get_template("report.html").render(
        report=report,
        steps=list(next_steps(report)),
        tables=tables,
        plots=drawn | _forests(report),
        listed=questions,
        script=script,
        script_hash=sha256(script.encode()).digest(),
        confident=CONFIDENT,
        max_rows=MAX_ROWS,
    )


def _check_plots(results: Results, check: Reliability) -> dict[str, Any]:
    test = results.table(layout.PREDICTIONS).filter(pc.field("split") == "test")
    judged = {name: model.selected for name, model in check.models.items() if model.questions}
    own = {name: test.filter(pc.field("model") == name) for name in judged}
    return {
        "risk": {
            name: plots.risk_coverage(own[name], judged[name], check.max_risk) for name in own
        },
        "calibration": {name: plots.calibration(own[name]) for name in own},
    }


def _forests(report: Report) -> dict[str, bytes]:
    forests = {}
    if (check := report.reliability) and check.interval:
        selected: list[plots.VendorClient] = [("selected, mean", check.gain, check.interval)]
        selected += [(f"selected, {name}", m.gain, m.interval) for name, m in check.models.items()]
        others = sorted(report.studies.baselines or [], key=lambda row: -(row.gain.value or 0))
        lines = selected + [(row.name, row.gain.value, row.gain.interval) for row in others]
        forests["gains"] = plots.forest(lines, "Gain over own confidence, %", len(selected))
    if report.routing and report.routing.accuracy:
        changes = {name: row.over_sample1.avg for name, row in report.routing.accuracy.items()}
        names = ["routed", *(name for name in changes if name not in ("routed", "sample1"))]
        lines = [(formatting.variant(n), changes[n].points, changes[n].interval) for n in names]
        forests["routing"] = plots.forest(lines, "Accuracy over sample 1, points", 1)
    if report.regression and (models := report.regression.models):
        lines = [(name, change.points, change.interval) for name, change in models.items()]
        forests["regression"] = plots.forest(lines, f"Change in {report.regression.metric}, points")
    if 1 < len(pairs := report.model_pairs) <= _MAX_FOREST_LINES:
        lines = [(f"{p.first} → {p.second}", p.change.points, p.change.interval) for p in pairs]
        forests["pairs"] = plots.forest(lines, "Change in accuracy, points")
    return forests
