"""Damaging files, and looking at what a command left in a folder."""

from contextlib import contextmanager
from pathlib import Path

from reelcheck.runs.result_files import replace_result
from reelcheck.store import layout
from reelcheck.store.backends import open_store


@contextmanager
def flipped(path, random):
    """One bit of the file is flipped within the block."""
    whole = path.read_bytes()
    content, bit = bytearray(whole), random.randrange(8 * len(whole))
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)
    try:
        yield bit
    finally:
        path.write_bytes(whole)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def renew_checksums(folder):
    """List a result's files as they are now, so that only recomputing can find a change."""
    (Path(folder) / layout.CHECKSUMS).unlink()
    replace_result(open_store(str(folder)), files_in(folder))
