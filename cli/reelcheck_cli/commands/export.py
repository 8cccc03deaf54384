"""`reelcheck export` and `reelcheck score`."""

import json
import sys
from pathlib import PurePosixPath
from typing import Annotated

import typer

from reelcheck.errors import InputError
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, RunName, StoreUri, open_results


def export(
    run: RunName,
    output: Annotated[str, typer.Option(help="The file to write, here or in S3.")] = "score.json",
    allow_failed: Annotated[
        bool, typer.Option("--allow-failed", help="Even if it did not pass its final check.")
    ] = False,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
) -> None:
    """Write a decision as one file that needs no store."""
    from reelcheck.deployment.bundle import make_bundle

    results = open_results(run, store, namespace)
    bundle = make_bundle(results, allow_failed=allow_failed, override="add --allow-failed")
    output += "score.json" if output.endswith("/") else ""
    _write(output, bundle.to_bytes())
    print(f"{bundle.verdict}\nWrote {output}, for {', '.join(bundle.setups)}.")


def score(
    bundle: Annotated[
        str, typer.Argument(metavar="BUNDLE", help="A file from `reelcheck export`.")
    ],
    responses: Annotated[
        str, typer.Argument(metavar="RESPONSES", help="question_id, model, view, p_A, p_B, ...")
    ],
    output: Annotated[
        str, typer.Option(help="A .csv, .jsonl or .parquet file. By default, CSV is printed.")
    ] = "",
) -> None:
    """Give new answers their sealed score and calibrated probability."""
    from reelcheck.deployment.bundle import load_bundle
    from reelcheck.deployment.scoring import apply
    from reelcheck.files import locations
    from reelcheck.files.csv_output import csv_text
    from reelcheck.store import parquet

    kind = PurePosixPath(output).suffix.lower()
    if output and kind not in (".csv", ".jsonl", ".parquet"):
        raise InputError(f"{output}: the name must end in .csv, .jsonl or .parquet")
    if locations.resolve(output, ".") == locations.resolve(responses, "."):
        raise InputError(f"{responses} would be overwritten; choose another output")
    scored = apply(load_bundle(bundle), responses)
    for warning in scored.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if kind == ".parquet":
        return _write(output, parquet.to_bytes(scored.table))
    rows = scored.table.to_pylist()
    if kind == ".jsonl":
        return _write(output, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
    text = csv_text([scored.table.column_names, *(list(row.values()) for row in rows)])
    return _write(output, text.encode()) if output else print(text, end="")


def _write(location: str, content: bytes) -> None:
    from reelcheck.store.backends import open_store

    folder, slash, name = location.rpartition("/")
    open_store(folder + slash or ".").put(name, content)
