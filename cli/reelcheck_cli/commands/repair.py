"""`reelcheck repair`."""

import sys
from typing import Annotated

import typer

from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, StoreUri, open_namespace

_NAME = "The name of an Evaluation or a schedule, as the error gave it."
_SPENT = "All that the vendors have billed for this name, in dollars. It replaces an upper bound."
_ABANDON = (
    "Give up the vendor's batches that cannot be found or read. Their calls are then sent, and "
    "paid for, again."
)


def repair(
    name: Annotated[str, typer.Argument(metavar="NAME", help=_NAME)],
    spent: Annotated[float | None, typer.Option(min=0, max=1e9, help=_SPENT)] = None,
    abandon_batches: Annotated[bool, typer.Option("--abandon-batches", help=_ABANDON)] = False,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
) -> None:
    """Repair a damaged spending log, remembered split or sealed decision. No model is called.

    The damaged files are kept aside. Spending is never understated, and no video changes its split.
    """

    def on_wait(holder: str) -> None:
        print(f"Waiting for {holder}, which is running {name}, to finish", file=sys.stderr)

    with waiting(f"Looking for damage in {name}"):
        from reelcheck.pipeline.repair.run import repair as repair_name

        found = open_namespace(store, namespace)
        done = list(
            repair_name(
                found, name, spent_usd=spent, abandon_batches=abandon_batches, on_wait=on_wait
            )
        )
    whole = (
        f"The spending log, the split and the decisions of {name} are whole. A run restores any "
        "other damaged file by itself."
    )
    print(*done or [whole], sep="\n")
