"""No text of a user's or a server's can control the terminal."""

import io
import json
import sys
import unicodedata
from contextlib import redirect_stderr, redirect_stdout

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.terminal import inert, inert_output
from reelcheck_cli.display import progress
from reelcheck_cli.display.console import print_table
from tests.support.commands import reelcheck

NAME, SHOWN = "a\x1b]0;title\x07\x9b2Jz", r"a\x1b]0;title\x07\x9b2Jz"


@given(st.text(st.sampled_from("\x1b[31m;\r\n\t\x9b\x00é")))
def test_only_tabs_and_line_ends_are_left(text):
    left = inert(text).replace("\r\n", "\n")
    assert {c for c in left if unicodedata.category(c) == "Cc"} <= set("\n\t")


def test_ids_and_file_names_are_shown_as_text(tmp_path):
    row = {"question_id": NAME, "video": "v", "question": "Hm?", "options": ["x", "x"]}
    (tmp_path / "q.json").write_text(json.dumps([row]))
    outcome = reelcheck("questions", tmp_path / "q.json")
    assert json.loads(outcome.out)["question_id"] == NAME
    assert f"such as {SHOWN}:" in outcome.err
    assert f"{SHOWN}.csv: not found" in reelcheck("questions", tmp_path / f"{NAME}.csv").err


@pytest.mark.parametrize("arguments", [("questions", "a", NAME), (NAME,), ("run", f"--{NAME}")])
def test_a_wrong_argument_is_shown_as_text(arguments):
    outcome = reelcheck(*arguments)
    assert outcome.code == 2
    assert not set("\x1b\x07\x9b") & set(outcome.out + outcome.err)


def test_a_terminal_gets_our_own_codes_and_no_others(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    screen = io.StringIO()
    with redirect_stdout(screen), redirect_stderr(screen), inert_output():
        print_table([f"heading {NAME}"], [[f"cell {NAME}"]])
        with progress.waiting(f"waiting {NAME}"):
            print(f"warning {NAME}", file=sys.stderr)
    for place in ("heading", "cell", "waiting", "warning"):
        assert f"{place} {SHOWN}" in screen.getvalue()
    assert "\x1b[?25l" in screen.getvalue()  # the spinner hides the cursor
    assert "\x1b]" not in screen.getvalue()
