"""Writing out what each model was given for one question, and what it replied.

A run stores no pixels and no subtitles. They are made again by the code that made them for the
call, from files with the same checksums.
"""

import io
import json
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from PIL import Image

from reelcheck import digests
from reelcheck.calls.call import make_call
from reelcheck.calls.roles import Role, roles_of
from reelcheck.errors import InputError, SourceUnavailableError, VideoError, noting
from reelcheck.files.versions import video_on_disk
from reelcheck.pipeline.shown import Shown, entries_for, shown_in
from reelcheck.planning.find_again import find_video, with_subtitle_lines
from reelcheck.planning.find_videos import scan_dataset
from reelcheck.providers.frames import fitted_size, to_jpeg
from reelcheck.runs.answers import Row, where
from reelcheck.runs.audit_files import stored_probes
from reelcheck.runs.output import ResultData, Results
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.spec.evaluation import Workers
from reelcheck.store import layout
from reelcheck.store.backends import Store, drop_empty_folders
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Entry
from reelcheck.video.process import cut_with_deadline, decode_with_deadline

INDEX = "question.json"
_OWN_FIELDS = {"formatVersion", "run", "questionId", "lacking", "calls", "files"}
_LONGEST_NAME, _DIGITS = 64, 8
_DEADLINE_SECONDS = Workers().decode_deadline_seconds


@dataclass
class GivenCall:
    """One call's files, by name within its folder, and the facts about it for the index."""

    model: str
    view: str
    facts: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    media: dict[str, bytes] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return f"{file_name(self.model)}/{file_name(self.view)}"


@dataclass
class GivenQuestion:
    question: PlannedQuestion
    label: str | None
    calls: list[GivenCall]
    lacking: list[str]  # what could not be made again, and why


def file_name(text: str) -> str:
    """Return a user's name as one harmless part of a path. If it must change, it gets a digest."""
    # The limit is in bytes, as a file system's is.
    kept = re.sub(r"[^\w.-]|^\.", "_", text).encode()[:_LONGEST_NAME].decode(errors="ignore")
    return text if kept == text else f"{kept}-{digests.of_values(text)[:_DIGITS]}"


def given_for(
    namespace: Namespace,
    results: Results,
    data: ResultData,
    question_id: str,
    models: Sequence[str] = (),
    moved_to: str | None = None,
) -> GivenQuestion:
    """Return every call of one question. `moved_to` is where its video is now, if it has moved."""
    if (plan := data.plan) is None:
        raise InputError("this result was made from saved answers, so it has no frames or prompts")
    question, lacking = _find_question(data, question_id), list[str]()
    scan = scan_dataset(plan.dataset, plan.dataset_commits, None, [])
    with noting(lacking, "A note stands for the subtitles"):
        question = with_subtitle_lines(scan, question)
    listed = entries_for(results.manifest(), [question_id])
    entries = [entry for entry in listed if not models or entry.model in models]
    tables = (data.calls, stored_probes(results.folder))
    answers = [row for table in tables for row in where(table, question_id=question_id).to_pylist()]
    read = {(row["model"], row["view"]): row for row in answers}
    stored = _stored(namespace, results, plan, question, entries)
    roles, calls = roles_of(plan), []
    with ExitStack() as stack:
        path = None
        try:
            video = find_video(plan, scan, question, namespace.checksums, moved_to)
            path = stack.enter_context(video_on_disk(video))
        except (InputError, VideoError, SourceUnavailableError) as error:
            lacking.append(
                f"Frames and subtitles need the video: {error}. If it has moved, give --video"
            )
        for entry in entries:
            role, key = roles[entry.model], (entry.model, entry.view)
            row = read.get(key, {})
            view = role.view_named(entry.view)
            call, cue = make_call(role, view, question), None if role.pinned else role.model.cue
            bare = Shown(call, None, cue, row.get("text"), row.get("thinking"))
            calls.append(_given(role, stored.get(key, bare), entry, row, path, lacking))
            if entry.object and key not in stored and (lost := _only_in_store(role, bare)):
                lacking.append(f"Only the run's store has {lost} of {entry.model}; give --store")
    label = data.labels.get(question_id)
    return GivenQuestion(question, label, calls, list(dict.fromkeys(lacking)))


def write_question(given: GivenQuestion, run: str | None, folder: Store) -> None:
    """Write the files, in the place of any that were written there for another question."""
    question, files = given.question, dict[str, bytes]()
    for call in given.calls:
        own = {name: text.encode() for name, text in call.texts.items()} | call.media
        files |= {f"{call.folder}/{name}": content for name, content in own.items()}
    earlier = set()
    with suppress(ValueError, KeyError, TypeError):  # it is absent, or not ours
        found = json.loads(folder.get(INDEX) or b"")
        if _OWN_FIELDS.issubset(found):
            earlier = {INDEX, *found["files"]}
    present = set(folder.list())
    if others := sorted(present & {INDEX, *files} - earlier):
        raise InputError(f"{folder.uri}/{others[0]} would be overwritten; give another --output")
    for key in present & earlier - {INDEX, *files}:
        folder.delete(key)
        drop_empty_folders(folder.at(key.rpartition("/")[0]))
    index = {
        "formatVersion": 1,
        "run": run,
        "questionId": question.question_id,
        "video": question.video,
        "start": question.clip.window.start,
        "end": question.clip.window.end,
        "label": given.label,
        "lacking": given.lacking,
        "calls": [{"model": c.model, "view": c.view, **c.facts} for c in given.calls],
        "files": sorted(files),
    }
    folder.put(INDEX, json.dumps(index, indent=1, ensure_ascii=False).encode())
    for key, content in files.items():
        folder.put(key, content)


