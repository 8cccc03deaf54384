"""What an opened row of the question list shows: probabilities, prompts, replies and frames."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from reelcheck.calls.call import Call, make_call
from reelcheck.calls.roles import roles_of
from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.runs.answers import Row, end_of, where
from reelcheck.runs.columns import filtered, places_in, plain, taken
from reelcheck.runs.output import ResultData
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.stats.aurc import Ints

ROUTING_ROLES = (PRIMARY, RESOLVER, ESCALATION)
_COLUMNS = ("model", "view", "letter", "outcome", "probabilities", "text", "thinking")
_QUESTIONS_AT_ONCE = 2000  # at least as many as a piece has


class Details:
    """Makes the details of a stretch of the questions, which are given in the list's order.

    `asked` has each one's place among the planned questions. Only the first few thousand fit in a
    page, so their calls are looked up as they are needed.
    """

    def __init__(
        self, data: ResultData, ids: pa.Array, asked: Ints, previews: Mapping[str, Row]
    ) -> None:
        self._calls = data.calls.select(["question_id", *_COLUMNS])
        self._places = places_in(self._calls["question_id"], ids)
        self._ids, self._asked, self._previews = ids, asked, previews
        self._planned = data.questions
        self._roles = roles_of(data.plan) if data.plan else {}
        sent = where(data.answers.select(["question_id", "sent"]), sent=True)
        self._sent = set(sent["question_id"].to_pylist())
        self._load(0)

    def _load(self, start: int) -> None:
        self._loaded = range(start, start + _QUESTIONS_AT_ONCE)
        is_due = (self._places >= start) & (self._places < self._loaded.stop)
        order = np.argsort(self._places[is_due], kind="stable")
        self._due = taken(plain(filtered(self._calls, is_due)), order).combine_chunks()
        self._due_places = self._places[is_due][order]
        asked = self._asked[start : self._loaded.stop]
        planned = self._planned.take(asked[asked >= 0]) if self._roles else ()
        self._questions = {question.question_id: question for question in planned}

    def __call__(self, part: slice) -> list[Row]:
        if part.start not in self._loaded or part.stop > self._loaded.stop:
            self._load(part.start)
        first, last = np.searchsorted(self._due_places, (part.start, part.stop))
        calls = defaultdict(list)
        for row in self._due[first:last].to_pylist():
            calls[row["question_id"]].append(row)
        return [self._of(key, calls[key]) for key in self._ids[part].to_pylist()]

    def _of(self, key: str, calls: list[Row]) -> Row:
        calls.sort(key=_call_order)
        scored = [call for call in calls if call["probabilities"]]
        # The resolver may have been asked only for a baseline, and then had no say.
        answering = [
            call
            for call in calls
            if is_answering(call["model"], call["view"])
            and (call["model"] != ESCALATION or key in self._sent)
        ]
        kept = self._previews.get(key, {}).get("replies") or ()
        texts = {reply["slot"]: reply["text"] for reply in kept}
        return {
            "probabilities": [
                [call["model"], call["view"], [round(1000 * p) for p in call["probabilities"]]]
                for call in scored
            ],
            "calls": [self._call(key, call, texts) for call in answering],
        }

    def _call(self, key: str, row: Row, routing_texts: Mapping[str, str]) -> Row:
        # A result's own tables have no text of routing's, so a redrawn page must agree with them.
        is_routed = row["model"] in ROUTING_ROLES
        text = routing_texts.get(row["view"]) if is_routed else row["text"]
        described = {name: row[name] for name in ("model", "view", "letter", "outcome", "thinking")}
        described["reply"] = text and end_of(text)
        if role := self._roles.get(row["model"]):
            view = next(view for view in role.views if view.name == row["view"])
            described |= _asked(make_call(role, view, self._questions[key]))
            if not role.model.generates:  # routing stores an open model's letter as if written
                del described["reply"]
        return {name: value for name, value in described.items() if value}


def is_answering(model: str, view: str) -> bool:
    """Whether a call gives a model's answer. A panel's other views only inform the score."""
    return view == BASE_VIEW or model in ROUTING_ROLES


def previewed(rows: Sequence[Row]) -> list[Row]:
    """Return rows of details.parquet as JSON values. The first release kept only a thumbnail."""
    return [
        {
            "id": row["question_id"],
            "thumbnail": _base64(row["thumbnail"]),
            "calls": row.get("calls"),
            "galleries": [
                gallery | {"images": [_base64(image) for image in gallery["images"]]}
                for gallery in row.get("galleries") or ()
            ],
        }
        for row in rows
    ]


def _asked(call: Call) -> Row:
    return {
        "system": call.prompt.system,
        "prompt": call.stored_text,
        "noted": bool(call.subtitles),
        "rotated": list(call.order) != sorted(call.order),
        "clip": call.view.sampling is None,
    }


def _call_order(call: Row) -> tuple[object, ...]:
    model, view = call["model"], call["view"]
    stage = ROUTING_ROLES.index(model) if model in ROUTING_ROLES else -1
    # Sample 10 follows sample 9.
    return stage, model, view != BASE_VIEW, len(view) if model == PRIMARY else 0, view


def _base64(image: bytes | None) -> str | None:
    return b64encode(image).decode() if image else None
