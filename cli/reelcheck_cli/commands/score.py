"""`reelcheck score`."""

import json
import sys
from pathlib import PurePosixPath
from typing import Annotated

import typer

from reelcheck.errors import InputError
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import write_output

_BUNDLE = "A file that `reelcheck export` wrote."
_RESPONSES = "A table with the columns question_id, model, view, p_A, p_B and so on."
_OUTPUT = "A .csv, .jsonl or .parquet file to write. Without it, CSV is printed."


def score(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help=_BUNDLE)],
    responses: Annotated[str, typer.Argument(metavar="RESPONSES", help=_RESPONSES)],
    output: Annotated[str, typer.Option(help=_OUTPUT)] = "",
) -> None:
    """Apply an exported confidence score to new answers.

    Each answer gets its score and the calibrated probability that it is right.
    """
    suffix = PurePosixPath(output).suffix.lower()
    if output and suffix not in (".csv", ".jsonl", ".parquet"):
        raise InputError(f"{output}: the name must end in .csv, .jsonl or .parquet")
    with waiting(f"Scoring the answers in {responses}"):
        from reelcheck.deployment.bundle import load_bundle
        from reelcheck.deployment.scoring import apply
        from reelcheck.files import locations
        from reelcheck.files.csv_output import csv_text
        from reelcheck.store import parquet

        if locations.resolve(output, ".") == locations.resolve(responses, "."):
            raise InputError(f"{responses} would be overwritten; choose another output")
        scored = apply(load_bundle(bundle), responses)
        for warning in scored.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        if suffix == ".parquet":
            content = parquet.to_bytes(scored.table)
        elif suffix == ".jsonl":
            content = "".join(f"{json.dumps(row)}\n" for row in scored.table.to_pylist()).encode()
        else:
            rows = (list(row.values()) for row in scored.table.to_pylist())
            content = csv_text([scored.table.column_names, *rows]).encode()
        if output:
            write_output(output, content)
    if not output:
        print(content.decode(), end="")
