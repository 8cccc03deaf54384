"""details.parquet: what the report's question list needs, and no other file of a result holds.

That is each question's slices, routing's replies, and what the models were given of the first few.
"""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image

from reelcheck.datasets.subtitles import Subtitles
from reelcheck.errors import DiskError, IntegrityError, SourceUnavailableError, VideoError
from reelcheck.files.versions import FileVersion, video_for_decoding
from reelcheck.pipeline.shown import Shown, entries_for, frames_at, shown_in, spread
from reelcheck.report.question_details import ROUTING_ROLES, is_answering
from reelcheck.report.question_list import MAX_BYTES
from reelcheck.report.question_order import QuestionOrder
from reelcheck.runs.answers import Row, having, rows_of, where
from reelcheck.runs.benchmark_questions import Slices, read_slices
from reelcheck.runs.columns import among, filtered, in_schema, looked_up, rows_for, tuples_in
from reelcheck.runs.output import ResultData, Results
from reelcheck.runs.questions import Clip
from reelcheck.spec.evaluation import ESCALATION, EvaluationSpec
from reelcheck.store import layout, parquet
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Manifest
from reelcheck.video.partial import VideoFile
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling, ViewFrames

MAX_FRAMES = 16  # of one call
MAX_CHARACTERS = 20_000  # of a reply, and of the thinking before it

_PIXELS = 208 * 117
_OVERVIEW = {"overview": Sampling("centred", 4, max_pixels=_PIXELS)}
_TEXT, _COUNT = pa.string(), pa.int64()
_CALL = {
    **dict.fromkeys(("model", "view", "system", "prompt", "cue", "reply", "thinking"), _TEXT),
    "noted": pa.bool_(),  # whether a note stands in the prompt for its subtitles
    "clip": pa.bool_(),  # whether it got the clip itself
    "gallery": _COUNT,  # the place among `galleries` of the frames that it got
}
_GALLERY = {
    "seen": _COUNT,  # how many frames a model got, or 0 for an overview of the clip
    "indices": pa.list_(_COUNT),
    "seconds": pa.list_(pa.float64()),
    "images": pa.list_(pa.binary()),
}
SCHEMA = pa.schema(
    {
        "question_id": _TEXT,
        "thumbnail": pa.binary(),
        "replies": pa.list_(pa.struct({"slot": _TEXT, "text": _TEXT})),
        "slices": pa.map_(_TEXT, _TEXT),
        "calls": pa.list_(pa.struct(_CALL)),
        "galleries": pa.list_(pa.struct(_GALLERY)),
    }
)


@dataclass(frozen=True)
class Sources:
    """Where the calls and their footage are found."""

    namespace: Namespace
    manifest: Manifest
    videos: Mapping[str, FileVersion]
    subtitles: Mapping[str, Subtitles]  # by question id


def write_previews(
    results: Results, earlier: Results, order: QuestionOrder, sources: Sources, spec: EvaluationSpec
) -> bool:
    """Write details.parquet, and return whether every frame could be decoded or reused."""
    data, rows = order.data, defaultdict[str, Row](dict)
    assert data.plan
    sent = set(where(data.answers, sent=True)["question_id"].to_pylist())
    replies = filtered(data.calls, among(data.calls["model"], ROUTING_ROLES))
    is_worth_reading = among(replies["question_id"], sent)
    is_worth_reading |= among(replies["question_id"], order.ids[: order.mistakes])
    replies = having(filtered(replies, is_worth_reading), "text")
    for key, slot, text in tuples_in(replies, "question_id", "view", "text"):
        rows[key].setdefault("replies", []).append({"slot": slot, "text": text})

    first = list(islice(order.for_frames(), spec.report.thumbnails))
    stored = _stored_previews(earlier)
    maker = _PreviewMaker(spec.workers.decode_deadline_seconds)
    questions = data.questions.where("question_id", first)
    videos = dict(tuples_in(questions.table, "question_id", "video"))
    for key, calls in _answering_calls(results, data, sources, first, sent).items():
        if maker.size > MAX_BYTES:  # no page would hold more
            break
        rows[key] |= stored.get(key) or maker.preview(calls, sources.videos[videos[key]])
    table = pa.Table.from_pylist([{"question_id": key, **rows[key]} for key in rows], SCHEMA)
    if slices := read_slices(results.planned, data.plan):
        sliced = _slices_of(order.ids, slices)
        table = in_schema(SCHEMA, rows_for(order.ids, table), question_id=order.ids, slices=sliced)
    results.folder.put(layout.DETAILS, parquet.to_bytes(table))
    return maker.is_complete


def _slices_of(ids: pa.Array, slices: Slices) -> pa.MapArray:
    """Return each of these questions' values, by the name of the slice."""
    values = pa.concat_arrays([looked_up(ids, own) for own in slices.values()])
    question, name = np.divmod(np.arange(len(values)), len(slices))
    offsets = np.arange(len(ids) + 1) * len(slices)
    names = pa.array(list(slices)).take(name)
    return pa.MapArray.from_arrays(offsets, names, values.take(name * len(ids) + question))


