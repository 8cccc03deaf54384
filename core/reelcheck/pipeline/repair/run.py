"""`reelcheck repair`: find a name's damaged files, keep them aside, and put them right."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from reelcheck.errors import InputError
from reelcheck.pipeline.repair.decisions import decision_repairs
from reelcheck.pipeline.repair.message_batches import batch_repairs
from reelcheck.pipeline.repair.spending import keep_costs, spending_repairs
from reelcheck.pipeline.repair.splits import split_repairs
from reelcheck.store.layout import Namespace
from reelcheck.store.lease import Lease


def repair(
    namespace: Namespace,
    name: str,
    *,
    spent_usd: float | None = None,
    abandon_batches: bool = False,
    on_wait: Callable[[str], None] = lambda _holder: None,
) -> Iterator[str]:
    """Repair the runs of an Evaluation's or a schedule's name, and yield what was done."""
    history = namespace.history(name).owner
    if history.name not in namespace.names():
        raise InputError(f"no run {name} in namespace {namespace.name} of {namespace.root.uri}")
    aside = history.damaged.at(f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")
    with Lease(history.lease, on_wait) as lease:
        parts = [history, *history.datasets()]
        spending = list(spending_repairs(history, spent_usd))
        repairs = [
            *spending,
            *batch_repairs(history, abandon=abandon_batches),
            *(found for part in parts for found in split_repairs(namespace, part)),
            *(found for part in parts for found in decision_repairs(part)),
        ]
        for found in repairs:
            lease.check()
            kept = False
            for key in found.files:
                if (damaged := history.store.get(key)) is not None:
                    aside.put(key, damaged)
                    kept = True
            for key, content in found.files.items():
                if content is None:
                    history.store.delete(key)
                else:
                    history.store.put(key, content)
            if found in spending:
                keep_costs(namespace, history)
            yield found.summary + (f" What was there is kept in {aside.uri}." if kept else "")
