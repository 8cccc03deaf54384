"""MVBench: a file for each task, on the videos of eleven other datasets."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from reelcheck.datasets.benchmarks.lookalikes import MVBENCH, TVBENCH, group_of, read_tasks
from reelcheck.datasets.cells import frame_rate, gold_text, listed_options, window_of
from reelcheck.datasets.format import Format, accuracy, mean_over_categories
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.types import Copy, Question
from reelcheck.files.tables import Row
from reelcheck.video.types import Window


@dataclass(frozen=True)
class _Collection:
    """One of the datasets that MVBench takes videos from, and the tasks that use it."""

    folder: str
    tasks: str
    # What to drop from a file's stem to get its source video.
    clip_pattern: str = "$"
    # Its folder in the Hub's `video` revision, where all is MP4 and each window is a file.
    converted: str | None = None

    @property
    def name(self) -> str:
        return self.folder.partition("/")[0]


_SEGMENT = r"(_\d+(\.\d+)?){2}$"
_COLLECTIONS = (
    _Collection(
        "star/Charades_v1_480",
        "action_sequence action_prediction object_interaction",
        _SEGMENT,
        "star/Charades_segment",
    ),
    _Collection("sta/sta_video", "action_localization", _SEGMENT, "sta/sta_video_segment"),
    _Collection(
        "tvqa/frames_fps3_hq", "episodic_reasoning", "_seg.*", "tvqa/video_fps3_hq_segment"
    ),
    _Collection("perception/videos", "object_shuffle action_count state_change character_order"),
    _Collection(
        "clevrer/video_validation",
        "object_existence moving_direction moving_count moving_attribute counterfactual_inference",
    ),
    _Collection("ssv2_video", "action_antonym", converted="ssv2_video_mp4"),
    _Collection("nturgbd", "fine_grained_pose", r"C\d{3}", "nturgbd_convert"),  # three cameras
    _Collection("Moments_in_Time_Raw/videos", "fine_grained_action", r"_\d+$"),
    _Collection("FunQA_test/test", "unexpected_action", _SEGMENT),
    _Collection("scene_qa/video", "scene_transition", r"_\d+$"),
    _Collection("vlnqa", "egocentric_navigation", r"_frame\d+$"),
)
_TASKS = {task: collection for collection in _COLLECTIONS for task in collection.tasks.split()}
_WITH_WINDOWS = ("star", "sta", "tvqa")
_DEFAULT_FPS = 3
_VIDEO_SUFFIX = r"\.(mp4|webm|avi)$"


def _read(reading: Reading) -> None:
    read_tasks(reading, MVBENCH, TVBENCH, _question)


def _question(row: Row, task: str, position: int) -> tuple[Question, str | None]:
    collection, name = _TASKS[task], row.required_text("video")
    stem = re.sub(_VIDEO_SUFFIX, "", name)
    source = re.sub(collection.clip_pattern, "", PurePosixPath(stem).name)
    window, (video, *copies) = _footage(row, collection, name, stem)
    options = listed_options(row, "candidates")
    question = Question(
        question_id=f"{task}_{position}",
        video=video.video,
        question=row.required_text("question"),
        options=options,
        window=window,
        category=task,
        collection=collection.name,
        group_id=group_of(collection.name, source),
        fps=(frame_rate(row, "fps") or _DEFAULT_FPS) if name == stem else None,
        copies=tuple(copies),
    )
    return question, gold_text(row, "answer", options)


def _footage(row: Row, collection: _Collection, name: str, stem: str) -> tuple[Window, list[Copy]]:
    """A row's window, and the paths at which its video may be.

    The bare file name is never tried, since CLEVRER and Perception Test have videos of the same
    name.
    """
    window, paths = Window(), [Copy(f"{collection.folder}/{name}")]
    if collection.name not in _WITH_WINDOWS:
        paths += [Copy(f"{collection.converted}/{stem}.mp4")] if collection.converted else []
    elif _is_segment(row, collection, name, stem):
        paths = [Copy(f"{collection.converted}/{name}")]
    else:
        window = window_of(row, required=True)
        segment = f"{stem}_{row.text('start')}_{row.text('end')}.mp4"
        paths.append(Copy(f"{collection.converted}/{segment}", trimmed=True))
    prefixes = ("", "video/", "data0613/", "video/data0613/")
    return window, [Copy(at + path.video, path.trimmed) for at in prefixes for path in paths]


def _is_segment(row: Row, collection: _Collection, name: str, stem: str) -> bool:
    """Whether a row names an already cut clip, as in the Hub's `video` revision.

    Such a row may still have the times at which the clip was cut.
    """
    if not (row.text("start") or row.text("end")):
        return True
    return name != stem if collection.name == "tvqa" else bool(re.search(_SEGMENT, stem))


FORMAT = Format(
    "MVBench", _read, metrics={"Mean over tasks": mean_over_categories, "Accuracy": accuracy}
)
