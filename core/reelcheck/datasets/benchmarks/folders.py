"""Reading a benchmark from a folder, so that none of its annotation files is passed over."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from reelcheck.datasets.reading import Reading
from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.problems import first_few

_ANNOTATION_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx"}
_LISTED_FILES = 20


@dataclass(frozen=True)
class TaskSet:
    """A benchmark that has a file for each task, which is named after it."""

    format: str
    title: str
    tasks: Collection[str]


def task_files(
    reading: Reading, benchmark: TaskSet, lookalike: TaskSet | None = None
) -> dict[str, str]:
    """The location of each task's file, by the task's name. Warns of missing and unknown files.

    `lookalike` is a benchmark that shares some task names. Its files are refused.
    """
    candidates = [reading.location]
    if reading.is_folder:
        candidates = files_in([reading.folder, f"{reading.folder}/json"])
    files: dict[str, str] = {}
    for location in candidates:
        task = task_of(location)
        if task in benchmark.tasks and files.setdefault(task, location) != location:
            raise InputError(f"{files[task]} and {location} are both the task {task}")
    unread = [location for location in candidates if task_of(location) not in files]
    if lookalike and all(task in lookalike.tasks for task in files):
        theirs = [location for location in unread if task_of(location) in lookalike.tasks]
        if theirs:
            raise InputError(
                f"{reading.location}: {PurePosixPath(theirs[0]).name} is a task of "
                f"{lookalike.title}, not of {benchmark.title}; use the format {lookalike.format}"
            )
    if not files:
        raise InputError(
            f"{reading.location}: must be a file that is named after its task, such as "
            f"{min(benchmark.tasks)}.json, or a folder of them"
        )
    if len(files) < len(benchmark.tasks):
        reading.found.warnings.append(
            f"Only {len(files)} of {benchmark.title}'s {len(benchmark.tasks)} tasks were found, "
            "so the mean is not the benchmark's."
        )
    warn_of_unread(reading, unread, f"no multiple-choice task of {benchmark.title} has their name")
    return dict(sorted(files.items()))


def task_of(location: str) -> str:
    """The task that a file is named after. A name with no suffix is a folder's, and names none."""
    task, dot, _ = PurePosixPath(location).name.lower().partition(".")
    return task if dot else ""


def files_in(folders: Sequence[str]) -> list[str]:
    return [f"{at}/{name}" for at in folders for name in sorted(locations.names_in(at))]


def warn_of_unread(reading: Reading, unread: Iterable[str], reason: str) -> None:
    """Name those of these files that could hold questions."""
    names = [
        location.removeprefix(f"{reading.folder}/")
        for location in unread
        if _is_annotation(location)
        and location not in (reading.dataset.split_file, reading.dataset.corrections)
    ]
    if names:
        listed = first_few(names, _LISTED_FILES)
        reading.found.warnings.append(f"These files were not read, since {reason}: {listed}.")


def _is_annotation(location: str) -> bool:
    path = PurePosixPath(location.lower().removesuffix(".gz"))
    return path.suffix in _ANNOTATION_SUFFIXES and not path.name.startswith(".")