def _stored_previews(earlier: Results) -> dict[str, Row]:
    """Return the whole previews that an earlier result of the same calls has."""
    with suppress(IntegrityError):  # there are none yet
        table = earlier.table(layout.DETAILS)
        if "calls" in table.column_names:  # release 0.1 kept no frames that a model saw
            return {
                row.pop("question_id"): row
                for row in rows_of(having(table, "thumbnail"), "thumbnail", "calls", "galleries")
                if not any(call["noted"] for call in row["calls"])
            }
    return {}


def _answering_calls(
    results: Results, data: ResultData, sources: Sources, ids: Sequence[str], sent: set[str]
) -> dict[str, list[Shown]]:
    """Return the calls behind these questions' answers. A question with none is left out."""
    calls = {key: list[Shown]() for key in ids}
    assert results.run
    assert data.plan
    questions = [
        replace(own, subtitles=sources.subtitles.get(own.question_id, own.subtitles))
        for own in data.questions.where("question_id", ids)
    ]
    entries = (
        entry
        for entry in entries_for(sources.manifest, ids)
        if is_answering(entry.model, entry.view)
        and (entry.model != ESCALATION or entry.question_id in sent)
    )
    for shown in shown_in(sources.namespace, results.run, data.plan, questions, entries):
        calls[shown.call.question_id].append(shown)
    return {key: own for key, own in calls.items() if own}


class _PreviewMaker:
    """Decodes what the questions' calls were given. Questions on one clip share their frames."""

    def __init__(self, deadline_seconds: float) -> None:
        self._deadline = deadline_seconds
        self._galleries: dict[tuple[Clip, ViewFrames | None], Row] = {}
        self._unreadable: set[Clip] = set()
        self.size = 0

    @property
    def is_complete(self) -> bool:
        return not self._unreadable

    def preview(self, calls: Sequence[Shown], video: FileVersion) -> Row:
        """Return a question's columns. A video that cannot be read must not fail a run."""
        clip = calls[0].call.clip
        seen: list[ViewFrames | None] = [*dict.fromkeys(c.frames for c in calls if c.frames)]
        wanted, texts = seen or [None], [call.text() for call in calls]
        missing = [frames for frames in wanted if (clip, frames) not in self._galleries]
        if clip not in self._unreadable and (missing or any(c.can_show_subtitles for c in calls)):
            try:
                with video_for_decoding(video) as path:
                    made = {(clip, frames): self._gallery(path, clip, frames) for frames in missing}
                    whole = [call.text(path, self._deadline) for call in calls]
                texts = whole
                self._galleries |= made  # only now is the video known to be unchanged
            except (VideoError, SourceUnavailableError, DiskError):
                self._unreadable.add(clip)
        galleries = [self._galleries.get((clip, frames)) or _listed(frames) for frames in wanted]
        self.size += sum(len(image) for gallery in galleries for image in gallery["images"])
        self.size += sum(map(len, texts))
        images = galleries[0]["images"]
        return {
            "thumbnail": images[len(images) // 2] if clip not in self._unreadable else None,
            "calls": [_described(c, text, seen) for c, text in zip(calls, texts, strict=True)],
            "galleries": galleries,
        }

    def _gallery(self, video: VideoFile, clip: Clip, frames: ViewFrames | None) -> Row:
        if frames is None:
            decoded = decode_with_deadline(video, clip.window, _OVERVIEW, self._deadline)
            gallery, images = _listed(decoded.views["overview"]), decoded.images
            gallery["seen"] = 0
        else:
            gallery = _listed(frames)
            images = frames_at(video, gallery["indices"], self._deadline, _PIXELS)
        return gallery | {"images": [_jpeg(images[index]) for index in gallery["indices"]]}


def _listed(frames: ViewFrames | None) -> Row:
    """Return a gallery without its images."""
    frames = frames or ViewFrames((), ())
    places = spread(len(frames.indices), MAX_FRAMES)
    return {
        "seen": len(frames.indices),
        "indices": [frames.indices[place] for place in places],
        "seconds": [frames.timestamps[place] for place in places],
        "images": [],
    }


def _described(shown: Shown, text: str, seen: Sequence[ViewFrames | None]) -> Row:
    call = shown.call
    return {
        "model": call.role,
        "view": call.view.name,
        "system": call.prompt.system,
        "prompt": text,
        "cue": shown.cue,
        "reply": _end_of(shown.reply),
        "thinking": _end_of(shown.thinking),
        "noted": bool(call.subtitles) and text == call.stored_text,
        "clip": shown.frames is None,
        "gallery": seen.index(shown.frames) if shown.frames else None,
    }


def _end_of(text: str | None) -> str | None:
    return f"…{text[-MAX_CHARACTERS:]}" if text and len(text) > MAX_CHARACTERS else text


def _jpeg(pixels: NDArray[np.uint8]) -> bytes:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=65, optimize=True)
    return content.getvalue()
