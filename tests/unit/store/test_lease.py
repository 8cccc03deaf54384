import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from reelcheck.store import lease as leases
from reelcheck.store.lease import Heartbeat, Lease, LeaseLostError
from tests.support.servers.processes import eventually


@pytest.mark.slow
def test_racing_drivers_hold_the_lease_one_after_another(store):
    events = []

    def drive(_):
        with Lease(store) as lease:
            events.append(lease.epoch)
            time.sleep(0.1)
            events.append(lease.epoch)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(drive, range(3)))
    assert events == [1, 1, 2, 2, 3, 3]


@pytest.mark.slow
def test_a_live_holder_keeps_the_lease_past_its_term(store, monkeypatch):
    monkeypatch.setenv(leases.TERM_VARIABLE, "3")

    def beats():
        return Heartbeat.model_validate_json(store.get("00000001.json")).beat

    with ThreadPoolExecutor() as pool:
        with Lease(store):
            rival = Lease(store)
            taken = pool.submit(rival.__enter__)
            eventually(lambda: beats() > 8)
            assert not taken.done()
        assert taken.result().epoch == 2
        rival.__exit__(None, None, None)


def test_the_lease_of_a_dead_driver_lapses(store, monkeypatch):
    monkeypatch.setenv(leases.TERM_VARIABLE, "0.3")
    store.create("00000007.json", Heartbeat(holder="gone").to_bytes())
    waited_for = []
    with Lease(store, waited_for.append) as lease:
        assert (lease.epoch, waited_for) == (8, ["gone"])


def test_a_holder_that_was_overtaken_stops(store, monkeypatch):
    monkeypatch.setenv(leases.TERM_VARIABLE, "0.3")
    with Lease(store) as lease:
        lease.check()
        store.create("00000002.json", Heartbeat(holder="rival").to_bytes())
        with pytest.raises(LeaseLostError):
            eventually(lease.check)


def test_an_outage_does_not_count_towards_the_term(store, monkeypatch):
    store.create("00000001.json", Heartbeat(holder="alive").to_bytes())
    clock, looks, listed = [0], [], type(store).list

    def look(self):
        clock[0] += 40 if len(looks) == 1 else 1
        looks.append(clock[0])
        return listed(self)

    monkeypatch.setattr(type(store), "list", look)
    monkeypatch.setattr(leases, "time", SimpleNamespace(monotonic=lambda: clock[0], sleep=float))
    with Lease(store):
        assert looks[-1] - looks[1] > leases.TERM_SECONDS


def test_a_variable_sets_the_term(store, monkeypatch):
    store.create("00000001.json", Heartbeat(holder="gone").to_bytes())
    monkeypatch.setattr(leases, "TERM_SECONDS", None)
    monkeypatch.setenv(leases.TERM_VARIABLE, "0.2")
    with Lease(store) as lease:
        assert lease.epoch == 2


def test_a_truncated_lease_lapses(store, monkeypatch):
    monkeypatch.setenv(leases.TERM_VARIABLE, "0.3")
    store.create("00000001.json", b'{"holder": "go')
    with Lease(store) as lease:
        assert lease.epoch == 2
