"""Files and model weights on the Hugging Face Hub.

The Hub's client takes a while to import, so each function imports what it needs of it.
"""

import json
import posixpath
import re
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from http import HTTPStatus
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from reelcheck.errors import DiskError, InputError, SourceUnavailableError
from reelcheck.files import kept
from reelcheck.files.ranged import open_ranged
from reelcheck.files.sources import Entries, Fingerprint, NoSuchFileError
from reelcheck.files.transfers import Transfer, tracked

if TYPE_CHECKING:
    from huggingface_hub import HfUri

_COMMIT = re.compile("[0-9a-f]{40}")
_SHA256 = re.compile("[0-9a-f]{64}")
_TIMEOUT_SECONDS = 60
# How long a branch's listing, and a failure to list, are reused.
_BRANCH_SECONDS = 60
_FAILURE_SECONDS = 5
# Past this many subfolders, listing their parent recursively takes fewer requests.
_FEW_FOLDERS = 32
_PARALLEL_SHARDS = 8
# transformers and PEFT load the first of these that a repository has.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "adapter_model.safetensors",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "adapter_model.bin",
)
_listing_lock = threading.Lock()


def pin(location: str) -> str:
    """The same location, with its branch or tag replaced by a full commit."""
    from huggingface_hub import HfApi

    with _parsed(location) as uri:
        if _is_commit(uri):
            return location
        found = HfApi().repo_info(
            uri.id,
            revision=uri.revision or "main",
            repo_type=uri.type,
            timeout=_TIMEOUT_SECONDS,
            expand=["sha"],  # type: ignore[arg-type]  # declared as one item, and used as a list
        )
        return replace(uri, revision=found.sha).to_uri()


def fingerprint(location: str) -> Fingerprint:
    with _parsed(location) as uri:
        folder, name = posixpath.split(uri.path_in_repo)
        entries = _entries(replace(uri, path_in_repo=folder))
    if found := entries.get(name):
        return found
    cause = "not a file" if name in entries or not name else "not found"
    raise NoSuchFileError(f"{location}: {cause}")


def entries_in(folder: str) -> Entries:
    with _parsed(folder) as uri:
        return _entries(uri)


def open_file(location: str) -> BinaryIO:
    pinned = pin(location)  # so that every request reads the same bytes
    with suppress(OSError):
        return kept.path_of(pinned).open("rb")
    return open_ranged(partial(blocks, pinned), lambda: fingerprint(pinned).size)


def keep_on_this_node(pinned: str) -> None:
    """Download a small file, or those of a folder, unless `open_file` already has a copy."""
    files = {f"{pinned}/{name}": found for name, found in entries_in(pinned).items() if found}
    for file, found in (files or {pinned: fingerprint(pinned)}).items():
        copy = kept.path_of(file)
        if not (copy.is_file() and copy.stat().st_size == found.size):
            with open_ranged(partial(blocks, file), partial(int, found.size)) as stream:
                kept.keep(file, stream.read())


def download_file(repo_id: str, name: str, revision: str) -> Path:
    """Bring one file of a model into the Hugging Face cache, and return its path there."""
    if _is_cached(repo_id, revision, name):
        return Path(_download(repo_id, revision, Transfer("", None), name))
    with tracked(f"Downloading {name} of {repo_id}") as transfer:
        return Path(_download(repo_id, revision, transfer, name))


def download_weights(repo_id: str, commit: str) -> None:
    """Bring the weights that loading a model or an adapter would fetch into the Hugging Face cache.

    No request is made when they are cached. A repository with no weights under the usual names is
    left for the loader to explain.
    """
    is_cached = partial(_is_cached, repo_id, commit)
    look_up = partial(_download, repo_id, commit, Transfer("", None))
    for name in [*filter(is_cached, _WEIGHTS), *_WEIGHTS]:
        with suppress(NoSuchFileError):
            look_up(name, dry_run=True)
            break
    else:
        return
    files = _shards_in(Path(look_up(name)), repo_id) if name.endswith(".json") else [name]
    if missing := [file for file in files if not is_cached(file)]:
        # Unlike an executor's threads, these do not hold up the exit after Ctrl-C.
        with ThreadPool(_PARALLEL_SHARDS) as pool:
            size = sum(file.file_size for file in pool.map(partial(look_up, dry_run=True), missing))
            with tracked(f"Downloading {repo_id}", size) as transfer:
                pool.map(partial(_download, repo_id, commit, transfer), missing)


