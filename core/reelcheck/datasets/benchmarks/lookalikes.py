"""MVBench and TVBench, whose files have the same fields and, for eight tasks, the same names."""

from collections.abc import Callable
from itertools import count

from reelcheck.datasets.benchmarks.folders import TaskSet, task_files
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.types import Question
from reelcheck.files.tables import Row

_SHARED = (
    *("action_antonym", "action_count", "action_localization", "action_sequence"),
    *("moving_direction", "object_shuffle", "scene_transition", "unexpected_action"),
)
_ONLY_MVBENCH = (
    *("action_prediction", "character_order", "counterfactual_inference", "egocentric_navigation"),
    *("episodic_reasoning", "fine_grained_action", "fine_grained_pose", "moving_attribute"),
    *("moving_count", "object_existence", "object_interaction", "state_change"),
)
MVBENCH = TaskSet("mvbench", "MVBench", (*_SHARED, *_ONLY_MVBENCH))
TVBENCH = TaskSet("tvbench", "TVBench", (*_SHARED, "egocentric_sequence", "object_count"))

# How many options every question has, in the shared tasks where the two benchmarks differ.
_OPTION_COUNTS = {
    MVBENCH: {"action_antonym": 3, "action_count": 3, "action_sequence": 4, "scene_transition": 4},
    TVBENCH: {"action_antonym": 2, "action_count": 4, "action_sequence": 2, "scene_transition": 2},
}

# Takes a row, its task and its position in that task's file, and gives the question and its gold.
_Convert = Callable[[Row, str, int], tuple[Question, str | None]]


def group_of(collection: str, source: str) -> str:
    """A source video's group. Videos that `star` or `perception-test` has keep its names."""
    return source if collection in ("star", "sta", "perception") else f"{collection}/{source}"


def read_tasks(reading: Reading, benchmark: TaskSet, other: TaskSet, convert: _Convert) -> None:
    """Read each task's file of one of the two benchmarks, and watch for those of the `other`."""
    for task, location in task_files(reading, benchmark, other).items():
        _read_task(reading, task, location, convert)
    _warn_if_shaped_like(reading, other)


def _read_task(reading: Reading, task: str, location: str, convert: _Convert) -> None:
    table = reading.table("video", "question", "candidates", location=location)
    positions = count()
    reading.take(table, lambda row: convert(row, task, next(positions)))


def _warn_if_shaped_like(reading: Reading, other: TaskSet) -> None:
    """Warn of the files that have one of our tasks' names, but the other benchmark's questions."""
    shapes = {(q.category, len(q.options)) for q in reading.found.questions}
    alike = [
        task
        for task, options in _OPTION_COUNTS[other].items()
        if {found for category, found in shapes if category == task} == {options}
    ]
    if alike:
        reading.found.warnings.append(
            f"By their numbers of options, these tasks are {other.title}'s: {', '.join(alike)}. "
            f"If so, use the format {other.format}."
        )
