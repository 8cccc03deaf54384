"""The index of records, against a model that keeps a list of calls and a dictionary of keys."""

import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck import digests
from reelcheck.calls.call import calls_of
from reelcheck.collect import panel_calls, stored_records
from reelcheck.collect.batches import StoredBatch
from reelcheck.collect.keys import ABSENT, KeyColumn, from_text, to_text
from reelcheck.collect.record_index import RecordIndex, missing_batches
from reelcheck.datasets.subtitles import Subtitles, Track
from reelcheck.models.types import Prompt
from reelcheck.results.report import Calls
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.probes import PROBES
from reelcheck.store import records
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Entry, Manifest
from tests.support.evaluations import Project
from tests.support.sleeping import scorer as sleeping

OPTIONS = [("cat", "dog"), ("dog", "cat"), ("cat", "dog", "owl"), ("cat", "none of the above")]
BLANK = records.Record(**dict.fromkeys(records.Record._fields))
TICKS = count()


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    """Models that share their weights, and so keys. With one frame, a probe is the base view."""
    folder = tmp_path_factory.mktemp("plans")
    one, other = (sleeping.write_model(folder / name, folder / "log") for name in "ab")
    writer = one | {"answer": "generate"}
    project = Project.create(folder, {}, videos=3, questions=3)
    project.panel["models"] = [
        *(one, other, one | {"name": "twin"}),
        *(writer | {"name": f"cap{cap}", "maxOutputTokens": cap} for cap in (20, 40)),
    ]
    dataset = project.document()["spec"]["dataset"]
    prompt = {"system": "Be brief.", "template": "Read: {subtitles}\n{question}\n{options}"}
    found = []
    for probes, frames, protocol in [
        ([], 2, {}),
        (PROBES, 2, {}),
        (["singleFrame", "rotations"], 1, {}),
        (PROBES, 3, {"prompt": prompt, "subtitleMode": "sampled"}),
    ]:
        project.panel |= {"probes": list(probes), "views": {"base": frames, "dense": 3}}
        prepared = project.prepare()
        fields = type(prepared.plan.dataset).model_validate(
            dataset | protocol | {"subtitles": True}
        )
        plan = prepared.plan.model_copy(update={"dataset": fields})
        found.append(replace(prepared, plan=plan))
    return found


def with_questions(prepared, chance):
    """So few texts and clips that many questions are the same call."""
    subtitles = [None, None, Subtitles(Track("1" * 64), 0.0), Subtitles(Track("2" * 64), 1.5)]
    questions = [
        replace(
            chance.choice(prepared.questions),
            question_id=f"q{number:02d}",
            prompt=Prompt(chance.choice(["Who?", "Où?"]), chance.choice(OPTIONS)),
            subtitles=chance.choice(subtitles),
        )
        for number in range(chance.randint(1, 8))
    ]
    return replace(prepared, questions=PlannedQuestions.of(questions))


class Model:
    """What an index should say, given what has become of each key."""

    def __init__(self, index, stored):
        questions = list(index.prepared.questions)
        self.calls = [c for r in index.roles.values() for q in questions for c in calls_of(r, q)]
        self.stored, self.made, self.failed = stored, set(), {}

    def due(self):
        """An answer's call is preferred to a probe's, and then the first."""
        due = {}
        for call in sorted(self.calls, key=lambda call: call.view.is_probe):
            if call.key not in self.stored and call.key not in self.failed:
                due.setdefault(call.key, call)
        return due

    def counts(self):
        counts, seen = {call.role: Counter() for call in self.calls}, set()
        for call in self.calls:
            if call.key in self.failed:
                counts[call.role]["failed"] += 1
            elif call.key in self.stored:
                counts[call.role]["made" if call.key in self.made - seen else "reused"] += 1
            seen.add(call.key)
        return {role: Calls(**own) for role, own in counts.items()}

    def entries(self):
        return [
            Entry(c.question_id, c.role, c.view.name, c.key, self.stored.get(c.key), *failure)
            for c in self.calls
            for failure in [self.failed.get(c.key, (None, None))]
        ]


def write(namespace, batch, calls):
    """A reply is cut off, and so serves no longer cap. Each object is newer than the last."""
    now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(TICKS))
    made = [BLANK._replace(key=call.key, created_at=now, truncated=True) for call in calls]
    return records.write_batch(namespace.records, batch.folder, made)


def served(keys):
    return [*keys, *(key.replace("-40", "-20") for key in keys)]


def attempt(index, namespace, in_store, chance, share):
    """Take this share of the index's batches to a random end, and check it after each."""
    model = Model(index, dict(in_store))
    assert index.planned == Counter(call.role for call in model.calls)
    assert index.planned_probes == Counter(c.role for c in model.calls if c.view.is_probe)
    batches, due = index.batches(), model.due()
    assert sorted(c for batch in batches for c in batch.calls) == sorted(due.values())
    assert index.to_make() == Counter(call.role for call in due.values())
    for batch in batches[: round(share * len(batches))]:
        assert len({call.clip for call in batch.calls}) == 1
        assert len({call.question_id for call in batch.calls}) <= 2
        calls = chance.sample(batch.calls, chance.randint(1, len(batch.calls)))
        name, keys = write(namespace, batch, calls), [call.key for call in calls]
        if (ending := chance.choice(["stored", "recovered", "another's"])) == "stored":
            index.batch_stored(replace(batch, calls=calls), StoredBatch(1, [], name))
        else:
            index.adopt_new(batch, [name], "made" if ending == "recovered" else "reused")
        model.stored |= dict.fromkeys(keys, name)
        model.made.update(keys if ending != "another's" else ())
        for key in served(keys):
            in_store.setdefault(key, name)
        rest = index.missing_part(batch)
        assert (rest.calls if rest else []) == [c for c in batch.calls if c.key not in keys]
        if rest:
            cause, fault = chance.choice(["this", "that"]), chance.choice([None, "video"])
            (index.batch_unreadable if fault else index.batch_failed)(rest, cause)
            model.failed |= dict.fromkeys((call.key for call in rest.calls), (cause, fault))
        assert index.calls == model.counts()
    failed_probes = (c.role for c in model.calls if c.view.is_probe and c.key in model.failed)
    assert index.failed_probes == Counter(failed_probes)
    assert list(index.failed_entries()) == [entry for entry in model.entries() if entry.failure]
    return model


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(panel_calls, "MAX_QUESTIONS_IN_A_BATCH", 2)
    monkeypatch.setattr(panel_calls, "BATCH_ROWS", 7)
    monkeypatch.setattr(stored_records, "_OBJECTS_FOR_A_TASK", 3)


