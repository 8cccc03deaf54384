import json

from tests.support.servers.prometheus import DASHBOARD, TARGET_LABELS, rendered

KINDS = {"ConfigMap", "ServiceMonitor", "PrometheusRule"}


def test_the_sidecar_gets_the_dashboard_unchanged():
    (config_map,) = rendered()["ConfigMap"]
    assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert config_map["metadata"]["namespace"] == TARGET_LABELS["namespace"]
    assert json.loads(config_map["data"]["reelcheck.json"]) == json.loads(DASHBOARD.read_text())


def test_the_service_monitor_finds_the_service_that_the_alerts_expect():
    (monitor,), (service,) = rendered()["ServiceMonitor"], rendered()["Service"]
    metadata, spec = service["metadata"], monitor["spec"]
    assert spec["selector"]["matchLabels"].items() <= metadata["labels"].items()
    assert monitor["metadata"]["namespace"] == metadata["namespace"]
    assert [e["port"] for e in spec["endpoints"]] == [p["name"] for p in service["spec"]["ports"]]
    assert {"job": metadata["name"], "namespace": metadata["namespace"]} == TARGET_LABELS


def test_without_the_prometheus_operator_there_is_only_the_dashboard():
    assert rendered(prometheus_operator=False).keys() & KINDS == {"ConfigMap"}


def test_each_part_can_be_turned_off():
    parts = ("dashboard", "serviceMonitor", "alerts")
    assert not rendered(*(f"--set=monitoring.{p}.enabled=false" for p in parts)).keys() & KINDS


def test_labels_namespace_and_interval_can_be_set():
    objects = rendered(
        "--set=monitoring.dashboard.namespace=grafana,monitoring.dashboard.labels.team=board",
        "--set=monitoring.serviceMonitor.labels.team=scrape,monitoring.alerts.labels.team=rules",
        "--set=monitoring.serviceMonitor.interval=10s",
    )
    teams = {kind: objects[kind][0]["metadata"]["labels"]["team"] for kind in KINDS}
    assert teams == {"ConfigMap": "board", "ServiceMonitor": "scrape", "PrometheusRule": "rules"}
    assert objects["ConfigMap"][0]["metadata"]["namespace"] == "grafana"
    assert objects["ServiceMonitor"][0]["spec"]["endpoints"][0]["interval"] == "10s"
