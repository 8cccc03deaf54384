"""What is paid for is not paid for again because of the store."""

import json
from types import SimpleNamespace

import pyarrow as pa
import pytest

from reelcheck import digests
from reelcheck.errors import NewerFormatError, StoreError
from reelcheck.store import parquet, records, replies
from reelcheck.store.backends import open_store


@pytest.mark.parametrize("outage_seconds", [590, 610])
def test_a_reply_outwaits_ten_minutes_of_a_stores_outage(monkeypatch, outage_seconds):
    waits, created = [], []

    def create(name, content):
        if sum(waits) < outage_seconds:
            raise StoreError("down")
        created.append(name)

    monkeypatch.setattr(replies, "time", SimpleNamespace(sleep=waits.append))
    store, reply = SimpleNamespace(create=create), SimpleNamespace(key="k", to_bytes=bytes)
    if outage_seconds < 600:
        assert [replies.write_reply(store, reply)] == created
    else:
        with pytest.raises(StoreError):
            replies.write_reply(store, reply)


def test_replies_in_a_newer_format_stop_the_run(project, vendors):
    project.rows = project.rows[:1]
    project.run()
    store = project.namespace.history("trial").replies
    name = store.list()[0]
    newer = json.dumps(json.loads(store.get(name)) | {"formatVersion": 2}).encode()
    store.put(f"{replies.key_of(name)}/{digests.short(digests.of_bytes(newer))}.json", newer)
    with pytest.raises(NewerFormatError, match="upgrade"):
        project.run()
    assert len(vendors.calls) == 3


def test_records_in_a_newer_format_are_not_taken_as_damaged(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(parquet, "_VERSION", b"2")
        content = parquet.to_bytes(pa.table({"key": ["k"]}))
    store, key = open_store(str(tmp_path)), f"{digests.of_bytes(content)}.parquet"
    store.put(key, content)
    with pytest.raises(NewerFormatError):
        list(records.read_batches(store, [key], ["key"]))
