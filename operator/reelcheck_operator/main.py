"""The `reelcheck-operator` command."""

import logging
import os
from typing import Annotated

import kopf
import kubernetes
import typer
from prometheus_client import REGISTRY, start_http_server

from reelcheck.planning.permissions import Permissions
from reelcheck_operator.controller import Controller
from reelcheck_operator.handlers import Followers
from reelcheck_operator.launcher import ExistingCluster
from reelcheck_operator.metrics import EvaluationMetrics


def serve(
    store: Annotated[
        str, typer.Option(envvar="REELCHECK_STORE", help="An s3:// URI that Ray's nodes can write.")
    ],
    ray_address: Annotated[
        str, typer.Option(envvar="REELCHECK_RAY_ADDRESS", help="The URL of Ray's Jobs API.")
    ],
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="Repeatable. By default, all.")
    ] = None,
    allow_folder: Annotated[
        list[str] | None, typer.Option(help="A folder on Ray's nodes that specs may read.")
    ] = None,
    allow_remote_code: Annotated[
        bool, typer.Option("--allow-remote-code", help="Let specs set trustRemoteCode.")
    ] = False,
    metrics_host: Annotated[str, typer.Option(help="Where /metrics listens.")] = "0.0.0.0",
    metrics_port: Annotated[int, typer.Option(min=0, max=65535)] = 9090,
    poll_seconds: Annotated[float, typer.Option(min=0.1, help="How often runs are read.")] = 5,
) -> None:
    """Submit each Evaluation to a Ray cluster and follow it. Ray's token is RAY_AUTH_TOKEN."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("httpx").setLevel(logging.WARNING)
    registry = kopf.OperatorRegistry()
    try:
        _log_in(registry)
    except kubernetes.config.ConfigException as error:
        raise SystemExit(f"error: cannot log in to Kubernetes: {error}") from error
    controller = Controller(
        kubernetes.client.CustomObjectsApi(),
        ExistingCluster(ray_address, os.environ.get("RAY_AUTH_TOKEN", "").strip()),
        Permissions(store=store, folders=allow_folder or [], remote_code=allow_remote_code),
    )
    followers = Followers(controller, namespace or (), poll_seconds)
    followers.register(registry)
    REGISTRY.register(EvaluationMetrics(followers.statuses))
    start_http_server(metrics_port, metrics_host)

    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # it would need rights on namespaces and CRDs
    settings.posting.enabled = False
    kopf.run(
        registry=registry,
        settings=settings,
        standalone=True,
        clusterwide=not namespace,
        namespaces=namespace or (),
    )


def _log_in(registry: kopf.OperatorRegistry) -> None:
    """kopf and our own client must reach the same cluster: the pod's own, else the kubeconfig's."""
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        kubernetes.config.load_incluster_config()
    else:
        kubernetes.config.load_kube_config()
    kopf.on.login(registry=registry)(kopf.login_via_client)


def main() -> None:
    typer.run(serve)
