"""Ray's Jobs API on an existing cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import httpx

from reelcheck.errors import ReelcheckError
from reelcheck.job import JobOrder

JobState = Literal["PENDING", "RUNNING", "STOPPED", "SUCCEEDED", "FAILED"]

_TIMEOUT_SECONDS = 20


class LauncherError(ReelcheckError):
    reason = "RayUnavailable"


@dataclass(frozen=True)
class Job:
    state: JobState
    message: str = ""
    generation: int | None = None

    @property
    def ended(self) -> bool:
        return self.state not in ("PENDING", "RUNNING")


@dataclass(frozen=True)
class Owner:
    namespace: str
    name: str
    uid: str

    @property
    def first_job(self) -> str:
        """Ray refuses a second job with one id, and a namesake Evaluation has another uid."""
        return f"reelcheck-{self.uid}"

    def job_after(self, job: str) -> str:
        return f"{self.first_job}-{int(job.removeprefix(self.first_job).lstrip('-') or 1) + 1}"


class ExistingCluster:
    def __init__(self, address: str, token: str | None) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=address, headers=headers, timeout=_TIMEOUT_SECONDS)

    def find(self, job: str) -> Job | None:
        with _explained():
            response = self._http.get(f"/api/jobs/{job}")
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            details = response.raise_for_status().json()
            generation = int(details["metadata"]["generation"])
            return Job(details["status"], details.get("message") or "", generation)

    def submit(self, owner: Owner, order: JobOrder, generation: int) -> Job:
        request = {
            "submission_id": order.job,
            "entrypoint": order.entrypoint(),
            "metadata": {
                "reelcheckStore": order.store,
                "generation": str(generation),
                **vars(owner),
            },
        }
        try:
            with _explained():
                self._http.post("/api/jobs/", json=request).raise_for_status()
        except LauncherError:
            # A repeated id gives a bare 500, and a reply can be lost: ask what really happened.
            if job := self.find(order.job):
                return job
            raise
        return Job("PENDING", generation=generation)

    def owners_of_live_jobs(self, store: str) -> list[Owner]:
        """Only jobs that write to `store`: another operator may share the cluster."""
        return [
            Owner(metadata["namespace"], metadata["name"], metadata["uid"])
            for metadata in self._live_jobs().values()
            if metadata.get("reelcheckStore") == store
        ]

    def stop(self, owner: Owner) -> None:
        for job, metadata in self._live_jobs().items():
            if metadata.get("uid") == owner.uid:
                with _explained():
                    self._http.post(f"/api/jobs/{job}/stop").raise_for_status()

    def _live_jobs(self) -> dict[str, dict[str, str]]:
        with _explained():
            return {
                job["submission_id"]: job["metadata"]
                for job in self._http.get("/api/jobs/").raise_for_status().json()
                if job.get("metadata") and not Job(job["status"]).ended
            }


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPStatusError as error:
        answer = f"{error.response.status_code} {error.response.reason_phrase}"
        raise LauncherError(f"Ray's Jobs API answered {answer}") from error
    except (httpx.HTTPError, ValueError, KeyError) as error:
        # The type alone: the text of a header error would quote the token.
        raise LauncherError(f"Ray's Jobs API cannot be used ({type(error).__name__})") from error
