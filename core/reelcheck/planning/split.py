"""Splitting the questions into pilot and test by source video, the same way in every run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from reelcheck import digests
from reelcheck.datasets.split import Member, assign_sides
from reelcheck.datasets.subtitles import Subtitles
from reelcheck.datasets.types import Side
from reelcheck.runs.columns import release_memory, values_in
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.spec.target_check import TargetCheck
from reelcheck.store.checked import explained
from reelcheck.store.documents import Checksummed, find_document
from reelcheck.store.layout import RunHistory, repair_advice


class Sides(Checksummed):
    """The split that each source video was given in earlier runs."""

    sides: dict[str, Side] = Field(default_factory=dict)


class _Source(NamedTuple):
    """All that the split reads of a question. The questions on one video mostly share it."""

    video: str
    group_id: str | None
    collection: str | None
    side: Side | None
    is_labelled: bool


def place_questions(
    columns: dict[str, pa.ChunkedArray],
    is_labelled: pa.ChunkedArray,
    checksums: Mapping[str, str],
    spec: EvaluationSpec,
    history: RunHistory,
    subtitles: Mapping[str, Subtitles] | None = None,
) -> PlannedQuestions:
    """Return the questions with their source video and split, sorted by id.

    `columns` are those of `Questions`. Each is taken out once it is sorted, to free its memory.
    """
    sources, source_of = _sources(columns | {"is_labelled": is_labelled})
    groups = _groups(sources, checksums)
    named = list(zip(sources, groups, strict=True))
    sides = assign_sides(
        (Member(group, own.collection, own.side) for own, group in named if own.is_labelled),
        salt=spec.target_check.salt,
        pilot_fraction=spec.target_check.pilot_fraction,
        source=spec.only_dataset.questions or spec.only_dataset.format,
        earlier=_earlier_sides(history, spec.target_check),
    )
    by_source = {
        "group_id": groups,
        "split": [sides[group] if own.is_labelled else "unlabelled" for own, group in named],
        "media_checksum": [checksums[source.video] for source in sources],
    }
    if (settings := spec.only_dataset.prompt) and settings.template:
        del columns["prompt"]
    order, ordered = pc.sort_indices(columns["question_id"].combine_chunks()), {}
    for name in [name for name in columns if name not in by_source]:
        ordered[name] = columns.pop(name).take(order)
        release_memory()
    source_of = source_of[order.to_numpy()]
    for name, values in by_source.items():
        ordered[name] = pa.array(values, pa.string()).take(source_of)
    placed = PlannedQuestions(pa.table(ordered))
    if subtitles:
        placed = placed.with_subtitles(list(map(subtitles.get, placed.column("question_id"))))
    return placed


def remember_sides(history: RunHistory, settings: TargetCheck, questions: PlannedQuestions) -> None:
    """Store each video's split, so that later runs of this name or schedule keep it."""
    earlier = _earlier_sides(history, settings)
    sides = earlier | _sides_of(questions)
    if sides != earlier:
        history.sides.put(sides_key(settings), Sides(sides=sides).to_bytes())


def straddling_warnings(questions: PlannedQuestions) -> list[str]:
    """Warn if the same footage is in both splits."""
    splits, files = defaultdict(set), questions.distinct("video", "media_checksum", "split")
    for _, checksum, split in files:
        splits[checksum].add(split)
    both = {video for video, checksum, _ in files if splits[checksum] >= {"pilot", "test"}}
    if not both:
        return []
    return [
        f"The group_id column puts the same footage in both halves ({len(both)} files, such as "
        f"{min(both)}). The test split is then not independent of the pilot."
    ]


def imbalance_warnings(questions: PlannedQuestions, settings: TargetCheck) -> list[str]:
    """Warn if keeping earlier splits leaves the pilot far from `pilotFraction`."""
    sides = _sides_of(questions)
    pilot = list(sides.values()).count("pilot")
    if abs(pilot - settings.pilot_fraction * len(sides)) <= max(1, len(sides) / 10):
        return []
    return [
        f"The pilot has {pilot} of {len(sides)} labelled videos, because each stays in the split "
        "that it had in an earlier run. To split them again, change targetCheck.salt."
    ]


def _sources(columns: Mapping[str, pa.ChunkedArray]) -> tuple[list[_Source], NDArray[np.int32]]:
    """Return the distinct sources, and the position of each question's among them."""
    rows = zip(*(values_in(columns[name]) for name in _Source._fields), strict=True)
    positions: dict[tuple[Any, ...], int] = {}
    source_of = np.fromiter((positions.setdefault(row, len(positions)) for row in rows), np.int32)
    return list(map(_Source._make, positions)), source_of


def _groups(sources: Sequence[_Source], checksums: Mapping[str, str]) -> list[str]:
    """Return the source video of each: its `group_id`, or a name shared by identical files."""
    shared: dict[str, tuple[bool, str]] = {}
    for source in sources:
        name = (source.group_id is None, source.group_id or source.video)
        checksum = checksums[source.video]
        shared[checksum] = min(shared.get(checksum, name), name)
    return [source.group_id or shared[checksums[source.video]][1] for source in sources]


def _sides_of(questions: PlannedQuestions) -> dict[str, Side]:
    pairs = questions.distinct("group_id", "split")
    return {group: split for group, split in pairs if split != "unlabelled"}


def _earlier_sides(history: RunHistory, settings: TargetCheck) -> dict[str, Side]:
    with explained(repair_advice(history.name)):
        return dict((find_document(history.sides, sides_key(settings), Sides) or Sides()).sides)


def sides_key(settings: TargetCheck) -> str:
    return f"{digests.short(digests.of_values(settings.salt, settings.pilot_fraction))}.json"
