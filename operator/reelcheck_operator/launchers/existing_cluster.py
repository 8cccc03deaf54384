"""Running each attempt on an existing Ray cluster, through Ray's Jobs API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx

from reelcheck.errors import InputError
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.kube import Owner
from reelcheck_operator.launchers.launcher import Job, LauncherError, attempt_of

_TIMEOUT_SECONDS = 20


class ExistingCluster:
    """The `Launcher` that submits to one cluster, which all Evaluations share."""

    def __init__(self, address: str, token: str | None, store: str) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=address, headers=headers, timeout=_TIMEOUT_SECONDS)
        self._store = store

    def admit(self, spec: EvaluationSpec, granted: Permissions) -> Permissions:
        if spec.cluster is not None:
            raise InputError(
                "this operator uses an existing Ray cluster, whose keys, volumes and placement "
                "are its administrator's; remove spec.cluster"
            )
        return granted

    def undeclared_keys(self, owner: Owner, spec: EvaluationSpec) -> list[str]:
        """Return none: the operator cannot see which keys the cluster has."""
        return []

    def submit(
        self, owner: Owner, order: JobOrder, generation: int, labels: Mapping[str, str]
    ) -> Job:
        metadata = {"reelcheckStore": self._store, "generation": str(generation), **vars(owner)}
        command = order.entrypoint()
        request = {"submission_id": order.job, "entrypoint": command, "metadata": metadata}
        try:
            with _as_launcher_error():
                self._http.post("/api/jobs/", json=request).raise_for_status()
        except LauncherError:
            # A repeated id gives a bare 500, and a reply can be lost: ask what really happened.
            if job := self.find(owner, order.job):
                return job
            raise
        return Job("PENDING", generation=generation)

    def find(self, owner: Owner, job: str) -> Job | None:
        with _as_launcher_error():
            response = self._http.get(f"/api/jobs/{job}")
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            details = response.raise_for_status().json()
            generation = int(details["metadata"]["generation"])
            return Job(details["status"], details.get("message") or "", generation)

    def keep_to_deadline(self, owner: Owner, job: str, spec: EvaluationSpec) -> None:
        """Do nothing: only the operator enforces the deadline here."""

    def release(self, owner: Owner, up_to: int | None = None) -> None:
        for job, metadata in self._live_jobs().items():
            if metadata.get("uid") == owner.uid and (up_to is None or attempt_of(job) <= up_to):
                with _as_launcher_error():
                    self._http.post(f"/api/jobs/{job}/stop").raise_for_status()

    def owners_of_live_jobs(self, namespace: str) -> set[Owner]:
        """Count only jobs that write to our store, as another operator may share the cluster."""
        return {
            Owner(metadata["namespace"], metadata["name"], metadata["uid"])
            for metadata in self._live_jobs().values()
            if metadata.get("reelcheckStore") == self._store
            and namespace in ("", metadata["namespace"])
        }

    def _live_jobs(self) -> dict[str, dict[str, str]]:
        """Return the metadata of each job that has not ended, by submission id."""
        with _as_launcher_error():
            return {
                job["submission_id"]: job["metadata"]
                for job in self._http.get("/api/jobs/").raise_for_status().json()
                if job.get("metadata") and not Job(job["status"]).ended
            }


@contextmanager
def _as_launcher_error() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPStatusError as error:
        answer = f"{error.response.status_code} {error.response.reason_phrase}"
        raise LauncherError(f"Ray's Jobs API answered {answer}") from error
    except (httpx.HTTPError, ValueError, KeyError) as error:
        # Name only the type, since the text of a header error would quote the token.
        raise LauncherError(f"Ray's Jobs API cannot be used ({type(error).__name__})") from error
