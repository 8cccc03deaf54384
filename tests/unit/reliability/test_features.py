from statistics import mean, pstdev

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from reelcheck.reliability.features import feature_matrix, response_features
from reelcheck.reliability.responses import QuestionInfo, Response, Responses

MODELS, VIEWS = ("a", "b", "c"), ("base", "dense", "reversed", "shifted")


def plain_features(lists, own):
    """The method's table, one question at a time."""
    p = lists[own, "base"]
    answer = int(np.argmax(p))

    def h(q):
        return entropy(q) / np.log(len(q))

    def js(q):
        return jensenshannon(p, q, base=2) ** 2

    def panel(view):
        members = [lists[model, view] for model in MODELS if (model, view) in lists]
        if not members:
            return [0, 0, 0, 0, 0]
        support = [q[answer] for q in members]
        share = mean(int(np.argmax(q) == answer) for q in members)
        return [
            len(members) / 3,
            share,
            mean(support),
            pstdev(support),
            h(np.mean(members, axis=0)),
        ]

    row = [p[answer], h(p), p[answer] - sorted(p)[-2], len(p) / 5]
    row += [model == own for model in MODELS] + panel("base")[1:]
    for model in MODELS:
        q = lists[model, "base"]
        row += [model == own, np.argmax(q) == answer, q[answer], js(q)]
    for view in VIEWS[1:]:
        q = lists.get((own, view))
        row += (
            [0] * 5
            if q is None
            else [1, js(q), h(q) - h(p), q[answer] - p[answer], np.argmax(q) != answer]
        )
    return row + [value for view in VIEWS[1:] for value in panel(view)]


def gather(questions):
    subjects = [
        QuestionInfo(f"q{i}", "g", "test", len(lists["a", "base"]))
        for i, lists in enumerate(questions)
    ]
    responses = [
        Response(f"q{i}", *key, p) for i, lists in enumerate(questions) for key, p in lists.items()
    ]
    return Responses.gather(subjects, responses)


@given(st.integers(0, 10_000))
@pytest.mark.slow
def test_the_53_features_equal_a_plain_reading_of_the_method(seed):
    random = np.random.default_rng(seed)
    questions = [
        {
            (model, view): random.dirichlet(np.ones(options)).tolist()
            for model in MODELS
            for view in VIEWS
            if view == "base" or random.random() < share_present
        }
        for options, share_present in ((4, 1), (2, 0.5), (5, 0.5), (8, 0))
    ]
    responses = gather(questions)
    for model, name in enumerate(MODELS):
        expected = np.array([plain_features(lists, name) for lists in questions], dtype=float)
        assert expected.shape == (4, 53)
        assert feature_matrix(responses, model) == pytest.approx(expected, abs=1e-9)


def test_a_tie_goes_to_the_first_option_and_a_silent_peer_is_left_to_imputation():
    responses = gather(
        [{("a", "base"): [0, 0.5, 0.5]}, {("a", "base"): [1, 0], ("b", "base"): [0, 1]}]
    )
    assert responses.answers(0).tolist() == [1, 0]
    features = response_features(responses, 0)
    assert features["model:b:divergence"] == pytest.approx([np.nan, 1], nan_ok=True)
    assert features["panel:base:share_agreeing"].tolist() == [1, 0.5]
