"""What a format's reader is given: the dataset's files, and a place to put its questions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from reelcheck.datasets.own_letters import Relettered
from reelcheck.datasets.slices import Slices
from reelcheck.datasets.types import Place, Question, QuestionSet
from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.files.tables import Row, RowError, Table, Unnest
from reelcheck.spec.dataset import Dataset

MAX_QUESTIONS = 5_000_000
MAX_PROMPT_CHARACTERS = 50_000

# These texts are stored in the plan, so changing one renames every run that it applies to.
ONE_OPTION = (
    "It has one option. No model is asked; the benchmark's metric counts it right, and all other "
    "figures leave it out."
)
REPEATED_OPTION = (
    "Two options have the same text. Both are kept and scored by letter; a gold answer that is "
    "given as text means the first."
)
RELETTERED = (
    "The letters of its options have a gap or are out of order. The prompt letters them from A, "
    "and the gold answer is the option that the file gives its letter."
)

T = TypeVar("T")


class Reading:
    """One dataset as it is being read. A format opens tables here, and adds what it finds.

    `require_allowed` raises `InputError` for a location that may not be read.
    """

    def __init__(self, dataset: Dataset, require_allowed: Callable[[str], None]) -> None:
        assert dataset.questions
        require_allowed(dataset.questions)
        self.dataset = dataset
        self.location = dataset.questions.rstrip("/")
        self.is_folder = not locations.is_file(self.location)
        self.folder = self.location if self.is_folder else locations.parent(self.location) or "."
        # Benchmarks keep their annotations beside the videos' folders, or one level further in.
        self.found = QuestionSet(video_folders=(self.folder, *_within_reach([".."], self.folder)))
        self.rows: dict[str, str] = {}  # each question's place in its file, by its id
        self._other_files: dict[str, str] = {}  # by question id, where it is not `location`
        self.question_files: set[str] = set()  # unlike the auxiliary ones
        self.slices = Slices(dataset)
        self._require_allowed = require_allowed

    def table(
        self,
        *required: str,
        any_of: Sequence[str] = (),
        location: str | None = None,
        aliases: Mapping[str, str] | None = None,
        unnest: Unnest | None = None,
    ) -> Table:
        """Open the questions file, or the one at `location`. Its bad rows join `found.problems`."""
        location = location or self.location
        self._require_allowed(location)
        table = Table(location, required, aliases, unnest, any_of)
        table.problems = self.found.problems
        return table

    def take(self, table: Table, convert: Callable[[Row], tuple[Question, str | None]]) -> None:
        """Add the question and gold letter that `convert` makes of each row."""
        self.question_files.add(table.location)
        for row in table:
            try:
                self.add(table, row.place, *convert(row), row=row)
            except RowError as error:
                table.report_error(row.place, error)

    def add(
        self,
        table: Table,
        place: str,
        question: Question,
        answer: str | None,
        row: Row | None = None,
    ) -> None:
        """Add one question and its gold letter. Raises `RowError` if it is a repeat or too long.

        With its `row`, `dataset.slices` may name any column, and not only a key of its `details`.
        """
        key, options = question.question_id, question.options
        self.question_files.add(table.location)
        if key in self.rows:
            raise RowError(f"question_id {key!r} is also on {self.rows[key]}")
        if len(self.rows) == MAX_QUESTIONS:
            raise InputError(f"{self.location}: more than the limit of {MAX_QUESTIONS:,} questions")
        self.rows[key] = place
        if table.location != self.location:
            self._other_files[key] = table.location
        length = len(question.prompt or "") + len(question.question) + len("".join(options))
        if length > MAX_PROMPT_CHARACTERS:
            parts = f"{'prompt, ' if question.prompt else ''}question and options"
            raise RowError(f"{parts} pass the limit of {MAX_PROMPT_CHARACTERS} characters")
        self.note_video(table, place, question.video)
        if row and self.dataset.slices:
            self.slices.note(table, row, key)
        if isinstance(options, Relettered):
            question = replace(question, options=tuple(options))
            self.note_quirk(RELETTERED, key)
        self.found.questions.append(question)
        if answer:
            self.found.answers[key] = answer
        if len(options) == 1:
            self.note_quirk(ONE_OPTION, key)
        if len(set(options)) < len(options):
            self.note_quirk(REPEATED_OPTION, key)

    def place_of(self, question_id: str) -> Place:
        return Place(self._other_files.get(question_id, self.location), self.rows[question_id])

    def note_video(self, table: Table, place: str, video: str) -> None:
        """Record the first row that names a video, for the message if the video is missing."""
        if video not in self.found.videos:
            self.found.videos[video] = Place(table.location, place)

    def note_quirk(self, rule: str, question_id: str) -> None:
        """Record that a known data issue affects a question. The report counts each issue."""
        self.found.quirks.setdefault(rule, []).append(question_id)

    def companion(self, *names: str) -> str | None:
        """The first of these auxiliary files in `dataset.companions`, or beside the questions."""
        if folder := self.dataset.companions:
            self._require_allowed(folder)
            if not locations.entries_in(folder):
                raise InputError(f"{folder}: dataset.companions must be a folder with files in it")
            inside = [PurePosixPath(names[0]).name, *(n for n in names if not n.startswith(".."))]
            if found := next(filter(locations.is_file, _within_reach(inside, folder)), None):
                return found
        for location in _within_reach(names, self.folder):
            with suppress(InputError):  # a place that we only guess at may not be allowed
                self._require_allowed(location)
                if locations.is_file(location):
                    return location
        return None

    def lookup(self, names: Sequence[str], convert: Callable[[Row], T]) -> dict[str, T]:
        """Read an auxiliary file that is one JSON object, or return nothing if it is absent.

        `convert` is given each entry as a row with the columns `key` and `value`.
        """
        found: dict[str, T] = {}
        if location := self.companion(*names):
            table = self.table("key", "value", location=location, unnest=_entries)
            for row in table:
                with table.reporting(row.place):
                    found[row.required_text("key")] = convert(row)
        return found


def _within_reach(names: Sequence[str], folder: str) -> Iterator[str]:
    """Yield the locations of these names, except any that lead out of a bucket or repository."""
    for name in names:
        with suppress(InputError):
            yield locations.resolve(name, folder)


def _entries(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((f"entry {key}", {"key": key, "value": value}) for key, value in document.items())


def shaped(value: Any, kind: type[T], name: str) -> T:
    """Return a part of a nested JSON file, after checking that it is a `dict` or a `list`."""
    if not isinstance(value, kind):
        raise RowError(f"{name} must be {'a list' if kind is list else 'an object'}")
    return value
