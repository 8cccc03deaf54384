"""Keys and digests that a release wrote. If one changes, users pay again for every call."""

import tarfile
from pathlib import Path

import pytest

from reelcheck.calls.call import calls_of
from reelcheck.calls.roles import roles_of
from reelcheck.runs.plan import read_plan, read_questions
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace

RUNS = {
    "logistic": "e5812274099626c9",
    "pool": "4e351e3e88e8b4f5",
    "trees": "c29deb87eead43f8",
    "routed": "79804f3d11dc9d5e",
}


@pytest.fixture(scope="module")
def namespace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v1")
    with tarfile.open(Path(__file__).with_name("v1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return Namespace(open_store(str(folder / "store")), "default")


def planned(namespace, name, question_id):
    plan = read_plan(run := namespace.find_run(name))
    return plan, next(q for q in read_questions(run, plan) if q.question_id == question_id)


@pytest.mark.parametrize(("name", "digest"), RUNS.items())
def test_a_released_plan_keeps_its_digest(namespace, name, digest):
    assert read_plan(namespace.find_run(name)).digest == digest


def test_record_keys_are_those_of_the_release(namespace):
    plan, question = planned(namespace, "pool", "q00")
    assert [call.key for call in calls_of(roles_of(plan)["a"], question)] == [
        "9338fcd72d28ea4f52fbd4086f23222f00c8853ffc5820f38d34947861c35147",
        "7aa082506b95d7a8b2f0afb44d40728410ce59678acb6c0fe08447c59fb65659",
    ]


@pytest.mark.parametrize(
    ("name", "question_id", "role", "key"),
    [
        (
            "routed",
            "q00",
            "primary",
            "c9db2867b4809f55bf0213c17351c07d6dc40aeec5737e1437a3332283b0d8c2",
        ),
        (
            "routed",
            "q01",
            "resolver",
            "74d80ea2916ee395ca082ee6790b361ec5bd0e8402d67f9a5177216747199e4b",
        ),
        (
            "pool",
            "q163",
            "escalation",
            "d2f265f4224d96c1c9384a7d4e9a42f8657c71f7b309987fed34744b717a5fb9",
        ),
    ],
)
def test_reply_keys_are_those_of_the_release(namespace, name, question_id, role, key):
    plan, question = planned(namespace, name, question_id)
    assert calls_of(roles_of(plan)[f"routing/{role}"], question)[0].key == key
