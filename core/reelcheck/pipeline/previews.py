"""details.parquet: the frames and reply texts that the report shows for single questions."""

import io
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
from PIL import Image

from reelcheck.errors import DiskError, IntegrityError, SourceUnavailableError, VideoError
from reelcheck.files.versions import FileVersion, video_on_disk
from reelcheck.report.question_list import confidently_wrong
from reelcheck.runs.answers import Row, having, rows_of, where
from reelcheck.runs.output import ResultData, Results
from reelcheck.runs.plan import Clip
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER, EvaluationSpec
from reelcheck.store import layout, parquet
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling

_STRIP = {"strip": Sampling("centred", 4)}
_FRAME_BOX = (192, 144)
_REPLIES = pa.list_(pa.struct({"slot": pa.string(), "text": pa.string()}))
_SCHEMA = pa.schema({"question_id": pa.string(), "thumbnail": pa.binary(), "replies": _REPLIES})


def write_previews(
    results: Results,
    earlier: Results,
    data: ResultData,
    videos: Mapping[str, FileVersion],
    spec: EvaluationSpec,
) -> bool:
    """Write details.parquet, and return whether every thumbnail could be made or reused."""
    questions = {question.question_id: question for question in data.questions}
    strips: dict[Clip, bytes | None] = {}
    with suppress(IntegrityError):  # there are none yet
        stored = having(earlier.table(layout.DETAILS), "thumbnail").to_pylist()
        strips = {questions[row["question_id"]].clip: row["thumbnail"] for row in stored}
    rows: dict[str, Row] = defaultdict(dict)
    for key in confidently_wrong(data)[: spec.report.thumbnails]:
        if (clip := questions[key].clip) not in strips:
            deadline = spec.workers.decode_deadline_seconds
            strips[clip] = _strip(videos[questions[key].video], clip, deadline)
        rows[key]["thumbnail"] = strips[clip]
    sent = set(where(data.answers, sent=True)["question_id"].to_pylist())
    for reply in rows_of(having(data.answers, "text"), "model", "view", "text"):
        if reply["question_id"] in sent and reply["model"] in (PRIMARY, RESOLVER, ESCALATION):
            shown = {"slot": reply["view"], "text": reply["text"]}
            rows[reply["question_id"]].setdefault("replies", []).append(shown)
    table = pa.Table.from_pylist([{"question_id": key, **rows[key]} for key in rows], _SCHEMA)
    results.folder.put(layout.DETAILS, parquet.to_bytes(table))
    return all(strips.values())


def _strip(video: FileVersion, clip: Clip, deadline_seconds: float) -> bytes | None:
    """Return four frames of a clip as one JPEG, or None: a thumbnail must not fail a run."""
    try:
        with video_on_disk(video) as path:
            decoded = decode_with_deadline(path, clip.window, _STRIP, deadline_seconds)
    except (VideoError, SourceUnavailableError, DiskError):
        return None
    frames = [Image.fromarray(decoded.images[index]) for index in decoded.views["strip"].indices]
    for frame in frames:
        frame.thumbnail(_FRAME_BOX)
    width, height = frames[0].size
    strip, content = Image.new("RGB", (width * len(frames), height)), io.BytesIO()
    for place, frame in enumerate(frames):
        strip.paste(frame, (place * width, 0))
    strip.save(content, "JPEG", quality=70)
    return content.getvalue()
