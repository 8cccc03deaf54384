"""Reading a dataset's questions for a plan, and finding each of their videos."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, product

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.datasets.published import Published
from reelcheck.datasets.read import read_dataset
from reelcheck.datasets.types import Copy, Question, Questions, QuestionSet
from reelcheck.errors import InputError, noting
from reelcheck.files import locations
from reelcheck.files.cache import BOUND_VARIABLE, Cache
from reelcheck.files.sources import Fingerprint, NoSuchFileError
from reelcheck.job.permissions import Permissions
from reelcheck.planning.checksums import fingerprint_videos
from reelcheck.planning.hub_pins import HubPins, pin_published
from reelcheck.planning.video_suffixes import SuffixSearch, has_video_suffix
from reelcheck.problems import RowProblem
from reelcheck.spec.cluster import DECODERS_CACHE_GB
from reelcheck.spec.dataset import Dataset
from reelcheck.video.types import Window

# A video's name, and the other names that it may have.
_Names = tuple[str, tuple[Copy, ...]]
_Allow = Callable[[str], None]
# Gives the pinned location of a name in a folder, or raises if that may not be read.
_Locate = Callable[[str, str], str]


@dataclass
class DatasetScan:
    """A dataset's questions, and where their videos were found."""

    found: QuestionSet = field(default_factory=QuestionSet)
    asked: Questions = field(default_factory=Questions)  # each names the video that was found
    commits: dict[str, str] = field(default_factory=dict)  # each Hub location, pinned
    videos: dict[str, str] = field(default_factory=dict)  # locations, by name
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)  # by location
    rates: dict[str, float] = field(default_factory=dict)  # by location
    dataset: Dataset | None = None  # with its Hub locations pinned; None if that failed

    def hand_over(self) -> dict[str, pa.ChunkedArray]:
        """Return the asked questions as columns, with their gold letters in `answer`.

        The scan forgets its questions and answers, so that a large dataset is not held twice.
        """
        columns, found = self.asked.arrays(), self.found
        letters = map(found.answers.get, self.asked.column("question_id"))
        columns["answer"] = pa.chunked_array([pa.array(letters, pa.string())])
        self.asked, found.questions, found.answers = Questions(), Questions(), {}
        return columns


def scan_dataset(
    dataset: Dataset,
    earlier_commits: Mapping[str, str],
    permissions: Permissions | None,
    problems: list[str],
) -> DatasetScan:
    """Read a dataset and locate its videos. Whatever is wrong is appended to `problems`.

    `earlier_commits` has the Hub commits that an unfinished run pinned, by location.
    """
    allow: _Allow = permissions.require_location if permissions else lambda _location: None
    pins, published, known = HubPins(earlier_commits), Published(), len(problems)
    scan = DatasetScan(commits=pins.stored)
    for name, location in dataset.locations.items():
        with noting(problems, f"dataset.{name}"):
            allow(location)
            if locations.is_hub(location):
                pins.store(location)
    if not dataset.questions:
        with noting(problems, "dataset"):
            published = pin_published(dataset, pins)
    if len(problems) > known:
        return scan
    pinned = {name: scan.commits.get(at, at) for name, at in dataset.locations.items()}
    pinned |= {"questions": published.questions} if published.questions else {}
    scan.dataset = dataset = Dataset.model_validate(dataset.model_dump() | pinned)

    def locate(name: str, folder: str) -> str:
        allow(location := locations.resolve(name, folder))
        return pins.pin(location) if locations.is_hub(name) else location

    with noting(problems, "dataset.questions"):
        found = scan.found = read_dataset(dataset, allow)
        problems.extend(found.problems)
        found.video_folders = published.videos or found.video_folders
        found.subtitle_folders = published.subtitles or found.subtitle_folders
        known = len(problems)
        _find_videos(
            scan, [dataset.videos] if dataset.videos else found.video_folders, locate, problems
        )
        if published.videos and len(problems) > known:
            problems.append(_advice_on_missing_videos(dataset.format, published))
        if not (scan.asked or problems):
            raise InputError(f"{dataset.questions}: no question has more than one option")
        found.warnings += _cache_warnings(scan)
    return scan


def _advice_on_missing_videos(name: str, published: Published) -> str:
    sentences = (
        f"dataset: some videos of {name} cannot be had from the Hub.",
        published.elsewhere,
        "Put all its videos in one folder (`reelcheck unpack` fetches archives), and set "
        "dataset.videos to that.",
    )
    return " ".join(filter(None, sentences))


def _cache_warnings(scan: DatasetScan) -> list[str]:
    size = sum(found.size for found in scan.fingerprints.values() if found.packed)
    if not size:
        return []
    limit = float(os.environ.get(DECODERS_CACHE_GB) or 0) * 1e9 or Cache.for_archives().max_bytes
    if size <= limit:
        return []
    return [
        f"The videos take {size / 1e9:,.1f} GB, but {BOUND_VARIABLE} keeps {limit / 1e9:,.1f} GB, "
        "so they are downloaded for the first plan and again for each model. Raise that limit (on "
        "Kubernetes, cluster.cpuWorkers.disk), or `reelcheck unpack` them and set dataset.videos."
    ]


