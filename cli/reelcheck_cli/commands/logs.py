"""`reelcheck logs`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from reelcheck.errors import InputError
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, StoreUri, open_namespace

if TYPE_CHECKING:
    from reelcheck.job.log import AttemptLog, LogEntry
    from reelcheck.store.layout import Namespace, RunHistory

POLL_SECONDS = 2.0
_LISTED_NAMES = 5
_RUN = "The Evaluation's name. All the runs and datasets of a name share its log."
_ATTEMPT = "Show only this attempt: its number, its job's name, or `last`."
_TAIL = "Show only this many of the last entries."
_FOLLOW = "Go on printing new entries until the latest attempt has ended."


def logs(
    run: Annotated[str, typer.Argument(metavar="RUN", help=_RUN)],
    attempt: Annotated[str | None, typer.Option(metavar="N", help=_ATTEMPT)] = None,
    tail: Annotated[int | None, typer.Option(min=0, metavar="N", help=_TAIL)] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help=_FOLLOW)] = False,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
) -> None:
    """Print a run's log from the store: every attempt in order, with the operator's notes."""
    from reelcheck.job.log import LogReader

    found = open_namespace(store, namespace)
    history = found.history(found.spell_out(run).partition("@")[0]).owner
    reader = LogReader(history)
    if not (attempts := reader.read()):
        raise _no_log(found, history)
    job = _job_named(attempt, attempts) if attempt else None
    seen: set[tuple[str, LogEntry]] = set()
    heading = None
    while True:
        shown = {log.job: log for log in attempts if job in (None, log.job)}
        entries = [(log.job, entry) for log in shown.values() for entry in log.entries]
        new = [entry for entry in entries if entry not in seen]
        for name, entry in new if tail is None else new[max(0, len(new) - tail) :]:
            if name != heading:
                print(_heading(shown[heading := name]))
            print(entry, flush=follow)
        seen, tail = set(entries), None
        # An attempt that was killed or never started is followed by another, or else by the
        # operator's note that it has ended.
        if not follow or not attempts or attempts[-1].ended or job not in (None, attempts[-1].job):
            return
        time.sleep(POLL_SECONDS)
        attempts = reader.read()


def _job_named(attempt: str, attempts: "list[AttemptLog]") -> str:
    """Numbers start again when an Evaluation is made again, and then mean its latest attempts."""
    for log in reversed(attempts):
        if attempt.lower() in ("last", log.number, log.job):
            return log.job
    numbers = ", ".join(dict.fromkeys(log.number for log in attempts))
    raise InputError(f"--attempt {attempt}: the log has no such attempt, only {numbers}")


def _heading(log: "AttemptLog") -> str:
    left_out = f"; {log.left_out} entries are left out" if log.left_out else ""
    return f"== Attempt {log.number} (job {log.job}{left_out})"


def _no_log(namespace: "Namespace", history: "RunHistory") -> InputError:
    from reelcheck.job.log import KEPT_LOGS, scheduled_runs

    if runs := scheduled_runs(history):
        latest = ", ".join(reversed(runs[-_LISTED_NAMES:]))
        return InputError(f"{history.name} is a schedule; name one of its runs, such as {latest}")
    if history.name not in namespace.names():
        return namespace.no_run(history.name)
    return InputError(
        f"{history.name} has no log. Either an earlier release ran it, or `gc` has removed its "
        f"log, or it is not among its schedule's last {KEPT_LOGS} runs"
    )
