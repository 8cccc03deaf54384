import json
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers.control_plane import ControlPlane
from tests.servers.processes import eventually, free_port, running

RBAC = Path(__file__).resolve().parents[2] / "docs" / "operator-role.yaml"


@dataclass
class Team:
    """A namespace of its own, and an operator with no more than the documented rights in it."""

    plane: ControlPlane
    folder: Path
    namespace: str = field(default_factory=lambda: f"team-{uuid.uuid4().hex[:8]}")
    metrics_url: str = ""

    def kubectl(self, *arguments, **options):
        return self.plane.kubectl("--namespace", self.namespace, *arguments, **options)

    def apply(self, document, **options):
        return self.kubectl("apply", "-f", "-", given=document, **options)

    def get(self, name="trial"):
        return json.loads(self.kubectl("get", "evaluation", name, "-o", "json").stdout)

    def status(self, name="trial"):
        return self.get(name).get("status", {})

    def wait_for(self, condition, name="trial"):
        self.kubectl("wait", f"--for=condition={condition}", f"evaluation/{name}", "--timeout=600s")
        kind = condition.partition("=")[0]
        return next(item for item in self.status(name)["conditions"] if item["type"] == kind)

    def metrics(self):
        """Values by metric name and its labels other than those that name the Evaluation."""
        return {
            (
                sample.name.removeprefix("reelcheck_evaluation_"),
                *(
                    v
                    for k, v in sorted(sample.labels.items())
                    if k not in ("namespace", "evaluation")
                ),
            ): sample.value
            for family in text_string_to_metric_families(httpx.get(self.metrics_url).text)
            for sample in family.samples
            if sample.labels.get("namespace") == self.namespace
        }

    @contextmanager
    def operator(self, store, jobs_url, *options, **environment):
        token = self.kubectl("create", "token", "reelcheck-operator").stdout.strip()
        port = free_port()
        self.metrics_url = f"http://127.0.0.1:{port}/metrics"
        command = [
            *("reelcheck-operator", "--store", store, "--ray-address", jobs_url, *options),
            *("-n", self.namespace, "--poll-seconds", 0.5),
            *("--metrics-host", "127.0.0.1", "--metrics-port", port),
        ]
        kubeconfig = str(self.plane.kubeconfig(self.namespace, token))
        with running(
            command, self.folder / "operator.log", KUBECONFIG=kubeconfig, **environment
        ) as process:

            def serving():
                assert process.poll() is None, (self.folder / "operator.log").read_text()
                with suppress(httpx.TransportError):
                    return httpx.get(self.metrics_url).is_success

            eventually(serving)
            yield process


@pytest.fixture
def team(control_plane, tmp_path):
    team = Team(control_plane, tmp_path)
    control_plane.kubectl("create", "namespace", team.namespace)
    team.kubectl("apply", "-f", RBAC)
    return team
