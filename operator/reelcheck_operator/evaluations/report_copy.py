"""A copy of report.html in the namespace, for those who have kubectl but no key to the store."""

import gzip
from base64 import b64encode

from reelcheck.spec.evaluation import SCHEDULE_LABEL
from reelcheck.store.layout import REPORT_HTML, RunHistory
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.status import Status
from reelcheck_operator.kube import (
    CONFIG_MAPS,
    EVALUATION_LABEL,
    EVALUATIONS,
    Body,
    Kube,
    Owner,
)

_MAX_BYTES = 1 << 20  # of a ConfigMap


def copy_report(kube: Kube, body: Body, history: RunHistory, status: Status, at: Moment) -> Status:
    # The job names the place, and the operator's key may reach further than the job's.
    key = (status.report or "").removeprefix(f"{history.store.uri}/")
    own = key != status.report and ".." not in key.split("/")
    content = history.store.get(key) if own else None
    if content is None:
        return status.noting(at, "ReportCopied", "False", "ReportMissing", status.report or "")
    packed = gzip.compress(content)
    if len(packed) >= _MAX_BYTES:
        message = f"Too large for a ConfigMap. It is at {status.report}"
        return status.noting(at, "ReportCopied", "False", "ReportTooLarge", message)
    owner, labels = Owner.of(body), body["metadata"].get("labels", {})
    name = f"{owner.name}-report-{owner.uid[:8]}"
    metadata = {
        "name": name,
        "namespace": owner.namespace,
        "labels": {EVALUATION_LABEL: owner.name}
        | {label: value for label, value in labels.items() if label == SCHEDULE_LABEL},
        "ownerReferences": owner.as_controller(EVALUATIONS),
    }
    data = {f"{REPORT_HTML}.gz": b64encode(packed).decode()}
    kube.create(CONFIG_MAPS, {"metadata": metadata, "immutable": True, "binaryData": data})
    status = status.noting(at, "ReportCopied", "True", "ReportCopied", f"ConfigMap {name}")
    return status.but(report_config_map=name)
