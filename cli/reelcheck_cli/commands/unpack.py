"""`reelcheck unpack`."""

from typing import Annotated

import typer


def unpack(
    archives: Annotated[
        list[str],
        typer.Argument(
            metavar="ARCHIVE...", help="Paths, s3:// or hf:// URIs, with globs if need be."
        ),
    ],
    to: Annotated[str, typer.Option(help="A folder or an s3:// URI.")],
) -> None:
    """Unpack zip, tar and tar.gz archives, whole or in numbered parts. Run it again to resume."""
    from reelcheck.files.archives.unpack import unpack_archives

    for done in unpack_archives(archives, to):
        print(
            f"{done.archive}: {done.written:,} written, {done.already_there:,} already there",
            flush=True,
        )
