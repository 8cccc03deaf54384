"""One look at one ScheduledEvaluation: take in its runs, start one if due, and trim the history."""

import math
from datetime import UTC, datetime

from reelcheck.errors import InputError, ReelcheckError
from reelcheck.spec.evaluation import SCHEDULE_LABEL
from reelcheck_operator import events
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.schedule_spec import PREVIOUS_CHECKPOINTS, ScheduleStatus, Timing
from reelcheck_operator.api.status import Status
from reelcheck_operator.kube import EVALUATIONS, SCHEDULES, Body, Kube, Owner
from reelcheck_operator.schedules import reconcile
from reelcheck_operator.schedules.reconcile import RUN_NOW, Run, Schedule


class NameTakenError(ReelcheckError):
    reason = "RunNameTaken"


class ScheduleController:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    def step(self, owner: Owner) -> float:
        """The seconds until another look is needed."""
        body = self._kube.read(SCHEDULES, owner)
        if body is None:
            return math.inf
        metadata, runs = body["metadata"], self._runs(owner)
        at = Moment(datetime.now(UTC).replace(microsecond=0), metadata["generation"])
        before = ScheduleStatus.model_validate(body.get("status") or {})
        status = reconcile.observed(before.acknowledging(at), runs, at)
        timing = Timing.model_validate(body["spec"])
        trigger = metadata.get("annotations", {}).get(RUN_NOW)
        schedule = Schedule(owner.name, _created(body), timing, trigger)
        try:
            decision = reconcile.decide(schedule, status, runs, at)
            for run in decision.replace:
                self._kube.delete(EVALUATIONS, run)
            if decision.create:
                self._create(owner, decision.create, body["spec"]["template"], status)
            status, look_again = decision.status, decision.look_again
        except ReelcheckError as error:
            status = status.noting(at, "OnSchedule", "False", error.reason, str(error))
            look_again = None if isinstance(error, InputError) else at.now
        if not events.record(self._kube, SCHEDULES, body, before, status, at):
            return 0
        # Only once the status holds their results, and the tick that they stand for.
        for run in reconcile.surplus(timing, runs):
            self._kube.delete(EVALUATIONS, run)
        return (look_again - datetime.now(UTC)).total_seconds() if look_again else math.inf

    def _runs(self, owner: Owner) -> list[Run]:
        listed = self._kube.list(EVALUATIONS, owner.namespace, f"{SCHEDULE_LABEL}={owner.name}")
        runs = [
            Run(Owner.of(body), _created(body), Status.model_validate(body.get("status") or {}))
            for body in listed
            if Owner.above(body, SCHEDULES) == owner and "deletionTimestamp" not in body["metadata"]
        ]
        return sorted(runs, key=lambda run: (run.created, run.evaluation.name))

    def _create(self, owner: Owner, name: str, template: Body, status: ScheduleStatus) -> None:
        given = template.get("metadata", {})
        digests = " ".join(f"{model}={used.digest}" for model, used in status.checkpoints.items())
        metadata = {
            "name": name,
            "namespace": owner.namespace,
            "labels": given.get("labels", {}) | {SCHEDULE_LABEL: owner.name},
            "annotations": given.get("annotations", {})
            | ({PREVIOUS_CHECKPOINTS: digests} if digests else {}),
            "ownerReferences": owner.as_controller(SCHEDULES),
        }
        if self._kube.create(EVALUATIONS, {"metadata": metadata, "spec": template["spec"]}) is None:
            namesake = self._kube.get(EVALUATIONS, owner.namespace, name)
            if namesake and Owner.above(namesake, SCHEDULES) != owner:
                raise NameTakenError(f"the Evaluation {name} exists, and is not this schedule's")


def _created(body: Body) -> datetime:
    return datetime.fromisoformat(body["metadata"]["creationTimestamp"])
