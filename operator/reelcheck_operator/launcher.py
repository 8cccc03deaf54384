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

    @property
    def ended(self) -> bool:
        return self.state not in ("PENDING", "RUNNING")


@dataclass(frozen=True)
class Owner:
    namespace: str
    name: str
    uid: str

    @property
    def job(self) -> str:
        """Ray refuses a second job with one id, and a namesake Evaluation has another uid."""
        return f"reelcheck-{self.uid}"


class ExistingCluster:
    def __init__(self, address: str, token: str | None) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=address, headers=headers, timeout=_TIMEOUT_SECONDS)

    def find(self, owner: Owner) -> Job | None:
        with _explained():
            response = self._http.get(f"/api/jobs/{owner.job}")
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            details = response.raise_for_status().json()
            return Job(details["status"], details.get("message") or "")

    def submit(self, owner: Owner, order: JobOrder) -> Job:
        request = {
            "submission_id": owner.job,
            "entrypoint": order.entrypoint(),
            "metadata": {"reelcheckStore": order.store, **vars(owner)},
        }
        try:
            with _explained():
                self._http.post("/api/jobs/", json=request).raise_for_status()
        except LauncherError:
            # A repeated id gives a bare 500, and a reply can be lost: ask what really happened.
            if job := self.find(owner):
                return job
            raise
        return Job("PENDING")

    def owners_of_live_jobs(self, store: str) -> list[Owner]:
        """Only jobs that write to `store`: another operator may share the cluster."""
        with _explained():
            return [
                Owner(metadata["namespace"], metadata["name"], metadata["uid"])
                for job in self._http.get("/api/jobs/").raise_for_status().json()
                if (metadata := job.get("metadata") or {}).get("reelcheckStore") == store
                and not Job(job["status"]).ended
            ]

    def stop(self, owner: Owner) -> None:
        with _explained():
            response = self._http.post(f"/api/jobs/{owner.job}/stop")
            if response.status_code != httpx.codes.NOT_FOUND:
                response.raise_for_status()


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
