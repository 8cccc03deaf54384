"""`reelcheck report`."""

from typing import Annotated

import typer

from reelcheck.errors import InputError
from reelcheck.store.backends import open_store
from reelcheck_cli import options
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, RunName, StoreUri, Studies

_ADDRESS = "The address of a Ray cluster to run the studies on."
_OUTPUT = "A folder to copy a stored run's results to."


def report(
    run: RunName,
    study: Studies = None,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
    address: Annotated[str | None, typer.Option(help=_ADDRESS)] = None,
    output: Annotated[str | None, typer.Option(help=_OUTPUT)] = None,
) -> None:
    """Write a finished result's report again, and add studies to it. No model is called."""

    with waiting("Writing the report"):
        from reelcheck.pipeline.finish import redraw
        from reelcheck_cli.display.results import show_report

        results, studies = options.open_results(run, store, namespace), options.studies_in(study)
        if output and not results.run:
            raise InputError(f"{run} is a folder, and is drawn in place; leave out --output")
        if address:
            from reelcheck_ray.connection import connect

            with connect(address) as executor:
                drawn = redraw(results, studies, executor.map)
        else:
            drawn = redraw(results, studies)
        if output and results.run:
            from reelcheck.runs.output import copy_results

            copy_results(results.run, results.run.require_finished(), open_store(output))
    show_report(drawn, open_store(output) if output else results.folder)
