"""`report.html`: one file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from inspect import getmembers, isfunction

from jinja2 import Environment, PackageLoader, StrictUndefined

from reelcheck.report.advice import next_steps
from reelcheck.report.data_table import DataTable
from reelcheck.report.plots import Plotter, plots_of
from reelcheck.report.question_list import CONFIDENT, QuestionList
from reelcheck.results import formatting
from reelcheck.results.report import Report
from reelcheck.runs.output import ResultData

MAX_ROWS = 500  # of a table on the page; its files have them all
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
    report: Report,
    data: ResultData,
    tables: Mapping[str, DataTable],
    questions: QuestionList,
    plotter: Plotter,
) -> str:
    script = files("reelcheck.report").joinpath("templates/questions.js").read_text("utf-8")
    return _ENVIRONMENT.get_template("report.html").render(
        report=report,
        steps=list(next_steps(report)),
        tables=tables,
        plots=plots_of(report, data),
        svg=plotter.svg,
        listed=questions,
        script=script,
        script_hash=sha256(script.encode()).digest(),
        confident=CONFIDENT,
        max_rows=MAX_ROWS,
    )