def _is_cached(repo_id: str, revision: str, name: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(repo_id, name, revision=revision), str)


def _shards_in(index: Path, repo_id: str) -> list[str]:
    try:
        return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{repo_id}: its {index.name} lists no weights") from error


def _download(repo_id: str, revision: str, transfer: Transfer, name: str, **options: Any) -> Any:
    """Call `hf_hub_download`, with our errors, and with `transfer` in place of its progress bar."""
    from huggingface_hub import errors, hf_hub_download
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, **_: object) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            transfer.advance(int(n or 0))

        def update_transfer(self, *_: object, **__: object) -> None:
            """Without these two methods, a Xet download would count its bytes on two bars."""

        set_transfer_postfix_str = update_transfer

    subject = f"{name} of {repo_id}@{revision}"
    try:
        with _explained(subject):
            try:
                return hf_hub_download(repo_id, name, revision=revision, tqdm_class=Bar, **options)
            except errors.LocalEntryNotFoundError as error:
                # The client reports a failed request as a miss in its cache, with the cause below.
                if isinstance(error.__cause__, errors.OfflineModeIsEnabled):
                    cause = "not in the Hugging Face cache, and HF_HUB_OFFLINE is set"
                    raise NoSuchFileError(f"{subject}: {cause}") from None
                raise error.__cause__ or error from None
    except (OSError, RuntimeError, errors.XetDownloadError) as error:  # Xet raises RuntimeError
        if isinstance(error, OSError) and error.strerror:
            cause = f"the Hugging Face cache cannot be written ({error.strerror})"
            raise DiskError(f"{subject}: {cause}; make room, or set HF_HOME") from None
        cause = type(error).__name__
        raise SourceUnavailableError(f"{subject}: the download failed ({cause})") from None


