"""`pilot-pool`, and the threshold for a risk limit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import binomtest

from reelcheck.reliability.pool import fit_pool
from reelcheck.reliability.responses import QuestionInfo, Response, Responses
from reelcheck.spec.target_check import PilotPool
from reelcheck.stats.threshold import choose_threshold
from tests.support.panels import QUICK, simulate
from tests.unit.reliability.test_check import predictions, selections


def test_the_pool_is_its_definition_with_missing_responses_and_unequal_options():
    random, subjects, given_lists, gold = np.random.default_rng(0), [], [], []
    for number in range(60):
        subjects.append(QuestionInfo(f"{number:02d}", "v", "pilot", size := 2 + number % 3))
        gold.append(random.integers(size))
        lists = softmax(3 * np.eye(size)[gold[-1]] + 4 * random.normal(size=(4, size)), axis=1)
        given_lists.append(
            {place: p for place, p in enumerate(lists) if place != number % 7 or not place}
        )
    names = [(model, view) for model in "mn" for view in ("base", "other")]
    responses = Responses.gather(
        subjects,
        [
            Response(subject.question_id, *names[place], p)
            for subject, lists in zip(subjects, given_lists, strict=True)
            for place, p in lists.items()
        ],
    )

    def shares(weights, lists):
        return softmax(sum(weights[i] * np.log(np.maximum(p, 1e-4)) for i, p in lists.items()))

    def loss(weights):
        pairs = zip(given_lists, gold, strict=True)
        penalty = 10 * ((weights - weights.mean()) ** 2).sum()
        return penalty - sum(np.log(shares(weights, lists)[right]) for lists, right in pairs)

    rows = np.arange(60)
    pool = fit_pool(responses, rows, np.array(gold), PilotPool())
    assert pool.weights == pytest.approx(minimize(loss, np.zeros(4)).x, abs=1e-4)
    answers = responses.answers(0)
    assert pool.score(responses, rows, answers) == pytest.approx(
        [shares(pool.weights, lists)[own] for lists, own in zip(given_lists, answers, strict=True)]
    )


@pytest.mark.slow
def test_extended_adds_the_pool_and_paper_only_reports_it(tmp_path):
    panel = simulate(videos=40, spread=0.2)
    paper = panel.check(tmp_path / "paper")
    extended = panel.check(tmp_path / "extended", QUICK.model_copy(update={"policy": "extended"}))
    assert "pilot-pool" in selections(extended) - selections(paper)
    pool = next(row for row in paper.studies.baselines if row.name == "pilot-pool")
    for name, model in extended.reliability.models.items():
        alone = paper.reliability.models[name].candidates["pilot-logistic"]
        assert model.candidates["pilot-logistic"].pilot_gain == alone.pilot_gain
        assert model.candidates["pilot-logistic"].lower_bound < alone.lower_bound
        assert model.selected != "pilot-pool" or model.gain == pytest.approx(pool.models[name])
    answers = [[row["answer"] for row in predictions(tmp_path / p)] for p in ("paper", "extended")]
    assert answers[0] == answers[1]


@pytest.mark.slow
def test_extended_leads_on_real_probabilities(shared_data):
    from benchmarks.policies import gains

    folder, cases = shared_data / "probabilities/mmbench", [("paper", 0.5), ("extended", 0.5)]
    found = np.array([gains(folder, split, cases) for split in range(3)])
    paper, extended = found.mean(axis=(0, 2))
    assert extended - paper > 3


def test_for_independent_answers_the_bound_is_clopper_and_pearsons():
    correct = np.arange(200) % 25 != 24
    correct[100:] = False
    found = choose_threshold(correct, -np.arange(200.0), np.arange(200), 0.13, 0.05)
    assert (found.score, found.coverage, found.risk) == (-99, 0.5, 0.04)
    exact = binomtest(4, 100, alternative="less").proportion_ci(0.95).high
    assert found.bound == pytest.approx(exact, rel=0.01)


def test_errors_that_share_a_video_count_for_less_and_the_first_failure_ends_the_search():
    score, video = np.tile(-np.arange(20.0), 20), np.repeat(np.arange(20), 20)
    assert choose_threshold(video != 0, score, np.arange(400), 0.12, 0.05).coverage == 1
    assert choose_threshold(video != 0, score, video, 0.12, 0.05) is None
    assert choose_threshold(score < 0, score, np.arange(400), 0.12, 0.05) is None


@given(st.integers(0, 999), st.floats(0.05, 0.6))
def test_a_threshold_keeps_whole_ties_and_a_looser_limit_keeps_more(seed, limit):
    random = np.random.default_rng(seed)
    score, video = random.integers(10, size=300) / 10, random.integers(30, size=300)
    correct = random.random(300) < 0.55 + score / 2
    found, looser = (choose_threshold(correct, score, video, r, 0.05) for r in (limit, limit + 0.1))
    if found:
        kept = score >= found.score
        assert (found.coverage, found.risk) == pytest.approx(
            (kept.mean(), 1 - correct[kept].mean())
        )
        assert found.risk < found.bound <= limit
        assert looser.coverage >= found.coverage


@pytest.mark.slow
def test_the_threshold_is_the_pilots_and_is_judged_on_the_test_half(tmp_path):
    panel, settings = simulate(per_video=8), QUICK.model_copy(update={"max_risk": 0.2})
    models = panel.check(tmp_path, settings).reliability.models
    for name, model in models.items():
        test = [r for r in predictions(tmp_path) if (r["model"], r["split"]) == (name, "test")]
        kept = [row["correct"] for row in test if row["score"] >= model.threshold.score]
        assert kept == [row["correct"] for row in test if row["accepted"]]
        expected = (len(kept) / len(test), 1 - np.mean(kept))
        assert (model.accepted.coverage, model.accepted.risk) == pytest.approx(expected)

    test = panel.ids("test")
    spoilt = [row | {"answer": "A"} if row["question_id"] in test else row for row in panel.labels]
    report = replace(panel, labels=spoilt).check(tmp_path, settings)
    assert report.reliability.models["m1"].threshold == models["m1"].threshold
    assert any("above the limit of 20%" in warning for warning in report.warnings)


@pytest.mark.slow
def test_it_is_said_when_no_threshold_qualifies(tmp_path):
    report = simulate(videos=24).check(tmp_path, QUICK.model_copy(update={"max_risk": 0.001}))
    assert any("No threshold qualifies for m1, m2, m3" in warning for warning in report.warnings)
    assert {row["accepted"] for row in predictions(tmp_path)} == {None}