def _find_videos(
    scan: DatasetScan, folders: Sequence[str], locate: _Locate, problems: list[str]
) -> None:
    found, questions = scan.found, scan.found.questions
    is_asked = pc.list_value_length(questions.array("options")).to_numpy() > 1
    in_bad_rows = found.videos.keys() - set(pc.unique(questions.array("video")).to_pylist())
    names = zip(questions.column("video"), questions.column("copies"), strict=True)
    wanted = dict.fromkeys(compress(names, is_asked))
    wanted |= dict.fromkeys((video, ()) for video in found.videos if video in in_bad_rows)
    copies, errors = _search(scan, list(wanted), folders, locate)
    for video, others in wanted:
        if failures := errors.get((video, others)):
            kind = "absent" if all(isinstance(e, NoSuchFileError) for e in failures) else "refused"
            problems.append(RowProblem.at(*found.videos[video], _describe(video, failures), kind))
    if is_asked.all() and not errors and all(c.video == name for (name, _), c in copies.items()):
        scan.asked = questions
    else:
        scan.asked = Questions(_as_found(compress(questions, is_asked), copies))
    _note_rates(scan, problems)


def _as_found(questions: Iterable[Question], copies: Mapping[_Names, Copy]) -> Iterator[Question]:
    """Yield the questions whose video was found, each naming the copy that was."""
    for question in questions:
        if copy := copies.get((question.video, question.copies)):
            is_trimmed = copy.trimmed and copy.video != question.video
            yield question.but(video=copy.video, window=Window() if is_trimmed else question.window)


def _search(
    scan: DatasetScan, wanted: Sequence[_Names], folders: Sequence[str], locate: _Locate
) -> tuple[dict[_Names, Copy], dict[_Names, list[InputError]]]:
    """Find the first copy of each video that exists, or else the error from each place tried.

    The search goes in rounds of one place per video, so that each round's requests are sent
    together.
    """
    copies: dict[_Names, Copy] = {}
    errors: dict[_Names, list[InputError]] = {key: [] for key in wanted}
    seen: dict[str, Fingerprint | InputError] = {}
    suffixes = SuffixSearch()
    remaining = {key: _candidates(key, folders, locate, suffixes, errors[key]) for key in wanted}
    while tried := {key: at for key, rest in remaining.items() if (at := next(rest, None))}:
        seen |= fingerprint_videos({location for _, location in tried.values()} - seen.keys())
        remaining = {key: remaining[key] for key in tried}
        for key, (copy, location) in tried.items():
            if isinstance(found := seen[location], InputError):
                errors[key].append(type(found)(f"video {found}"))
            else:
                copies[key], scan.videos[copy.video] = copy, location
                scan.fingerprints[location] = found
                del remaining[key], errors[key]
    return copies, errors


def _candidates(
    wanted: _Names,
    folders: Sequence[str],
    locate: _Locate,
    suffixes: SuffixSearch,
    errors: list[InputError],
) -> Iterator[tuple[Copy, str]]:
    """Yield each name and location to try for a video, leaving out those that are not allowed.

    A suffix is added only once every name has been tried as it is, in every folder.
    """
    video, copies = wanted
    bare = []
    for folder, copy in product(folders, dict.fromkeys([Copy(video), *copies])):
        try:
            location = locate(copy.video, folder)
        except InputError as error:
            if not errors:  # only the first place is the user's; the others are our guesses
                errors.append(error)
        else:
            yield copy, location
            if not has_video_suffix(location):
                bare.append((folder, copy, location))
    for folder, copy, location in bare:
        try:
            if suffix := suffixes.of(location):
                name = copy.video + suffix
                yield replace(copy, video=name), locate(name, folder)
        except InputError as error:
            errors.append(error)
            return


def _describe(video: str, failures: Sequence[InputError]) -> str:
    """Why a video was not found. Any other cause says more than a plain absence."""
    if refusals := [error for error in failures if not isinstance(error, NoSuchFileError)]:
        return str(refusals[0])
    others = len(failures) - 1
    cause = f"{failures[0]}, nor under {others} other usual names" if others else str(failures[0])
    return cause if has_video_suffix(video) else f"{cause}, nor with a suffix such as .mp4"


def _note_rates(scan: DatasetScan, problems: list[str]) -> None:
    """Record each video's frame rate, which all of its questions must agree on."""
    if not any(scan.asked.column("fps")):
        return
    for key, video, fps in zip(
        *map(scan.asked.column, ("question_id", "video", "fps")), strict=True
    ):
        if fps and (rate := scan.rates.setdefault(scan.videos[video], fps)) != fps:
            problems.append(
                f"question {key}: fps is {fps:g}, but {rate:g} for another question on {video}"
            )
