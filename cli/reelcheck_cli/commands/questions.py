"""`reelcheck questions`."""

import json
import sys
from typing import Annotated

import typer

from reelcheck.errors import InputError, raise_problems
from reelcheck_cli.options import Answers


def questions(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A path, s3:// or hf://.")],
    file_format: Annotated[
        str, typer.Option("--format", help="table, or a benchmark such as mvbench.")
    ] = "table",
    answer_format: Answers = "auto",
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="What the file calls a column. Repeatable."),
    ] = None,
    companions: Annotated[
        str | None, typer.Option(help="The folder with the benchmark's other files.")
    ] = None,
    split_file: Annotated[str | None, typer.Option(help="The videos to take, with sides.")] = None,
    limit: Annotated[int | None, typer.Option(help="Take only so many source videos.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the videos for --limit.")] = 0,
) -> None:
    """Print a dataset's questions as they are read, in JSON Lines."""
    from reelcheck.datasets.read import find_format, read_dataset
    from reelcheck.datasets.table import as_row
    from reelcheck.spec.evaluation import Dataset
    from reelcheck.spec.validation import parse_setting

    find_format(file_format)
    fields = {
        "format": file_format,
        "questions": file,
        "answerFormat": answer_format,
        "columns": _columns(column or []),
        "companions": companions,
        "splitFile": split_file,
        "limit": limit,
        "seed": seed,
    }
    found = read_dataset(parse_setting(Dataset, fields, "the options"))
    raise_problems(found.problems)
    for warning in found.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for rule, ids in found.quirks.items():
        print(f"note: {len(ids)} of the questions, such as {ids[0]}: {rule}", file=sys.stderr)
    for question in found.questions:
        print(json.dumps(as_row(question, found.answers.get(question.question_id))))


def _columns(pairs: list[str]) -> dict[str, str]:
    columns = {ours: theirs for ours, _, theirs in (pair.partition("=") for pair in pairs)}
    if len(columns) < len(pairs) or not all(columns.values()):
        raise InputError("give --column once for each column, as in --column question_id=qid")
    return columns
