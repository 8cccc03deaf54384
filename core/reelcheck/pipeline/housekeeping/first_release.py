"""Sharing out release 0.1's spending among a name's runs. Its log names only the job."""

import math
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from reelcheck.calls.call import calls_of
from reelcheck.calls.roles import roles_of
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.runs.history import first_finished
from reelcheck.runs.plan import Plan, read_plan, read_questions_for_keys
from reelcheck.store import layout
from reelcheck.store.layout import Run, RunHistory
from reelcheck.store.replies import StoredReply, names_in, read_replies
from reelcheck.store.spend import SpendingLog

_NEVER = datetime.max.replace(tzinfo=UTC)


class Share(NamedTuple):
    usd: float = 0.0
    estimated: bool = False  # whether another run could have sent some of the same calls


def share_out(owner: RunHistory, log: SpendingLog) -> dict[str, Share]:
    """Return each run's share, by NAME@DIGEST.

    A job's charges go to a run that asks for all the replies that the job bought. Of several, it is
    the one that was planned last before those replies came, or else the first to finish.
    """
    charges = defaultdict(list)
    for reservation, job in log.first_release.items():
        charges[job].append(log.charges[reservation])
    plans = _paying_plans(owner) if charges else {}
    if len(plans) < 2:
        return {run.reference: Share(math.fsum(map(math.fsum, charges.values()))) for run in plans}
    bought: dict[str | None, list[tuple[datetime, str]]] = defaultdict(list)
    for _, reply in read_replies(owner.replies, names_in(owner.replies)):
        if isinstance(reply, StoredReply):
            bought[log.first_release.get(reply.reservation or "")].append(
                (reply.created_at, reply.key)
            )
    keys = {run: _keys_of(run, plan) for run, plan in plans.items()}
    planned = {run: run.store.inventory(layout.PLAN)[layout.PLAN].written for run in plans}
    finished, shares = first_finished(owner), dict.fromkeys(plans, Share())
    for job, amounts in charges.items():
        asked = {key for _, key in bought[job]}
        able = [run for run in plans if asked <= keys[run]] or list(plans)
        began = min((time for time, _ in bought[job]), default=_NEVER)
        if earlier := [run for run in able if planned[run] <= began]:
            able, payer = earlier, max(earlier, key=planned.__getitem__)
        else:  # the store was copied, and its files have lost their times
            able = [run for run in able if finished.get(run.reference, _NEVER) > began] or able
            payer = min(able, key=lambda run: finished.get(run.reference, _NEVER))
        shares[payer] = shares[payer]._replace(usd=shares[payer].usd + math.fsum(amounts))
        for run in able if len(able) > 1 else ():
            shares[run] = shares[run]._replace(estimated=True)
    return {run.reference: share for run, share in shares.items()}


def _paying_plans(owner: RunHistory) -> dict[Run, Plan]:
    plans = {}
    for run in [*owner.removed_runs(), *owner.runs()]:
        with suppress(IntegrityError, NewerFormatError):
            plans[run] = read_plan(run)
    return {run: plan for run, plan in plans.items() if plan.asks_servers}


def _keys_of(run: Run, plan: Plan) -> set[str]:
    with suppress(IntegrityError):  # a removed run has no questions
        roles, questions = roles_of(plan).values(), read_questions_for_keys(run, plan)
        return {call.key for q in questions for role in roles for call in calls_of(role, q)}
    return set()
