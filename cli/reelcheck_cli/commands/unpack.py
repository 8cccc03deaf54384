"""`reelcheck unpack`."""

from typing import Annotated

import typer

from reelcheck_cli.display.progress import waiting

_ARCHIVES = "The archives, as paths or s3:// or hf:// URIs. Patterns such as `*.zip` are allowed."


def unpack(
    archives: Annotated[list[str], typer.Argument(metavar="ARCHIVE...", help=_ARCHIVES)],
    to: Annotated[str, typer.Option(help="The folder or s3:// URI to unpack into.")],
) -> None:
    """Unpack a benchmark's zip, tar or tar.gz archives.

    An archive may come in numbered parts. If the command is interrupted, run it again to resume.
    """
    with waiting(f"Unpacking into {to}"):
        from reelcheck.files.archives.unpack import unpack_archives

        for done in unpack_archives(archives, to):
            counts = f"{done.written:,} written, {done.already_there:,} already there"
            print(f"{done.archive}: {counts}", flush=True)
