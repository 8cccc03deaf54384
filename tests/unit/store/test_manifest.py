"""A manifest of more rows than are held at once."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reelcheck import digests
from reelcheck.store import layout, parquet
from reelcheck.store.backends import open_store
from reelcheck.store.manifest import Entry, Manifest, entries_in, rows_of

ENTRIES = [
    Entry(f"q{n // 2}", "m", f"view{n % 2}", f"key{n}", *ending)
    for n in range(25)
    for ending in [(f"object{n // 4}", None) if n % 7 else (None, "it failed")]
]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 8)


@pytest.fixture
def run(tmp_path):
    return layout.Namespace(open_store(str(tmp_path)), "default").run(f"trial@{'0' * 16}")


def as_the_release_wrote(entries):
    table = rows_of(entries).drop_columns("fault")
    table = table.replace_schema_metadata({"reelcheck.formatVersion": "1"})
    pq.write_table(table, sink := pa.BufferOutputStream(), row_group_size=11)
    return Manifest(bytes(sink.getvalue()))


@pytest.mark.parametrize("cut", [0, 1, 8, 9, 25])
def test_its_bytes_do_not_depend_on_how_the_rows_came(cut):
    parts = [rows_of(ENTRIES[:cut]), *rows_of(ENTRIES[cut:]).to_batches(3)]
    assert Manifest.of(parts) == Manifest.of([rows_of(ENTRIES)])


@pytest.mark.parametrize("write", [as_the_release_wrote, lambda e: Manifest.of([rows_of(e)])])
def test_every_way_to_read_gives_the_same_rows(write, run):
    digest = write(ENTRIES).seal(run)
    manifest = Manifest.read(run, digest)
    assert list(manifest.entries()) == ENTRIES
    assert list(entries_in(manifest.failed())) == ENTRIES[::7]
    columns = manifest.columns("fault", "object")
    assert columns.to_pydict() == rows_of(ENTRIES).select(["fault", "object"]).to_pydict()
    assert len(columns["object"].chunk(0).dictionary) == 7
    assert manifest.objects() == [f"object{n}" for n in range(7)]


@pytest.mark.parametrize("entries", [[], ENTRIES[:1], ENTRIES, ENTRIES * 3, ENTRIES[1:2] * 20])
def test_the_picks_digest_as_one_sorted_list_does(entries):
    """A tracker knows a result by this digest, so it may never change."""
    whole = sorted({entry.key: entry.object for entry in entries if entry.object}.items())
    picks = Manifest.of([rows_of(entries)]).picks()
    found = digests.around_list(digests.opening("a", "é"), picks, digests.closing(3))
    assert found == digests.of_values("a", "é", whole, 3)


def test_only_the_same_rows_keep_a_stored_manifests_folder(run):
    digest = as_the_release_wrote(ENTRIES).seal(run)
    changed = [*ENTRIES[:-1], replace(ENTRIES[-1], object="another")]
    others = [changed, ENTRIES[:24], ENTRIES[:16], [*ENTRIES, ENTRIES[0]], []]
    assert len({digest, *(Manifest.of([rows_of(rows)]).seal(run) for rows in others)}) == 6
    assert Manifest.of([rows_of(ENTRIES)]).seal(run) == digest
