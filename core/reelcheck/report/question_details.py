"""What an opened row of the question list shows: probabilities, prompts, replies and frames."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pyarrow as pa

from reelcheck.calls.call import Call, make_call
from reelcheck.calls.roles import roles_of
from reelcheck.reliability.columns import numbered
from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.runs.answers import Row, end_of, having, where
from reelcheck.runs.columns import filtered, places_in, plain, taken, tuples_in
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
        calls, places = filtered(self._calls, is_due), self._places[is_due]
        kinds, kind = _kinds_in_order(calls)
        order = np.lexsort((kind, places))
        calls = taken(plain(calls), order).append_column("place", pa.array(places[order]))
        answers = np.array([is_answering(*pair) for pair in kinds], bool)[kind[order]]
        self._answering = filtered(calls, answers).drop_columns("probabilities")
        self._scored = _in_thousandths(having(calls, "probabilities"))
        asked = self._asked[start : self._loaded.stop]
        planned = self._planned.take(asked[asked >= 0]) if self._roles else ()
        self._questions = {question.question_id: question for question in planned}

    def __call__(self, part: slice) -> list[Row]:
        if part.start not in self._loaded or part.stop > self._loaded.stop:
            self._load(part.start)
        scored, answering = defaultdict(list), defaultdict(list)
        shown = _within(self._scored, part)
        for row in tuples_in(shown, "place", "model", "view", "probabilities"):
            scored[row[0]].append(row[1:])
        for call in _within(self._answering, part).to_pylist():
            key = call["question_id"]
            # The resolver may have been asked only for a baseline, and then had no say.
            if call["model"] != ESCALATION or key in self._sent:
                answering[call["place"]].append(self._call(key, call))
        places = range(len(self._ids))[part]
        return [{"probabilities": scored[at], "calls": answering[at]} for at in places]

    def _call(self, key: str, row: Row) -> Row:
        # A result's own tables have no text of routing's, so a redrawn page must agree with them.
        text = row["text"]
        if row["model"] in ROUTING_ROLES:
            kept = self._previews.get(key, {}).get("replies") or ()
            text = {reply["slot"]: reply["text"] for reply in kept}.get(row["view"])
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
    """Return rows of details.parquet as JSON values. Release 0.1 kept only a thumbnail."""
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


def _within(calls: pa.Table, part: slice) -> pa.Table:
    first, last = np.searchsorted(calls["place"], (part.start, part.stop))
    return calls[first:last]


def _in_thousandths(calls: pa.Table) -> pa.Table:
    given = calls["probabilities"].combine_chunks()
    rounded = pa.array(np.rint(1000 * np.asarray(given.values)).astype(np.int64))
    lists = pa.ListArray.from_arrays(given.offsets, rounded)
    return calls.select(["place", "model", "view"]).append_column("probabilities", lists)


def _kinds_in_order(calls: pa.Table) -> tuple[list[tuple[str, str]], Ints]:
    """Return every pair of a model and a view in the order shown, and each call's place there."""
    (models, model), (views, view) = numbered(calls["model"]), numbered(calls["view"])
    pairs = list(product(models.to_pylist(), views.to_pylist()))
    ordered = sorted(pairs, key=lambda pair: _call_order(*pair))
    return ordered, np.array(list(map(ordered.index, pairs)), int)[model * len(views) + view]


def _call_order(model: str, view: str) -> tuple[object, ...]:
    stage = ROUTING_ROLES.index(model) if model in ROUTING_ROLES else -1
    # Sample 10 follows sample 9.
    return stage, model, view != BASE_VIEW, len(view) if model == PRIMARY else 0, view


def _base64(image: bytes | None) -> str | None:
    return b64encode(image).decode() if image else None
