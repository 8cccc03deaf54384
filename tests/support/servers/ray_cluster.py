"""One two-node Ray cluster for all tests. Each node claims a GPU that it need not have."""

import logging
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest

from reelcheck_ray.connection import loopback_environment
from tests.support.servers.processes import free_port
from tests.support.servers.ray_settings import FRUGAL
from tests.support.sleeping import scorer

SCRATCH = Path(tempfile.mkdtemp(prefix="rc", dir="/tmp"))
SETTINGS = (
    loopback_environment(SCRATCH)
    | FRUGAL
    | {
        "RAY_health_check_initial_delay_ms": "1000",
        "RAY_health_check_period_ms": "1000",
    }
)
# Ray reads these on import, which collecting the tests causes.
os.environ.update({name: value for name, value in SETTINGS.items() if name != "HOME"})


def pytest_unconfigure():
    shutil.rmtree(SCRATCH, ignore_errors=True)


@dataclass
class RayCluster:
    cluster: object
    jobs_url: str

    def add_node(self, num_cpus=2, **options):
        from huggingface_hub.constants import HF_HOME

        with patch.dict(os.environ, scorer.ENVIRONMENT, HOME=SETTINGS["HOME"], HF_HOME=HF_HOME):
            return self.cluster.add_node(
                node_ip_address="127.0.0.1",
                num_cpus=num_cpus,
                num_gpus=1,
                object_store_memory=600_000_000,
                dashboard_agent_listen_port=free_port(),
                metrics_export_port=free_port(),
                **options,
            )


@pytest.fixture(scope="session")
def ray_cluster():
    import ray
    from ray.cluster_utils import Cluster

    port = free_port()
    running = RayCluster(Cluster(), f"http://127.0.0.1:{port}")
    try:
        running.add_node(include_dashboard=True, dashboard_host="127.0.0.1", dashboard_port=port)
        running.add_node()
        ray.init(address=running.cluster.address, logging_level=logging.ERROR, log_to_driver=False)
        yield running
    finally:
        ray.shutdown()
        running.cluster.shutdown()


def live_scorers():
    return live_actors("ScoringActor")


def live_actors(kind):
    from ray.util.state import list_actors

    return list_actors(filters=[("state", "=", "ALIVE"), ("class_name", "=", kind)], detail=True)
