"""What the operator passes to a job that it starts: its order, and some settings of Ray."""

from base64 import urlsafe_b64decode, urlsafe_b64encode

from reelcheck.base import Document, added_field
from reelcheck.job.permissions import Permissions
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store.documents import parse_document

# A custom Ray resource, one unit a core. If any node has it, decoding and API calls run only there.
HELPER_RESOURCE = "reelcheck-helper"
# An environment variable. If it is 1, a scorer that was given a GPU fails rather than use the CPU.
REQUIRE_CUDA = "REELCHECK_REQUIRE_CUDA"
# An environment variable that names a file to which the driver also writes its log. A Ray job's
# own output stays inside Ray, and `kubectl logs` shows only that of a container's first process.
CONTAINER_LOG = "REELCHECK_CONTAINER_LOG"
# Ray ends a worker after one idle second where no CPU is free or offered. Each clip would then
# wait for a new decoder to start.
KEEP_IDLE_WORKERS = {"RAY_idle_worker_killing_time_threshold_ms": "60000"}
# A head that has opted out still reports that it has. Nothing can listen on port 0.
NO_USAGE_REPORT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0/",
}


class JobOrder(Document):
    """Everything that a job needs to run one Evaluation.

    The worker image may be older than the operator. It can read an order as long as the spec sets
    no field that was added later: see `added_field`.
    """

    job: str
    evaluation: Evaluation
    store: str
    permissions: Permissions
    only_look: bool = added_field(False)
    """Whether the job only asks the vendors if the batches that the run waits for have ended."""

    def entrypoint(self) -> str:
        """Return the job's shell command.

        The order is in base64, because a shell runs the command and Ray expands `${...}` in it.
        """
        order = urlsafe_b64encode(self.model_dump_json().encode()).decode()
        return f"python -m reelcheck_ray.job {order}"

    @classmethod
    def from_argument(cls, argument: str) -> "JobOrder":
        return parse_document(urlsafe_b64decode(argument), cls, "the job's order")
