"""Routing by the checked score."""

import pytest

from reelcheck.errors import BudgetReachedError, InputError, ReelcheckError
from reelcheck.pipeline import finish
from reelcheck.store import layout
from tests.support.commands import reelcheck
from tests.support.scripts import GEMINI, thing
from tests.support.simulated import QUICK, Simulated


@pytest.fixture
def project(tmp_path, fake_models, vendors):
    project = Simulated.on(tmp_path, fake_models["b"], videos=20, per_video=6)
    project.spec["targetCheck"] = QUICK | {"policy": "extended"}
    resolver = {"provider": "anthropic", "model": "claude-opus-4-8", "frames": 1}
    project.spec["routing"] = {"trigger": {"model": "a", "share": 0.25}, "resolver": resolver}
    vendors.script = lambda call: f"Answer: {'ABC'[thing(call) % 3]}" if thing(call) % 9 else "Hm."
    return project


def own_rows(project):
    rows = [row for row in project.result_rows(layout.PREDICTIONS) if row["model"] == "a"]
    return sorted(rows, key=lambda row: row["score"])


def asked(vendors):
    return sorted(f"q{thing(call):02d}" for call in vendors.calls)


def accuracy_with(rows, routed):
    """The resolver is right, but gives no letter on every ninth question."""
    mended = {row["question_id"] for row in routed if int(row["question_id"][1:]) % 9}
    return sum(row["correct"] or row["question_id"] in mended for row in rows) / len(rows)


@pytest.mark.slow
def test_the_least_reliable_share_is_routed_and_the_curves_go_as_far_as_replies_do(
    project, vendors, tmp_path, monkeypatch
):
    assert "About 30 calls to make" in reelcheck("plan", project.write(), "--store", tmp_path).out
    report, rows = project.run(), own_rows(project)
    assert report.reliability.models["a"].selected != "original"
    assert asked(vendors) == sorted(row["question_id"] for row in rows[:30])
    test, found = [row for row in rows if row["split"] == "test"], report.escalation
    assert found.change.before == report.reliability.models["a"].accuracy
    assert found.change.after == pytest.approx(accuracy_with(test, rows[:30]))
    assert found.curves["score"][-1].accuracy == pytest.approx(found.change.after)
    assert found.curves["random"][-1].share < found.curves["score"][-1].share
    assert [found.resolver.cost_usd, report.charged_usd] == pytest.approx([vendors.bill] * 2)
    assert any("the own answer stands" in warning for warning in report.warnings)

    with monkeypatch.context() as patch:
        patch.setattr(finish, "decide_and_seal", None)
        assert project.run().calls.made == 0

    project.spec["routing"]["trigger"]["share"] = 1
    project.run()
    project.spec["routing"]["trigger"]["share"] = 0.25
    again = project.run().escalation
    assert len(asked(vendors)) == len(set(asked(vendors))) == 120
    assert (again.change, again.resolver) == (found.change, found.resolver)
    by_confidence = sorted(test, key=lambda row: row["original_score"])
    for way, order in (("score", test), ("confidence", by_confidence)):
        assert [point.accuracy for point in again.curves[way]] == pytest.approx(
            [accuracy_with(test, order[:count]) for count in range(0, 61, 3)]
        )
    first, middle, last = (point.accuracy for point in again.curves["random"][::10])
    assert middle == pytest.approx((first + last) / 2)
    store = ("--store", project.store.uri)
    assert reelcheck("report", "trial", *store, "--output", tmp_path / "out").code == 0
    assert [reelcheck("verify", run, *store).code for run in ("trial", tmp_path / "out")] == [0, 0]


@pytest.mark.slow
def test_baselines_are_paid_for_but_change_no_routed_answer(project, vendors):
    project.spec["routing"]["trigger"]["baselines"] = True
    found, rows = project.run().escalation, project.result_rows(layout.ESCALATION)
    assert 30 == found.sent == found.resolver.replies < len(vendors.calls) <= 90
    assert all(row["answer"] == row["own"] for row in rows if not row["sent"])
    assert min(curve[-1].share for curve in found.curves.values()) > 0.1


@pytest.mark.parametrize("limit", [0.3, 0.001])
@pytest.mark.slow
def test_without_a_share_the_deferred_answers_are_routed(project, vendors, limit):
    del project.spec["routing"]["trigger"]["share"]
    project.spec["targetCheck"]["maxRisk"] = limit
    report = project.run()
    deferred = sorted(row["question_id"] for row in own_rows(project) if row["accepted"] is False)
    assert (asked(vendors), bool(deferred)) == (deferred, limit == 0.3)
    assert bool(deferred) != ("has no threshold" in report.escalation.verdict)


@pytest.mark.slow
def test_the_choice_opens_no_test_label_and_a_budget_pauses_it(project, vendors, monkeypatch):
    from reelcheck.runs import sealing

    opened, open_labels = [], sealing.open_labels
    monkeypatch.setattr(sealing, "open_labels", lambda *a: opened.append(a[1]) or open_labels(*a))
    project.spec["routing"]["budgetUSD"] = 0.46
    with pytest.raises(BudgetReachedError):
        project.run()
    assert (opened, 0 < len(vendors.calls) < 30) == ([layout.PILOT_LABELS], True)
    project.spec["routing"]["budgetUSD"] = 100
    project.run()
    assert len(vendors.calls) == 30


def test_a_wrong_key_shows_before_any_scoring(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "wrong")
    with pytest.raises(ReelcheckError, match="key"):
        project.run()
    assert not project.record_files()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"trigger": {"model": "c", "share": 0.1}}, "the panel has no model c"),
        ({"trigger": {"model": "a"}}, "needs a share"),
        ({"primary": GEMINI | {"samples": 5}}, "give one of them"),
    ],
)
def test_a_trigger_that_cannot_work_is_refused(project, fields, cause):
    project.spec["routing"] |= fields
    with pytest.raises(InputError, match=cause):
        project.evaluation()
