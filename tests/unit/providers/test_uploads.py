import pytest

from reelcheck.providers.types import Request, VideoProvider
from tests.support.clips import write_clip
from tests.support.servers.vendors import Trouble, Verbatim, files, gemini
from tests.unit.providers.asking import QUESTION, error_of, provider_for

IDENTITY = "0123456789abcdef" * 4
NAME = f"files/{IDENTITY[:40]}"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "café 声.mp4")


@pytest.fixture
def provider(vendors):
    return provider_for("gemini")


def answer_in_turn(vendors, method, *responses):
    """None lets a request through, as are all those after the last response."""
    waiting = list(responses)
    vendors.intercept = lambda r: waiting.pop(0) if waiting and r.method == method else None


def test_a_clip_is_uploaded_once_and_deleted(vendors, provider, clip):
    assert isinstance(provider, VideoProvider)
    upload = provider.upload(clip, "video/mp4", IDENTITY)
    assert provider_for("gemini").upload(clip, "video/mp4", IDENTITY) == upload
    assert (upload.name, upload.mime_type) == (NAME, "video/mp4")
    assert (vendors.uploads, vendors.files[NAME].state) == ([clip.read_bytes()], "ACTIVE")
    provider.delete(IDENTITY)
    provider.delete(IDENTITY)
    assert vendors.files == {}


def test_a_large_clip_reaches_an_endpoint_in_chunks(vendors, clip, tmp_path):
    large = tmp_path / "large.mp4"
    large.write_bytes(clip.read_bytes() + bytes(9 * 2**20))
    provider = provider_for("gemini", endpoint=vendors.url, apiKeyEnv="GOOGLE_API_KEY")
    provider.upload(large, "video/mp4", IDENTITY)
    assert vendors.uploads == [large.read_bytes()]
    assert [request.key for request in vendors.requests if "sessions" in request.path] == ["", ""]


def test_an_expired_clip_is_media_gone_and_can_be_uploaded_again(vendors, provider, clip):
    request = Request(QUESTION, provider.upload(clip, "video/mp4", IDENTITY))
    vendors.files.clear()
    error = error_of(provider.ask, request)
    assert (error.fault, error.may_be_billed) == ("media-gone", False)
    provider.upload(clip, "video/mp4", IDENTITY)
    assert provider.ask(request).text == "Answer: A"


@pytest.mark.parametrize(
    ("fate", "cause"), [("FAILED", "could not be processed"), ("PROCESSING", "still PROCESSING")]
)
@pytest.mark.slow
def test_an_upload_that_never_becomes_usable_is_rejected_and_deleted(vendors, clip, fate, cause):
    vendors.upload_fate = fate
    provider = provider_for("gemini", timeoutSeconds=2)
    error = error_of(provider.upload, clip, "video/mp4", IDENTITY)
    assert (error.fault, error.may_be_billed) == ("rejected", False)
    assert cause in error.message
    assert (len(vendors.uploads), vendors.files) == (1, {})


def test_another_workers_upload_of_the_same_clip_is_used(vendors, provider, clip):
    theirs = provider.upload(clip, "video/mp4", IDENTITY)
    answer_in_turn(vendors, "GET", files.ABSENT)
    assert provider.upload(clip, "video/mp4", IDENTITY) == theirs
    assert len(vendors.uploads) == 1


def test_a_name_that_cannot_be_used_again_is_left_to_the_server(vendors, provider, clip):
    answer_in_turn(vendors, "POST", files.TAKEN)
    upload = provider.upload(clip, "video/mp4", IDENTITY)
    assert list(vendors.files) == [upload.name] != [NAME]


def test_a_failed_poll_does_not_end_the_wait(vendors, provider, clip):
    answer_in_turn(vendors, "GET", None, gemini.refuse(Trouble.OVERLOADED), Verbatim(200, {}))
    assert provider.upload(clip, "video/mp4", IDENTITY).name == NAME


@pytest.mark.parametrize(
    ("method", "responses", "fault"),
    [
        ("POST", [gemini.over_quota("FileStorageBytesPerProject")], "throttled"),
        ("POST", [Verbatim(200, {})], "transient"),
        ("POST", [None, gemini.refuse(Trouble.OVERLOADED)], "transient"),
        ("GET", [None, files.ABSENT], "transient"),
        ("GET", [gemini.refuse(Trouble.WRONG_KEY)], "fatal"),
    ],
)
def test_an_error_in_an_upload_costs_nothing(vendors, provider, clip, method, responses, fault):
    answer_in_turn(vendors, method, *responses)
    error = error_of(provider.upload, clip, "video/mp4", IDENTITY)
    assert (error.fault, error.may_be_billed) == (fault, False)


def test_an_unreadable_clip_is_rejected(provider, tmp_path):
    assert error_of(provider.upload, tmp_path / "no.mp4", "video/mp4", IDENTITY).fault == "rejected"


def test_a_failed_deletion_is_reported(vendors, provider, clip):
    provider.upload(clip, "video/mp4", IDENTITY)
    answer_in_turn(vendors, "DELETE", gemini.refuse(Trouble.OVERLOADED))
    assert error_of(provider.delete, IDENTITY).fault == "transient"
