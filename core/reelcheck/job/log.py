"""A name's log in the store: what each job's driver wrote, and the operator's notes on it.

Each writer has objects of its own, so none can overwrite another's. Nothing but `reelcheck logs`
reads them, so a damaged one harms no run.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime

from reelcheck import digests
from reelcheck.base import Document, Schema
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.job.redaction import safe_to_log
from reelcheck.store.backends import Stored, drop_empty_folders
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck.store.reading import for_each

Level = Literal["INFO", "WARNING", "ERROR", "NOTE"]

# A name keeps the logs of this many attempts, and a schedule those of this many runs.
KEPT_LOGS = 50
_MAX_ENTRY_CHARACTERS = 8000
_PART = re.compile(r"[^/]+/(driver|note)-[0-9a-f]+\.json")
_SCHEDULED_RUN = re.compile(r"[a-z0-9][-a-z0-9.]*\.json")


class LogEntry(Schema):
    time: AwareDatetime
    level: Level
    text: str

    @classmethod
    def now(cls, level: Level, text: str) -> "LogEntry":
        """Return an entry that is safe to show. A long text loses its middle."""
        text, half = safe_to_log(text).strip(), _MAX_ENTRY_CHARACTERS // 2
        if len(text) > _MAX_ENTRY_CHARACTERS:
            cut = f"[{len(text) - 2 * half} characters are left out]"
            text = f"{text[:half]}\n{cut}\n{text[-half:]}"
        return cls(time=datetime.now(UTC), level=level, text=text)

    def __str__(self) -> str:
        """Further lines are indented, so that no text can pass for an entry of its own."""
        text = "\n    ".join(self.text.splitlines())
        return f"{self.time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ} {self.level:7} {text}"


class LogPart(Document):
    """All that one driver has kept of its log, or one note."""

    entries: list[LogEntry]
    left_out: int = 0
    """How many entries were dropped to keep the part small."""
    ended: bool = False
    """Whether the driver has said how it ended, or the operator that no job follows this one."""


@dataclass(frozen=True)
class AttemptLog:
    """The log of one job, with the operator's notes in their places."""

    job: str
    entries: list[LogEntry]
    left_out: int
    ended: bool

    @property
    def number(self) -> str:
        """The number with which the name of every job ends."""
        return self.job.rpartition("-")[2]


def note(history: RunHistory, job: str, text: str, *, ended: bool = False) -> None:
    """Add a line to a job's log, unless it has this one. Raises `StoreError` in an outage."""
    entry = LogEntry.now("NOTE", text)
    key = f"{job}/note-{digests.short(digests.of_values(entry.text))}.json"
    history.logs.create(key, LogPart(entries=[entry], ended=ended).to_bytes())


def log_files(history: RunHistory) -> dict[str, Stored]:
    return {key: found for key, found in history.logs.inventory().items() if _PART.fullmatch(key)}


def read_log(history: RunHistory) -> list[AttemptLog]:
    """Return the log of each attempt, the oldest first."""
    return LogReader(history).read()


class LogReader:
    """Reads a log again and again, fetching only the objects that have changed."""

    def __init__(self, history: RunHistory) -> None:
        self._history = history
        self._parts: dict[tuple[str, Stored], LogPart] = {}

    def read(self) -> list[AttemptLog]:
        files = log_files(self._history).items()
        self._parts = for_each(files, lambda file: self._parts.get(file) or self._fetch(*file))
        jobs = defaultdict(list)
        for (key, _), part in self._parts.items():
            if part.entries:
                jobs[_job_of(key)].append(part)
        attempts = [
            AttemptLog(
                job,
                sorted((entry for part in parts for entry in part.entries), key=lambda e: e.time),
                sum(part.left_out for part in parts),
                any(part.ended for part in parts),
            )
            for job, parts in jobs.items()
        ]
        return sorted(attempts, key=lambda attempt: attempt.entries[0].time)

    def _fetch(self, key: str, stored: Stored) -> LogPart:
        try:
            return find_document(self._history.logs, key, LogPart) or LogPart(entries=[])
        except (IntegrityError, NewerFormatError) as error:
            text = f"A part of this log cannot be read: {error}"
            return LogPart(entries=[LogEntry(time=stored.written, level="WARNING", text=text)])


def scheduled_runs(schedule: RunHistory) -> list[str]:
    """Return the names of the schedule's runs that still have logs, the oldest first."""
    marks = schedule.logged_runs.inventory()
    keys = sorted(
        filter(_SCHEDULED_RUN.fullmatch, marks), key=lambda key: (marks[key].written, key)
    )
    return [key.removesuffix(".json") for key in keys]


def drop_old_logs(namespace: Namespace, name: str, series: str) -> None:
    """Make room for the log of a new attempt of `name`, whose schedule is `series` if it has one.

    Each run of a schedule has a name of its own, so the schedule keeps a list of them.
    """
    history = namespace.history(name)
    files = log_files(history)
    by_age = sorted(files, key=lambda key: files[key].written, reverse=True)
    kept = list(dict.fromkeys(map(_job_of, by_age)))[:KEPT_LOGS]
    delete_logs(history, [key for key in files if _job_of(key) not in kept])
    if series != name:
        schedule = namespace.history(series)
        schedule.logged_runs.put(f"{name}.json", Document().to_bytes())
        for old in scheduled_runs(schedule)[:-KEPT_LOGS]:
            delete_logs(namespace.history(old), list(log_files(namespace.history(old))))
            schedule.logged_runs.delete(f"{old}.json")


def delete_logs(history: RunHistory, keys: list[str]) -> None:
    for_each(keys, history.logs.delete)
    for job in set(map(_job_of, keys)):
        drop_empty_folders(history.logs.at(job))


def _job_of(key: str) -> str:
    return key.partition("/")[0]
