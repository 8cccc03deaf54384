"""Files on the Hugging Face Hub. Imported only when an hf:// location is met."""

import posixpath
import re
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus

import httpx2
from huggingface_hub import HfApi, HfUri, RepoFile, constants, errors, hf_hub_url, parse_hf_uri
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff

from reelcheck.errors import InputError, SourceUnavailableError

_COMMIT = re.compile("[0-9a-f]{40}")
_SHA256 = re.compile("[0-9a-f]{64}")
_TIMEOUT_SECONDS = 60
_BRANCH_SECONDS = 60
_FAILURE_SECONDS = 5
# Past this many subfolders, listing their parent whole takes fewer requests.
_FEW_FOLDERS = 32
_listing = threading.Lock()


def pin(location: str) -> str:
    with _explained(location):
        uri = parse_hf_uri(location)
        if _is_commit(uri):
            return location
        found = HfApi().repo_info(
            uri.id,
            revision=uri.revision or constants.DEFAULT_REVISION,
            repo_type=uri.type,
            timeout=_TIMEOUT_SECONDS,
            expand=["sha"],  # type: ignore[arg-type]  # declared as one item, and used as a list
        )
        return replace(uri, revision=found.sha).to_uri()


def stamp(location: str) -> str:
    with _explained(location):
        uri = parse_hf_uri(location)
        folder, name = posixpath.split(uri.path_in_repo)
        entries = _entries(replace(uri, path_in_repo=folder))
    if found := entries.get(name):
        return found
    raise InputError(f"{location}: {'not a file' if name in entries or not name else 'not found'}")


def entries_in(folder: str) -> dict[str, str | None]:
    """Each file's stamp by its name. A subfolder has none."""
    with _explained(folder):
        return _entries(parse_hf_uri(folder))


def blocks_of(location: str, start: int) -> Generator[bytes]:
    with _explained(location):
        uri = parse_hf_uri(location)
        url = hf_hub_url(uri.id, uri.path_in_repo, repo_type=uri.type, revision=uri.revision)
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={start}-"} if start else {}
        with http_stream_backoff("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as reply:
            if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            hf_raise_for_status(reply)
            if reply.status_code != (HTTPStatus.PARTIAL_CONTENT if start else HTTPStatus.OK):
                raise SourceUnavailableError(f"{location}: the Hub sent other bytes than asked for")
            yield from reply.iter_bytes()


class _Tree:
    """The folders of one revision, each listed once."""

    def __init__(self, repo: HfUri) -> None:
        self._repo = repo
        self._folders: dict[str, dict[str, str | None]] = {}
        self._subfolders_listed: Counter[str] = Counter()
        self._failure: tuple[float, Exception] | None = None

    def entries(self, folder: str) -> dict[str, str | None]:
        if folder not in self._folders:
            parent, name = posixpath.split(folder)
            if folder and self.entries(parent).get(name, "absent") is not None:
                return {}
            self._subfolders_listed[parent] += 1
            whole = self._subfolders_listed[parent] > _FEW_FOLDERS
            self._list(parent if whole else folder, whole)
        return self._folders.get(folder, {})

    def _list(self, folder: str, recursive: bool) -> None:
        # Or each of a table's videos would ask again, and wait out the retries again.
        if self._failure and time.monotonic() < self._failure[0] + _FAILURE_SECONDS:
            raise self._failure[1].with_traceback(None)
        try:
            self._folders |= self._fetch(folder, recursive)
        except (OSError, httpx2.HTTPError) as error:
            self._failure = time.monotonic(), error
            raise

    def _fetch(self, folder: str, recursive: bool) -> dict[str, dict[str, str | None]]:
        repo, folders = self._repo, dict[str, dict[str, str | None]]({folder: {}})
        hidden = False
        for item in HfApi().list_repo_tree(
            repo.id, folder, recursive=recursive, revision=repo.revision, repo_type=repo.type
        ):
            parent, name = posixpath.split(item.path)
            mark = None
            if isinstance(item, RepoFile):
                known = item.lfs and _SHA256.fullmatch(item.lfs.sha256)
                mark = f"sha256:{known[0]}" if known else f"git:{item.blob_id}"
                mark += f":{item.size}"
                hidden = hidden or bool(item.lfs and not known)
            folders.setdefault(parent, {})[name] = mark
        if hidden:  # anyone may list a gated repository, but sees stars for its checksums
            HfApi().auth_check(repo.id, repo_type=repo.type)
        return folders


def _entries(folder: HfUri) -> dict[str, str | None]:
    age = 0 if _is_commit(folder) else time.monotonic() // _BRANCH_SECONDS
    with _listing:
        return _tree(replace(folder, path_in_repo=""), age).entries(folder.path_in_repo)


@lru_cache(maxsize=32)
def _tree(repo: HfUri, _age: float) -> _Tree:
    return _Tree(repo)


def _is_commit(uri: HfUri) -> bool:
    return bool(_COMMIT.fullmatch(uri.revision or ""))


@contextmanager
def _explained(location: str) -> Iterator[None]:
    """The client's own texts are left out, as they can quote the token or a signed URL."""
    try:
        yield
    except (errors.HfHubHTTPError, httpx2.HTTPStatusError) as error:
        status = error.response.status_code
        if error.response.is_server_error or status in (408, 429):
            raise SourceUnavailableError(f"{location}: the Hub answers {status}") from None
        raise InputError(f"{location}: {_refusal(error, status)}") from None
    except errors.OfflineModeIsEnabled:
        raise SourceUnavailableError(f"{location}: HF_HUB_OFFLINE is set") from None
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        raise InputError(f"{location}: the request could not be sent; check HF_TOKEN") from None
    except httpx2.HTTPError as error:
        cause = type(error).__name__
        raise SourceUnavailableError(f"{location}: the Hub does not answer ({cause})") from None
    except (errors.HfUriError, errors.HFValidationError):
        raise InputError(
            f"{location}: not of the form hf://datasets/ORG/NAME[@REVISION]/PATH"
        ) from None


def _refusal(error: Exception, status: int) -> str:
    match error:
        case errors.GatedRepoError():
            return "the repository is gated; accept its terms on the Hub, and set HF_TOKEN"
        case errors.RepositoryNotFoundError():
            return (
                "the Hub has no such repository, or it is private and needs HF_TOKEN "
                "(a dataset's location starts with hf://datasets/)"
            )
        case errors.RevisionNotFoundError():
            return "the repository has no such revision"
        case errors.EntryNotFoundError():
            return "not found"
    return f"the Hub refuses with {status}" + ("; check HF_TOKEN" if status in (401, 403) else "")
