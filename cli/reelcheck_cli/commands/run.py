"""`reelcheck run`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from reelcheck_cli.options import DEFAULT_STORE, Spec, StoreUri


def run(
    spec: Spec,
    store: StoreUri = DEFAULT_STORE,
    address: Annotated[
        str | None, typer.Option(help="A Ray cluster to join. Without it, Ray is embedded.")
    ] = None,
    output: Annotated[str | None, typer.Option(help="A folder to copy the results to.")] = None,
) -> None:
    """Run an Evaluation, or resume it. Stored records are never computed again."""
    from reelcheck.spec.loading import load_evaluation
    from reelcheck.store.backends import open_store
    from reelcheck_cli.display.progress import progress_bar
    from reelcheck_cli.display.results import show_report
    from reelcheck_ray.connection import connect

    evaluation = load_evaluation(spec)
    root, destination = open_store(store), open_store(output) if output else None
    with _resumable(), connect(address), progress_bar() as watcher:
        from reelcheck.runs.output import copy_results
        from reelcheck_ray.driver import run_evaluation

        finished = run_evaluation(evaluation, root, watcher=watcher, embedded=address is None)
    if destination:
        copy_results(finished.run, finished.manifest, destination)
    show_report(finished.report, destination or finished.run.results(finished.manifest))


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(
            "interrupted: what was stored is kept; run the same command again to resume",
            file=sys.stderr,
        )
        raise
