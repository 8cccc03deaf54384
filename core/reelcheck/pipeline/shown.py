"""What a model was given in one call, and what it replied, from the stored record or reply.

This module imports no video decoder: frames are read in a child process.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reelcheck.calls.call import Call, make_call
from reelcheck.calls.roles import Role, roles_of
from reelcheck.errors import IntegrityError, VideoError
from reelcheck.providers.thinking import thinking_in
from reelcheck.runs.answers import Row
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import Entry, Manifest, entries_in
from reelcheck.store.records import read_batches, split_cap
from reelcheck.store.replies import StoredReply, read_sealed_replies
from reelcheck.video.partial import VideoFile
from reelcheck.video.process import decode_with_deadline, measure_with_deadline
from reelcheck.video.types import Sampling, ViewFrames, Window

_COLUMNS = ("key", "frame_indices", "timestamps", "cue", "text", "thinking")


@dataclass(frozen=True)
class Shown:
    """One answered call. `call.prompt` has its system prompt, and the options as they were seen."""

    call: Call
    frames: ViewFrames | None  # as they were recorded; None if the model got the clip itself
    cue: str | None  # the words with which its reply was started
    reply: str | None  # None if only the probabilities of the letters were read
    thinking: str | None

    @property
    def can_show_subtitles(self) -> bool:
        """Whether the lines are at hand. A stored question has only its track's checksum."""
        return bool(self.call.subtitles and self.call.subtitles.subtitles.track.lines)

    def text(self, video: VideoFile | None = None, deadline_seconds: float = 0) -> str:
        """Return the user's text. Without the video or the lines, a note stands for subtitles."""
        if not (video and self.can_show_subtitles):
            return self.call.stored_text
        window = self.call.clip.window
        if self.frames is None:
            end = window.start + measure_with_deadline(video, window, deadline_seconds).seconds
            return self.call.prompt_for(end, ()).text
        clip = decode_with_deadline(video, window, {}, deadline_seconds)
        return self.call.prompt_for(clip.start + clip.duration, self.frames.timestamps).text


def entries_for(manifest: Manifest, question_ids: Sequence[str]) -> Iterator[Entry]:
    """Yield the manifest's entries for these few questions."""
    wanted = pa.array(question_ids, pa.string())
    for batch in manifest.batches() if question_ids else ():
        yield from entries_in(pa.table(batch.filter(pc.is_in(batch["question_id"], wanted))))


def shown_in(
    namespace: Namespace,
    run: Run,
    plan: Plan,
    questions: Iterable[PlannedQuestion],
    entries: Iterable[Entry],
) -> list[Shown]:
    """Return the answered calls that these manifest entries have for these questions, in order.

    Only their own records and replies are read. A damaged one raises `IntegrityError`.
    """
    roles, by_id = roles_of(plan), {question.question_id: question for question in questions}
    wanted = [entry for entry in entries if entry.object and entry.question_id in by_id]
    batches = {str(entry.object) for entry in wanted if roles[entry.model].stores_records}
    names = {str(entry.object) for entry in wanted} - batches
    replies = dict(read_sealed_replies(namespace.history(run.name).replies, names))
    records: dict[tuple[str, str], Row] = {}
    for name, rows in read_batches(namespace.records, batches, _COLUMNS):
        if isinstance(rows, IntegrityError):
            raise rows
        # The manifest may have picked a reply that was written under another output cap.
        records |= {(name, split_cap(row["key"])[0]): row for row in rows}
    shown = []
    for entry in wanted:
        role, name = roles[entry.model], str(entry.object)
        call = make_call(role, role.view_named(entry.view), by_id[entry.question_id])
        if name in replies:
            shown.append(_of_reply(role, call, replies[name]))
        elif row := records.get((name, split_cap(entry.key)[0])):
            frames = ViewFrames(tuple(row["frame_indices"]), tuple(row["timestamps"]))
            # Release 0.1's records have none of these three.
            shown.append(Shown(call, frames, row.get("cue"), row.get("text"), row.get("thinking")))
        else:
            uri = f"{namespace.records.uri}/{name}"
            raise IntegrityError(f"{uri} has no record {entry.key}", uri)
    return shown


def frames_at(
    video: VideoFile,
    indices: Collection[int],
    deadline_seconds: float,
    max_pixels: int | None = None,
) -> dict[int, NDArray[np.uint8]]:
    """Decode the frames with these recorded indices, and no others, as RGB images by index."""
    count = max(indices) + 1
    # Of a video's first `count` frames, a view of one frame takes the one at its phase.
    views = {
        str(index): Sampling("centred", 1, Fraction(index, count), max_pixels=max_pixels)
        for index in indices
    }
    images = decode_with_deadline(video, Window(end_frame=count), views, deadline_seconds).images
    if images.keys() != set(indices):
        raise VideoError("it no longer has the frames that were recorded")
    return dict(images)


def spread(count: int, most: int) -> Sequence[int]:
    """Return at most `most` of `count` places, evenly spaced from the first to the last."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most)).tolist()]


def _of_reply(role: Role, call: Call, stored: StoredReply) -> Shown:
    frames = ViewFrames(stored.frame_indices, stored.timestamps) if call.view.sampling else None
    reply = stored.reply
    if role.pinned:  # an open model in routing: its reply's text is ours, not the model's
        cue = reply.raw.get("cue") if isinstance(reply.raw, dict) else None
        return Shown(call, frames, str(cue) if cue else None, None, None)
    text = reply.text if role.model.generates else None
    return Shown(call, frames, role.model.cue, text, thinking_in(reply.raw) or None)