@pytest.mark.parametrize("seed", range(12))
def test_an_interrupted_run_resumes_and_seals_as_the_model_does(plans, small_parts, tmp_path, seed):
    chance, namespace, in_store = random.Random(seed), namespace_in(tmp_path), {}
    prepared = with_questions(plans[seed % len(plans)], chance)
    attempt(RecordIndex(prepared, namespace), namespace, in_store, chance, share=0.5)
    index = RecordIndex(prepared, namespace)
    model = attempt(index, namespace, in_store, chance, share=1)
    manifest = Manifest.of(index.rows())
    assert list(manifest.entries()) == model.entries()

    # The next attempt keeps the manifest's picks, even where an older record would serve.
    run = namespace.history(prepared.plan.name).run(prepared.digest)
    run.set_finished(manifest.seal(run))
    index = RecordIndex(prepared, namespace)
    model = attempt(index, namespace, in_store | model.stored, chance, share=1)
    assert list(Manifest.of(index.rows()).entries()) == model.entries()


@pytest.mark.parametrize("seed", range(8))
def test_a_suite_makes_each_key_once_and_loads_each_model_once(plans, small_parts, tmp_path, seed):
    chance, namespace = random.Random(seed), namespace_in(tmp_path)
    indexes = [RecordIndex(with_questions(plans[seed % 3], chance), namespace) for _ in range(3)]
    counted = sum(index.to_make(indexes[:place]).total() for place, index in enumerate(indexes))
    work = [(index, batch) for index, batches in missing_batches(indexes) for batch in batches]
    turns = [batch.role.key for _, batch in work]
    assert turns == sorted(turns, key=turns.index)
    stored = {}
    for number, (index, batch) in enumerate(work):
        index.batch_stored(batch, StoredBatch(1, [], name := f"object{number}"))
        keys = [call.key for call in batch.calls]
        assert stored.keys().isdisjoint(keys)
        stored |= dict.fromkeys(keys, name)
    assert len(stored) == counted == sum(c.made for i in indexes for c in i.calls.values())
    for index in indexes:
        index.adopt_from(other for other in indexes if other is not index)
        assert list(Manifest.of(index.rows()).entries()) == Model(index, stored).entries()


def test_what_a_rival_stores_meanwhile_is_opened_once(plans, small_parts, tmp_path, monkeypatch):
    first = plans[1].questions[0]
    questions = [
        replace(first, question_id=f"q{n}", prompt=Prompt(f"Who is {n}?", OPTIONS[0]))
        for n in range(8)
    ]
    prepared = replace(plans[1], questions=PlannedQuestions.of(questions))
    index = RecordIndex(prepared, namespace := namespace_in(tmp_path))
    blind = [batch for batch in index.batches() if batch.is_blind and batch.role.name == "b"]
    names = [write(namespace, batch, batch.calls) for batch in blind]
    opened, keys_in = [], records.keys_in
    monkeypatch.setattr(records, "keys_in", lambda *args: opened.append(args[1]) or keys_in(*args))
    for done, batch in enumerate(blind, 1):
        index.adopt_new(batch, names)
        assert (index.missing_part(batch), index.calls["b"]) == (None, Calls(reused=2 * done))
    assert (len(names), sorted(opened)) == (4, sorted(names))


@given(st.lists(st.text() | st.floats() | st.none(), min_size=1), st.text(), st.lists(st.text()))
def test_a_key_made_in_two_parts_is_the_digest_of_all_its_values(shown, text, options):
    parts = digests.opening(*shown) + digests.closing_texts(text, options)
    assert digests.of_bytes(parts) == digests.of_values(*shown, text, options)


def namespace_in(folder):
    return Namespace(open_store(str(folder)), "default")


KEYS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["00" * 31, "00" * 30 + "ff", "ff" * 31]),
    st.sampled_from(["00", "01", "ff"]),
    st.sampled_from(["", "-1", "-300"]),
)


@given(st.lists(KEYS), st.lists(KEYS))
def test_keys_that_begin_alike_are_told_apart(held, sought):
    column = KeyColumn(from_text(held))
    assert column.find(from_text(sought)).tolist() == [
        held.index(key) if key in held else ABSENT for key in sought
    ]
    pairs = zip(*column.repeats_of(np.arange(len(held))), strict=True)
    assert dict(pairs) == {row: held.index(k) for row, k in enumerate(held) if held.index(k) < row}
    for key in held:
        assert to_text(from_text([key]), records.split_cap(key)[1]) == [key]
