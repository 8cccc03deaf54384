"""Unpacking archives into one place, without rewriting the files that are already there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reelcheck.errors import InputError
from reelcheck.files.archives.destinations import open_destination
from reelcheck.files.archives.members import members_of
from reelcheck.files.archives.parts import find_archives, open_joined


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
                    if size != member.size or crc not in (None, member.find_crc()):
                        raise InputError(
                            f"{archive.name}: its {member.name} differs from the one in {earlier}; "
                            "unpack them to different places"
                        )
                there = member.size if member.name in seen else destination.size_of(member.name)
                if there is None:
                    destination.write(member)
                    written += 1
                elif there == member.size:
                    already_there += 1
                else:
                    raise InputError(
                        f"{archive.name}: its {member.name} differs from the one that is in {to}; "
                        "delete that, or unpack to another place"
                    )
                seen[member.name] = archive.name, member.size, member.crc
        destination.finish()
        if not written + already_there:
            raise InputError(f"{archive.name}: holds no files")
        yield Unpacked(archive.name, written, already_there)
