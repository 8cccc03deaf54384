"""Finding a stored question's video and subtitles again. A run stores only their checksums."""

from dataclasses import replace

from reelcheck.datasets.types import Questions
from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.files.versions import FileVersion
from reelcheck.planning.checksums import checksum_videos, fingerprint_videos
from reelcheck.planning.find_subtitles import find_subtitles
from reelcheck.planning.find_videos import DatasetScan
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.store.backends import Store
from reelcheck.store.checked import CheckedFolder


def find_video(
    plan: Plan, scan: DatasetScan, question: PlannedQuestion, store: Store, moved_to: str | None
) -> FileVersion:
    """Return the question's video, or raise unless it is exactly the one that the run saw."""
    dataset = scan.dataset or plan.dataset
    # If the table has lost the question since, its video may still be in the usual place.
    folder = dataset.videos or locations.parent(dataset.questions or ".")
    usual = scan.videos.get(question.video) or locations.resolve(question.video, folder)
    location = locations.resolve(moved_to, ".") if moved_to else usual
    fingerprint = fingerprint_videos([location])[location]
    if isinstance(fingerprint, InputError):
        raise fingerprint
    rates = {location: scan.rates[usual]} if usual in scan.rates else {}
    # A `CheckedFolder` keeps what is written in memory, so the store is left as it is.
    video = checksum_videos({location: fingerprint}, rates, CheckedFolder(store))[location]
    if video.checksum != question.clip.media_checksum:
        raise InputError(f"{location} is not the video that the run saw: its checksum differs")
    return video


def with_subtitle_lines(scan: DatasetScan, question: PlannedQuestion) -> PlannedQuestion:
    """Return the question with its subtitles' lines, or raise unless they are still the same."""
    if question.subtitles is None:
        return question
    own = replace(
        scan, asked=Questions(q for q in scan.asked if q.question_id == question.question_id)
    )
    found = find_subtitles(own, None, []).get(question.question_id)
    if found is None or found.track != question.subtitles.track:
        raise InputError("the subtitles that the run read have changed, or cannot be found")
    return replace(question, subtitles=replace(question.subtitles, track=found.track))
