"""`reelcheck rm`."""

from typing import Annotated

import typer

from reelcheck_cli.confirming import Yes, amount, require_consent, say_waiting
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, StoreUri, open_namespace

_RUNS = "A run or a suite, as NAME@DIGEST, or as NAME for its newest."
_ALL = "Let a bare NAME mean every run of that name."
_BASELINES = "Also remove runs that a result of release 0.1 was compared with."


def rm(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUNS)],
    yes: Yes = False,
    every: Annotated[bool, typer.Option("--all", help=_ALL)] = False,
    baselines: Annotated[bool, typer.Option("--baselines", help=_BASELINES)] = False,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
) -> None:
    """Remove runs and their results, unless a kept run or a running job needs them.

    Their stored answers stay until `gc`, and what they have spent still counts against the budget.
    """

    with waiting("Looking for what needs these runs"):
        from reelcheck.pipeline.housekeeping.removal import plan_removal, remove
        from reelcheck.store.message_batches import BatchRecords

        found = open_namespace(store, namespace)
        removal = plan_removal(found, runs, every=every, baselines=baselines)
    for index, sizes in removal.indexes.items():
        print(f"  {index} (the suite's index): {amount(sizes)}")
    for run, sizes in removal.runs.items():
        print(f"  {run}: {amount(sizes)}")
    total = amount([size for sizes in (removal.runs | removal.indexes).values() for size in sizes])
    print(f"Removing these would free {total}.")
    for name in removal.owners:
        if batches := len(BatchRecords(found.history(name)).open_ids()):
            print(
                f"{name} has batches at Anthropic that are not collected yet: {batches}. They are "
                f"billed anyway, and only a run named {name} can collect them, within 29 days."
            )
    require_consent(yes)
    with waiting("Removing"):
        remove(found, removal, baselines=baselines, on_wait=say_waiting)
    print(f"Removed {total}. `reelcheck gc` frees the stored answers that no run needs now.")
    for name in removal.owners:
        owner = found.history(name)
        if left := sum(len(part.runs()) for part in (owner, *owner.datasets())):
            print(f"{name} still has {left} of its runs; `reelcheck ls {name}` lists them.")