def _find_question(data: ResultData, question_id: str) -> PlannedQuestion:
    if found := data.questions.where("question_id", [question_id]):
        return found[0]
    ids = data.questions.table["question_id"].to_pylist()
    near = get_close_matches(question_id, ids) or ids[:3]
    raise InputError(f"this run has no question {question_id}. It has ids like {', '.join(near)}")


def _stored(
    namespace: Namespace,
    results: Results,
    plan: Plan,
    question: PlannedQuestion,
    entries: Sequence[Entry],
) -> dict[tuple[str, str], Shown]:
    """Return the calls' records and replies. An output folder's may be in no store at hand."""
    reference = results.report().run or ""
    namespace = namespace if results.run else Namespace(namespace.root, plan.namespace)
    run = results.run or namespace.run(reference)
    # Another store may have other answers to the same run.
    manifest = digests.short(digests.of_bytes(results.folder.get(layout.MANIFEST) or b""))
    if not results.run and run.results(manifest).get(layout.MANIFEST) is None:
        return {}
    found = shown_in(namespace, run, plan, [question], entries)
    return {(shown.call.role, shown.call.view.name): shown for shown in found}


def _only_in_store(role: Role, bare: Shown) -> str | None:
    """Return what an output folder cannot tell of an answered call."""
    if role.pinned and (role.is_routed or not role.model.generates):
        return "any cue"
    if role.is_routed:
        return "the replies"
    return "the whole thinking" if (bare.thinking or "").startswith("…") else None


def _given(
    role: Role, shown: Shown, entry: Entry, row: Row, video: Path | None, lacking: list[str]
) -> GivenCall:
    call, given = shown.call, GivenCall(entry.model, entry.view)
    given.facts = {
        "options": call.prompt.options,
        "reordered": list(call.order) != sorted(call.order),
        "answer": row.get("letter"),
        "outcome": row.get("outcome"),
        "probabilities": row.get("probabilities"),
        "failure": entry.failure,
    }
    text, subtitles = call.stored_text, None
    try:
        if video and not call.view.is_blind:
            end, timestamps = _add_media(given, role, shown, video)
            if shown.can_show_subtitles:
                prompt = call.prompt_for(end, timestamps)
                text, subtitles = prompt.text, prompt.subtitles
    except VideoError as error:
        lacking.append(f"No frames were written for {entry.model}: {error}")
    texts = {
        "system.txt": call.prompt.system,
        "prompt.txt": text,
        "subtitles.txt": subtitles,
        "cue.txt": shown.cue,
        "thinking.txt": shown.thinking,
    }
    given.texts = {name: text for name, text in texts.items() if text}
    given.texts |= {} if shown.reply is None else {"reply.txt": shown.reply}
    return given


def _add_media(
    given: GivenCall, role: Role, shown: Shown, video: Path
) -> tuple[float, Sequence[float]]:
    """Add the frames or the clip, and return when the clip ends and when the frames are."""
    view, window = shown.call.view, shown.call.clip.window
    if view.sampling is None:
        with tempfile.TemporaryDirectory(prefix="reelcheck-") as folder:
            cut = cut_with_deadline(video, window, Path(folder), _DEADLINE_SECONDS)
            given.media[f"clip{cut.path.suffix}"] = cut.path.read_bytes()
        return window.start + cut.seconds, ()
    clip = decode_with_deadline(video, window, {view.name: view.sampling}, _DEADLINE_SECONDS)
    frames = clip.views[view.name]
    if shown.frames and tuple(shown.frames.indices) != tuple(frames.indices):
        raise VideoError("this version of Reelcheck picks other frames than the run recorded")
    for place, index in enumerate(frames.indices, start=1):
        pixels = clip.images[index]
        if role.pinned:
            content = io.BytesIO()
            Image.fromarray(pixels).save(content, "PNG", compress_level=1)
            given.media[f"frame-{place:04d}.png"] = content.getvalue()
        else:
            size = fitted_size(pixels.shape[1], pixels.shape[0], role.model.frame_side)
            given.media[f"frame-{place:04d}.jpg"] = to_jpeg(pixels, size)
    given.facts |= {"frameIndices": frames.indices, "timestamps": frames.timestamps}
    return clip.start + clip.duration, frames.timestamps
