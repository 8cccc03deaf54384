"""Writing a finished result's report: its tables, report.json, and a page that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from inspect import getmembers, isfunction
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from reelcheck.audit.wording import FAULT_NAMES, findings, missing_probes
from reelcheck.report.advice import next_steps
from reelcheck.report.audit_tables import suspects_csv
from reelcheck.report.headline import headline, ranked
from reelcheck.report.intervals import accuracy_scale
from reelcheck.report.matrix import category_groups, slice_groups
from reelcheck.report.plain_csv import plain_csv
from reelcheck.report.plots import FEWEST_PLOTTED, Plotter, plots_of
from reelcheck.report.question_list import list_questions
from reelcheck.report.question_order import CONFIDENT, QuestionOrder
from reelcheck.report.tables import MAX_ROWS, tables_of
from reelcheck.results import formatting
from reelcheck.results.report import Report
from reelcheck.runs.audit_files import SUSPECTS_CSV
from reelcheck.runs.columns import release_memory
from reelcheck.runs.output import ResultData, Results
from reelcheck.spec.evaluation import ROUTED
from reelcheck.store import layout

_PLAIN_TABLES = f"{layout.TABLES}/plain"

ENVIRONMENT = Environment(
    loader=PackageLoader("reelcheck.report", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters.update(getmembers(formatting, isfunction))
ENVIRONMENT.filters["base64"] = lambda content: b64encode(content).decode()
ENVIRONMENT.globals.update(
    {f.__name__: f for f in (headline, ranked, accuracy_scale, category_groups, slice_groups)}
)
ENVIRONMENT.globals.update(
    findings=findings, missing_probes=missing_probes, fault_names=FAULT_NAMES
)
ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def publish(
    results: Results,
    report: Report,
    data: ResultData,
    plots: Mapping[str, str] | None = None,
    order: QuestionOrder | None = None,
) -> dict[str, str]:
    """Add the report's files to a result, and return its plots. Those in `plots` are reused."""
    order = order or QuestionOrder.of(results, data)
    release_memory()
    if report.audit:
        results.folder.put(SUSPECTS_CSV, suspects_csv(order.labels, data))
    release_memory()
    questions = list_questions(order, results.table(layout.DETAILS) if data.plan else None)
    release_memory()
    for name, content in questions.table_files().items():
        results.folder.put(f"{layout.TABLES}/{name}", content)
    tables = tables_of(report)
    for table in tables.values():
        if table.rows:
            results.folder.put(f"{layout.TABLES}/{table.name}.csv", table.csv)
            results.folder.put(f"{layout.TABLES}/{table.name}.json", table.json)
    downloads = {name: plain_csv(table) for name, table in tables.items()}
    for name, content in downloads.items():
        results.folder.put(f"{_PLAIN_TABLES}/{name}.csv", content)

    plotter = Plotter(plots or {})
    script = files("reelcheck.report").joinpath("templates/questions.js").read_text("utf-8")
    page = ENVIRONMENT.get_template("report.html").render(
        report=report,
        steps=list(next_steps(report)),
        tables=tables,
        downloads=downloads,
        source=_source(data),
        fewest_plotted=FEWEST_PLOTTED,
        plots=plots_of(report, data),
        svg=plotter.svg,
        listed=questions,
        script=script,
        script_hash=sha256(script.encode()).digest(),
        confident=CONFIDENT,
        routed=ROUTED,
        max_rows=MAX_ROWS,
    )
    results.folder.put(layout.REPORT_HTML, page.encode())
    results.folder.put(layout.REPORT_JSON, report.to_bytes())
    return plotter.drawn


def _source(data: ResultData) -> str:
    """Return the name of the file of questions, without the folders, which may be private."""
    return PurePosixPath(data.plan.dataset.questions or "").name if data.plan else ""
