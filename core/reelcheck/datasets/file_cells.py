"""Reading the cells of a `table` that name a video or its subtitles."""

from collections.abc import Collection

from reelcheck.files import locations
from reelcheck.files.tables import Row, RowError, as_text

_LONGEST_NAME = 1024


def video_of(row: Row) -> str:
    return _location(row.required_text("video"), "video")


def subtitles_of(row: Row, filler: Collection[str]) -> tuple[str, ...]:
    """The name of the row's subtitle file, or a list of the names that it may have."""
    if (cell := row.cells.get("subtitles")) is None:
        return ()
    texts = [as_text(item, "subtitles") for item in (cell if isinstance(cell, list) else [cell])]
    names = [text for text in texts if text and text not in filler]
    if any("\n" in name or len(name) > _LONGEST_NAME for name in names):
        raise RowError("subtitles must be the name of a file, and not its text")
    return tuple(_location(name, "subtitles") for name in names)


def _location(text: str, column: str) -> str:
    """A path or URI as we write it. A file's address on the Hugging Face Hub becomes hf://."""
    name = text.replace("\\", "/")
    if "://" not in name or locations.is_remote(name):
        return name
    from huggingface_hub import constants, parse_hf_uri

    try:
        uri = parse_hf_uri(name, constants.ENDPOINT)
    except ValueError:
        pass
    else:
        if uri.is_repo and uri.path_in_repo:
            return uri.to_uri()
    # The URL is not repeated, as it may hold a signature or a password.
    raise RowError(
        f"{column} is a URL, but not that of a file on the Hugging Face Hub; download the file, "
        "and give its path or its s3:// or hf:// URI"
    )
