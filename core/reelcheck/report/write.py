"""Opening a sealed decision, judging it, and writing the report from what is stored."""

from reelcheck.report.data_table import write_tables
from reelcheck.report.html import render_html
from reelcheck.report.question_list import list_questions
from reelcheck.report.tables import tables_of
from reelcheck.results.report import Report
from reelcheck.runs.output import Results
from reelcheck.store import layout


def publish(results: Results, report: Report) -> None:
    questions = list_questions(results, report)
    tables = tables_of(report)
    write_tables(results.folder, [*tables.values(), questions.table])
    results.folder.put(layout.REPORT_HTML, render_html(results, report, tables, questions).encode())
    results.folder.put(layout.REPORT_JSON, report.to_bytes())
