"""Keeping users' text from controlling the terminal that shows it."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

# Libraries colour their own warnings, which would be hard to read with the codes spelt out.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# All control characters but a tab and a line's end, and those that reorder the text after them.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def inert(text: str) -> str:
    """The text without colour codes, and with other control characters as Python escapes them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], _COLOUR.sub("", text))


class InertStream:
    """A stream that makes all that is written to it inert."""

    def __init__(self, stream: TextIO) -> None:
        # rich looks for this name, and writes its own styles and cursor movements there.
        self.rich_proxied_file = getattr(stream, "rich_proxied_file", stream)
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(inert(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def inert_output() -> Iterator[None]:
    """Make all that the block prints or logs inert."""
    out, err = (cast(TextIO, InertStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield
