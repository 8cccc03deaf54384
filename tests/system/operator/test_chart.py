import json
from importlib.metadata import version

import pytest

from tests.support.servers.control_plane import CHART
from tests.support.servers.processes import eventually
from tests.support.servers.team import Team, document

SPEC = {"dataset": {"questions": "s3://data/q.csv"}, "routing": {}}


def may(team, verb, resource, namespace):
    account = f"--as=system:serviceaccount:{team.namespace}:reelcheck"
    asked = ("auth", "can-i", verb, resource, account, "-n", namespace)
    return team.plane.kubectl(*asked, check=False).stdout.strip() == "yes"


def test_the_operator_passes_pod_security_and_has_no_rights_to_spare(team):
    team.install("s3://bucket/store")
    pods = f"/api/v1/namespaces/{team.namespace}/pods"
    (pod,) = eventually(lambda: team.plane.http.get(pods).json()["items"])
    assert {"livenessProbe", "readinessProbe"} < pod["spec"]["containers"][0].keys()
    assert may(team, "create", "rayjobs", team.namespace)
    assert not may(team, "list", "evaluations", "default")
    for verb, resource in (("get", "secrets"), ("get", "configmaps"), ("create", "pods")):
        assert not may(team, verb, resource, team.namespace)


def test_a_cluster_wide_operator_serves_another_namespace_with_that_ones_identity(
    team, bucket, tmp_path
):
    other = Team(team.plane, tmp_path)
    identity = f"store.identities.{other.namespace}"
    team.install(
        f"{bucket}/store",
        *("clusterWide=true", f"namespaces={{{other.namespace}}}", f"{identity}.secret=theirs"),
        f"{identity}.serviceAccountAnnotations.role=theirs",
        worker={"env": [{"name": "NOTE", "value": "$(AWS_SECRET_ACCESS_KEY)"}]},
    )
    other.apply(document("trial", SPEC))
    # Earlier tests' objects would be served too.
    for plural in ("scheduledevaluations", "evaluations"):
        others = f"--field-selector=metadata.namespace!={other.namespace}"
        team.plane.kubectl("delete", plural, "--all-namespaces", others)
    with team.operator():
        job = other.kubectl(
            "get", "rayjob", eventually(lambda: other.status().get("job")), "-ojson"
        )
    assert ('"theirs"' in job.stdout, '"store"' in job.stdout) == (True, False)
    assert "$(AWS_SECRET_ACCESS_KEY)" in job.stdout
    account = other.kubectl("get", "serviceaccount", "reelcheck-worker", "-ojson").stdout
    assert json.loads(account)["metadata"]["annotations"]["role"] == "theirs"
    assert not may(team, "get", "secrets", other.namespace)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("clusterWide=true", "/store/uri"),
        ("store.uri=/a/folder", "/store/uri"),
        ("store.uri=s3://b,worker.imgae=x", "imgae"),
        ("store.uri=s3://b,store.identities.a.secret=x", "not in namespaces"),
    ],
)
def test_bad_values_are_refused(control_plane, settings, cause):
    assert cause in control_plane.helm("template", CHART, "--set", settings, check=False).stderr


def test_the_chart_lints_and_its_versions_are_the_packages(control_plane):
    control_plane.helm("lint", "--strict", CHART, "--set", "store.uri=s3://b")
    assert f"appVersion: {version('reelcheck')}\n" in (CHART / "Chart.yaml").read_text()
    assert f"rayVersion: {version('ray')}\n" in (CHART / "values.yaml").read_text()


def test_the_crds_upgrade_as_documented(control_plane):
    options = ("--server-side", "--force-conflicts", "--field-manager=helm")
    control_plane.kubectl("apply", *options, "-f", CHART / "crds")
    assert "backoffLimit" in control_plane.kubectl("explain", "evaluation.spec").stdout
