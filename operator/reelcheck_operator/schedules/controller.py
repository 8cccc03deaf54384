"""Reconciling one ScheduledEvaluation: record its runs, start one if due, and delete old ones."""

import logging
import math
from datetime import UTC, datetime
from http import HTTPStatus

from reelcheck.errors import InputError, ReelcheckError
from reelcheck.spec.evaluation import SCHEDULE_LABEL, EvaluationSpec
from reelcheck.spec.validation import parse_setting
from reelcheck_operator import events
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.schedule_spec import PREVIOUS_CHECKPOINTS, ScheduleStatus, Timing
from reelcheck_operator.api.status import Status
from reelcheck_operator.kube import EVALUATIONS, SCHEDULES, Body, Kube, KubernetesError, Owner
from reelcheck_operator.schedules import reconcile
from reelcheck_operator.schedules.reconcile import RUN_NOW, Schedule, ScheduledRun

logger = logging.getLogger(__name__)


class RunRefusedError(ReelcheckError):
    reason = "RunRefused"


class RunNameTakenError(ReelcheckError):
    reason = "RunNameTaken"


class ScheduleController:
    """Does all the reading and writing around `reconcile.decide`."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    def step(self, owner: Owner) -> float:
        """Reconcile once, and return the seconds until the next reconcile; 0 means poll."""
        body = self._kube.read(SCHEDULES, owner)
        if body is None:
            return math.inf
        about = owner.log_fields()
        metadata, runs = body["metadata"], self._runs(owner)
        at = Moment.of(body)
        status = reconcile.observed(ScheduleStatus.of(body).with_generation(at), runs, at)
        timing = Timing.model_validate(body["spec"])
        trigger = metadata.get("annotations", {}).get(RUN_NOW)
        schedule = Schedule(owner.name, _created(body), timing, trigger)
        try:
            action = reconcile.decide(schedule, status, runs, at)
            for run in action.replace:
                logger.info("deleting %s, which a new run replaces", run.name, extra=about)
                self._kube.delete(EVALUATIONS, run)
            if action.create:
                self._create(owner, action.create, body["spec"]["template"], status)
                logger.info("created the run %s", action.create, extra=about)
            status, requeue_at = action.status, action.requeue_at
        except ReelcheckError as error:
            status = status.with_condition(at, "OnSchedule", "False", error.reason, str(error))
            requeue_at = None if isinstance(error, InputError) else at.now
        status = reconcile.with_readiness(status, at)
        if not events.record(self._kube, SCHEDULES, body, status, at):
            return 0
        # Delete old runs only once the status holds their results and their scheduled time.
        for run in reconcile.beyond_history_limits(timing, runs, at):
            logger.info("deleting %s, which is beyond the history limit", run.name, extra=about)
            self._kube.delete(EVALUATIONS, run)
        return (requeue_at - datetime.now(UTC)).total_seconds() if requeue_at else math.inf

    def _runs(self, owner: Owner) -> list[ScheduledRun]:
        """Return the schedule's Evaluations, oldest first."""
        listed = self._kube.list(EVALUATIONS, owner.namespace, f"{SCHEDULE_LABEL}={owner.name}")
        runs = [
            _run_of(body)
            for body in listed
            if Owner.above(body, SCHEDULES) == owner and "deletionTimestamp" not in body["metadata"]
        ]
        return sorted(runs, key=lambda run: (run.created, run.evaluation.name))

    def _create(self, owner: Owner, name: str, template: Body, status: ScheduleStatus) -> None:
        given = template.get("metadata", {})
        digests = " ".join(f"{model}={used.digest}" for model, used in status.checkpoints.items())
        labels = given.get("labels", {}) | {SCHEDULE_LABEL: owner.name}
        notes = given.get("annotations", {}) | ({PREVIOUS_CHECKPOINTS: digests} if digests else {})
        metadata = owner.child_metadata(SCHEDULES, name, labels=labels, annotations=notes)
        try:
            run = self._kube.create(EVALUATIONS, {"metadata": metadata, "spec": template["spec"]})
        except KubernetesError as error:
            if error.refused or error.code == HTTPStatus.UNPROCESSABLE_ENTITY:
                raise RunRefusedError(f"the Evaluation {name} was refused: {error}") from error
            raise
        if run is None:
            existing = self._kube.get(EVALUATIONS, owner.namespace, name)
            if existing and Owner.above(existing, SCHEDULES) != owner:
                raise RunNameTakenError(f"the Evaluation {name} exists, and is not this schedule's")


def _run_of(body: Body) -> ScheduledRun:
    owner, status = Owner.of(body), Status.of(body)
    try:
        may_send = not status.finished and (
            parse_setting(EvaluationSpec, body["spec"], owner.name).sends_batches
        )
    except InputError:  # it is about to fail, and sends no more
        may_send = status.has_sent_batches
    return ScheduledRun(owner, _created(body), status, may_send)


def _created(body: Body) -> datetime:
    return datetime.fromisoformat(body["metadata"]["creationTimestamp"])
