import io
import sys
from datetime import UTC, datetime

import pytest

from reelcheck.files.transfers import tracked
from reelcheck.job.progress import Progress
from reelcheck.results.report import Calls
from reelcheck_cli.display import progress
from reelcheck_cli.display.progress import progress_bar, run_status, waiting
from tests.support.servers.processes import eventually


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(params=[io.StringIO, Terminal])
def stream(request, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    return request.param()


def scoring(message="", **calls):
    models = {"a": Calls(**calls)}
    now = datetime.now(UTC)
    return Progress(phase="Scoring", updated_at=now, total=240, models=models, message=message)


def test_a_short_wait_shows_nothing(stream, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 3600)
    monkeypatch.setattr(sys, "stderr", stream)
    with waiting("Reading"):
        pass
    assert "Reading" not in stream.getvalue()


def test_a_long_wait_shows_its_message_and_downloads(stream, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", stream)
    with waiting("Reading [red]"), tracked("Downloading a", 2_000_000) as transfer:
        transfer.done_bytes = 1_000_000
        monkeypatch.setattr(progress, "LOG_EVERY_SECONDS", 0)
        eventually(lambda: "Downloading a: 1.0 MB of 2.0 MB" in stream.getvalue())
        print("a result")
        print("a warning", file=sys.stderr)
    assert "Reading [red]" in stream.getvalue()
    assert "a warning\n" in stream.getvalue()
    assert capsys.readouterr().out == "a result\n"
    if not stream.isatty():
        assert stream.getvalue().count("Reading") == 1


def test_the_innermost_wait_is_shown(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    with progress_bar() as watch:
        with waiting("Starting Ray"):
            eventually(lambda: "Starting Ray" in stream.getvalue())
        watch(scoring(made=3))
        eventually(lambda: "3/240" in stream.getvalue())


def test_a_run_shows_its_step_until_a_call_is_made():
    assert str(run_status(scoring("Loading a", reused=5))) == "Loading a"
    assert str(run_status(scoring("Loading b", made=7))) == "Scoring: 7/240 calls. Loading b"
