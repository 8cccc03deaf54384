"""The `reelcheck` command, run in the test's own process."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from reelcheck_cli.display import progress
from reelcheck_cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def reelcheck(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["reelcheck", *map(str, arguments)]),
        patch.object(progress, "QUIET_SECONDS", 3600),  # or stderr would depend on the load
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return Outcome(ending.value.code, out.getvalue(), err.getvalue())
