"""Downloads and checksums report their progress, and a Hub model's weights are fetched once."""

import hashlib
import io
import json
import subprocess
import sys
import zipfile
from urllib.parse import unquote

import pytest
from huggingface_hub import constants, try_to_load_from_cache

from reelcheck.errors import DiskError, InputError, SourceUnavailableError
from reelcheck.files import transfers
from reelcheck.files.archives.unpack import unpack_archives
from reelcheck.files.hub import download_file, download_weights
from reelcheck.files.sources import NoSuchFileError
from reelcheck.planning.checksums import checksum_videos, fingerprint_videos
from tests.unit.files.conftest import put

INDEX = json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}).encode()
NOT_LOADED = {
    "pytorch_model.bin": b"old",
    "consolidated.safetensors": b"copy",
    "onnx/model.safetensors": b"exported",
}


@pytest.fixture
def ended(monkeypatch):
    """Each transfer that has ended, as its description, its total and the bytes done."""
    seen = []

    class Active(list):
        def remove(self, transfer):
            seen.append((transfer.description, transfer.total_bytes, transfer.done_bytes))
            super().remove(transfer)

    monkeypatch.setattr(transfers, "active", Active())
    return seen


@pytest.fixture
def publish_model(hub, monkeypatch, tmp_path):
    """Publishes org/model and returns its commit. The Hub answers the HEAD requests of a model."""

    class Handler(hub.RequestHandlerClass):
        def do_HEAD(self):  # noqa: N802
            hub.requests.append(self.path)
            revision, _, name = unquote(self.path).partition("/resolve/")[2].partition("/")
            commit, files = hub.revisions["hf://org/model"][revision]
            if hub.failure or name not in files:
                code = {} if hub.failure else {"X-Error-Code": "EntryNotFound"}
                return self._send(hub.failure or 404, code)
            etag, size = hashlib.sha256(files[name]).hexdigest(), str(len(files[name]))
            return self._send(200, {"X-Repo-Commit": commit, "ETag": etag, "Content-Length": size})

    hub.RequestHandlerClass = Handler
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "huggingface"))
    return lambda files: hub.revisions[hub.publish(files, "hf://org/model")]["main"][0]


@pytest.mark.parametrize(
    ("loaded", "weight_bytes"),
    [
        ({"model.safetensors": b"weights"}, 7),
        ({"adapter_model.safetensors": b"lora"}, 4),
        ({"model.safetensors.index.json": INDEX, "1.safetensors": b"1", "2.safetensors": b"22"}, 3),
    ],
)
def test_only_the_weights_that_load_are_downloaded_and_only_once(
    hub, publish_model, ended, capfd, loaded, weight_bytes
):
    commit = publish_model(loaded | NOT_LOADED)
    download_weights("org/model", commit)
    assert sorted(hub.downloads) == sorted(loaded)
    assert all(try_to_load_from_cache("org/model", name, revision=commit) for name in loaded)
    assert ended == [("Downloading org/model", weight_bytes, weight_bytes)]
    assert capfd.readouterr() == ("", "")
    hub.requests.clear()
    download_weights("org/model", commit)
    download_file("org/model", next(iter(loaded)), commit)
    assert not hub.requests
    assert len(ended) == 1  # so nothing is shown for what is cached


@pytest.mark.parametrize(
    ("files", "status", "error"),
    [
        ({"model.safetensors": b"w"}, 503, SourceUnavailableError),
        ({"model.safetensors": b"w"}, 403, InputError),
        ({"model.safetensors.index.json": b"[]"}, None, InputError),
        ({"model.safetensors.index.json": INDEX}, None, NoSuchFileError),
    ],
)
def test_weights_that_cannot_be_had_raise_our_errors(hub, publish_model, files, status, error):
    commit, hub.failure = publish_model(files), status
    with pytest.raises(error, match="org/model") as caught:
        download_weights("org/model", commit)
    assert type(caught.value) is error


def test_a_cache_that_cannot_be_written_is_blamed(publish_model, tmp_path):
    commit = publish_model({"model.safetensors": b"w"})
    (tmp_path / "huggingface").write_text("not a folder")
    with pytest.raises(DiskError, match="HF_HOME"):
        download_weights("org/model", commit)


def test_offline_a_cached_file_is_found_and_another_is_absent(publish_model, monkeypatch):
    commit = publish_model({"adapter_config.json": b"{}"})
    path = download_file("org/model", "adapter_config.json", "main")
    assert path.parent.name == commit
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert download_file("org/model", "adapter_config.json", "main") == path
    with pytest.raises(NoSuchFileError, match="HF_HUB_OFFLINE"):
        download_file("org/model", "config.json", "main")


def test_a_plans_videos_are_one_transfer(publish, checksum_store, ended):
    root = publish({"a.txt": b"one", "b.txt": b"three"})  # the Hub lists no checksum for text
    checksum_videos(fingerprint_videos([f"{root}/a.txt", f"{root}/b.txt"]), {}, checksum_store)
    assert ended == [("Downloading videos" if "://" in root else "Checksumming videos", 8, 8)]


def test_a_video_that_is_not_cached_is_a_transfer(hub, checksum_store, ended):
    video = hub.publish({"a.mp4": b"video"}) + "/a.mp4"
    with checksum_videos(fingerprint_videos([video]), {}, checksum_store)[video].on_disk():
        assert ended[1:] == [("Downloading a.mp4", 5, 5), ("Checksumming a.mp4", 5, 5)]


def test_an_archive_is_a_transfer(tmp_path, ended):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.mp4", b"video")
    root, size = put({"a.zip": content.getvalue()}, str(tmp_path)), content.tell()
    list(unpack_archives([f"{root}/a.zip"], f"{root}/out"))
    assert ended == [("Unpacking a.zip", size, size)]


def test_planning_local_files_imports_no_client_or_codec(tmp_path):
    put({"q.csv": b"question_id,video,question,A,B\nq,a.mp4,?,x,y\n", "a.mp4": b"x"}, str(tmp_path))
    script = """
import sys
from reelcheck.planning import checkpoints, checksums, find_videos
from reelcheck.spec.dataset import Dataset
from reelcheck.store.backends import open_store

scan = find_videos.scan_dataset(Dataset(questions=sys.argv[1] + "/q.csv"), {}, None, [])
assert checksums.checksum_videos(scan.fingerprints, {}, open_store(sys.argv[1] + "/store"))
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert not {"av", "boto3", "huggingface_hub", "PIL"} & set(imported)
