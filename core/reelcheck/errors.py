"""The errors that reach users as a message, not as a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from reelcheck.problems import summarise

MAX_LISTED_PROBLEMS = 1000


class ReelcheckError(Exception):
    """The base of all errors that users see. `reason` is a stable code to alert on."""

    exit_code = 1
    reason = "RunFailed"


class InputError(ReelcheckError):
    """A spec, table, video path or model name has to be corrected first."""

    exit_code = 2
    reason = "InvalidInput"


class VideoError(ReelcheckError):
    """One clip cannot be read. Only the questions on that clip fail."""

    reason = "VideoUnreadable"


class ModelError(ReelcheckError):
    """A model cannot be loaded, or its output cannot be trusted."""

    reason = "ModelUnusable"


class GpuUnsupportedError(ReelcheckError):
    """The NVIDIA driver or the card is too old for the installed build of torch."""

    reason = "GpuUnsupported"


class StoreError(ReelcheckError):
    """The store cannot be read or written."""

    reason = "StoreUnavailable"


class StoreUnsuitableError(StoreError):
    """The store's server lacks conditional puts, on which the lease and the budget rest."""

    reason = "StoreUnsuitable"


class SourceUnavailableError(ReelcheckError):
    """S3 or the Hub does not answer. The file that was asked for may be fine."""

    reason = "SourceUnavailable"


class DiskError(ReelcheckError):
    """This node's disk is full or cannot be written. The file being read may be fine."""

    reason = "DiskUnusable"


class IntegrityError(ReelcheckError):
    """A stored object is missing, damaged or changed. `uri` names the object, if it is known."""

    reason = "StoredDataChanged"

    def __init__(self, message: str = "", uri: str = "", way_out: str = "") -> None:
        super().__init__(f"{message}. {way_out}" if way_out else message)
        self.uri = uri
        self.way_out = way_out


class NewerFormatError(ReelcheckError):
    """A newer Reelcheck wrote this object. Unlike a damaged one, it must not be overwritten."""

    reason = "NewerFormat"


class TooManyFailuresError(ReelcheckError):
    """So many calls failed that a verdict on the rest would mislead."""

    reason = "TooManyFailures"


class ProviderUnavailableError(ReelcheckError):
    """A provider has stopped answering, or refuses every request."""

    reason = "ProviderUnavailable"


class PausedError(ReelcheckError):
    """The run has stopped early with all its work stored, and can be resumed."""


class BudgetReachedError(PausedError):
    """The next paid call could exceed the budget."""

    reason = "BudgetReached"


class QuotaReachedError(PausedError):
    """A provider's quota is used up."""

    reason = "QuotaReached"


class StopRequestedError(PausedError):
    """The user or the operator asked the run to stop."""

    reason = "StopRequested"


class BatchPendingError(PausedError):
    """Nothing is left to do until a vendor has answered the batches that it was sent.

    `since` is when the oldest of them was created, and `look_again` the earliest time at which to
    ask the vendor again. Both have a time zone.
    """

    exit_code = 6
    reason = "WaitingForBatch"

    def __init__(self, message: str, since: datetime, look_again: datetime) -> None:
        super().__init__(message, since, look_again)  # all three, so that it can be pickled
        self.since = since
        self.look_again = look_again

    def __str__(self) -> str:
        return str(self.args[0])


class ScoreWarning(UserWarning):
    """Scores were computed, but the new answers differ from those the score was checked on."""


class RunWarning(UserWarning):
    """`reelcheck.run` goes on, but something needs a look, such as a tracker that is down."""


def reason_of(error: Exception) -> str:
    return error.reason if isinstance(error, ReelcheckError) else "InternalError"


def raise_problems(problems: Sequence[str]) -> None:
    """Raise one `InputError` that names all the problems, so that one edit can fix them."""
    lines = summarise(problems)
    if len(lines) == 1:
        raise InputError(lines[0])
    if lines:
        more = len(lines) - MAX_LISTED_PROBLEMS
        listed = [*lines[:MAX_LISTED_PROBLEMS], *([f"and {more} more"] if more > 0 else [])]
        raise InputError("\n  ".join([f"{len(lines)} problems:", *listed]))


@contextmanager
def noting(problems: list[str], subject: str) -> Iterator[None]:
    """Add an `InputError` from the block to `problems`, after `subject`, instead of raising it."""
    try:
        yield
    except InputError as error:
        problems.append(f"{subject}: {error}")
