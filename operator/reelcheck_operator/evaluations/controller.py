"""Reconciling one Evaluation: observe its job and the store, act, and write the status."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from reelcheck.errors import InputError, ReelcheckError, StoreError
from reelcheck.job.log import note
from reelcheck.job.permissions import Permissions
from reelcheck.job.progress import read_progress, request_stop
from reelcheck.job.request import JobOrder
from reelcheck.spec.evaluation import SCHEDULE_LABEL, Evaluation
from reelcheck.spec.validation import parse_evaluation
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck_operator import events
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.schedule_spec import PREVIOUS_CHECKPOINTS
from reelcheck_operator.api.status import Status
from reelcheck_operator.evaluations import batch_wait, edits, headline
from reelcheck_operator.evaluations.endings import failed, pays, refused
from reelcheck_operator.evaluations.readiness import with_key_warning, with_readiness
from reelcheck_operator.evaluations.reconcile import ObservedState, Reconciler
from reelcheck_operator.evaluations.report_copy import copy_report
from reelcheck_operator.kube import EVALUATIONS, FINALIZER, SCHEDULES, Body, Kube, Owner
from reelcheck_operator.launchers.launcher import Cause, Launcher, LauncherError, job_name

logger = logging.getLogger(__name__)

# Gives a schedule time to copy a run's results before the run is deleted.
_MIN_TTL_OF_A_SCHEDULED_RUN = 60


@dataclass(frozen=True)
class Controller:
    """Does all the reading and writing around `Reconciler`, which makes the decisions."""

    kube: Kube
    launcher: Launcher
    store: Store
    permissions: Permissions
    retry_seconds: float

    def step(self, owner: Owner) -> float:
        """Reconcile once, and return the seconds until the next reconcile; 0 means poll.

        The object is always read from the API server, never from a cache.
        """
        body = self.kube.read(EVALUATIONS, owner)
        if body is None:
            self.launcher.release(owner)
            return math.inf
        at = Moment.of(body)
        history = Namespace(self.store, owner.namespace).history(owner.name)
        before = Status.of(body)
        status, paying = self._next_status(body, history, before, at)
        status = status.updated(headline=headline.headline(status))
        if _needs_report_copy(status) and not _deleted(body):
            status = copy_report(self.kube, body, history, status, at)
        if not events.record(self.kube, EVALUATIONS, body, with_readiness(status, at), at):
            return 0
        # Act only after the status is written, or a crash here would look like a lost job.
        _tell_the_store(owner, history, before, status)
        may_call = status.job is not None and not status.since("Started", "Unknown")  # not queued
        settled = self._hold(owner, body, wanted=paying and may_call)
        if status.job is None:
            self.launcher.release(owner, None if status.finished else status.attempts)
        if _needs_report_copy(status) or not settled:
            return 0
        if status.active:
            return batch_wait.seconds_to_next_look(status, at)
        return self._expire(owner, body, status, at)

    def _next_status(
        self, body: Body, history: RunHistory, before: Status, at: Moment
    ) -> tuple[Status, bool]:
        """Return the new status, and whether the spec's job can make paid calls."""
        status = before.with_generation(at)
        if status.phase == "Complete":
            return status, False
        try:
            evaluation = _parse(Owner.of(body), body)
        except InputError as error:
            if not status.finished:
                drain = _held(body) and self._may_be_calling(Owner.of(body), history, status)
                status = refused(status, Cause(error.reason, str(error)), at, drain=drain)
                if before.has_sent_batches:
                    status = batch_wait.with_batches_left(status, history, at)
            return status.updated(spec_digests=edits.INVALID_SPEC), _held(body)
        status = edits.after_edit(before, edits.spec_digests(evaluation.spec), at)
        if not status.finished:
            try:
                status = self._advance(body, evaluation, history, status, at)
            except InputError as error:
                status = failed(status, error.reason, str(error), at)
            if evaluation.spec.sends_batches:
                status = batch_wait.with_batches_left(status, history, at)
            status = headline.with_checkpoint_condition(status, _previous_checkpoints(body), at)
            undeclared = self.launcher.undeclared_keys(Owner.of(body), evaluation.spec)
            status = with_key_warning(status, undeclared, at)
        return status, pays(evaluation.spec) and not status.waits_for_batch

    def _may_be_calling(self, owner: Owner, history: RunHistory, status: Status) -> bool:
        try:
            return status.job is not None and self._observe(owner, history, status.job).working
        except ReelcheckError:
            return True

    def _advance(
        self, body: Body, evaluation: Evaluation, history: RunHistory, status: Status, at: Moment
    ) -> Status:
        """Submit, adopt or follow the Evaluation's job, and return the new status."""
        owner = Owner.of(body)
        reconciler = Reconciler(evaluation.spec, at, self.retry_seconds, _deleted(body))
        if batch_wait.seconds_to_next_look(status, at):  # so an outage of Ray goes unnoticed
            return reconciler.between_jobs(status)
        try:
            name = status.job or job_name(owner, status.attempts + 1)
            observed = self._observe(owner, history, name)
            if not (status.job or observed.exists):
                status = reconciler.within_deadlines(reconciler.between_jobs(status))
                if not reconciler.wants_job(status):
                    return status
                observed = self._submit(body, evaluation, name, status)
            elif not status.job:
                # An operator submitted this job and died before it wrote the status.
                return reconciler.adopted(status, observed)
            elif observed.job and observed.job.generation != status.job_generation:
                self.launcher.keep_to_deadline(owner, name, evaluation.spec)
        except InputError:
            raise
        except ReelcheckError as error:
            return reconciler.within_deadlines(reconciler.unreachable(status, error))
        return reconciler.within_deadlines(reconciler.followed(status, observed), observed)

    def _observe(self, owner: Owner, history: RunHistory, name: str) -> ObservedState:
        try:
            job = self.launcher.find(owner, name)
        except LauncherError:
            # The store may hold the final status even when Ray has since gone away.
            if (progress := read_progress(history, name)) and progress.ended:
                return ObservedState(name, None, progress)
            raise
        observed = ObservedState(name, job, read_progress(history, name))
        return replace(observed, obstacle=job.obstacle()) if job and observed.waiting else observed

    def _submit(
        self, body: Body, evaluation: Evaluation, name: str, status: Status
    ) -> ObservedState:
        """Submit a job, unless the spec asks for what it may not use.

        The job checks its permissions again, and also checks the paths in the questions table.
        """
        owner, metadata, spec = Owner.of(body), body["metadata"], evaluation.spec
        permissions = self.launcher.admit(spec, self.permissions)
        for location in (at for d in spec.all_datasets for at in d.locations.values()):
            permissions.require_location(location)
        for model in spec.sources.values():
            permissions.require_model(model)
        if status.attempts:
            self.launcher.release(owner, status.attempts)
        order = JobOrder(
            job=name,
            evaluation=evaluation,
            store=self.store.uri,
            permissions=permissions,
            only_look=status.waits_for_batch,
        )
        job = self.launcher.submit(owner, order, metadata["generation"], metadata.get("labels", {}))
        return ObservedState(name, job, None, job.obstacle() if job.state == "QUEUED" else None)

    def _hold(self, owner: Owner, body: Body, *, wanted: bool) -> bool:
        """Add or remove the finalizer. Return False if the object changed meanwhile."""
        if wanted == _held(body):
            return True
        latest = self.kube.read(EVALUATIONS, owner)  # writing the status has changed its version
        if latest is None:
            return True
        others = [name for name in latest["metadata"].get("finalizers", ()) if name != FINALIZER]
        metadata = {
            "resourceVersion": latest["metadata"]["resourceVersion"],
            "finalizers": [*others, FINALIZER] if wanted else others,
        }
        return self.kube.patch(EVALUATIONS, owner.namespace, owner.name, {"metadata": metadata})

    def _expire(self, owner: Owner, body: Body, status: Status, at: Moment) -> float:
        """Delete the Evaluation if its TTL has run out, or else return the seconds left."""
        ttl: float | None = body["spec"].get("ttlSecondsAfterFinished")
        if ttl is None or status.completion_time is None:
            return math.inf
        if Owner.above(body, SCHEDULES):
            ttl = max(ttl, _MIN_TTL_OF_A_SCHEDULED_RUN, status.seconds_kept_for_batch)
        if (left := ttl - (at.now - status.completion_time).total_seconds()) > 0:
            return left
        self.kube.delete(EVALUATIONS, owner)
        logger.info("deleted, since ttlSecondsAfterFinished has run out", extra=owner.log_fields())
        return math.inf


