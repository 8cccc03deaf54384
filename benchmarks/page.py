"""The report of 200,000 questions, opened in Firefox. Run: python -m benchmarks.page

A small run gives the plan and the figures. Its answers are then replaced by simulated ones, and
the page is written again. Texts are drawn at random from 5,000 made-up words, and the frames are
noise that fills all the room that frames may have.
"""

import argparse
import io
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from PIL import Image
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

import tests.conftest  # noqa: F401  (points every client at loopback)
from benchmarks.panels import OPTIONS, simulate_panel, video_numbers
from reelcheck.models.types import Prompt
from reelcheck.pipeline.previews import MAX_FRAMES, SCHEMA
from reelcheck.report.question_order import QuestionOrder
from reelcheck.report.write import publish
from reelcheck.runs import final_answers
from reelcheck.runs.answers import calls_in, where
from reelcheck.runs.columns import in_schema, plain
from reelcheck.runs.output import ResultData, Results
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import Clip, PlannedQuestion, PlannedQuestions
from reelcheck.store import layout, parquet
from reelcheck.video.types import Window
from tests.support.servers.browser import browser
from tests.support.simulated import Simulated
from tests.support.sleeping.scorer import write_model

MAX_SECONDS, MAX_MEGABYTES = 3, 15
MODELS = ("alpha", "beta", "gamma")


def simulated(plan: Plan, count: int, random: np.random.Generator) -> ResultData:
    video = video_numbers(random, count // 10, 10)
    responses, labels = simulate_panel(random, video, count // 20, views=4)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(random.choice(letters, random.integers(2, 9))) for _ in range(5000)])
    zipf = 1 / np.arange(1, len(words) + 1)
    drawn = random.choice(len(words), (count, 16 + 5 * OPTIONS), p=zipf / zipf.sum())
    questions = []
    for s, picked in zip(responses.subjects, drawn, strict=True):
        own = words[picked].tolist()
        options = tuple(" ".join(own[at : at + 5]) for at in range(16, len(own), 5))
        asked = (Clip(s.group_id, Window()), Prompt(" ".join(own[:16]), options))
        about = (s.group_id, s.split, s.category, None)
        questions.append(PlannedQuestion(s.question_id, f"{s.group_id}.mp4", *asked, *about))
    calls = calls_in({layout.RESPONSES: responses.to_table()})
    names = ("group_id", "split", "category")
    columns = {name: pa.array([getattr(q, name) for q in questions]) for name in names}
    parts = []
    for place, model in enumerate(MODELS):
        own = plain(where(calls, model=model, view="base")).sort_by("question_id")
        confidence = responses.probabilities[:, place, 0].max(axis=1)
        score = np.clip(confidence + random.normal(0, 0.1, count), 0, 1)
        scores = {"original_score": confidence, "score": score, "probability": score}
        final = own.select(["question_id", "model", "letter", "outcome"])
        parts.append(
            in_schema(final_answers.SCHEMA, final, **columns, **scores, accepted=score > 0.6)
        )
    return ResultData(plan, PlannedQuestions.of(questions), labels, pa.concat_tables(parts), calls)


def previews(ids: list[str], random: np.random.Generator) -> bytes:
    def jpeg() -> bytes:
        content, pixels = io.BytesIO(), random.integers(0, 256, (117, 208, 3), np.uint8)
        Image.fromarray(pixels).save(content, "JPEG", quality=65)
        return content.getvalue()

    rows = []
    for key in ids:
        images, places = [jpeg() for _ in range(MAX_FRAMES)], list(range(MAX_FRAMES))
        gallery = {"seen": MAX_FRAMES, "indices": places, "seconds": places, "images": images}
        calls = [{"model": model, "view": "base", "gallery": 0} for model in MODELS]
        shown = {"thumbnail": images[0], "calls": calls, "galleries": [gallery]}
        rows.append({"question_id": key} | shown)
    return parquet.to_bytes(pa.Table.from_pylist(rows, SCHEMA))


def write_page(folder: Path, count: int, page: Path) -> None:
    checkpoint = write_model(folder / "model", folder / "log")["model"]
    project = Simulated.on(folder, checkpoint, names=MODELS)
    project.panel["views"] = {"base": 2, "dense": 4, "reversed": 2, "shifted": 2}
    report, run = project.run(), project.namespace.find_run(project.name)
    results, random = Results.of(run, run.require_finished()).to_redraw(), np.random.default_rng(0)
    data = simulated(results.plan(report), count, random)
    results.folder.put(
        layout.DETAILS, previews(QuestionOrder.of(results, data).ids[:24].to_pylist(), random)
    )
    started = time.process_time()
    publish(results, report, data)
    print(f"Writing the page and its tables took {time.process_time() - started:.1f} s of CPU.")
    page.write_bytes(results.folder.get(layout.REPORT_HTML))


def measure(folder: Path, page: Path) -> float:
    """Print how long the page and its controls take, and return the median time to open it."""
    with contextmanager(browser.__wrapped__)(SimpleNamespace(mktemp=lambda _: folder)) as firefox:

        def seconds(action) -> float:
            started = time.monotonic()
            action()
            WebDriverWait(firefox, 60, 0.02).until(
                lambda _: firefox.find_elements(By.CSS_SELECTOR, "#list summary")
            )
            firefox.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            return time.monotonic() - started

        def choose(name: str, text: str) -> None:
            Select(firefox.find_element(By.NAME, name)).select_by_visible_text(text)

        opening = []
        for _ in range(5):
            firefox.get("about:blank")
            opening.append(seconds(lambda: firefox.get(page.as_uri())))
        print(
            f"Firefox {firefox.capabilities['browserVersion']} opened it in",
            *(f"{s:.2f}" for s in opening),
            "s.",
        )
        print(firefox.find_element(By.ID, "count").text)
        print(*(part.text for part in firefox.find_elements(By.ID, "left-out")))
        for name, action in {
            "Sorting by confidence": lambda: choose("sort", "lowest confidence"),
            "Sorting by ID": lambda: choose("sort", "ID"),
            "Showing the confidently wrong": lambda: choose("show", "confidently wrong"),
            "The first search": lambda: firefox.find_element(By.NAME, "search").send_keys("7"),
        }.items():
            print(f"{name} took {seconds(action):.2f} s.")
    return median(opening)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=200_000)
    parser.add_argument("--page", type=Path, help="keep the page here, or open it if it is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        page = (options.page or Path(folder) / layout.REPORT_HTML).absolute()
        if not page.exists():
            write_page(Path(folder), options.questions, page)
        seconds, megabytes = measure(Path(folder), page), page.stat().st_size / 1e6
    load = f"load {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores"
    print(f"{megabytes:.1f} MB, opened in a median of {seconds:.2f} s ({load})")
    sys.exit("A target was missed." if seconds > MAX_SECONDS or megabytes > MAX_MEGABYTES else 0)


if __name__ == "__main__":
    main()
