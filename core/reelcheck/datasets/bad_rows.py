"""Leaving out, and counting, the rows of a dataset that cannot be used."""

from reelcheck.datasets.reading import Reading
from reelcheck.datasets.types import Questions
from reelcheck.problems import RowProblem, summarise

_LISTED_CAUSES = 10


def leave_out_bad_rows(reading: Reading) -> None:
    """Turn the problems of single questions into a count and warnings.

    A problem with a whole column, or with an auxiliary file, stays: it could change other rows.
    """
    found, files = reading.found, reading.question_files
    bad = [p for p in found.problems if isinstance(p, RowProblem) and p.source in files]
    rows = {(problem.source, problem.place) for problem in bad}
    usable = (q for q in found.questions if reading.place_of(q.question_id) not in rows)
    if not (bad and (kept := Questions(usable))):
        return
    skipped = set(bad)
    found.problems[:] = [problem for problem in found.problems if problem not in skipped]
    found.keep_only(kept)
    found.rows_left_out += len(rows)
    causes = summarise(bad)
    found.warnings += [f"Left out {cause}" for cause in causes[:_LISTED_CAUSES]]
    if causes[_LISTED_CAUSES:]:
        found.warnings.append("To see every cause, read the dataset without skipping bad rows.")
