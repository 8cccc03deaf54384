"""`reelcheck logs`, a cluster job's outputs, and what the other commands make of a log."""

import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from reelcheck.job.driver_log import DriverLog
from reelcheck.job.log import drop_old_logs, log_files, note, read_log
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import CONTAINER_LOG, JobOrder
from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.store.lease import Lease
from reelcheck_cli.commands import logs as command
from reelcheck_ray import job
from tests.support.commands import reelcheck
from tests.support.evaluations import sleeping_project


@pytest.fixture
def namespace(tmp_path):
    found = Namespace(open_store(str(tmp_path / "store")), "research")
    for number, text in enumerate(["one", "two", "three"]):
        note(found.history("trial"), f"trial-ab-{min(number, 1) + 1}", text)
    return found


def logs(namespace, *arguments):
    outcome = reelcheck("logs", *arguments, "--store", namespace.root.uri, "-n", namespace.name)
    outcome.out = re.sub(r"(?m)^\S+Z \w+ +|== Attempt | \(job .*", "", outcome.out).splitlines()
    return outcome


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ("trial", "1 one 2 two three"),
        ("trial:mlvu", "1 one 2 two three"),
        ("trial --attempt 1", "1 one"),
        ("trial --attempt trial-ab-1 --follow", "1 one"),
        ("trial --attempt last", "2 two three"),
        ("trial --tail 1", "2 three"),
        ("trial --tail 4", "1 one 2 two three"),
        ("trial --tail 0", ""),
    ],
)
def test_attempts_are_shown_in_order(namespace, arguments, lines):
    assert logs(namespace, *arguments.split()).out == lines.split()


def test_following_prints_each_entry_once_and_ends_with_the_job(namespace, monkeypatch):
    def end():
        with DriverLog(namespace, "trial", "trial-ab-3") as log:
            log.add("INFO", "five")

    steps = iter([lambda: note(namespace.history("trial"), "trial-ab-2", "four"), int, end])
    monkeypatch.setattr(command.time, "sleep", lambda _: next(steps)())
    out = logs(namespace, "trial", "-f", "--tail", "1").out
    assert [line for line in out if "has started" not in line] == [
        "2",
        "three",
        "four",
        "3",
        "five",
    ]


def test_following_ends_when_the_operator_gives_up_on_a_driver_that_never_started(
    namespace, monkeypatch
):
    steps = iter([lambda: note(namespace.history("trial"), "trial-ab-2", "gave up", ended=True)])
    monkeypatch.setattr(command.time, "sleep", lambda _: next(steps)())
    assert logs(namespace, "trial", "-f", "--tail", "0").out == ["2", "gave up"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("other", "no run other in namespace research"),
        ("trial --attempt 7", "no such attempt, only 1, 2"),
        ("nightly", "nightly is a schedule; name one of its runs, such as nightly-1"),
        ("old", "old has no log"),
    ],
)
def test_a_log_that_is_not_there_is_explained(namespace, arguments, message):
    drop_old_logs(namespace, "nightly-1", "nightly")
    with Lease(namespace.history("old").lease):
        outcome = logs(namespace, *arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True)


def test_a_damaged_part_is_named_and_stored_escape_codes_are_inert(namespace):
    folder = Path(namespace.history("trial").logs.uri)
    [first] = folder.glob("trial-ab-1/*")
    first.write_text(first.read_text().replace("one", r"\u001b[2Jone"))
    (folder / "trial-ab-2" / "driver-00.json").write_text("{")
    (folder / "stray.txt").write_text("")
    out = "\n".join(logs(namespace, "trial").out)
    assert all(part in out for part in (r"\x1b[2Jone", "three", "driver-00.json is damaged"))


def test_a_cluster_job_logs_to_ray_to_its_container_and_to_the_store(tmp_path, monkeypatch, capsys):
    project = sleeping_project(tmp_path, videos=1)
    project.spec["report"] = {"thumbnails": 0}
    store, history = project.store.uri, project.namespace.history("trial")
    permissions = Permissions(store=store, folders=[str(tmp_path)])
    (container := tmp_path / "container").write_text("Ray's own line\n")
    monkeypatch.setenv(CONTAINER_LOG, str(container))
    monkeypatch.setattr(job.s3, "expect_to_work", lambda: None)

    def run(name, connect):
        monkeypatch.setattr(job, "connect", connect)
        order = JobOrder(
            job=name, evaluation=project.evaluation(), store=store, permissions=permissions
        )
        with project.own_scorers():
            return job.main(order.entrypoint().split()[-1])

    assert run("trial-ab-1", lambda _: {}["no Ray"]) == 1
    assert run("trial-ab-2", lambda _: nullcontext(LocalExecutor())) == 0
    stored = "".join(f"{entry}\n" for attempt in read_log(history) for entry in attempt.entries)
    assert container.read_text() == "Ray's own line\n" + stored
    assert tuple(capsys.readouterr()) == (stored, "error: 'no Ray'\n")
    assert re.search(r"(?s)Traceback.*Failed \(InternalError\).*Complete: the report is at", stored)
    assert job.main("e30=") == 1
    assert "the job's order is damaged" in container.read_text()

    # A damaged log troubles no command, and `gc` removes it once `rm` has removed the last run.
    for key in log_files(history):
        history.logs.put(key, b"{")
    for arguments in ("ls", "verify trial", "repair trial", "gc --older-than 0s -y", "rm trial -y"):
        assert reelcheck(*arguments.split(), "--store", store).code == 0
        assert len(log_files(history)) == 2
    assert "Logs of names" not in reelcheck("gc", "-y", "--store", store).out
    collect = ("gc", "--older-than", "0s", "-y", "--store", store)
    with Lease(history.lease):
        assert "Logs of names" not in reelcheck(*collect).out
    assert "Logs of names that have no run: 2 files" in reelcheck(*collect).out
    assert log_files(history) == {}
