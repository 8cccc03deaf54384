"""Copying report.html to a ConfigMap, for users who have kubectl but no key to the store."""

import gzip
from base64 import b64encode
from functools import partial

from reelcheck.errors import ReelcheckError
from reelcheck.spec.evaluation import SCHEDULE_LABEL
from reelcheck.store.backends import Store
from reelcheck.store.layout import REPORT_HTML, RunHistory
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.status import Status
from reelcheck_operator.kube import CONFIG_MAPS, EVALUATION_LABEL, EVALUATIONS, Body, Kube, Owner

_MAX_BYTES = 1 << 20  # of a ConfigMap


def copy_report(kube: Kube, body: Body, history: RunHistory, status: Status, at: Moment) -> Status:
    """Create the ConfigMap, and return the status with the condition ReportCopied."""
    copied = partial(status.with_condition, at, "ReportCopied")
    try:
        if (content := _read_report(history.store, status.report or "")) is None:
            return copied("False", "ReportMissing", status.report or "")
        if len(packed := gzip.compress(content)) >= _MAX_BYTES:
            message = f"Too large for a ConfigMap. It is at {status.report}"
            return copied("False", "ReportTooLarge", message)
        name = _create_config_map(kube, body, packed)
    except ReelcheckError as error:
        return copied("Unknown", error.reason, str(error))
    return copied("True", "ReportCopied", f"ConfigMap {name}").updated(report_config_map=name)


def _read_report(store: Store, uri: str) -> bytes | None:
    # The job supplies this URI, and the operator's key may read more than the job's, so check it.
    key = uri.removeprefix(f"{store.uri}/")
    return store.get(key) if key != uri and ".." not in key.split("/") else None


def _create_config_map(kube: Kube, body: Body, packed: bytes) -> str:
    owner, given = Owner.of(body), body["metadata"].get("labels", {})
    name = f"{owner.name}-report-{owner.uid[:8]}"
    labels = {label: value for label, value in given.items() if label == SCHEDULE_LABEL}
    metadata = owner.child_metadata(
        EVALUATIONS, name, labels=labels | {EVALUATION_LABEL: owner.name}
    )
    data = {f"{REPORT_HTML}.gz": b64encode(packed).decode()}
    kube.create(CONFIG_MAPS, {"metadata": metadata, "immutable": True, "binaryData": data})
    return name
