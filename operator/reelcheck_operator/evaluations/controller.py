"""One look at one Evaluation: observe its job and the store, act, and write the status."""

import logging
import math
from dataclasses import replace
from datetime import UTC, datetime

from reelcheck.errors import InputError, ReelcheckError, StoreError
from reelcheck.job.permissions import Permissions
from reelcheck.job.progress import read_progress, request_stop
from reelcheck.job.request import JobOrder
from reelcheck.spec.evaluation import SCHEDULE_LABEL, Evaluation
from reelcheck.spec.validation import parse_evaluation
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck_operator import events
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.schedule_spec import PREVIOUS_CHECKPOINTS
from reelcheck_operator.api.status import Status
from reelcheck_operator.evaluations import headline, reconcile
from reelcheck_operator.evaluations.reconcile import ObservedState, Reconciler
from reelcheck_operator.evaluations.report_copy import copy_report
from reelcheck_operator.kube import EVALUATIONS, SCHEDULES, Body, Kube, Owner
from reelcheck_operator.launchers.launcher import Launcher, LauncherError, job_name

logger = logging.getLogger(__name__)

# So that a schedule has taken in a run's results before the run is deleted.
_MIN_TTL_OF_A_SCHEDULED_RUN = 60


class Controller:
    def __init__(
        self, kube: Kube, launcher: Launcher, permissions: Permissions, retry_seconds: float
    ) -> None:
        self._kube = kube
        self._launcher = launcher
        self._permissions = permissions
        self._retry_seconds = retry_seconds
        self._store = open_store(permissions.store)

    def step(self, owner: Owner) -> float:
        """The seconds until another look is needed. The object is never read from a cache."""
        body = self._kube.read(EVALUATIONS, owner)
        if body is None:
            self._launcher.release(owner)
            return math.inf
        before = Status.model_validate(body.get("status") or {})
        at = Moment(datetime.now(UTC).replace(microsecond=0), body["metadata"]["generation"])
        history = Namespace(self._store, owner.namespace).history(owner.name)
        status = before.acknowledging(at)
        if not status.finished:
            try:
                status = self._advance(owner, _parse(owner, body), history, status, at)
            except InputError as error:
                status = reconcile.failed(status, error.reason, str(error), at)
            status = headline.compared(status, _previous_checkpoints(body), at)
            status = status.but(headline=headline.headline(status))
        if _owes_report(status):
            try:
                status = copy_report(self._kube, body, history, status, at)
            except ReelcheckError as error:
                status = status.noting(at, "ReportCopied", "Unknown", error.reason, str(error))
        if not events.record(self._kube, EVALUATIONS, body, before, status, at):
            return 0
        # Only after the status says so, or a crash here would look like a lost job.
        if status.job is None:
            self._launcher.release(owner, None if status.finished else status.attempts)
        if status.phase in ("Pending", "Running") or _owes_report(status):
            return 0
        return self._expire(owner, body, status, at)

    def _advance(
        self, owner: Owner, evaluation: Evaluation, history: RunHistory, status: Status, at: Moment
    ) -> Status:
        rules = Reconciler(evaluation.spec, at, self._retry_seconds)
        try:
            if status.job and rules.outdated(status):
                _ask_to_stop(history, status.job)
            seen = self._look(owner, history, status.job or job_name(owner, status.attempts + 1))
            if not (status.job or seen.exists):
                status = rules.within_deadlines(rules.between_jobs(status))
                if not rules.wants_job(status):
                    return status
                seen = self._submit(owner, evaluation, seen.name, status, at)
            elif not status.job:
                # Submitted by an operator that died before saying so. The next look follows it.
                return rules.adopted(status, seen)
            status = rules.followed(status, seen)
        except InputError:
            raise
        except ReelcheckError as error:
            status = rules.hindered(status, error)
        return rules.within_deadlines(status)

    def _look(self, owner: Owner, history: RunHistory, name: str) -> ObservedState:
        try:
            job = self._launcher.find(owner, name)
        except LauncherError:
            # The store can tell of an ending even when Ray has since gone away.
            if (progress := read_progress(history, name)) and progress.ended:
                return ObservedState(name, None, progress)
            raise
        seen = ObservedState(name, job, read_progress(history, name))
        return (
            replace(seen, obstacle=self._launcher.obstacle(owner, name)) if seen.waiting else seen
        )

    def _submit(
        self, owner: Owner, evaluation: Evaluation, name: str, status: Status, at: Moment
    ) -> ObservedState:
        """Refuse what the spec alone shows. The job checks again, and checks the table's paths."""
        spec = evaluation.spec
        permissions = self._launcher.admit(spec, self._permissions)
        for location in spec.dataset.locations.values():
            permissions.require_location(location)
        for model in spec.sources.values():
            permissions.require_model(model)
        if status.attempts:
            self._launcher.release(owner, status.attempts)
        order = JobOrder(
            job=name, evaluation=evaluation, store=self._store.uri, permissions=permissions
        )
        return ObservedState(name, self._launcher.submit(owner, order, at.generation), None)

    def _expire(self, owner: Owner, body: Body, status: Status, at: Moment) -> float:
        ttl: int | None = body["spec"].get("ttlSecondsAfterFinished")
        if ttl is None or status.completion_time is None:
            return math.inf
        if Owner.above(body, SCHEDULES):
            ttl = max(ttl, _MIN_TTL_OF_A_SCHEDULED_RUN)
        if (left := ttl - (at.now - status.completion_time).total_seconds()) > 0:
            return left
        self._kube.delete(EVALUATIONS, owner)
        return math.inf


def needs_a_look(body: Body, status: Status) -> bool:
    settled = status.finished and status.observed_generation == body["metadata"]["generation"]
    return not settled or _owes_report(status) or "ttlSecondsAfterFinished" in body["spec"]


def _ask_to_stop(history: RunHistory, job: str) -> None:
    try:
        request_stop(history, job)
    except StoreError as error:
        logger.warning("%s cannot be asked to stop, and will be killed: %s", job, error)


def _owes_report(status: Status) -> bool:
    copied = status.condition("ReportCopied")
    return status.phase == "Complete" and (copied is None or copied.status == "Unknown")


def _parse(owner: Owner, body: Body) -> Evaluation:
    content = {key: body[key] for key in ("apiVersion", "kind", "spec")}
    content["metadata"] = {"name": owner.name, "namespace": owner.namespace}
    if schedule := body["metadata"].get("labels", {}).get(SCHEDULE_LABEL):
        content["metadata"]["labels"] = {SCHEDULE_LABEL: schedule}
    return parse_evaluation(content, owner.name)


def _previous_checkpoints(body: Body) -> dict[str, str]:
    pairs = body["metadata"].get("annotations", {}).get(PREVIOUS_CHECKPOINTS, "").split()
    return {name: digest for name, _, digest in (pair.partition("=") for pair in pairs)}
