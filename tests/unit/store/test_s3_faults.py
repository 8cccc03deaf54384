"""A passing fault of S3, KMS or STS is retried, and is never bad input or a dropped question."""

import threading
from types import SimpleNamespace

import pytest
from botocore.exceptions import EndpointConnectionError

from reelcheck.errors import InputError, SourceUnavailableError, StoreError, VideoError
from reelcheck.files import locations, s3
from reelcheck.files.versions import FileVersion, video_on_disk
from reelcheck.job.log import read_log
from reelcheck.job.progress import FINAL_REASONS
from reelcheck.store.backends import open_store
from tests.support.evaluations import sleeping_project
from tests.support.servers.minio import upload
from tests.support.servers.s3_front import BROKEN_BODY

PASSING = [
    (400, "ExpiredToken"),
    (400, "RequestTimeout"),
    (400, "KMS.ThrottlingException"),
    (400, "KMS.KeyUnavailableException"),
    (403, "RequestTimeTooSkewed"),
    (503, "SlowDown"),
]
THROTTLED, DENIED = (400, "KMS.ThrottlingException"), (403, "AccessDenied")


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "6")


@pytest.fixture
def video(bucket, front, tmp_path, monkeypatch):
    monkeypatch.setenv("REELCHECK_CACHE", str(tmp_path / "cache"))
    open_store(bucket).put("v.mp4", b"frames")
    uri = f"{bucket}/v.mp4"
    return FileVersion(uri, locations.fingerprint(uri), locations.checksum(uri))


def reads_of(video, tmp_path):
    uri, folder = video.location, locations.parent(video.location)
    return [
        (lambda: locations.fingerprint(uri).size, 6),
        (lambda: locations.names_in(folder), ["v.mp4"]),
        (lambda: locations.read_bytes(uri, 100), b"frames"),
        (lambda: video.download(tmp_path / "v") or (tmp_path / "v").read_bytes(), b"frames"),
    ]


def uses_of(store):
    return [
        (lambda: store.put("a", b"1"), None),
        (lambda: store.create("b", b"2"), True),
        (lambda: store.get("a"), b"1"),
        (store.list, ["a", "b"]),
        (lambda: store.delete("a"), None),
    ]


@pytest.mark.parametrize("fault", PASSING, ids=str)
def test_every_kind_of_request_outlasts_a_passing_fault(video, bucket, front, tmp_path, fault):
    for action, expected in reads_of(video, tmp_path) + uses_of(open_store(f"{bucket}/store")):
        front.fail(fault, times=1)
        assert action() == expected


@pytest.mark.parametrize("fault", PASSING[1:], ids=str)
def test_a_fault_that_lasts_is_an_outage_and_not_bad_input(video, bucket, front, tmp_path, fault):
    front.fault = lambda _: fault
    for action, _ in reads_of(video, tmp_path):
        with pytest.raises(SourceUnavailableError):
            action()
    with pytest.raises(StoreError, match=fault[1]) as outage:
        open_store(bucket).get("a")
    assert outage.value.reason not in FINAL_REASONS


@pytest.mark.parametrize(("fault", "tries"), [((503, "SlowDown"), 6), (None, 6), (THROTTLED, 3)])
def test_a_long_round_of_botocores_tries_is_not_repeated(bucket, front, monkeypatch, fault, tries):
    """Each try takes 20 s on this clock. Without a fault, its connection is refused."""
    sent = []

    def send(**_):
        sent.append(True)
        if not fault:
            raise EndpointConnectionError(endpoint_url=front.url)

    clock = SimpleNamespace(monotonic=lambda: 20 * len(sent), sleep=lambda _: None)
    monkeypatch.setattr(s3, "time", clock)
    front.fault = lambda _: fault
    s3.expect_to_work()
    s3.client().meta.events.register("before-send.s3", send)
    with pytest.raises(StoreError):
        open_store(bucket).get("a")
    assert len(sent) == tries


def test_a_body_that_breaks_off_is_fetched_again(video, bucket, front, tmp_path):
    stored = (lambda: open_store(bucket).get("v.mp4"), b"frames")
    for action, expected in [*reads_of(video, tmp_path), stored]:
        front.fail(BROKEN_BODY, 1, lambda request: request.method == "GET")
        assert action() == expected


