"""What is refused before a run, and what a client's process is given."""

import posixpath
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reelcheck.errors import InputError
from reelcheck.job.permissions import Permissions
from reelcheck.results.flat_metrics import name_part
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.spec.trackers import Mlflow, Wandb
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Entry, Manifest, rows_of
from reelcheck.trackers import clients, send
from reelcheck_operator.launchers.kuberay import KubeRay
from reelcheck_operator.launchers.pod_settings import PodSettings
from tests.support.bad_specs import SPEC
from tests.support.scripts import served_project

URL = "http://127.0.0.1:1"
NAMED = {"endpoint": URL, "apiKeyEnv": "REELCHECK_KEY_T"}


@pytest.mark.parametrize(
    ("mlflow", "message"),
    [
        ({}, "give its `endpoint`, or set MLFLOW_TRACKING_URI"),
        (NAMED, "set REELCHECK_KEY_T"),
        (NAMED | {"apiKeyEnv": "AWS_SECRET_ACCESS_KEY"}, "must start with REELCHECK_KEY_"),
        ({"endpoint": URL}, r"pip install '.\[wandb\]'"),
    ],
)
def test_what_is_missing_is_refused_before_any_call(
    tmp_path, vendors, monkeypatch, mlflow, message
):
    monkeypatch.setitem(clients._DISTRIBUTIONS, "wandb", "not-installed")
    project = served_project(tmp_path)
    project.spec["trackers"] = {"mlflow": {"experiment": "e"} | mlflow, "wandb": {"project": "p"}}
    with pytest.raises(InputError, match=message):
        project.run(permissions=Permissions(store="s3://store", folders=[str(tmp_path)]))
    assert (vendors.requests, project.progress.reason) == ([], "InvalidInput")


def test_the_operator_refuses_a_key_that_the_spec_does_not_bring():
    fields = {"image": "i", "rayVersion": "2", "serviceAccount": "s", "podSecurityContext": {}}
    launcher, granted = KubeRay(None, PodSettings(**fields)), Permissions(store="s3://store")
    spec = SPEC | {"trackers": {"wandb": {"project": "p"} | NAMED}}
    with pytest.raises(InputError, match=r"trackers\.wandb: cluster\.keys has no REELCHECK_KEY_T"):
        launcher.admit(EvaluationSpec(**spec), granted)
    names = ("REELCHECK_KEY_T", "WANDB_API_KEY", "MLFLOW_TRACKING_TOKEN")
    spec["cluster"] = {"keys": [{"name": name, "secret": "ours"} for name in names]}
    assert launcher.admit(EvaluationSpec(**spec), granted) == granted


def test_a_client_gets_no_other_run_and_at_an_endpoint_no_other_key(tmp_path, monkeypatch):
    secrets = ("WANDB_API_KEY", "MLFLOW_TRACKING_PASSWORD", "AWS_SESSION_TOKEN", "NETRC")
    runs = ("WANDB_RUN_ID", "WANDB_SERVICE", "WANDB_SWEEP_ID", "_MLFLOW_ACTIVE_MODEL_ID")
    for name in (*secrets, *runs):
        monkeypatch.setenv(name, "theirs")
    monkeypatch.setenv("REELCHECK_KEY_T", "named\n")

    def variables(name, server, value):
        found = clients.environment_for(name, server, tmp_path)
        return {key for key in found if found[key] == value}

    assert variables("wandb", Wandb(project="p"), "theirs") == set(secrets)
    for name, server, holder in (
        ("wandb", Wandb(project="p", **NAMED), {"WANDB_API_KEY"}),
        ("mlflow", Mlflow(experiment="e", username="u", **NAMED), {"MLFLOW_TRACKING_PASSWORD"}),
        ("mlflow", Mlflow(experiment="e", endpoint=URL), set()),
    ):
        assert (variables(name, server, "theirs"), variables(name, server, "named")) == (
            set(),
            holder,
        )


def test_a_password_in_an_address_is_masked_and_decides_no_destination(monkeypatch):
    places = []
    for password in ("p%40ss", "changed"):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{password}@127.0.0.1:1")
        places.append(clients.destination("mlflow", Mlflow(experiment="e")))
    assert places[0] == places[1]
    environment = {"MLFLOW_TRACKING_URI": "http://me:p%40ss@host"}
    masked = clients.without_keys("http://me:p%40ss@host refused p@ss", environment)
    assert masked == "http://me:[key]@host refused [key]"


@pytest.mark.slow
def test_only_another_step_or_place_is_sent_again(tmp_path, vendors, monkeypatch):
    sent, project = [], served_project(tmp_path)
    project.panel["models"][0]["answer"] = "generate"
    monkeypatch.setattr(send, "_deliver", lambda _name, one, _files: not sent.append(one.id))
    for name, step, count in (("p", 1, 1), ("p", 1, 1), ("p", 2, 2), ("q", 2, 3), ("p", 1, 3)):
        project.spec["trackers"] = {"wandb": {"project": name}, "step": step}
        project.run()
        assert len(sent) == count
    monkeypatch.setenv("WANDB_MODE", "online")
    project.run()
    first, second = sent[:2]
    assert sent == [first, second, second, first]  # the id does not depend on the place
    assert first != second


def test_a_call_that_fails_in_other_words_is_the_same_result(tmp_path):
    run = Namespace(open_store(str(tmp_path)), "default").run(f"trial@{'0' * 16}")
    evaluation = served_project(tmp_path).evaluation()

    def id_with(answer, failure):
        entry = Entry("q", "ours", "base", "key", answer, failure)
        manifest = Manifest.of([rows_of([entry])]).seal(run)
        return send._id_of(send.Outgoing(evaluation, run, manifest, None), 0)

    assert id_with(None, "request 1") == id_with(None, "request 2") != id_with("reply", None)


@given(st.lists(st.text(max_size=60), unique=True))
@example(["", "(empty)", ".", "..", "a/b", "a_b", "a?b", "x" * 60, "x" * 59])
def test_any_names_become_distinct_parts_of_a_valid_key(names):
    parts = list(map(name_part, names))
    assert len(set(parts)) == len(names)
    for part in parts:
        assert re.fullmatch(r"[\w.\- :]{1,48}", part)
        assert posixpath.normpath(f"{part}/a") == f"{part}/a"
