"""Reading the questions of a spec's dataset, in any format."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module

from reelcheck.datasets.bad_rows import leave_out_bad_rows
from reelcheck.datasets.corrections import apply_corrections, read_corrections
from reelcheck.datasets.format import Format
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.selection import select
from reelcheck.datasets.shown_text import template_problems
from reelcheck.datasets.types import Question, Questions, QuestionSet
from reelcheck.spec.dataset import FORMATS, Dataset
from reelcheck.spec.plugins import load_plugin

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def read_dataset(
    dataset: Dataset, require_allowed: Callable[[str], None] = lambda _location: None
) -> QuestionSet:
    """The dataset's questions, after its `skipBadRows`, `splitFile`, `limit` and `corrections`."""
    read = find_format(dataset.format).read
    reading = Reading(dataset, require_allowed)
    with _collecting_seldom():
        read(reading)
    questions: Iterable[Question] = reading.found.questions
    if not isinstance(questions, Questions):  # a plug-in may have put its own list there
        reading.found.questions = Questions(questions)
    if dataset.skip_bad_rows:
        leave_out_bad_rows(reading)
    reading.slices.fill(reading.found)
    # After a bad row, the correction of its question would be reported as unknown too.
    location = None if reading.found.problems else dataset.corrections
    labels = read_corrections(reading, location) if location else {}
    found = select(reading)
    if location:
        apply_corrections(found, labels, location)
    found.problems += template_problems(dataset.prompt, found.questions)
    return found


def find_format(name: str) -> Format:
    """The built-in format of this name, or else one that an installed package provides."""
    if name in FORMATS:
        module = name if name == "table" else f"benchmarks.{name.replace('-', '_')}"
        found: Format = import_module(f"reelcheck.datasets.{module}").FORMAT
        return found
    return load_plugin("format", name, Format, FORMATS)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Look for cycles less often. Each look at a large table's lists takes long, and finds none."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], _OBJECTS_BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
