"""Reading a dataset for a plan: its questions, and under which name each video really lies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from reelcheck.datasets.read import read_dataset
from reelcheck.datasets.types import Copy, Question, QuestionSet
from reelcheck.errors import InputError, noting
from reelcheck.files import locations
from reelcheck.job.permissions import Permissions
from reelcheck.planning.checksums import stamp_videos
from reelcheck.spec.evaluation import Dataset
from reelcheck.video.types import Window

_Wanted = tuple[str, tuple[Copy, ...]]
_Allow = Callable[[str], None]


@dataclass
class DatasetScan:
    found: QuestionSet = field(default_factory=QuestionSet)
    asked: list[Question] = field(default_factory=list)  # each with the copy that was found
    commits: dict[str, str] = field(default_factory=dict)
    videos: dict[str, str] = field(default_factory=dict)  # locations, by name
    stamps: dict[str, str] = field(default_factory=dict)  # by location
    rates: dict[str, float] = field(default_factory=dict)  # by location


def scan_dataset(
    dataset: Dataset,
    earlier_commits: Mapping[str, str],
    permissions: Permissions | None,
    problems: list[str],
) -> DatasetScan:
    allow: _Allow = permissions.require_location if permissions else lambda _location: None
    survey, known = DatasetScan(), len(problems)
    for name, location in dataset.locations.items():
        with noting(problems, f"dataset.{name}"):
            allow(location)
            if locations.is_hub(location):
                survey.commits[location] = earlier_commits.get(location) or locations.pin(location)
    if len(problems) > known:
        return survey
    pinned = {name: survey.commits.get(at, at) for name, at in dataset.locations.items()}
    dataset = Dataset.model_validate(dataset.model_dump() | pinned)
    with noting(problems, "dataset.questions"):
        survey.found = read_dataset(dataset, allow)
        problems.extend(survey.found.problems)
        folders = [dataset.videos] if dataset.videos else survey.found.video_folders
        _find_videos(survey, folders, allow, problems)
        if not (survey.asked or problems):
            raise InputError(f"{dataset.questions}: no question has more than one option")
    return survey


def _find_videos(
    survey: DatasetScan, folders: Sequence[str], allow: _Allow, problems: list[str]
) -> None:
    found = survey.found
    questions = [question for question in found.questions if len(question.options) > 1]
    of_bad_rows = found.videos.keys() - {question.video for question in found.questions}
    wanted = dict.fromkeys((question.video, question.copies) for question in questions)
    wanted |= dict.fromkeys((video, ()) for video in found.videos if video in of_bad_rows)
    copies, errors = _search(survey, list(wanted), folders, allow)
    for video, others in wanted:
        if failures := errors.get((video, others)):
            problems.append(f"{found.videos[video]}: {_describe(failures)}")
    for question in questions:
        if copy := copies.get((question.video, question.copies)):
            if copy.video != question.video:
                window = Window() if copy.trimmed else question.window
                question = replace(question, video=copy.video, window=window)
            survey.asked.append(question)
            _note_rate(survey, question, problems)


def _search(
    survey: DatasetScan, wanted: Sequence[_Wanted], folders: Sequence[str], allow: _Allow
) -> tuple[dict[_Wanted, Copy], dict[_Wanted, list[InputError]]]:
    """In rounds, so that the requests of each go out together."""
    copies: dict[_Wanted, Copy] = {}
    errors: dict[_Wanted, list[InputError]] = {key: [] for key in wanted}
    seen: dict[str, str | InputError] = {}
    open_ends = {key: _candidates(key, folders, allow, errors[key]) for key in wanted}
    while tried := {key: at for key, rest in open_ends.items() if (at := next(rest, None))}:
        seen |= stamp_videos({location for _, location in tried.values()} - seen.keys())
        open_ends = {key: open_ends[key] for key in tried}
        for key, (copy, location) in tried.items():
            if isinstance(stamp := seen[location], InputError):
                errors[key].append(InputError(f"video {stamp}"))
            else:
                copies[key], survey.videos[copy.video] = copy, location
                survey.stamps[location] = stamp
                del open_ends[key], errors[key]
    return copies, errors


def _candidates(
    wanted: _Wanted, folders: Sequence[str], allow: _Allow, errors: list[InputError]
) -> Iterator[tuple[Copy, str]]:
    video, copies = wanted
    for folder, copy in product(folders, dict.fromkeys([Copy(video), *copies])):
        try:
            allow(location := locations.resolve(copy.video, folder))
        except InputError as error:
            if not errors:  # a guess of ours that is out of bounds is not the user's fault
                errors.append(error)
        else:
            yield copy, location


def _describe(failures: Sequence[InputError]) -> str:
    if telling := [error for error in failures if not locations.is_no_file(error)]:
        return str(telling[0])
    others = len(failures) - 1
    return f"{failures[0]}, nor under {others} other usual names" if others else str(failures[0])


def _note_rate(survey: DatasetScan, question: Question, problems: list[str]) -> None:
    location = survey.videos[question.video]
    if question.fps and survey.rates.setdefault(location, question.fps) != question.fps:
        problems.append(
            f"question {question.question_id}: fps is {question.fps:g}, but "
            f"{survey.rates[location]:g} for another question on {question.video}"
        )
