"""TVBench: a file and a folder of videos for each task."""

import re
from pathlib import PurePosixPath

from reelcheck.datasets.benchmarks.lookalikes import MVBENCH, TVBENCH, group_of, read_tasks
from reelcheck.datasets.cells import gold_text, listed_options, window_of
from reelcheck.datasets.format import Format, accuracy, mean_over_categories
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.types import Copy, Question
from reelcheck.files.tables import Row
from reelcheck.video.types import Window

# For each task: the dataset that its videos come from, and what to drop from a file's stem to get
# its source video. Both are as in `mvbench`, so that shared videos are seen.
_SOURCES = {
    "action_antonym": ("nturgbd", r"C\d{3}"),  # three cameras
    "action_count": ("perception", "$"),
    "action_localization": ("sta", "$"),
    "action_sequence": ("star", "$"),
    "egocentric_sequence": ("csv", "$"),
    "moving_direction": ("clevrer", "$"),
    "object_count": ("clevrer", "$"),
    "object_shuffle": ("perception", "$"),
    "scene_transition": ("scene_qa", r"_\d+$"),
    "unexpected_action": ("FunQA_test", r"(_\d+){2}$"),
}
_WITH_WINDOWS = ("star", "sta")


def _read(reading: Reading) -> None:
    read_tasks(reading, TVBENCH, MVBENCH, _question)


def _question(row: Row, task: str, position: int) -> tuple[Question, str | None]:
    (collection, clip_pattern), name = _SOURCES[task], row.required_text("video")
    source = re.sub(clip_pattern, "", name.removesuffix(PurePosixPath(name).suffix))
    options = listed_options(row, "candidates")
    # The bare file name is never tried, since CLEVRER and Perception Test share names.
    question = Question(
        question_id=f"{task}_{position}",
        video=f"{task}/{name}",
        question=row.required_text("question"),
        options=options,
        # `accurate_start` and `accurate_end` are the answer, and are not read.
        window=window_of(row, required=True) if collection in _WITH_WINDOWS else Window(),
        category=task,
        collection=collection,
        group_id=group_of(collection, source),
        copies=(Copy(f"video/{task}/{name}"), Copy(f"videos/{task}/{name}")),
    )
    return question, gold_text(row, "answer", options)


FORMAT = Format(
    "TVBench", _read, metrics={"Mean over tasks": mean_over_categories, "Accuracy": accuracy}
)
