"""Storing the results of the batches that have ended, and charging what they cost.

Every step can be repeated. A reply's bytes, and so its name, follow from the intent and the result
alone. A charge replaces its own reservation. Only then is the batch marked as settled.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from reelcheck.collect.api.traffic import Traffic
from reelcheck.collect.message_batches import look
from reelcheck.collect.message_batches.look import BatchLostError, Lookout
from reelcheck.providers.endings import fault_in
from reelcheck.providers.types import CallError, Reply, Usage
from reelcheck.spec.models import ModelSource
from reelcheck.store.layout import RunHistory
from reelcheck.store.message_batches import INTENT, LOSS, BatchRecords, Intent, Miss, Settlement
from reelcheck.store.reading import for_each
from reelcheck.store.replies import StoredReply, write_reply
from reelcheck.store.spend import SpendingLog

if TYPE_CHECKING:
    from reelcheck.providers.claude_batches import MessageBatch

_NEVER_CREATED = Miss(fault="transient", problem="its batch never reached the vendor")


@dataclass
class Collected:
    """What came of looking at a name's batches."""

    answers: dict[str, tuple[str, Usage | None]] = field(default_factory=dict)  # role, by key
    lost: dict[str, BatchLostError] = field(default_factory=dict)  # by our id for the batch
    # The errors that concern the account and not the call, by the model's id.
    refusals: dict[str, CallError] = field(default_factory=dict)

    def count_in(self, traffic: Mapping[str, Traffic]) -> None:
        """Add the answers to this job's figures for monitoring."""
        for key, (role, usage) in self.answers.items():
            if role in traffic:
                traffic[role].replied(key)
                traffic[role].count_tokens(usage)


def settle_ended(
    history: RunHistory,
    log: SpendingLog,
    models: Iterable[ModelSource],
    on_collected: Callable[[str], None],
) -> Collected:
    """Collect every batch of this name that has ended, whichever spec sent it.

    `on_collected` is given a line of progress after each, and may raise to stop there.
    """
    records, collected = BatchRecords(history), Collected()
    if not (unsettled := records.open_ids()):
        return collected
    log.take_over()
    lookout, done = Lookout(records, models), 0
    for intent in records.intents(unsettled):
        reservations = intent.by_custom_id
        if not records.vendor_id(intent.id) and log.charges.keys().isdisjoint(reservations):
            records.delete(intent.id, INTENT)  # its sender reserved nothing, and now never can
            continue
        records.delete(intent.id, LOSS)
        try:
            found = lookout.look(intent)
            if found == "never-created":
                log.append(dict.fromkeys(reservations, 0.0))
                misses = {request.key: _NEVER_CREATED for request in intent.requests}
                records.settle(intent.id, Settlement(settled_at=look.now(), misses=misses))
            elif found != "waiting":
                records.write_receipt(intent.id, found.id)
                if results := _download(lookout, intent, found):
                    misses = _store(history, log, intent, found, results, collected)
                    records.settle(intent.id, Settlement(settled_at=look.now(), misses=misses))
                    done += 1
                    on_collected(f"Collecting Claude's batches: {done} of {len(unsettled)}")
        except BatchLostError as error:
            collected.lost[intent.id] = error
            records.mark_lost(intent.id)
    return collected


def _download(
    lookout: Lookout, intent: Intent, batch: "MessageBatch"
) -> dict[str, Reply | CallError] | None:
    """Return the result of every request, or None if they cannot be had just now."""
    try:
        results = dict(lookout.client_for(intent).results(batch.id))
        if results.keys() == intent.by_custom_id.keys():
            return results
        error = CallError(
            "transient", f"the results of {batch.id} are not those of its calls", False
        )
    except CallError as failure:
        error = failure
    lookout.require_passing(intent, error)
    return None


def _store(
    history: RunHistory,
    log: SpendingLog,
    intent: Intent,
    batch: "MessageBatch",
    results: dict[str, Reply | CallError],
    collected: Collected,
) -> dict[str, Miss]:
    """Store the replies and their costs, and return the calls that still lack an answer."""
    assert batch.ended_at
    seconds = (batch.ended_at - batch.created_at).total_seconds() / len(results)
    replies, misses, costs = {}, {}, {}
    for reservation, request in intent.by_custom_id.items():
        if isinstance(result := results[reservation], CallError):
            if not result.may_be_billed:
                costs[reservation] = 0.0
            if result.fault in ("fatal", "quota"):
                collected.refusals[request.model] = result
            else:
                misses[request.key] = Miss(fault=result.fault, problem=result.message)
            continue
        cost = intent.tariff.cost_of(result) if intent.tariff else None
        if cost is not None:
            costs[reservation] = cost
        replies[reservation] = StoredReply(
            **dict(request),
            cost_usd=cost,
            latency_seconds=seconds,
            created_at=batch.ended_at,
            reply=result,
        )
        if fault := fault_in(request.provider, result):
            misses[request.key] = Miss(fault="faulty-reply", problem=fault.problem)
        else:
            collected.answers[request.key] = request.role, result.usage
    for_each(replies, lambda reservation: write_reply(history.replies, replies[reservation]))
    log.append(costs, {key: tokens for key, reply in replies.items() if (tokens := reply.metered)})
    return misses