def blocks(location: str, start: int, stop: int | None = None) -> Generator[bytes]:
    """Yield a file's bytes from `start` up to `stop`, or to its end, from one request."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff

    with _parsed(location) as uri:
        url = hf_hub_url(uri.id, uri.path_in_repo, repo_type=uri.type, revision=uri.revision)
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        if is_range := bool(start or stop):
            headers["Range"] = f"bytes={start}-{stop - 1 if stop else ''}"
        with http_stream_backoff("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as reply:
            if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            hf_raise_for_status(reply)
            # A server may answer a range that covers all of a file as if there were none.
            is_all = not start and reply.headers.get("Content-Length") == str(stop)
            expected = HTTPStatus.PARTIAL_CONTENT if is_range else HTTPStatus.OK
            if reply.status_code != expected and not is_all:
                raise SourceUnavailableError(f"{location}: the Hub sent other bytes than asked for")
            yield from reply.iter_bytes()


class _Tree:
    """The folders of one revision of a repository. Each is listed at most once."""

    def __init__(self, repo: "HfUri") -> None:
        self._repo = repo
        self._folders: dict[str, Entries] = {}
        self._subfolders_listed: Counter[str] = Counter()
        self._failure: tuple[float, Exception] | None = None

    def entries(self, folder: str) -> Entries:
        if folder not in self._folders:
            parent, name = posixpath.split(folder)
            if folder and self.entries(parent).get(name, "absent") is not None:
                return {}
            self._subfolders_listed[parent] += 1
            recursive = self._subfolders_listed[parent] > _FEW_FOLDERS
            self._list(parent if recursive else folder, recursive)
        return self._folders.get(folder, {})

    def _list(self, folder: str, recursive: bool) -> None:
        # Otherwise each video of a table would ask again, and wait through the retries again.
        if self._failure and time.monotonic() < self._failure[0] + _FAILURE_SECONDS:
            raise self._failure[1].with_traceback(None)
        try:
            self._folders |= self._fetch(folder, recursive)
        except Exception as error:
            self._failure = time.monotonic(), error
            raise

    def _fetch(self, folder: str, recursive: bool) -> dict[str, Entries]:
        from huggingface_hub import HfApi, RepoFile

        repo, folders = self._repo, dict[str, Entries]({folder: {}})
        hides_checksums = False
        for item in HfApi().list_repo_tree(
            repo.id, folder, recursive=recursive, revision=repo.revision, repo_type=repo.type
        ):
            parent, name = posixpath.split(item.path)
            found = None
            if isinstance(item, RepoFile):
                found = Fingerprint(f"git:{item.blob_id}", item.size)
                if item.lfs and _SHA256.fullmatch(checksum := item.lfs.sha256):
                    found = Fingerprint(f"sha256:{checksum}", item.size, checksum)
                elif item.lfs:
                    hides_checksums = True
            folders.setdefault(parent, {})[name] = found
        if hides_checksums:  # anyone may list a gated repository, but sees stars for its checksums
            HfApi().auth_check(repo.id, repo_type=repo.type)
        return folders


def _entries(folder: "HfUri") -> Entries:
    age = 0 if _is_commit(folder) else time.monotonic() // _BRANCH_SECONDS
    with _listing_lock:
        return _tree(replace(folder, path_in_repo=""), age).entries(folder.path_in_repo)


@lru_cache(maxsize=32)
def _tree(repo: "HfUri", _age: float) -> _Tree:
    return _Tree(repo)


def _is_commit(uri: "HfUri") -> bool:
    return bool(_COMMIT.fullmatch(uri.revision or ""))


@contextmanager
def _parsed(location: str) -> Iterator["HfUri"]:
    """Give a location's parts, and turn the client's errors in the block into ours."""
    from huggingface_hub import parse_hf_uri

    with _explained(location):
        yield parse_hf_uri(location)


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    """Turn the client's errors into ours. Its texts are left out, as they can quote the token."""
    import httpx2
    from huggingface_hub import errors

    try:
        yield
    except errors.RemoteEntryNotFoundError:
        raise NoSuchFileError(f"{subject}: not found") from None
    except errors.GatedRepoError:
        cause = "the repository is gated; accept its terms on the Hub, and set HF_TOKEN"
        raise InputError(f"{subject}: {cause}") from None
    except errors.RepositoryNotFoundError:
        cause = "the Hub has no such repository, or it is private and needs HF_TOKEN"
        hint = " (a dataset's location starts with hf://datasets/)" if "://" in subject else ""
        raise InputError(f"{subject}: {cause}{hint}") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{subject}: the repository has no such revision") from None
    except (errors.HfHubHTTPError, httpx2.HTTPStatusError) as error:
        status = error.response.status_code
        if error.response.is_server_error or status in (408, 429):
            raise SourceUnavailableError(f"{subject}: the Hub answers {status}") from None
        hint = "; check HF_TOKEN" if status in (401, 403) else ""
        raise InputError(f"{subject}: the Hub refuses with {status}{hint}") from None
    except errors.OfflineModeIsEnabled:
        raise SourceUnavailableError(f"{subject}: HF_HUB_OFFLINE is set") from None
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        raise InputError(f"{subject}: the request could not be sent; check HF_TOKEN") from None
    except httpx2.HTTPError as error:
        cause = type(error).__name__
        raise SourceUnavailableError(f"{subject}: the Hub does not answer ({cause})") from None
    except (errors.HfUriError, errors.HFValidationError):
        form = "hf://datasets/ORG/NAME[@REVISION]/PATH" if "://" in subject else "ORG/NAME"
        raise InputError(f"{subject}: not of the form {form}") from None
