"""What the operator needs of a place that runs Ray jobs."""

from dataclasses import dataclass
from typing import Literal, Protocol

from reelcheck import digests
from reelcheck.errors import ReelcheckError
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.kube import Owner

JobState = Literal["QUEUED", "PENDING", "RUNNING", "STOPPED", "SUCCEEDED", "FAILED", "INVALID"]

# KubeRay allows 47 characters, of which the digest and the attempt take up to 17.
_STEM_CHARACTERS = 30


class LauncherError(ReelcheckError):
    reason = "RayUnavailable"


@dataclass(frozen=True)
class Obstacle:
    reason: str
    message: str


@dataclass(frozen=True)
class Job:
    state: JobState
    message: str = ""
    generation: int | None = None

    @property
    def ended(self) -> bool:
        return self.state not in ("QUEUED", "PENDING", "RUNNING")


def job_name(owner: Owner, attempt: int) -> str:
    """The same for every operator, so that a second submission of one attempt is refused."""
    stem = owner.name if owner.name[0].isalpha() else f"e{owner.name}"
    stem = stem.replace(".", "-")[:_STEM_CHARACTERS]
    return f"{stem}-{digests.of_values(owner.uid)[:10]}-{attempt}"


def attempt_of(job: str) -> int:
    return int(job.rpartition("-")[2])


class Launcher(Protocol):
    def admit(self, spec: EvaluationSpec, granted: Permissions) -> Permissions:
        """What the job may reach. Raises `InputError` for a spec that cannot run here."""

    def submit(self, owner: Owner, order: JobOrder, generation: int) -> Job:
        """The job that now has this name, whoever submitted it."""

    def find(self, owner: Owner, job: str) -> Job | None: ...

    def obstacle(self, owner: Owner, job: str) -> Obstacle | None:
        """What keeps the job, or its scorers, from starting."""

    def release(self, owner: Owner, up_to: int | None = None) -> None:
        """End the owner's jobs up to that attempt, and free all that they hold."""

    def owners_of_live_jobs(self, namespace: str) -> set[Owner]:
        """An empty namespace means all."""
