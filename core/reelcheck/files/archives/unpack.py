"""Unpacking archives into one place, without rewriting the files that are already there."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.files.archives.destinations import open_destination
from reelcheck.files.archives.members import members_of
from reelcheck.files.archives.parts import find_archives, open_joined
from reelcheck.files.sources import BLOCK_BYTES


@dataclass(frozen=True)
class Unpacked:
    """How many of one archive's files were written, and how many were already there."""

    archive: str
    written: int
    already_there: int


def unpack_archives(patterns: Iterable[str], to: str) -> Iterator[Unpacked]:
    """Unpack the archives that match into a folder or S3 prefix, and yield each one's counts."""
    destination = open_destination(to)
    seen: dict[str, tuple[str, int, int | None]] = {}
    for archive in find_archives(patterns):
        written = already_there = 0
        with open_joined(archive) as stream:
            for member in members_of(stream, archive.name):
                if member.name in seen:
                    earlier, size, crc = seen[member.name]
                    if size != member.size or crc != member.find_crc():
                        raise InputError(
                            f"{archive.name}: its {member.name} differs from the one in {earlier}; "
                            "unpack them to different places"
                        )
                    already_there += 1
                elif (size_there := destination.size_of(member.name)) is None:
                    destination.write(member)
                    written += 1
                else:
                    location = destination.location_of(member.name)
                    differs = InputError(
                        f"{archive.name}: its {member.name} differs from the one that is in {to}; "
                        "delete that, or unpack to another place"
                    )
                    if size_there != member.size:
                        raise differs
                    destination.start(partial(_require_crc, location, member.find_crc(), differs))
                    already_there += 1
                seen[member.name] = archive.name, member.size, member.find_crc()
        destination.finish()
        if not written + already_there:
            raise InputError(f"{archive.name}: holds no files")
        yield Unpacked(archive.name, written, already_there)


def _require_crc(location: str, expected: int | None, otherwise: InputError) -> None:
    crc = 0
    with locations.open_binary(location) as stream:
        while block := stream.read(BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    if crc != expected:
        raise otherwise
