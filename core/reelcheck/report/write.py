"""Writing a finished result's report: its tables, its page and report.json."""

from collections.abc import Mapping

from reelcheck.report.html import render_html
from reelcheck.report.plots import Plotter
from reelcheck.report.question_list import list_questions
from reelcheck.report.tables import tables_of
from reelcheck.results.report import Report
from reelcheck.runs.output import ResultData, Results, put_if_changed
from reelcheck.store import layout
from reelcheck.store.backends import blank_others


def publish(
    results: Results, report: Report, data: ResultData, plots: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Write the report's files, and return its plots. Those among `plots` are not drawn again."""
    previews = results.table(layout.DETAILS).to_pylist() if data.plan else []
    questions, tables = list_questions(data, previews), tables_of(report)
    files = {
        f"{layout.TABLES}/{table.name}.{kind}": content
        for table in (*tables.values(), questions.table)
        for kind, content in (("csv", table.csv), ("json", table.json))
        if table.rows
    }
    for key, content in files.items():
        put_if_changed(results.folder, key, content)
    blank_others(results.folder, layout.TABLES, files)
    plotter = Plotter(plots or {})
    page = render_html(report, data, tables, questions, plotter)
    results.folder.put(layout.REPORT_HTML, page.encode())
    results.folder.put(layout.REPORT_JSON, report.to_bytes())
    return plotter.drawn
