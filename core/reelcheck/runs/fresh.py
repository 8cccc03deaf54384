"""The rounds that `run --fresh` starts, in which a server is asked everything anew.

Each served model of a name has its own count of rounds, and the number is part of its replies'
keys. Round 0 is the time before any `--fresh`. A round is open until a run has finished in it, and
`--fresh` continues an open round, so that an interrupted run does not pay twice. The state is all
in the objects' names, so one request reads it.
"""

import re
from collections.abc import Mapping

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.providers.servers import named_server
from reelcheck.runs.plan import Plan
from reelcheck.spec.models import ModelSource
from reelcheck.store.layout import RunHistory


def find_rounds(
    history: RunHistory, sources: Mapping[str, ModelSource], *, fresh: bool
) -> dict[str, int]:
    """Return the round of each served model that is past round 0."""
    served = {name: _folder(model) for name, model in sources.items() if not model.is_local}
    marks, rounds = history.fresh.list() if served else [], {}
    for name, folder in served.items():
        found = (re.fullmatch(rf"{folder}/(\d+)\.(?:begun|finished)\.json", mark) for mark in marks)
        newest = max((int(match[1]) for match in found if match), default=0)
        is_open = newest > 0 and f"{folder}/{newest}.finished.json" not in marks
        if number := newest + (fresh and not is_open):
            rounds[name] = number
    return rounds


def begin_rounds(history: RunHistory, plan: Plan) -> None:
    """Note the plan's rounds, so that every later run of this name is in them too."""
    _mark(history, plan, "begun")


def finish_rounds(history: RunHistory, plan: Plan) -> None:
    """Note that a run has finished in the plan's rounds, so that `--fresh` starts new ones."""
    _mark(history, plan, "finished")


def _mark(history: RunHistory, plan: Plan, state: str) -> None:
    for name, number in plan.fresh_rounds.items():
        mark = f"{_folder(plan.sources[name])}/{number}.{state}.json"
        history.fresh.create(mark, Document().to_bytes())


def _folder(model: ModelSource) -> str:
    identity = (model.provider, model.model, named_server(model), model.served_revision)
    return digests.short(digests.of_values(*identity))
