"""Claude's Message Batches. Like the real ones, they have no name and no idempotency key."""

import json
import re
import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

from tests.support.servers.vendors import claude
from tests.support.servers.vendors.script import Received, Trouble, Verbatim

MOST_BYTES, MOST_REQUESTS = 256_000_000, 100_000
UNSENT = {Trouble.EXPIRED: "expired", Trouble.CANCELLED: "canceled"}
KINDS = ("succeeded", "errored", "canceled", "expired")


@dataclass
class MessageBatch:
    id: str
    key: str  # each key has a workspace of its own
    size: int  # in bytes
    requests: dict[str, Received] = field(repr=False)  # by custom id
    created_at: datetime
    ended_at: datetime | None = None
    archived_at: datetime | None = None
    results: dict[str, dict] = field(default_factory=dict, repr=False)

    def describe(self):
        kinds = [result["type"] for result in self.results.values()]
        counts = {kind: kinds.count(kind) for kind in KINDS}
        times = {name: getattr(self, name) for name in ("created_at", "ended_at", "archived_at")}
        times["expires_at"] = self.created_at + timedelta(days=1)
        return {
            "id": self.id,
            "type": "message_batch",
            "processing_status": "ended" if self.ended_at else "in_progress",
            "request_counts": counts | {"processing": len(self.requests) - len(kinds)},
            **{name: time and time.isoformat() for name, time in times.items()},
        }


class Batches:
    """A batch is worked on, and billed, as it is created. With `hold`, that waits for `end`."""

    def __init__(self, answer):
        self.hold = False
        self.created = []
        self.clock_error = timedelta()
        # Given each new batch and its response. It returns the one to send, or None to hang up.
        self.on_created = lambda batch, response: response
        self._answer = answer
        self._lock = threading.RLock()

    def end(self):
        with self._lock:
            for batch in self.created:
                if not batch.ended_at:
                    self._work_on(batch)

    def serve(self, request):
        path, _, query = request.path.partition("?")
        with self._lock:
            own = {batch.id: batch for batch in self.created if batch.key == request.key}
            match request.method, *path.split("/")[4:]:
                case ["POST"]:
                    return self._create(request)
                case ["GET"]:
                    return _page(list(reversed(own)), own, parse_qs(query))
                case "GET", batch_id if batch_id in own:
                    return Verbatim(200, own[batch_id].describe())
                case "GET", batch_id, "results" if batch_id in own and own[batch_id].ended_at:
                    return results_of(own[batch_id])
        return claude.error(404, "not_found_error", "The batch is not found.")

    def _create(self, request):
        listed = json.loads(request.content)["requests"]
        requests = {
            item["custom_id"]: replace(request, content=json.dumps(item["params"]).encode())
            for item in listed
            if re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", item["custom_id"])
        }
        if len(request.content) > MOST_BYTES:
            return claude.refuse(Trouble.TOO_LARGE)
        if not 0 < len(requests) == len(listed) <= MOST_REQUESTS:
            return claude.refuse(Trouble.BAD_REQUEST, "Each request needs a custom_id of its own.")
        name, size = f"msgbatch_{len(self.created):04d}", len(request.content)
        self.created.append(batch := MessageBatch(name, request.key, size, requests, self._now()))
        response = Verbatim(200, batch.describe())
        if not self.hold:
            self._work_on(batch)
        return self.on_created(batch, response)

    def _work_on(self, batch):
        for custom_id, request in batch.requests.items():
            if isinstance(response := self._answer(request), Trouble):
                result = {"type": UNSENT[response]}
            elif response.status == 200:
                result = {"type": "succeeded", "message": response.body}
            else:
                result = {"type": "errored", "error": response.body}
            batch.results[custom_id] = result
        batch.ended_at = self._now()

    def _now(self):
        return datetime.now(UTC) + self.clock_error


def results_of(batch):
    """In another order than the requests'."""
    lines = (
        json.dumps({"custom_id": key, "result": batch.results[key]}) + "\n"
        for key in sorted(batch.results)
    )
    return Verbatim(200, "".join(lines), {"content-type": "application/x-jsonl"})


def _page(ids, batches, query):
    start = ids.index(query["after_id"][0]) + 1 if "after_id" in query else 0
    end = start + min(int(query.get("limit", [20])[0]), 2)  # few, so that clients must turn pages
    shown = ids[start:end]
    edges = {"first_id": shown[0], "last_id": shown[-1]} if shown else {}
    data = [batches[batch_id].describe() for batch_id in shown]
    return Verbatim(200, {"data": data, "has_more": end < len(ids), **edges})
