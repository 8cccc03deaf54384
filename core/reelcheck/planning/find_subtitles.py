"""Finding and reading each question's subtitles."""

import posixpath
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from reelcheck.datasets.subtitle_files import SUFFIXES, read_track
from reelcheck.datasets.subtitles import Subtitles, Track
from reelcheck.datasets.types import Question
from reelcheck.errors import InputError
from reelcheck.files import locations, s3
from reelcheck.job.permissions import Permissions
from reelcheck.planning.find_videos import DatasetScan
from reelcheck.planning.video_suffixes import has_video_suffix

NO_FILE = "It is asked without subtitles, as its video has no subtitle file or an empty one."
NONE_IN_WINDOW = "It is asked without subtitles, as none lies in its time window."
_USUAL_SUFFIXES = (".srt", ".vtt")
# Editors' timelines begin at 01:00:00. A plan opens no video, and so does not know its length.
_LATE_SECONDS = 3600
_CHECK_THE_CLOCK = "Check that the files count time from the video's start, or set subtitle_offset"

_Place = tuple[str, str]  # a file's name, and the folder to look in


def find_subtitles(
    scan: DatasetScan, permissions: Permissions | None, problems: list[str]
) -> dict[str, Subtitles]:
    """Return the subtitles by question id. Questions without any are noted in `scan.found`.

    Whatever is wrong is appended to `problems`.
    """
    if not (scan.dataset and scan.dataset.subtitles and scan.asked):
        return {}
    places = _places(scan, scan.dataset.subtitle_folder)
    tracks, errors = _read_all(list(dict.fromkeys(places.values())), permissions)
    problems += [f"dataset.subtitles: {error}" for error in errors]
    if not (any(tracks.values()) or errors):
        name, folder = next(iter(places.values()))[0]
        problems.append(
            f"dataset.subtitles: no video has subtitles, such as {name} in {folder}. Set "
            "dataset.subtitleFolder to the folder that holds them"
        )
    found: dict[str, Subtitles] = {}
    starts = dict(zip(*map(scan.found.questions.column, ("question_id", "start")), strict=True))
    without: list[Question] = []
    has_lines = cache(lambda subtitles, window: bool(subtitles.in_clip(window)))
    for question in scan.asked:
        key = question.question_id
        if not (track := tracks.get(places[question.video, question.subtitles])):
            without.append(question)
            continue
        # A named file is timed by the whole video, even where a trimmed copy of that was found.
        trimmed = starts[key] - question.window.start if question.subtitles else 0
        subtitles = Subtitles(track, float(question.subtitle_offset + trimmed))
        if has_lines(subtitles, question.window):
            found[key] = subtitles
        else:
            scan.found.quirks.setdefault(NONE_IN_WINDOW, []).append(key)
    if outside := scan.found.quirks.get(NONE_IN_WINDOW):
        if not (found or errors):
            problems.append(
                f"dataset.subtitles: no question would get a subtitle, as none lies in the time "
                f"window of any, such as {outside[0]}. {_CHECK_THE_CLOCK}"
            )
        scan.found.warnings.append(
            f"{len(outside)} of {len(scan.asked)} questions, such as {outside[0]}, are asked "
            "without subtitles, as none lies in their time window."
        )
    scan.found.warnings += _late_warnings(scan.asked, found)
    if without:
        scan.found.quirks[NO_FILE] = [question.question_id for question in without]
        videos, in_all = {q.video for q in without}, len(set(scan.asked.column("video")))
        scan.found.warnings.append(
            f"No subtitles were found for {len(videos)} of {in_all} videos, such as {min(videos)}. "
            f"{len(without)} of {len(scan.asked)} questions are therefore asked without them."
        )
    return found


def _late_warnings(asked: Sequence[Question], found: Mapping[str, Subtitles]) -> list[str]:
    """A warning for the questions whose video may well end before its first subtitle."""
    late = [
        question
        for question in asked
        if (subtitles := found.get(question.question_id))
        and question.window.end is None
        and question.window.start < _LATE_SECONDS
        and subtitles.track.lines[0].start - subtitles.offset >= _LATE_SECONDS
    ]
    if not late:
        return []
    return [
        f"For {len(late)} of {len(asked)} questions, such as those on {late[0].video}, the first "
        "subtitle comes an hour or more into the video. If the video is shorter, they are asked "
        f"without subtitles. {_CHECK_THE_CLOCK}."
    ]


