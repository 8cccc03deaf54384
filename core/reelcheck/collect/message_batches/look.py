"""Asking the vendor what has become of a batch. Nothing here writes, or costs money.

The vendor has no idempotency key and no name for a batch. So one whose receipt was never stored is
sought in the workspace's list, by its time and size, and is known by its custom ids once it ends.
"""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

from reelcheck.errors import BatchPendingError, ReelcheckError
from reelcheck.providers.servers import named_server
from reelcheck.providers.types import CallError
from reelcheck.spec.evaluation import Evaluation
from reelcheck.spec.models import ModelSource, RoutedModel
from reelcheck.store.layout import Namespace
from reelcheck.store.message_batches import BatchRecords, Intent

if TYPE_CHECKING:
    from reelcheck.providers.claude_batches import ClaudeBatches, MessageBatch

logger = logging.getLogger(__name__)

LOOK_EVERY = timedelta(seconds=30)
# How long after its sender has given up a batch may still turn up in the vendor's list.
_LISTED_WITHIN = timedelta(minutes=10)
# No two clocks differ by this much, so a batch that the vendor dates later is another.
_CLOCKS_AGREE_WITHIN = timedelta(days=1)
# A batch ends within a day. After this long, a vendor that does not answer is not waited for.
_OVERDUE = timedelta(days=2)


class BatchLostError(ReelcheckError):
    """A batch may have been paid for, but cannot be found or read."""

    reason = "BatchLost"


def now() -> datetime:
    return datetime.now(UTC)


def connect_batches(model: ModelSource) -> "ClaudeBatches":
    from reelcheck.providers.claude_batches import ClaudeBatches  # the SDK is slow to import

    return ClaudeBatches(model)


class Lookout:
    """Looks at a name's batches with the keys and servers of today's spec."""

    def __init__(self, records: BatchRecords, models: Iterable[ModelSource]) -> None:
        self._records = records
        # A key goes only to a server that the spec names, or to Anthropic's own.
        usual = RoutedModel(provider="anthropic", model="Claude")
        self._models = [*(model for model in models if model.provider == "anthropic"), usual]
        self._clients: dict[int, ClaudeBatches] = {}

    def client_for(self, intent: Intent) -> "ClaudeBatches":
        fitting = [model for model in self._models if named_server(model) == intent.server]
        if not fitting:
            raise self.lost(intent, f"the spec no longer names its server, {intent.server}")
        model = min(fitting, key=lambda model: model.api_key_env != intent.api_key_env)
        if (place := self._models.index(model)) not in self._clients:
            self._clients[place] = connect_batches(model)
        return self._clients[place]

    def look(self, intent: Intent) -> 'MessageBatch | Literal["waiting", "never-created"]':
        """Return the batch if it has ended. Raises `BatchLostError` if there is no telling."""
        try:
            client = self.client_for(intent)
            if not (vendor_id := self._records.vendor_id(intent.id)):
                return self._search(client, intent)
            batch = client.get(vendor_id)
        except CallError as error:
            self.require_passing(intent, error)
            return "waiting"
        if batch.archived_at:
            raise self.lost(intent, "the vendor no longer keeps its results")
        return batch if batch.ended_at else "waiting"

    def require_passing(self, intent: Intent, error: CallError) -> None:
        """Raise `BatchLostError`, unless a later look may well succeed."""
        if error.fault not in ("transient", "throttled") or now() > intent.sent_by + _OVERDUE:
            raise self.lost(intent, str(error).rstrip("."))
        logger.warning("A batch could not be looked at, and is tried again later: %s", error)

    def lost(self, intent: Intent, problem: str) -> BatchLostError:
        name = self._records.vendor_id(intent.id) or "a batch"
        return BatchLostError(
            f"the {len(intent.requests)} calls that were sent in {name} on "
            f"{intent.written_at:%Y-%m-%d at %H:%M} UTC cannot be collected: {problem}. Run again "
            f"with the key and the server that sent them. {self._records.way_out}"
        )

    def _search(
        self, client: "ClaudeBatches", intent: Intent
    ) -> 'MessageBatch | Literal["waiting", "never-created"]':
        could_still_appear = now() < intent.sent_by + _LISTED_WITHIN  # as of before the listing
        later = takewhile(
            lambda batch: not intent.after or batch.created_at >= intent.after,
            client.newest_first(),
        )
        alike = [
            batch
            for batch in later
            if batch.size == len(intent.requests)
            and batch.created_at <= intent.sent_by + _CLOCKS_AGREE_WITHIN
        ]
        for batch in alike:
            if batch.ended_at and not batch.archived_at:
                if not (first := next(client.results(batch.id), None)):
                    raise CallError("transient", f"{batch.id} has no results", may_be_billed=False)
                if first[0] in intent.by_custom_id:
                    return batch
        if could_still_appear or not all(batch.ended_at for batch in alike):
            return "waiting"
        if any(batch.archived_at and batch.created_at != intent.after for batch in alike):
            raise self.lost(intent, "the vendor no longer keeps the results that may be theirs")
        if client.account(intent.id) != intent.account:
            raise self.lost(intent, "the key or the server has changed, and this one lists none")
        return "never-created"


def pending_error(batches: Iterable[tuple[datetime, int]]) -> BatchPendingError:
    """The signal to come back for these batches, given when each was sent and its size."""
    times, sizes = zip(*batches, strict=True)
    message = (
        f"Claude is still working on {len(sizes)} batch{'es' * (len(sizes) > 1)} with "
        f"{sum(sizes):,} call{'s' * (sum(sizes) > 1)}"
    )
    return BatchPendingError(message, min(times), now() + LOOK_EVERY)


def require_batches_ended(evaluation: Evaluation, namespace: Namespace) -> None:
    """Raise `BatchPendingError` while the vendor is working on a batch of this name.

    It stops asking at the first that has not ended, so a look is usually one request.
    """
    records = BatchRecords(namespace.history(evaluation.metadata.name))
    lookout = Lookout(records, evaluation.spec.sources.values())
    waiting: list[tuple[datetime, int]] = []
    for intent in records.intents(records.open_ids()):
        try:
            if waiting or lookout.look(intent) == "waiting":
                waiting.append((intent.written_at, len(intent.requests)))
        except BatchLostError:
            continue  # an attempt knows whether the run needs it
    if waiting:
        raise pending_error(waiting)
