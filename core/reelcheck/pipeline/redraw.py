"""Drawing a finished result's report again."""

from collections.abc import Sequence

from reelcheck.errors import InputError
from reelcheck.report.write import publish
from reelcheck.results.report import Report
from reelcheck.runs.output import Results
from reelcheck.runs.sealing import unseal
from reelcheck.spec.analysis import Study
from reelcheck.studies.run import ParallelMap, map_here, with_heavy_studies


def redraw(
    results: Results, studies: Sequence[Study], parallel_map: ParallelMap = map_here
) -> Report:
    """Write the page and its tables again, with these studies added. No stored figure changes."""
    report = results.report()
    if studies:
        if report.reliability is None:
            raise InputError(f"{report.run} has no panel, which the studies need")
        decision = unseal(results.folder, results.planned)
        found = with_heavy_studies(report.studies, studies, decision, results.folder, parallel_map)
        report = report.extended([], studies=found)
    publish(results, report, results.data(report))
    return report