def _places(
    scan: DatasetScan, own_folder: str | None
) -> dict[tuple[str, tuple[str, ...]], tuple[_Place, ...]]:
    """Where to look, in order, for each video with the names that a question gives."""
    folders = [own_folder] if own_folder else scan.found.subtitle_folders
    stems = {}
    for video, location in scan.videos.items():
        is_folder = scan.fingerprints[location].is_frame_folder
        suffix = "" if is_folder else posixpath.splitext(location)[1]
        stems[video] = video.removesuffix(suffix), location.removesuffix(suffix)
    uses = Counter(map(posixpath.basename, {located for _, located in stems.values()}))
    # A namesake counts even if `limit` leaves it out, or a part could get what the whole does not.
    dropped = set(map(_stem, scan.found.dropped_videos)) - set(map(_stem, scan.found.videos))
    uses.update(map(posixpath.basename, dropped))
    places = {}
    named = zip(scan.asked.column("video"), scan.asked.column("subtitles"), strict=True)
    for video, given in dict.fromkeys(named):
        stem, located = stems[video]
        names = beside = given
        if not given:
            beside = (base := posixpath.basename(located),)
            is_relative = not (locations.is_remote(stem) or stem.startswith(("/", "~/")))
            # One flat folder cannot tell a/1.mp4 from b/1.mp4.
            names = (stem,) * is_relative + beside * (uses[base] == 1)
        tried = [(name, folder) for folder in folders for name in _files(names, bool(given))]
        if not (own_folder and tried):
            parent = locations.parent(scan.videos[video])
            tried += [(name, parent) for name in _files(beside, bool(given))]
        places[video, given] = tuple(dict.fromkeys(tried))
    return places


def _stem(video: str) -> str:
    return posixpath.normpath(posixpath.splitext(video)[0] if has_video_suffix(video) else video)


def _files(names: Sequence[str], may_be_whole: bool) -> list[str]:
    """The file names that these names stand for."""
    files = []
    for name in names:
        is_whole = may_be_whole and name.lower().endswith(SUFFIXES)
        files += [name] if is_whole else [name + suffix for suffix in _USUAL_SUFFIXES]
    return files


def _read_all(
    searches: Sequence[tuple[_Place, ...]], permissions: Permissions | None
) -> tuple[dict[tuple[_Place, ...], Track | None], list[InputError]]:
    """Return the track that each search finds, and every error. A file is read only once."""
    allow = permissions.require_location if permissions else lambda _location: None
    with ThreadPoolExecutor(s3.PARALLEL_REQUESTS) as pool:
        files = dict(zip(searches, pool.map(lambda s: _locate(s, allow), searches), strict=True))
        distinct = list(dict.fromkeys(file for file in files.values() if isinstance(file, str)))
        read = dict(zip(distinct, pool.map(_read, distinct), strict=True))
    errors = [e for e in (*files.values(), *read.values()) if isinstance(e, InputError)]
    tracks = {search: read[file] for search, file in files.items() if isinstance(file, str)}
    return {search: t for search, t in tracks.items() if not isinstance(t, InputError)}, errors


def _locate(places: Sequence[_Place], allow: Callable[[str], None]) -> str | InputError | None:
    """The first of these files that exists, or else any refusal to look."""
    refusal = None
    for place in places:
        is_allowed = False
        try:
            allow(location := locations.resolve(*place))
            is_allowed = True
            if locations.is_file(location):
                return location
        except InputError as error:
            if is_allowed:  # the file may well be there, so no later one may stand in for it
                return error
            if place == places[0]:  # the later places are our guesses
                refusal = error
    return refusal


def _read(location: str) -> Track | InputError | None:
    try:
        return read_track(location)
    except InputError as error:
        return error
