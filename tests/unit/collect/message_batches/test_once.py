"""A batch is created once and billed once, whatever is lost on the way."""

import itertools
import multiprocessing
import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from reelcheck.collect import collector
from reelcheck.collect.message_batches.look import BatchLostError
from reelcheck.errors import BatchPendingError, IntegrityError, ModelError
from reelcheck.pipeline.repair.run import repair
from reelcheck.store.backends import FolderStore
from reelcheck.store.spend import SpendingLog
from tests.support.scripts import GEMINI, dispute_odd_things, routing_project
from tests.support.servers.vendors import Verbatim
from tests.unit.collect import test_crashes
from tests.unit.collect.message_batches.conftest import BATCHED, finish, history_of, pending, sizes

pytestmark = pytest.mark.slow

GATEWAY_ERROR = Verbatim(502, "<html>Bad gateway</html>")


def run_until_write(*arguments):
    with suppress(BatchPendingError):
        test_crashes.run_until_write(*arguments)


def doomed_run(project, folder="", fatal=0):
    """A process that dies just before its write number `fatal` under `folder`."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([test_crashes.__name__, *test_crashes.IMPORTED_LATE])
    environment = os.environ | {"REELCHECK_LEASE_SECONDS": "600"}
    return processes.Process(target=run_until_write, args=(project, folder, fatal, environment))


def dies(process):
    process.start()
    process.join()
    assert process.exitcode in (0, test_crashes.CRASHED)
    return bool(process.exitcode)


def test_a_routed_run_is_billed_once_when_it_is_killed_at_any_step(
    tmp_path, vendors, monkeypatch, clock
):
    primary, resolver = GEMINI | {"samples": 2, "frames": 1}, BATCHED | {"frames": 1}
    project = routing_project(tmp_path, 1, 4, primary=primary | {"tier": "flex"}, resolver=resolver)
    project.spec["report"] = {"thumbnails": 0}
    vendors.script = dispute_odd_things
    monkeypatch.setenv("REELCHECK_LEASE_SECONDS", "0.05")
    history, root, batches = history_of(project), project.store.uri, vendors.batches

    # The primary's replies are stored first, so that every charge in doubt is the batch's.
    vendors.intercept = lambda request: "/batches" in request.path and Verbatim(401, {})
    with pytest.raises(ModelError, match="401"):
        project.run()
    assert len(history.replies.list()) == 8
    vendors.intercept, primary_bill = lambda _: None, vendors.bill
    shutil.copytree(root, before := tmp_path / "before")
    pending(project)
    shutil.copytree(root, sent := tmp_path / "sent")
    (batch,), bill, expected = batches.created, vendors.bill, project.run().routing

    def start_from(folder):
        shutil.rmtree(root)
        shutil.copytree(folder, root)
        clock.ahead = timedelta()
        batches.created, vendors.bill = ([batch], bill) if folder == sent else ([], primary_bill)

    def require_billed_once():
        report = finish(project)
        assert (sizes(vendors), len(history.replies.list())) == ([2], 10)
        assert report.charged_usd == pytest.approx(bill) == vendors.bill
        assert (report.routing.cost_usd, report.routing.accuracy) == (
            expected.cost_usd,
            expected.accuracy,
        )
        assert history.message_batches.list() == []

    deaths = 0
    steps = [(before, history.message_batches), (before, history.spend)]
    steps += [(sent, part) for part in (history.message_batches, history.spend, history.replies)]
    for folder, part in steps:
        for fatal in itertools.count(1):
            start_from(folder)
            if not dies(doomed_run(project, part.uri, fatal)):
                break
            deaths += 1
            require_billed_once()
    assert deaths >= 12

    # While the request is on its way: the vendor has not seen it, or has not answered yet.
    for has_arrived in (False, True):
        start_from(before)
        process = doomed_run(project)

        def kill(*_, process=process):
            process.kill()
            process.join()

        if has_arrived:
            batches.on_created = kill
        else:
            vendors.intercept = lambda r, kill=kill: (
                r.method == "POST" and (kill() or GATEWAY_ERROR)
            )
        process.start()
        process.join()
        assert len(batches.created) == has_arrived
        vendors.intercept, batches.on_created = lambda _: None, lambda _, response: response
        require_billed_once()


@pytest.mark.parametrize(
    ("response", "clock_error"), [(None, 0), (GATEWAY_ERROR, -5), (Verbatim(200, {}), 5)]
)
def test_a_batch_whose_response_is_lost_is_found_among_others_like_it(
    panel, vendors, clock, response, clock_error
):
    batches = vendors.batches
    batches.hold, batches.clock_error = True, timedelta(hours=clock_error)
    batches.on_created = lambda *_: response
    for panel.name in ("earlier", "trial", "later", "last"):
        pending(panel)
    panel.name, clock.ahead = "trial", timedelta(hours=3)
    pending(panel)
    vendors.script = lambda _: f"Answer: {'ABCC'[(len(vendors.calls) - 1) // 4]}"
    batches.end()
    report = panel.run()
    assert sizes(vendors) == [4] * 4
    assert {row["answer"] for row in panel.result_rows("answers.parquet")} == {"B"}
    assert report.charged_usd == pytest.approx(vendors.bill / 4)


def test_a_batch_that_never_arrived_is_sent_again_only_when_that_is_certain(panel, vendors, clock):
    vendors.intercept = lambda request: request.method == "POST" and GATEWAY_ERROR
    pending(panel)
    vendors.intercept, vendors.batches.hold = lambda _: None, True
    pending(panel)  # it could still turn up
    assert sizes(vendors) == []

    panel.name = "another"
    pending(panel)
    panel.name, clock.ahead = "trial", timedelta(hours=1)
    pending(panel)  # the other name's batch could be this one
    assert sizes(vendors) == [4]

    vendors.batches.end()
    vendors.batches.hold = False
    assert finish(panel).charged_usd == pytest.approx(vendors.bill / 2)
    assert sizes(vendors) == [4, 4]


@pytest.mark.parametrize("has_receipt", [True, False])
def test_another_key_does_not_lead_to_paying_again(panel, vendors, clock, monkeypatch, has_receipt):
    vendors.batches.on_created = lambda _, response: response if has_receipt else None
    pending(panel)
    clock.ahead = timedelta(hours=1)
    vendors.keys.add("another-workspaces-key")
    with monkeypatch.context() as changed:
        changed.setenv("ANTHROPIC_API_KEY", "another-workspaces-key")
        with pytest.raises(BatchLostError, match="with the key and the server that sent them"):
            panel.run()
    assert (panel.run().charged_usd, sizes(vendors)) == (pytest.approx(vendors.bill), [4])
    assert history_of(panel).message_batches.list() == []


@pytest.mark.parametrize("fault", [BatchLostError, IntegrityError])
def test_a_batch_that_cannot_be_read_is_given_up_only_on_request(panel, vendors, fault):
    pending(panel)
    assert list(repair(panel.namespace, "trial", abandon_batches=True)) == []
    reserved = sum(SpendingLog.of(history_of(panel)).charges.values())
    if fault is BatchLostError:
        vendors.batches.created[0].archived_at = datetime.now(UTC)
    else:
        next(Path(panel.store.uri).rglob("*.intent.json")).write_text("{")
    for _ in range(2):
        with pytest.raises(fault, match="repair trial --abandon-batches"):
            panel.run()
        assert "cannot be collected" in next(repair(panel.namespace, "trial"))
    (done,) = repair(panel.namespace, "trial", abandon_batches=True)
    assert "Gave up the batch msgbatch_0000" in done
    assert finish(panel).charged_usd == pytest.approx(reserved + vendors.bill / 2)


def test_a_damaged_receipt_and_page_of_the_log_lose_no_batch(panel, vendors):
    pending(panel)
    next(Path(panel.store.uri).rglob("*.receipt.json")).write_text("{")
    max(Path(history_of(panel).spend.uri).iterdir()).write_text("{")
    list(repair(panel.namespace, "trial", spent_usd=0))
    assert (panel.run().charged_usd, sizes(vendors)) == (pytest.approx(vendors.bill), [4])


def test_a_batch_that_a_replaced_driver_sends_at_the_last_moment_is_not_sent_again(
    panel, vendors, tmp_path, monkeypatch
):
    pending(panel)
    folder = Path(history_of(panel).message_batches.uri)
    hidden, settle_ended = folder.rename(tmp_path / "not-yet"), collector.settle_ended

    def appears_after_settling(*arguments):
        collected = settle_ended(*arguments)
        hidden.rename(folder)
        return collected

    with monkeypatch.context() as patched:
        patched.setattr(collector, "settle_ended", appears_after_settling)
        pending(panel)
    assert (panel.run().charged_usd, sizes(vendors)) == (pytest.approx(vendors.bill), [4])


def test_the_batches_are_listed_once_each_to_settle_to_send_and_to_tidy(panel, monkeypatch):
    pending(panel)
    listed, list_keys = [], FolderStore.list
    monkeypatch.setattr(FolderStore, "list", lambda s: listed.append(s.uri) or list_keys(s))
    panel.run()
    assert listed.count(history_of(panel).message_batches.uri) == 3
