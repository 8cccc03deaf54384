"""Selecting part of a dataset: the videos that a split file lists, or a seeded sample."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from reelcheck import digests
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.split import read_side
from reelcheck.datasets.types import Question, Questions, QuestionSet, Side
from reelcheck.errors import InputError
from reelcheck.files.tables import RowError

_VIDEO_COLUMNS = ("video_id", "video", "group_id")


def select(reading: Reading) -> QuestionSet:
    """What was read, narrowed down by the dataset's `splitFile` and `limit`."""
    dataset, found = reading.dataset, reading.found
    kept = found.questions
    # After a bad row, the split file's entry for its video would be reported as unknown too.
    if dataset.split_file and not found.problems:
        kept = _in_split_file(reading, dataset.split_file)
    if dataset.limit:
        pairs = zip(kept.column("group_id"), kept.column("video"), strict=True)
        sources = {group or video for group, video in pairs}
        ranked = sorted(sources, key=lambda name: digests.of_values("limit", dataset.seed, name))
        chosen = set(ranked[: dataset.limit])
        kept = Questions(question for question in kept if _source_video(question) in chosen)
    if len(kept) == len(found.questions):
        return replace(found, questions=kept)
    found.warnings.append(
        f"Only {len(kept):,} of the dataset's {len(found.questions):,} questions were "
        "selected, so no figure here is that of the whole dataset."
    )
    found.keep_only(kept)
    return found


def _source_video(question: Question) -> str:
    return question.group_id or question.video


def _in_split_file(reading: Reading, location: str) -> Questions:
    """The questions on the videos that a split file lists, each in the split that it gives."""
    questions = reading.found.questions
    names = _VideoIndex(questions)
    table = reading.table(location=location, any_of=_VIDEO_COLUMNS)
    first: dict[str, tuple[Side | None, str]] = {}
    sides: dict[str, Side | None] = {}
    unknown: list[str] = []
    for row in table:
        with table.reporting(row.place):
            column = next((c for c in _VIDEO_COLUMNS if c in row.cells), _VIDEO_COLUMNS[0])
            name = row.required_text(column).replace("\\", "/")
            # In a file with a `role` column, as in the paper's, `split` is the benchmark's own.
            side = read_side(row, "role" if "role" in row.cells else "split")
            if reading.found.rows_left_out and name not in names:
                unknown.append(name)  # all its questions may have been left out
            elif name not in first:
                first[name] = side, row.place
                for question in names.group(name) if column == "group_id" else names.find(name):
                    if sides.setdefault(question.question_id, side) != side:
                        raise RowError(f"{name!r} is in another split under another name")
            elif first[name][0] != side:
                raise RowError(f"{name!r} is in another split on {first[name][1]}")
    if unknown and not sides:
        raise InputError(f"{location}: no usable question is on its videos, such as {unknown[0]!r}")
    if unknown:
        reading.found.warnings.append(
            f"Videos of the split file with no usable question: {len(set(unknown)):,}, such as "
            f"{unknown[0]!r}."
        )
    if not {"split", "role"} & table.columns:
        if ignored := sorted(table.columns - set(_VIDEO_COLUMNS)):
            reading.found.warnings.append(
                f"The split file has no column split or role, and so only selects videos. "
                f"Ignored columns: {', '.join(ignored)}."
            )
        return Questions(question for question in questions if question.question_id in sides)
    if sides and not any(sides.values()):
        raise InputError(f"{location}: its split column puts no video in pilot or test")
    listed = (question for question in questions if question.question_id in sides)
    return Questions(q.but(side=sides[q.question_id]) for q in listed)


class _VideoIndex:
    """Finds questions by their video's id or path, or else by its group or its file name."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self._exact: dict[str | None, list[Question]] = defaultdict(list)
        self._loose: dict[str | None, list[Question]] = defaultdict(list)
        self._groups: dict[str, list[Question]] = defaultdict(list)
        for question in questions:
            self._groups[_source_video(question)].append(question)
            path = PurePosixPath(question.video)
            for name in {question.video_id, question.video}:
                self._exact[name].append(question)
            bare = question.video.removesuffix(path.suffix)
            for name in {question.group_id, bare, path.name, path.stem}:
                self._loose[name].append(question)

    def __contains__(self, name: str) -> bool:
        return name in self._exact or name in self._loose

    def group(self, name: str) -> list[Question]:
        if name not in self._groups:
            raise RowError(f"no question has the group_id {name!r}")
        return self._groups[name]

    def find(self, name: str) -> list[Question]:
        matches = self._exact.get(name) or self._loose.get(name)
        if not matches:
            raise RowError(f"no question is on a video {name!r}")
        others = [q for q in matches if _source_video(q) != _source_video(matches[0])]
        if others and name not in self._exact:
            raise RowError(f"{name!r} could be {matches[0].video} or {others[0].video}")
        return matches