def needs_reconcile(body: Body, status: Status) -> bool:
    """Return whether the operator has anything left to do for this Evaluation."""
    settled = status.finished and status.observed_generation == body["metadata"]["generation"]
    if not (settled and status.condition("Ready")) or _held(body):
        return True
    return _needs_report_copy(status) or "ttlSecondsAfterFinished" in body["spec"]


def _deleted(body: Body) -> bool:
    return "deletionTimestamp" in body["metadata"]


def _held(body: Body) -> bool:
    return FINALIZER in body["metadata"].get("finalizers", ())


def _tell_the_store(owner: Owner, history: RunHistory, before: Status, status: Status) -> None:
    """Ask a job to stop if it should, and put what has befallen it in the run's log."""
    if status.job and status.stop_time:
        with _unless_down(owner, status.job, "ask it to stop"):
            request_stop(history, status.job)
    for kind in ("Stopping", "PodsHealthy"):
        now, earlier = status.condition(kind), before.condition(kind)
        if status.job and now and now.message != (earlier and earlier.message):
            with _unless_down(owner, status.job, "write to its log"):
                note(history, status.job, f"{now.reason}: {now.message}")
    for ended in status.ended_attempts:
        if ended not in before.ended_attempts:
            text = f"The attempt ended. {ended.reason}: {ended.message}"
            logger.info("%s", text, extra=owner.log_fields(job=ended.job))
            with _unless_down(owner, ended.job, "write to its log"):
                note(history, ended.job, text, ended=not status.active)
                # Deleting its pod does not end a driver whose node is cut off from Kubernetes.
                if status.phase != "Complete":
                    request_stop(history, ended.job)
    if before.active and not (before.job or status.active) and status.ended_attempts:
        last = status.ended_attempts[-1].job
        with _unless_down(owner, last, "write to its log"):
            note(history, last, f"The run is {status.phase}: {status.message}", ended=True)


@contextmanager
def _unless_down(owner: Owner, job: str, action: str) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        logger.warning("%s: cannot %s: %s", job, action, error, extra=owner.log_fields(job=job))


def _needs_report_copy(status: Status) -> bool:
    copied = status.condition("ReportCopied")
    return status.phase == "Complete" and (copied is None or copied.status == "Unknown")


def _parse(owner: Owner, body: Body) -> Evaluation:
    """Validate the object as `reelcheck run` would, with only the metadata that a run uses."""
    content = {key: body[key] for key in ("apiVersion", "kind", "spec")}
    content["metadata"] = {"name": owner.name, "namespace": owner.namespace}
    if schedule := body["metadata"].get("labels", {}).get(SCHEDULE_LABEL):
        content["metadata"]["labels"] = {SCHEDULE_LABEL: schedule}
    return parse_evaluation(content, owner.name)


def _previous_checkpoints(body: Body) -> dict[str, str]:
    pairs = body["metadata"].get("annotations", {}).get(PREVIOUS_CHECKPOINTS, "").split()
    return {name: digest for name, _, digest in (pair.partition("=") for pair in pairs)}
