"""What a report shows of single questions beyond their numbers: frames, and the ends of replies."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa
from PIL import Image

from reelcheck.errors import DiskError, IntegrityError, SourceUnavailableError, VideoError
from reelcheck.files.versions import FileVersion, video_on_disk
from reelcheck.report.question_list import confidently_wrong, second_opinions
from reelcheck.results.report import Report
from reelcheck.runs.output import Results
from reelcheck.runs.plan import Clip
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER, EvaluationSpec
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.manifest import Entry
from reelcheck.store.replies import read_sealed_replies
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import Sampling

REPLY_CHARACTERS = 800
_STRIP = {"strip": Sampling("centred", 4)}
_FRAME_BOX = (192, 144)
_SCHEMA = pa.schema(
    [
        ("question_id", pa.string()),
        ("thumbnail", pa.binary()),
        ("replies", pa.list_(pa.struct([("slot", pa.string()), ("text", pa.string())]))),
    ]
)


def write_details(
    results: Results,
    report: Report,
    entries: Sequence[Entry],
    replies: Store,
    videos: Mapping[str, FileVersion],
    spec: EvaluationSpec,
) -> None:
    questions = {q.question_id: q for q in results.questions(results.plan(report))}
    strips: dict[Clip, bytes | None] = {}
    with suppress(IntegrityError):  # there are none yet
        stored = results.table(layout.DETAILS).to_pylist()
        strips = {
            questions[r["question_id"]].clip: r["thumbnail"] for r in stored if r["thumbnail"]
        }
    rows: dict[str, dict[str, object]] = defaultdict(dict)
    for key in confidently_wrong(results, report)[: spec.report.thumbnails]:
        if (clip := questions[key].clip) not in strips:
            deadline = spec.workers.decode_deadline_seconds
            strips[clip] = _strip(videos[questions[key].video], clip, deadline)
        rows[key]["thumbnail"] = strips[clip]
    for key, texts in _replies(results, report, entries, replies).items():
        rows[key]["replies"] = texts
    table = pa.Table.from_pylist([{"question_id": key, **rows[key]} for key in rows], _SCHEMA)
    results.folder.put(layout.DETAILS, parquet.to_bytes(table))


def _strip(video: FileVersion, clip: Clip, deadline_seconds: float) -> bytes | None:
    """A picture is not worth a failed run."""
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


def _replies(
    results: Results, report: Report, entries: Sequence[Entry], store: Store
) -> dict[str, list[dict[str, str]]]:
    """Of the questions that went to the resolver."""
    sent = {key for key, row in second_opinions(results, report).items() if row["sent"]}
    roles = (PRIMARY, RESOLVER, ESCALATION)
    wanted = [e for e in entries if e.model in roles and e.question_id in sent and e.object]
    names = sorted({str(entry.object) for entry in wanted})
    texts = {name: stored.reply.text for name, stored in read_sealed_replies(store, names)}
    found = defaultdict(list)
    for entry in wanted:
        text = texts[str(entry.object)]
        end = f"…{text[-REPLY_CHARACTERS:]}" if len(text) > REPLY_CHARACTERS else text
        found[entry.question_id].append({"slot": entry.view, "text": end})
    return found
