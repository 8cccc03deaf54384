"""`reelcheck export`."""

from typing import Annotated

import typer

from reelcheck_cli import options
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, RunName, StoreUri

_OUTPUT = "The file to write, as a path or an s3:// URI."
_ALLOW_FAILED = "Export the score even if it did not pass its final check."


def export(
    run: RunName,
    output: Annotated[str, typer.Option(help=_OUTPUT)] = "score.json",
    allow_failed: Annotated[bool, typer.Option("--allow-failed", help=_ALLOW_FAILED)] = False,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
) -> None:
    """Write a run's checked confidence score to one file, for `reelcheck score`."""
    output += "score.json" if output.endswith("/") else ""
    with waiting(f"Exporting the score of {run}"):
        from reelcheck.deployment.bundle import make_bundle

        results = options.open_results(run, store, namespace)
        bundle = make_bundle(results, allow_failed=allow_failed, override="add --allow-failed")
        options.write_output(output, bundle.to_bytes())
    print(f"{bundle.verdict}\nWrote {output}, for {', '.join(bundle.setups)}.")