@pytest.mark.parametrize("fault", [DENIED, (400, "InvalidRequest"), (400, "KMS.DisabledException")])
def test_a_refusal_is_bad_input_at_once_but_fails_no_question_later(video, front, fault):
    front.fault = lambda _: fault
    front.requests.clear()
    with pytest.raises(InputError, match=fault[1]):
        locations.fingerprint(video.location)
    assert [request.method for request in front.requests].count("GET") == 1
    with pytest.raises(SourceUnavailableError, match="Restore the access"), video_on_disk(video):
        pass


@pytest.mark.parametrize("fault", [(404, "NoSuchKey"), (403, "InvalidObjectState")])
def test_a_video_that_is_gone_or_archived_fails_only_its_questions(video, front, fault):
    front.fault = lambda request: request.method == "GET" and fault
    with pytest.raises(VideoError), video_on_disk(video):
        pass


@pytest.fixture
def without_keys(video, monkeypatch):
    """A new process, whose environment has no credentials."""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setattr(s3, "_has_worked", threading.Event())
    s3.client.cache_clear()


@pytest.mark.usefixtures("without_keys")
def test_a_user_without_credentials_is_told_at_once(video, bucket, caplog):
    first = s3.client()
    with pytest.raises(InputError, match="no AWS credentials were found; set AWS_PROFILE"):
        locations.fingerprint(video.location)
    with pytest.raises(StoreError, match="no AWS credentials were found"):
        open_store(bucket).list()
    assert "tried again" not in caplog.text
    assert s3.client() is first


def test_a_user_whose_token_has_expired_is_told_at_once(bucket, front):
    front.fault = lambda _: (400, "ExpiredToken")
    with pytest.raises(SourceUnavailableError, match=r"have expired \(ExpiredToken\); renew them"):
        locations.fingerprint(f"{bucket}/v.mp4")
    assert [request.method for request in front.requests].count("GET") == 1


@pytest.mark.usefixtures("without_keys")
@pytest.mark.parametrize("work", ["download", "store"])
def test_a_new_worker_waits_for_credentials_that_come_late(
    video, bucket, front, tmp_path, monkeypatch, work
):
    def arrive(*_):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", front.keys[0])
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", front.keys[1])

    monkeypatch.setattr(s3.logger, "warning", arrive)
    s3.expect_to_work()
    if work == "store":
        assert open_store(bucket).get("v.mp4") == b"frames"
    else:
        with video_on_disk(video) as path:
            assert path.read_bytes() == b"frames"


@pytest.mark.usefixtures("without_keys")
@pytest.mark.parametrize("code", ["Throttling", "IDPCommunicationError", "InvalidIdentityToken"])
def test_a_job_outlasts_a_fault_of_sts(video, front, tmp_path, monkeypatch, code):
    (tmp_path / "token").write_text("a-service-account-token")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/test")
    monkeypatch.setenv("AWS_RETRY_MODE", "standard")
    s3.expect_to_work()
    front.fail((400, code), 1 if code == "InvalidIdentityToken" else 7, lambda r: r.is_for_sts)
    assert locations.fingerprint(video.location) == video.fingerprint

    (tmp_path / "token").unlink()
    s3.client.cache_clear()
    with pytest.raises(SourceUnavailableError, match="token"):
        locations.fingerprint(video.location)


@pytest.mark.slow
def test_a_run_through_faults_drops_no_question(bucket, front, tmp_path, monkeypatch):
    monkeypatch.setenv("REELCHECK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REELCHECK_CACHE_GB", "0")  # so that each decoding downloads its video
    project = sleeping_project(tmp_path, videos=2)
    upload(tmp_path, f"{bucket}/data")
    project.store_uri, project.panel["maxFailedFraction"] = f"{bucket}/store", 0.9
    project.spec["report"] = {"thumbnails": 0}
    for row in project.rows:
        row["video"] = f"{bucket}/data/{row['video']}"

    def deny_once_scoring(progress):
        if progress.phase == "Scoring":
            front.fault = lambda request: request.path.endswith("v1.mp4") and DENIED

    with pytest.raises(SourceUnavailableError, match=r"v1\.mp4"):
        project.run(deny_once_scoring)
    assert (project.progress.reason, project.progress.calls.failed) == ("SourceUnavailable", 0)

    met = set()
    front.fault = lambda r: (key := (r.method, r.path)) not in met and (met.add(key) or THROTTLED)
    report = project.run()
    assert (report.calls.done, report.calls.failed, len(project.records())) == (4, 0, 4)
    texts = [entry.text for entry in read_log(project.namespace.history("trial"))[-1].entries]
    assert any("is tried again" in text and THROTTLED[1] in text for text in texts)
