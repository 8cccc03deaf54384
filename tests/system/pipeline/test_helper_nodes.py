"""A node that is set aside for decoding, API calls and studies, as the operator's CPU pods are."""

import asyncio
import os
from dataclasses import replace

import numpy as np
import pytest
import ray

from reelcheck import digests
from reelcheck.collect.pool import PoolShape
from reelcheck.errors import InputError
from reelcheck.files import s3
from reelcheck.files.cache import Cache
from reelcheck.files.versions import SMALLEST_READ_BY_RANGES, FileVersion, video_for_decoding
from reelcheck.job.request import HELPER_RESOURCE
from reelcheck.store.backends import open_store
from reelcheck.video.decode import decode_clip
from reelcheck.video.fitting import Square
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling, Window
from reelcheck_ray.executor import RayExecutor
from tests.support.clips import write_clip

SHAPE = PoolShape(scorers=1, gpus=1, threads=1, api_workers=1, helper_nodes=True)


@pytest.fixture
def helper(ray_cluster):
    node = ray_cluster.add_node(resources={HELPER_RESOURCE: 1})
    yield node.node_id
    ray_cluster.cluster.remove_node(node)


def test_a_helper_with_one_core_takes_all_work_but_scoring_even_beside_an_api_worker(helper):
    def node(*_):
        return ray.get_runtime_context().get_node_id()

    async def decode_beside(worker):
        async with asyncio.timeout(300):  # a task that does not fit would wait for ever
            calling = await worker.run(node)
            decoding, _ = await executor.decode(lambda: (node(), None), SHAPE)
        return calling, decoding

    executor = RayExecutor()
    worker = executor.api_worker(os.getpid, SHAPE)
    try:
        assert asyncio.run(decode_beside(worker)) == (helper, helper)
        # As in a run, the last step is a task, and hands out the studies' parts.
        parts = executor.call(
            lambda: list(executor.map(lambda add, n: (node(), add + n), 10, range(4)))
        )
    finally:
        worker.stop()
    assert parts == [(helper, 10 + n) for n in range(4)]


def test_a_node_that_offers_no_cpu_gets_none_of_a_maps_items(ray_cluster):
    small = ray_cluster.add_node(num_cpus=0)
    try:
        nodes = list(
            RayExecutor().map(lambda *_: ray.get_runtime_context().get_node_id(), 0, range(8))
        )
    finally:
        ray_cluster.cluster.remove_node(small)
    assert small.node_id not in nodes
    assert len(set(nodes)) > 1


def test_a_task_reads_a_video_by_ranges_and_resizes_its_frames(ray_cluster, bucket, tmp_path):
    path, size = write_clip(tmp_path / "a.mp4"), SMALLEST_READ_BY_RANGES
    content = path.read_bytes() + size.to_bytes(4) + b"free" + bytes(size - 8)
    open_store(bucket).put("a.mp4", content)
    uri, views = f"{bucket}/a.mp4", {"base": Sampling("even", 4)}
    version = FileVersion(uri, s3.fingerprint(uri), digests.of_bytes(content))
    fitting = Square("bicubic", 32)

    def decode():
        with video_for_decoding(version) as video:
            images = decode_with_deadline(video, Window(), views, 300, fitting).images
            return (Cache.of_this_node().has(version.checksum, len(content)), images), None

    shape = replace(SHAPE, helper_nodes=False)
    (came_whole, images), _ = asyncio.run(RayExecutor().decode(decode, shape))
    assert not came_whole
    whole = decode_clip(path, Window(), views).images
    np.testing.assert_equal(images, {at: fitting.fit(image, None) for at, image in whole.items()})


def test_results_come_in_order_with_few_made_ahead_and_an_error_comes_as_raised(ray_cluster):
    def double(most, number):
        if number > most:
            raise InputError(f"{number} is too large")
        return 2 * number, s3._has_worked.is_set()  # so it would wait for late credentials

    taken = []
    results = RayExecutor().map(double, 3, (taken.append(n) or n for n in range(10_000)))
    assert [next(results) for _ in range(4)] == [(0, True), (2, True), (4, True), (6, True)]
    with pytest.raises(InputError, match="4 is too large"):
        next(results)
    assert len(taken) <= 5 + 4 * max(1, ray.cluster_resources().get("CPU", 1))
