"""What a launcher tells the driver that it starts."""

from base64 import urlsafe_b64decode, urlsafe_b64encode

from reelcheck.base import Document
from reelcheck.job.permissions import Permissions
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store.documents import parse_document

# A Ray resource. Where nodes offer it, decoding and API calls run only there, a unit for each core.
HELPER_RESOURCE = "reelcheck-helper"
# A variable. Where it is 1, a scorer that was given a GPU fails rather than use the CPU.
REQUIRE_CUDA = "REELCHECK_REQUIRE_CUDA"
# Ray ends a worker after one idle second where no CPU is free or offered. Each clip would then
# wait for a new decoder to start.
KEEP_IDLE_WORKERS = {"RAY_idle_worker_killing_time_threshold_ms": "60000"}


class JobOrder(Document):
    job: str
    evaluation: Evaluation
    store: str
    permissions: Permissions

    def entrypoint(self) -> str:
        """In base64, because a shell runs this and Ray expands `${...}` in a job's variables."""
        order = urlsafe_b64encode(self.model_dump_json().encode()).decode()
        return f"python -m reelcheck_ray.job {order}"

    @classmethod
    def from_argument(cls, argument: str) -> "JobOrder":
        return parse_document(urlsafe_b64decode(argument), cls, "the job's order")
