"""Giving up the batches that cannot be collected. As that can cost money, it must be asked for."""

from collections.abc import Iterator
from contextlib import suppress

from reelcheck.errors import IntegrityError
from reelcheck.pipeline.repair.types import Repair, key_in
from reelcheck.store.layout import RunHistory
from reelcheck.store.message_batches import INTENT, LOSS, RECEIPT, BatchRecords, key_of


def batch_repairs(history: RunHistory, *, abandon: bool) -> Iterator[Repair]:
    """Yield the removal of each batch that is damaged, or that a run has found to be lost.

    Without `abandon`, it is only pointed out.
    """
    records = BatchRecords(history)
    for id_ in records.open_ids():
        name = records.vendor_id(id_) or id_
        try:
            records.intent(id_)
            if not records.is_lost(id_):
                continue
        except IntegrityError:
            pass
        if not abandon:
            yield Repair({}, f"The batch {name} cannot be collected. {records.way_out}")
            continue
        keys = (
            key_in(history, records.store, key_of(id_, kind)) for kind in (INTENT, RECEIPT, LOSS)
        )
        yield Repair(
            dict.fromkeys(keys),
            f"Gave up the batch {name}. It stays charged at its worst case, and the next run sends "
            "the calls that it needs again.",
        )


def batch_reservations(history: RunHistory) -> dict[str, float]:
    """Return the worst case of each call in an unsettled batch, by its reservation."""
    records, reserved = BatchRecords(history), dict[str, float]()
    for id_ in records.open_ids():
        with suppress(IntegrityError):
            requests = intent.by_custom_id if (intent := records.intent(id_)) else {}
            reserved |= {key: request.worst_case_usd or 0 for key, request in requests.items()}
    return reserved
