"""The interface between the operator and whatever runs its Ray jobs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from reelcheck import digests
from reelcheck.errors import ReelcheckError
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.kube import Owner

JobState = Literal["QUEUED", "PENDING", "RUNNING", "STOPPED", "SUCCEEDED", "FAILED", "INVALID"]
AUTOSCALER_DIED = "AutoscalerDied"
HEAD_NODE_LOST = "HeadNodeLost"

# KubeRay allows 47 characters, of which the digest and the attempt take up to 17.
_STEM_CHARACTERS = 30


class LauncherError(ReelcheckError):
    """Ray or KubeRay cannot be used at present. The operator tries again."""

    reason = "RayUnavailable"


class Cause(NamedTuple):
    """Why a job waits, ails or has ended, as the reason and message of a condition."""

    reason: str
    message: str


@dataclass(frozen=True)
class Job:
    """A job as its launcher sees it. `generation` is that of the spec that it was given."""

    state: JobState
    message: str = ""
    generation: int | None = None
    trouble: Cause | None = None
    """What has befallen one of its pods. For a job that has ended, that is why."""
    obstacle: Callable[[], Cause | None] = field(default=lambda: None, compare=False, repr=False)
    """Finds what keeps it, or its scorers, from starting. That can take further requests."""

    @property
    def ended(self) -> bool:
        return self.state not in ("QUEUED", "PENDING", "RUNNING")


def job_name(owner: Owner, attempt: int) -> str:
    """Return the name of an attempt's job.

    Every operator computes the same name, so a second submission of one attempt is refused.
    """
    stem = owner.name if owner.name[0].isalpha() else f"e{owner.name}"
    stem = stem.replace(".", "-")[:_STEM_CHARACTERS]
    return f"{stem}-{digests.of_values(owner.uid)[:10]}-{attempt}"


def longest_call_seconds(spec: EvaluationSpec) -> float:
    """Return how long a job that must stop may need to finish the calls that it has begun.

    Open models have no timeout setting, so the default counts for them.
    """
    return max(model.longest_call_seconds for model in spec.sources.values())


def attempt_of(job: str) -> int:
    return int(job.rpartition("-")[2])


class Launcher(Protocol):
    """Starts, finds and ends the jobs of Evaluations."""

    def admit(self, spec: EvaluationSpec, granted: Permissions) -> Permissions:
        """Return the job's permissions, or raise `InputError` if the spec cannot run here."""

    def undeclared_keys(self, owner: Owner, spec: EvaluationSpec) -> list[str]:
        """Return the vendors' keys that the spec needs, and that the job would not be given."""

    def submit(
        self, owner: Owner, order: JobOrder, generation: int, labels: Mapping[str, str]
    ) -> Job:
        """Submit the job and return it. If it was submitted before, return that one."""

    def keep_to_deadline(self, owner: Owner, job: str, spec: EvaluationSpec) -> None:
        """Pass an edited active deadline on to whatever else enforces it for this job."""

    def find(self, owner: Owner, job: str) -> Job | None: ...

    def release(self, owner: Owner, up_to: int | None = None) -> None:
        """End the owner's jobs up to that attempt, or all, and free their resources."""

    def owners_of_live_jobs(self, namespace: str) -> set[Owner]:
        """Return the Evaluations that have a job. An empty namespace means all namespaces."""
