"""Which calls are in a batch already, and which have been sent often enough."""

from collections import defaultdict
from datetime import UTC, datetime

from reelcheck.calls.call import Call, make_call
from reelcheck.calls.roles import Role
from reelcheck.collect.api.retries import GaveUpError, end_run_if_hopeless
from reelcheck.collect.message_batches.look import pending_error
from reelcheck.collect.message_batches.settle import Collected
from reelcheck.errors import BatchPendingError
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.store.layout import RunHistory
from reelcheck.store.message_batches import BatchRecords, Intent, Miss


class Outstanding:
    """The unsettled batches of a name. All the datasets of a suite share one."""

    def __init__(self, history: RunHistory, collected: Collected | None = None) -> None:
        self.records = BatchRecords(history)
        self._collected = collected or Collected()
        self._batches: dict[str, tuple[datetime, int]] = {}  # when each was sent, and its size
        self._batch_of: dict[str, str] = {}  # by key
        self._caps: set[int] = set()
        self._misses: dict[str, list[Miss]] = defaultdict(list)
        self.last_sent_at: datetime | None = None  # by this attempt
        # Not the listing of `settle_ended`: a driver that was replaced may have sent a batch after
        # that one, and before it lost the spending log.
        listing = self.records.listing()
        for intent in self.records.intents(listing.unsettled):
            self._add(intent)
        for settlement in self.records.settlements(listing.with_settlement):
            for key, miss in settlement.misses.items():
                self._misses[key].append(miss)

    def __contains__(self, key: object) -> bool:
        return key in self._batch_of

    @property
    def pending(self) -> BatchPendingError | None:
        """The signal to come back, if any batch is worth coming back for."""
        coming = [sent for id_, sent in self._batches.items() if id_ not in self._collected.lost]
        return pending_error(coming) if coming else None

    @property
    def warnings(self) -> list[str]:
        """For a run that has finished, and so needs none of these batches."""
        warnings = [f"Of an earlier run, {error}" for error in self._collected.lost.values()]
        if pending := self.pending:
            warnings.append(
                f"{pending}, which this result does not need. They count at their worst case "
                f"until a later run of {self.records.name} collects them."
            )
        return warnings

    @property
    def activity(self) -> str:
        """For the run's progress, in which calls count only once they are answered."""
        if not self.last_sent_at:
            return ""
        return f"Calls sent to Claude in batches: {len(self._batch_of):,}"

    def sent(self, intent: Intent) -> None:
        self._add(intent)
        self.last_sent_at = datetime.now(UTC)

    def _add(self, intent: Intent) -> None:
        self._batches[intent.id] = intent.written_at, len(intent.requests)
        self._batch_of |= {request.key: intent.id for request in intent.requests}
        self._caps.update(request.output_cap for request in intent.requests if request.output_cap)

    def holds(self, role: Role, call: Call, question: PlannedQuestion) -> bool:
        """Whether a batch has this call, be it with another output cap, whose reply may serve.

        If that batch is lost, this raises, as sending the call again could pay for it twice.
        """
        caps = self._caps - {role.output_cap} if role.model.provider == "anthropic" else ()
        keys = call.key, *(make_call(role.with_cap(cap), call.view, question).key for cap in caps)
        found = [self._batch_of[key] for key in keys if key in self._batch_of]
        for id_ in self._collected.lost.keys() & found:
            raise self._collected.lost[id_]
        return bool(found)

    def require_worth_sending(self, role: Role, call: Call, faulty_replies_allowed: int) -> None:
        """Raise `GaveUpError` if earlier batches have used up the call's attempts.

        If the batches that were just collected found fault with the account, this ends the run.
        """
        if refusal := self._collected.refusals.get(role.model.model):
            end_run_if_hopeless(role, refusal)
        if not (misses := self._misses.get(call.key)):
            return
        if misses[-1].fault == "rejected":
            raise GaveUpError(f"{role.name}: {misses[-1].problem}")
        faulty = sum(miss.fault == "faulty-reply" for miss in misses)
        if len(misses) >= role.model.max_attempts or faulty >= max(faulty_replies_allowed, 1):
            raise GaveUpError(
                f"{role.name}: gave up after {len(misses)} batches: {misses[-1].problem}"
            )
