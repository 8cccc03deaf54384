"""One look at one Evaluation: observe Ray and the store, act, and write the status."""

from collections.abc import Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, Literal

from kubernetes.client import ApiException, CustomObjectsApi

from reelcheck.errors import InputError, ReelcheckError
from reelcheck.job import JobOrder
from reelcheck.planning.permissions import Permissions
from reelcheck.progress import read_progress
from reelcheck.spec import GROUP, VERSION, Evaluation
from reelcheck.spec_file import parse_evaluation
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck_operator import reconcile
from reelcheck_operator.crd import PLURAL
from reelcheck_operator.launcher import ExistingCluster, LauncherError, Owner
from reelcheck_operator.status import Status

Body = Mapping[str, Any]

_API_TIMEOUT_SECONDS = 20


def owner_of(body: Body) -> Owner:
    metadata = body["metadata"]
    return Owner(metadata["namespace"], metadata["name"], metadata["uid"])


def status_of(body: Body) -> Status:
    return Status.model_validate(body.get("status") or {})


class Controller:
    def __init__(
        self, api: CustomObjectsApi, launcher: ExistingCluster, permissions: Permissions
    ) -> None:
        self._api = api
        self._launcher = launcher
        self._permissions = permissions
        self._store = open_store(permissions.store)

    def step(self, owner: Owner) -> Literal["unfinished", "finished", "gone"]:
        """The object is read afresh, never from a cache."""
        body = self._read(owner)
        if body is None:
            self._launcher.stop(owner)
            return "gone"
        before = status_of(body)
        at = reconcile.Moment(
            datetime.now(UTC).replace(microsecond=0), body["metadata"]["generation"]
        )
        status = reconcile.acknowledged(before, at)
        if not reconcile.at_rest(status, at):
            try:
                status = self._advance(owner, body, status, at)
            except InputError as error:
                status = reconcile.failed(status, error.reason, str(error), at)
            except ReelcheckError as error:
                status = reconcile.hindered(status, error, at)
        written = status == before or self._write(owner, body, status)
        return "finished" if written and reconcile.at_rest(status, at) else "unfinished"

    def owners_of_live_jobs(self) -> list[Owner]:
        return self._launcher.owners_of_live_jobs(self._store.uri)

    def _advance(self, owner: Owner, body: Body, status: Status, at: reconcile.Moment) -> Status:
        history = Namespace(self._store, owner.namespace).history(owner.name)
        job_id = status.job or owner.first_job
        if reconcile.needs_resumption(status, at):
            job_id, status = owner.job_after(job_id), reconcile.resumed(status, at)
        try:
            job = self._launcher.find(job_id)
        except LauncherError:
            # The store can tell of an ending even when Ray has since gone away.
            progress = read_progress(history, job_id) if status.job else None
            if progress is None or progress.phase not in ("Complete", "Paused", "Failed"):
                raise
            return reconcile.followed(status, job_id, None, progress, at)
        progress = read_progress(history, job_id)
        if reconcile.needs_submission(status, job, progress):
            order = JobOrder(
                job=job_id,
                evaluation=self._permitted(owner, body),
                store=self._store.uri,
                permissions=self._permissions,
            )
            job = self._launcher.submit(owner, order, at.generation)
            progress = read_progress(history, job_id)
        return reconcile.followed(status, job_id, job, progress, at)

    def _permitted(self, owner: Owner, body: Body) -> Evaluation:
        """Refuse what the spec alone shows. The job checks again, and checks the table's paths."""
        content = {key: body[key] for key in ("apiVersion", "kind", "spec")}
        content["metadata"] = {"name": owner.name, "namespace": owner.namespace}
        evaluation = parse_evaluation(content, owner.name)
        dataset = evaluation.spec.dataset
        for location in filter(None, (dataset.questions, dataset.videos)):
            self._permissions.require_location(location)
        for model in evaluation.spec.sources.values():
            self._permissions.require_model(model)
        return evaluation

    def _read(self, owner: Owner) -> Body | None:
        try:
            body: Any = self._api.get_namespaced_custom_object(
                GROUP,
                VERSION,
                owner.namespace,
                PLURAL,
                owner.name,
                _request_timeout=_API_TIMEOUT_SECONDS,
            )
        except ApiException as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise
        return body if body["metadata"]["uid"] == owner.uid else None

    def _write(self, owner: Owner, body: Body, status: Status) -> bool:
        """False if the object changed meanwhile, as when two operators overlap in a restart."""
        try:
            self._api.replace_namespaced_custom_object_status(
                GROUP,
                VERSION,
                owner.namespace,
                PLURAL,
                owner.name,
                {**body, "status": status.model_dump(mode="json", exclude_none=True)},
                field_validation="Strict",
                _request_timeout=_API_TIMEOUT_SECONDS,
            )
        except ApiException as error:
            if error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                return False
            raise
        return True
