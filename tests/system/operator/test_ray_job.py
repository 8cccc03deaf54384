from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)

from reelcheck.collect.pool import pool_shape
from reelcheck.job.request import JobOrder
from tests.unit.operator.test_ray_job import EVERYTHING, PANEL, job_for


def test_rays_own_autoscaler_reads_a_cluster_that_fits_what_the_driver_asks_for():
    job = job_for(**PANEL, **EVERYTHING)
    cluster = {"metadata": job["metadata"], "spec": job["spec"]["rayClusterSpec"]}
    config = _derive_autoscaling_config_from_ray_cr(cluster)
    head, cpu, gpu = (config["available_node_types"][name] for name in ("headgroup", "cpu", "gpu"))
    assert (gpu["min_workers"], gpu["max_workers"], config["idle_timeout_minutes"]) == (0, 2, 1)
    assert (gpu["resources"]["GPU"], cpu["resources"]["reelcheck-helper"]) == (2, 4)

    order = JobOrder.from_argument(job["spec"]["entrypoint"].split()[-1])
    at_first = [head["resources"], *[cpu["resources"]] * cpu["min_workers"]]
    shape = pool_shape(order.evaluation.spec.workers, at_first)
    assert (shape.scorers, shape.gpus, shape.threads, shape.api_workers) == (5, 0.5, 2, 3)
    assert shape.helper_nodes


def test_the_real_crd_keeps_every_field(team, shared_data):
    job = job_for(team.namespace, **PANEL, **EVERYTHING)
    path = f"/apis/ray.io/v1/namespaces/{team.namespace}/rayjobs"
    options = {"fieldValidation": "Strict", "dryRun": "All"}
    job |= {"apiVersion": "ray.io/v1", "kind": "RayJob"}
    assert team.plane.http.post(path, json=job, params=options).status_code == 201
    job["spec"]["rayClusterSpec"]["misspelt"] = 1
    assert team.plane.http.post(path, json=job, params=options).status_code == 400
