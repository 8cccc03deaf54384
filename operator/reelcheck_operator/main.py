"""The `reelcheck-operator` command."""

import itertools
import logging
import os
import threading
from typing import Annotated

import kopf
import kubernetes
import typer
from prometheus_client import REGISTRY
from pydantic import ValidationError

from reelcheck.errors import StoreError
from reelcheck.files import s3
from reelcheck.job.permissions import Permissions
from reelcheck.store.backends import Store, open_store
from reelcheck.terminal import inert_output
from reelcheck_operator.evaluations.controller import Controller
from reelcheck_operator.kube import EVALUATIONS, SCHEDULES, Kube
from reelcheck_operator.launchers.existing_cluster import ExistingCluster
from reelcheck_operator.launchers.kuberay import KubeRay
from reelcheck_operator.launchers.launcher import Launcher
from reelcheck_operator.launchers.pod_settings import PodSettings
from reelcheck_operator.runtime.handlers import Handlers
from reelcheck_operator.runtime.health import Health
from reelcheck_operator.runtime.log_format import LogFormat, start_logging
from reelcheck_operator.runtime.metrics import Metrics
from reelcheck_operator.runtime.workqueue import WorkQueue
from reelcheck_operator.schedules.controller import ScheduleController

logger = logging.getLogger(__name__)

_POLLS_BEFORE_A_RETRY = 2
_POLLS_BETWEEN_SYNCS = 6
_SYNCS_BEFORE_UNHEALTHY = 6


def serve(
    store: Annotated[
        str, typer.Option(envvar="REELCHECK_STORE", help="An s3:// URI that Ray's nodes can write.")
    ],
    pods: Annotated[
        str | None,
        typer.Option(envvar="REELCHECK_PODS", help="With KubeRay: the pod settings, as JSON."),
    ] = None,
    ray_address: Annotated[
        str | None,
        typer.Option(
            envvar="REELCHECK_RAY_ADDRESS",
            help="Without KubeRay: the Jobs API of an existing cluster. Set RAY_AUTH_TOKEN too.",
        ),
    ] = None,
    namespace: Annotated[
        list[str] | None,
        typer.Option("--namespace", "-n", help="A namespace to serve; repeatable. Default: all."),
    ] = None,
    allow_folder: Annotated[
        list[str] | None, typer.Option(help="A folder of the existing cluster that specs may read.")
    ] = None,
    allow_remote_code: Annotated[
        bool, typer.Option("--allow-remote-code", help="Let specs set trustRemoteCode.")
    ] = False,
    metrics_host: Annotated[
        str,
        typer.Option(
            envvar="REELCHECK_METRICS_HOST",
            help="The address that serves /metrics. Default: all, both IPv4 and IPv6.",
        ),
    ] = "",
    metrics_port: Annotated[int, typer.Option(min=0, max=65535, help="Its port.")] = 9090,
    poll_seconds: Annotated[float, typer.Option(min=0.1, help="How often runs are read.")] = 5,
    log_format: Annotated[
        LogFormat, typer.Option(envvar="REELCHECK_LOG_FORMAT", help="How the log is written.")
    ] = "text",
) -> None:
    """Run each Evaluation as a Ray job, and each ScheduledEvaluation on time."""
    start_logging(log_format)
    # Every reconcile is repeated anyway, and one that waits out an outage holds up the others.
    os.environ.setdefault("AWS_MAX_ATTEMPTS", "2")
    s3.expect_to_work()  # so credentials that were slow to come are looked for again
    registry, namespaces = kopf.OperatorRegistry(), namespace or []
    kube = _log_in(registry)
    opened = open_store(store)
    threading.Thread(target=_try_store, args=(opened,), daemon=True).start()
    launcher = _launcher(kube, opened.uri, pods, ray_address)
    granted = Permissions(store=store, folders=allow_folder or [], remote_code=allow_remote_code)
    controller = Controller(kube, launcher, opened, granted, _POLLS_BEFORE_A_RETRY * poll_seconds)
    steps = {EVALUATIONS: controller.step, SCHEDULES: ScheduleController(kube).step}
    queues = {kind: WorkQueue(kind.kind, step, poll_seconds) for kind, step in steps.items()}
    sync_seconds = _POLLS_BETWEEN_SYNCS * poll_seconds
    metrics, health = Metrics(), Health(_SYNCS_BEFORE_UNHEALTHY * sync_seconds)
    Handlers(kube, launcher, queues, metrics, health, namespaces).register(registry, sync_seconds)
    REGISTRY.register(metrics)
    health.serve(metrics_host, metrics_port)

    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # it would need rights on namespaces and CRDs
    settings.posting.enabled = False
    settings.watching.chunk_size = 50
    # An idle worker keeps its last object. At the default of 5 s, a restart holds them all.
    settings.queueing.idle_timeout = 0.05
    # By default kopf gives a watch up, for good, after a minute of errors.
    settings.networking.error_backoffs = itertools.repeat(poll_seconds)
    os.environ.setdefault("POD_ID", "operator")  # or kopf looks up the user, who may have no name
    kopf.run(
        registry=registry,
        settings=settings,
        standalone=True,
        clusterwide=not namespaces,
        namespaces=namespaces,
    )


def _try_store(store: Store) -> None:
    """Log whether the store can be read. The operator starts either way, as it may be an outage."""
    try:
        store.get("absent")  # without the right to list, S3 refuses this as it would any progress
    except StoreError as error:
        advice = "No Evaluation can run until that is mended; check the store's URI and credentials"
        cause = s3.cause_of(error.__cause__) if isinstance(error.__cause__, Exception) else error
        logger.error(
            "The store %s cannot be read: %s. %s",
            store.uri,
            cause,
            advice,
            extra={"reason": error.reason},
        )
    else:
        logger.info("The store %s can be read", store.uri)


def _launcher(kube: Kube, store: str, pods: str | None, ray_address: str | None) -> Launcher:
    if ray_address:
        return ExistingCluster(ray_address, os.environ.get("RAY_AUTH_TOKEN", "").strip(), store)
    if not pods:
        raise SystemExit("error: give --pods, as the Helm chart does, or --ray-address")
    try:
        return KubeRay(kube, PodSettings.model_validate_json(pods))
    except ValidationError as error:
        problems = (f"{problem['loc']}: {problem['msg']}" for problem in error.errors())
        raise SystemExit(f"error: --pods: {'; '.join(problems)}") from None


def _log_in(registry: kopf.OperatorRegistry) -> Kube:
    """Log kopf and our client in to the same cluster: the pod's own, or else the kubeconfig's."""
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ:
            kubernetes.config.load_incluster_config()
        else:
            kubernetes.config.load_kube_config()
    except kubernetes.config.ConfigException as error:
        raise SystemExit(f"error: cannot log in to Kubernetes: {error}") from error
    kopf.on.login(registry=registry)(kopf.login_via_client)
    return Kube(kubernetes.client.ApiClient())


@inert_output()
def main() -> None:
    typer.run(serve)
