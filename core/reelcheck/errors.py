"""The errors that reach users as a message, not as a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

MAX_LISTED_PROBLEMS = 1000


class ReelcheckError(Exception):
    """The work could not be finished. `reason` is stable enough to alert on."""

    exit_code = 1
    reason = "RunFailed"


class InputError(ReelcheckError):
    """A spec, table, video path or model name has to be corrected first."""

    exit_code = 2
    reason = "InvalidInput"


class VideoError(ReelcheckError):
    """One clip cannot be read. It fails its own questions and no others."""

    reason = "VideoUnreadable"


class ModelError(ReelcheckError):
    """A model cannot be loaded, or its output cannot be trusted."""

    reason = "ModelUnusable"


class StoreError(ReelcheckError):
    """The store cannot be read or written."""

    reason = "StoreUnavailable"


class SourceUnavailableError(ReelcheckError):
    """S3 or the Hub does not answer, which says nothing about the file that was asked for."""

    reason = "SourceUnavailable"


class DiskError(ReelcheckError):
    """This node's disk is full or cannot be written, which is no fault of the file at hand."""

    reason = "DiskUnusable"


class IntegrityError(ReelcheckError):
    """A stored object is missing or is not the one that was sealed. `uri` names it, if known."""

    reason = "StoredDataChanged"

    def __init__(self, message: str = "", uri: str = "") -> None:
        super().__init__(message)
        self.uri = uri


class NewerFormatError(ReelcheckError):
    """A stored object is sound, but too new to read. Unlike damage, it must not be made again."""

    reason = "NewerFormat"


class TooManyFailuresError(ReelcheckError):
    """So many calls failed that a verdict on the rest would mislead."""

    reason = "TooManyFailures"


class ProviderUnavailableError(ReelcheckError):
    """A provider has stopped answering, or refuses every request."""

    reason = "ProviderUnavailable"


class PausedError(ReelcheckError):
    """The run cannot go on for now. Nothing is wrong, and nothing is lost."""


class BudgetReachedError(PausedError):
    reason = "BudgetReached"


class QuotaReachedError(PausedError):
    reason = "QuotaReached"


class StopRequestedError(PausedError):
    reason = "StopRequested"


class ScoreWarning(UserWarning):
    """Scores were given, but may not mean what they did when they were checked."""


def raise_problems(problems: Sequence[str]) -> None:
    """Raise one `InputError` that names all the problems, so that one edit can fix them."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        lines = [f"{len(problems)} problems:", *problems[:MAX_LISTED_PROBLEMS]]
        if len(problems) > MAX_LISTED_PROBLEMS:
            lines.append(f"and {len(problems) - MAX_LISTED_PROBLEMS} more")
        raise InputError("\n  ".join(lines))


@contextmanager
def noting(problems: list[str], subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(f"{subject}: {error}")
