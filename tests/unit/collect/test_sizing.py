from types import SimpleNamespace

import pytest

from reelcheck.collect.pool import LookAhead, PoolShape, fixed_pool_shape, pool_shape
from reelcheck.errors import InputError
from reelcheck.job import tracker
from reelcheck.results.report import Calls
from reelcheck.spec.evaluation import Workers
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace

GPU_CLUSTER = [{}, {"CPU": 4}, {"CPU": 16, "GPU": 4}, {"CPU": 16, "GPU": 2}]


@pytest.mark.parametrize(
    ("workers", "nodes", "shape"),
    [
        ({}, [{"CPU": 2}], PoolShape(1, 0, 2, 1)),
        ({}, [{}, {"CPU": 32}, {"CPU": 16}], PoolShape(6, 0, 8, 3)),
        ({}, GPU_CLUSTER, PoolShape(6, 1, 4, 4)),
        ({"gpus": 0.5}, GPU_CLUSTER, PoolShape(12, 0.5, 2, 4)),
        ({"gpus": 2}, GPU_CLUSTER, PoolShape(3, 2, 8, 4)),
        ({"gpus": 3}, GPU_CLUSTER, PoolShape(1, 3, 8, 4)),
        ({"gpus": 8}, GPU_CLUSTER, PoolShape(1, 8, 1, 4)),
        ({"gpus": 0}, GPU_CLUSTER, PoolShape(9, 0, 4, 4)),
        ({"max": 2, "cpus": 3}, GPU_CLUSTER, PoolShape(2, 1, 3, api_workers=2)),
        ({"gpus": 1, "max": 4}, [{}], PoolShape(4, 1, 1, api_workers=4)),
    ],
)
def test_the_pool_fills_the_cluster_unless_told_otherwise(workers, nodes, shape):
    assert pool_shape(Workers(**workers), nodes) == shape


def test_time_left_ignores_loading_and_reused_calls(tmp_path, monkeypatch):
    history = Namespace(open_store(str(tmp_path)), "default").history("trial")
    following = tracker.Tracker(history, "job", lambda _: None)
    following.enter("Scoring", total=1000)
    for seconds, made in ((0, 0), (300, 10), (305, 10), (310, 20)):
        monkeypatch.setattr(tracker.time, "monotonic", lambda seconds=seconds: seconds)
        following.count({"m": Calls(made=made, reused=900)})
    assert following.progress.seconds_left == 80
    monkeypatch.setattr(tracker.time, "monotonic", lambda: 1310)
    following.count({"m": Calls(made=20, reused=900)})
    assert following.progress.calls_per_second == 0.01


@pytest.mark.parametrize(("field", "value"), [("gpus", 1), ("cpus", 3)])
def test_one_machine_refuses_a_scorer_that_it_cannot_hold(field, value):
    def shape(**workers):
        sources = {"m": SimpleNamespace(is_local=True)}
        spec = SimpleNamespace(workers=Workers(**workers), sources=sources)
        return fixed_pool_shape(spec, [{"CPU": 2}])

    assert shape(cpus=2, max=9).scorers == 9
    with pytest.raises(InputError, match=f"workers.{field} is {value}"):
        shape(**{field: value})


def test_slow_decoding_gets_more_clips_under_way_until_enough_are_ready():
    reserved, beside = LookAhead(PoolShape(4, 1, 4, 1)), LookAhead(PoolShape(4, 0, 4, 1))
    assert reserved.limit(scorers=4, decoded=0) == 8
    for look_ahead in (reserved, beside):
        look_ahead.decoding_seconds.append(12)
        look_ahead.scoring_seconds.append(2)
    assert [reserved.limit(4, decoded) for decoded in (0, 7, 8)] == [32, 32, 8]
    assert beside.limit(4, 0) == 8
