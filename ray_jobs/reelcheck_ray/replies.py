"""Routing, and a panel's served members, on actors spread over the cluster."""

import asyncio
from collections.abc import Callable, Container
from functools import partial

from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.budget import Budget
from reelcheck.collect.local_worker import LocalWorker
from reelcheck.collect.reply_index import account_of
from reelcheck.collect.reply_scheduler import ReplyScheduler
from reelcheck.planning.prepare import PreparedRun
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.store.layout import Run, RunHistory
from reelcheck.store.spend import SpendingLog
from reelcheck_ray.actors import ActorHost
from reelcheck_ray.sizing import PoolShape


class ReplyCollection:
    def __init__(
        self,
        spec: EvaluationSpec,
        prepared: PreparedRun,
        history: RunHistory,
        run: Run,
        shape: PoolShape,
        nodes: int,
        escalated: Container[str] | None = None,
    ) -> None:
        journal = SpendingLog(history.spend)
        self.account = account_of(prepared.plan, prepared.questions, history.replies, escalated)
        if self.account.unfinished:
            journal.take_over()
        roles = self.account.roles
        common = (roles, history, run, spec.workers.decode_deadline_seconds)
        on_gpu = shape.gpus > 0
        local = partial(
            LocalWorker, *common, weights=prepared.weights, threads=shape.threads, on_gpu=on_gpu
        )
        scorers = shape.scorers if any(role.pinned for role in roles.values()) else 0
        # API workers mostly wait, so they reserve no CPU.
        api_hosts = [
            ActorHost(partial(ApiWorker, *common), resources=shape.api_resources)
            for _ in range(shape.api_workers or nodes)
        ]
        local_hosts = [ActorHost(local, shape.scorer_cpus, shape.gpus) for _ in range(scorers)]
        self._stops = [host.stop for host in api_hosts] + [host.stop for host in local_hosts]
        budget = Budget(journal, self.account.paid, spec.budget_usd)
        self.flow = ReplyScheduler(prepared, self.account, budget, api_hosts, local_hosts)

    def run(self, on_tick: Callable[[], None]) -> None:
        try:
            asyncio.run(self.flow.run(on_tick))
        finally:
            for stop in self._stops:
                stop()
