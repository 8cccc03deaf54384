"""`reelcheck repair`: spending is never understated, and no video changes its split."""

import json
import threading
from pathlib import Path
from random import Random

import pytest

from reelcheck.errors import IntegrityError
from reelcheck.pipeline.repair.run import repair
from reelcheck.planning.prepare import commit
from reelcheck.spec.evaluation import SCHEDULE_LABEL
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.store.lease import Lease
from reelcheck.store.spend import SpendingLog
from tests.support.commands import reelcheck
from tests.support.damage import files_in, flipped
from tests.support.evaluations import Project
from tests.support.scripts import routing_project


def command(project, name="trial", *options):
    return reelcheck("repair", name, "--store", project.store.uri, *options)


def as_released(path):
    page = json.loads(path.read_text())
    kept = {key: page[key] for key in ("formatVersion", "writer", "usd")}
    path.write_text(json.dumps(kept, indent=1) + "\n")


@pytest.fixture
def namespace(tmp_path):
    return Namespace(open_store(str(tmp_path)), "default")


@pytest.mark.parametrize("released", [False, True])
def test_a_finished_runs_spending_is_restored_exactly(tmp_path, vendors, released):
    project = routing_project(tmp_path)
    project.run()
    history, calls = project.namespace.history("trial"), len(vendors.calls)
    pages = sorted(Path(history.spend.uri).iterdir())
    for page in pages if released else ():
        as_released(page)
    for page in (pages[1], pages[-1]):
        page.write_bytes(b"damaged")
        with pytest.raises(IntegrityError, match=f"{page} is damaged.*`reelcheck repair trial`"):
            project.run()
        assert f"Rebuilt {page.name}" in command(project).out
        assert project.run().charged_usd == pytest.approx(vendors.bill)
    assert list(files_in(history.damaged.uri).values()) == [b"damaged"] * 2
    assert len(vendors.calls) == calls


@pytest.mark.parametrize("seed", range(40))
def test_calls_that_broke_off_stay_charged_whichever_page_is_damaged(namespace, seed):
    random, history = Random(seed), namespace.history("trial")
    log, charges = SpendingLog(history.spend), {}
    log.take_over()
    for _ in range(random.randint(2, 5)):
        settled = {key: 0.25 for key in charges if random.random() < 0.5}
        log.append(page := settled | {f"{random.getrandbits(128):032x}": 1.0})
        charges |= page
    path = random.choice(pages := sorted(Path(history.spend.uri).iterdir()))
    with flipped(path, random):
        list(repair(namespace, "trial"))
        found = sum(SpendingLog(history.spend).charges.values())
    assert found >= sum(charges.values())
    assert found <= sum(charges.values()) + (3 if path == pages[-1] else 0.75 * len(charges))


def test_a_log_that_shows_no_price_needs_the_vendors_bill(namespace, tmp_path):
    history = namespace.history("trial")
    log = SpendingLog(history.spend)
    log.take_over()
    log.append({"call": 1.0})
    history.spend.put("0000000001.json", b"")
    arguments = ("repair", "trial", "--store", tmp_path)
    assert "with --spent" in reelcheck(*arguments).err
    assert "$0.7000 counts as spent" in reelcheck(*arguments, "--spent", "0.7").out
    assert sum(SpendingLog(history.spend).charges.values()) == 0.7


@pytest.mark.parametrize("series", ["trial", "nightly"])
def test_every_video_keeps_its_split(tmp_path, fake_models, series):
    project = Project.create(tmp_path, {"b": fake_models["b"]}, videos=8, questions=8)
    rows, sides = project.rows, {}
    for count in (1, 3, 5):
        if series == "nightly":
            project.name, project.labels = f"nightly-{count}", {SCHEDULE_LABEL: series}
        project.rows = rows[count - 1 : 2 * count]
        commit(prepared := project.prepare(), project.namespace.history(project.name))
        sides |= {question.group_id: question.split for question in prepared.questions}
    (path,) = Path(project.namespace.history(series).sides.uri).iterdir()
    for damaged in (path.read_text().replace("v3", "v2"), ""):
        path.write_text(damaged)
        with pytest.raises(IntegrityError, match=f"{path} is damaged.*`reelcheck repair {series}`"):
            project.prepare()
        assert f"{len(sides)} videos keep the split" in command(project, series).out
        assert json.loads(path.read_text())["sides"] == sides


def test_a_repair_waits_for_the_driver(namespace):
    history, waiting = namespace.history("trial"), threading.Event()
    history.spend.put("0000000000.json", b"damaged")
    steps = repair(namespace, "trial", on_wait=lambda _: waiting.set())
    thread = threading.Thread(target=list, args=[steps])
    with Lease(history.lease):
        thread.start()
        assert waiting.wait(30)
        assert history.spend.get("0000000000.json") == b"damaged"
    thread.join()
    assert SpendingLog(history.spend).charges == {"repair-0000000000.json": 0}


def test_an_unknown_name_is_bad_input_and_leaves_no_trace(tmp_path):
    assert reelcheck("repair", "absent", "--store", tmp_path).code == 2
    assert files_in(tmp_path) == {}
