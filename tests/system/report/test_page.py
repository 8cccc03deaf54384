"""report.html in a real browser with no network, and its tables as data."""

import csv
import json
import re
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from reelcheck.store import layout
from tests.conftest import VENDORS_PORT
from tests.support.scripts import thing
from tests.support.servers.processes import eventually
from tests.support.servers.vendors import Vendors
from tests.support.simulated import QUICK, Simulated

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = '</script><img src=x onerror="document.title=1"><b>bold</b> <!--'
FORMULA = '=HYPERLINK("x"), café'


@pytest.fixture(scope="module")
def project(tmp_path_factory, fake_models):
    project = Simulated.on(tmp_path_factory.mktemp("page"), fake_models["b"], per_video=6)
    resolver = {"provider": "anthropic", "model": "claude-opus-4-8", "frames": 1}
    project.spec |= {
        "targetCheck": QUICK | {"policy": "extended", "maxRisk": 0.3},
        "routing": {"trigger": {"model": "a", "share": 0.2}, "resolver": resolver},
        "report": {"thumbnails": 3},
    }
    for row in project.rows:
        row["question"] += f" {MARKUP}"
        row["options"] = [MARKUP, "dog", "bird"]
        row["category"] = row["category"].replace("task 0", FORMULA).replace("task 1", MARKUP)
    with Vendors(VENDORS_PORT) as vendors:
        vendors.script = lambda call: f"{MARKUP}\nAnswer: {'ABC'[thing(call) % 3]}"
        project.run()
    return project


@pytest.fixture
def page(browser, project, tmp_path):
    """A copy of the one file, far from the others."""
    (tmp_path / "report.html").write_bytes(project.results().get(layout.REPORT_HTML))
    browser.set_window_size(1280, 900)
    browser.get((tmp_path / "report.html").as_uri())
    return browser


def find(page, selector):
    return page.find_elements(By.CSS_SELECTOR, selector)


def choose(page, **choices):
    for name, value in choices.items():
        Select(page.find_element(By.NAME, name)).select_by_visible_text(value)


def listed(page):
    while (more := page.find_element(By.ID, "more")).is_displayed():
        more.click()
    return set(
        page.execute_script("return [...list.querySelectorAll('code')].map(e => e.textContent)")
    )


def test_it_is_whole_offline_with_the_verdict_on_the_first_screen(page):
    images = page.execute_script("return [...document.images].map(i => [i.src, i.naturalWidth])")
    assert len(images) == 2 + 2 + 2 + 3
    assert all(source.startswith("data:") and width for source, width in images)
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert find(page, ".verdict")[0].text.startswith("Passed: a learned score may replace")
    assert "reelcheck export trial@" in find(page, "#steps")[0].text
    assert find(page, "#accuracy")[0].location["y"] < 300
    page.set_window_size(450, 800)
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_the_filters_narrow_the_list(page, project):
    rows = project.result_rows(layout.PREDICTIONS)

    def those(condition):
        return {row["question_id"] for row in rows if condition(row)}

    assert (len(find(page, ".question")), len(listed(page))) == (20, 144)
    choose(page, outcome="confidently wrong")
    assert listed(page) == those(lambda r: not r["correct"] and r["original_score"] >= 0.8)
    choose(page, outcome="deferred", model="b", split="test", task=FORMULA)
    wanted = (False, "b", "test", FORMULA)
    expected = those(lambda r: (r["accepted"], r["model"], r["split"], r["category"]) == wanted)
    assert listed(page) == expected != set()
    page.find_element(By.NAME, "search").send_keys(f"THING {int(min(expected)[1:])}?")
    assert (listed(page), find(page, "#count")[0].text) == ({min(expected)}, "1 of 144 questions")

    find(page, ".question summary")[0].click()
    responses = [
        r for r in project.result_rows(layout.RESPONSES) if r["question_id"] == min(expected)
    ]
    shown = [float(cell.text) for cell in find(page, ".heat td:not(.text)")]
    assert shown == pytest.approx([r[f"p_{c}"] for r in responses for c in "ABC"], abs=0.00051)


def test_markup_in_a_question_an_option_a_task_or_a_reply_shows_as_text(page):
    choose(page, outcome="sent to the resolver")
    find(page, ".question summary")[0].click()
    for selector in (".question summary", ".options li", ".question pre", "#tasks td"):
        assert MARKUP in find(page, selector)[0].text
    assert not find(page, "img[src=x], .question b, td b")
    assert page.title.startswith("Reelcheck")


def test_a_table_downloads_and_a_formula_in_it_stays_text(page, project):
    find(page, "a[download='tasks.csv']")[0].click()
    saved, stored = page.downloads / "tasks.csv", project.results().get("tables/tasks.csv")
    eventually(lambda: saved.exists() and saved.read_bytes() == stored)
    with saved.open(encoding="utf-8-sig") as file:
        assert {row["task"] for row in csv.DictReader(file)} == {f"'{FORMULA}", MARKUP}


def test_every_table_is_also_data(project):
    folder = Path(project.results().uri)
    html = (folder / layout.REPORT_HTML).read_text()
    names = re.findall('<table id="([a-z-]+)"', html)
    assert len(names) == html.count("<table") > 12
    assert {path.stem for path in (folder / "tables").iterdir()} == {*names, "questions"}
    for name in (*names, "questions"):
        records = json.loads((folder / f"tables/{name}.json").read_text())
        with (folder / f"tables/{name}.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        for record, row in zip(records, rows, strict=True):
            for key, value in record.items():
                escaped = f"'{value}" if value == FORMULA else value
                assert row[key] == ("" if value is None else str(escaped))
    report = json.loads((folder / layout.REPORT_JSON).read_text())["reliability"]["models"]["a"]
    first, _ = json.loads((folder / "tables/models.json").read_text())
    assert [first["gain"], first["low"], first["high"]] == [report["gain"], *report["interval"]]
