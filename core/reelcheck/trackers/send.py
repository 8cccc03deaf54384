"""Sending each result to each tracker once.

A note in the store spares a repeated run the asking. Without one, the client looks for the
delivery's id in the tracker, so a crash between sending and noting logs nothing twice.
"""

import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import IntegrityError, StoreError
from reelcheck.results.flat_metrics import flat_metrics
from reelcheck.results.report import Report
from reelcheck.runs.output import Results
from reelcheck.spec.evaluation import Evaluation
from reelcheck.spec.trackers import Trackers
from reelcheck.store import layout
from reelcheck.store.layout import Run
from reelcheck.store.manifest import Manifest
from reelcheck.subprocesses import module_command, with_import_path
from reelcheck.trackers import clients
from reelcheck.trackers.delivery import FILES, ORDER, PROBLEM, SWITCHED_OFF, Delivery
from reelcheck.trackers.settings import flat_settings

_NOTES = "trackers"  # in the run's folder
_PROBLEM_CHARACTERS = 500


class _NotSentError(Exception):
    """A client has failed or run out of time."""


@dataclass(frozen=True)
class Outgoing:
    """A finished result, and the Evaluation of its one dataset."""

    evaluation: Evaluation
    run: Run
    manifest: str
    report: Report


def send_results(
    trackers: Trackers,
    results: Sequence[Outgoing],
    *,
    in_cluster: bool,
    on_sending: Callable[[str], None],
) -> Iterator[str]:
    """Send what each tracker lacks, and yield a warning for each tracker that fails.

    A tracker that has failed is not tried with a suite's other results, which bounds the wait.
    """
    for name, server in trackers.servers.items():
        for place, result in enumerate(results):
            try:
                digest, notes = _id_of(result, trackers.step), result.run.store.at(_NOTES)
                sent = digests.short(digests.of_values(digest, clients.destination(name, server)))
                if notes.get(note := f"{name}-{sent}.json") is not None:
                    continue
                on_sending(f"Sending {result.run.name} to {name}")
                delivery = _delivery(digest, trackers, result, in_cluster and bool(server.endpoint))
                if _deliver(name, delivery, Results.of(result.run, result.manifest)):
                    notes.put(note, Document().to_bytes())
            except (_NotSentError, StoreError, IntegrityError, OSError) as error:
                missing = ", ".join(later.run.reference for later in results[place:])
                yield (
                    f"trackers.{name} may lack {missing} at step {trackers.step}. The results are "
                    f"stored: run the same spec again to send what is missing. The cause: {error}"
                )
                break


def _id_of(result: Outgoing, step: int) -> str:
    """Return the id of a result's run in any tracker, which is the same by whatever way it is sent.

    The manifest's own digest would not do, as it changes with the wording of a call's failure.
    """
    picks = Manifest.read(result.run, result.manifest).picks()
    start = digests.opening(result.evaluation.metadata.namespace, result.run.reference)
    return digests.short(digests.around_list(start, picks, digests.closing(step)))


def _delivery(digest: str, trackers: Trackers, result: Outgoing, is_confined: bool) -> Delivery:
    metadata, step = result.evaluation.metadata, trackers.step
    return Delivery(
        id=digest,
        name=f"{metadata.name} step {step}" if step else metadata.name,
        group=metadata.series,
        run=result.run.reference,
        trackers=trackers,
        metrics=flat_metrics(result.report, metadata.name.partition(":")[2]),
        settings=flat_settings(result.evaluation.spec, result.report) | {"step": step},
        is_confined=is_confined,
    )


def _deliver(name: str, delivery: Delivery, results: Results) -> bool:
    """Run a client to its end, and return False if the user has switched it off."""
    limit = delivery.trackers.timeout_seconds
    with tempfile.TemporaryDirectory(prefix="reelcheck-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        (folder / FILES).mkdir()
        (folder / ORDER).write_bytes(delivery.model_dump_json().encode())
        files = results.folder.read_all([layout.REPORT_HTML, layout.REPORT_JSON])
        for key, content in files.items():
            (folder / FILES / key).write_bytes(content)
        environment = clients.environment_for(name, delivery.trackers.servers[name], folder)
        # Not a pipe, which W&B's own service process would hold open after a timeout.
        with (folder / "log").open("wb") as log:
            try:
                code = subprocess.call(
                    module_command(f"reelcheck.trackers.to_{name}", scratch),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=with_import_path(environment),
                    timeout=limit,
                )
            except subprocess.TimeoutExpired:
                raise _NotSentError(f"it took over trackers.timeoutSeconds ({limit})") from None
        if code in (0, SWITCHED_OFF):
            return code == 0
        problem = clients.without_keys(_problem(folder, code), environment)
        raise _NotSentError(" ".join(problem.split())[:_PROBLEM_CHARACTERS])


def _problem(folder: Path, code: int) -> str:
    if (folder / PROBLEM).exists():
        return (folder / PROBLEM).read_text("utf-8")
    printed = (folder / "log").read_text("utf-8", "replace").strip().rpartition("\n")[2]
    return f"its client ended with code {code}. {printed}"
