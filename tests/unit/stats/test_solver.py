"""A fit that has not converged is warned of, and no other."""

import numpy as np
import pytest
from scipy.optimize import OptimizeResult

from benchmarks.panels import simulate_panel
from reelcheck.reliability import pool
from reelcheck.spec.target_check import PanelPool
from reelcheck.stats import logistic
from reelcheck.stats.solver import solve


def regress():
    columns = np.random.default_rng(0).normal(size=(3, 50))
    logistic.regress(columns, columns[0] > columns[1] ** 2, np.ones(50), c=1)


def fit_pool():
    responses, labels = simulate_panel(np.random.default_rng(0), np.arange(80) // 4, 12, views=1)
    rows = responses.rows(0, "pilot")
    pool.fit_pool(responses, rows, responses.gold(rows, labels), PanelPool())


@pytest.mark.parametrize(
    ("fit", "options", "name"),
    [(regress, logistic._SOLVER, "the regression"), (fit_pool, pool._BOUNDED_FIT, "the pool")],
)
def test_a_fit_that_runs_out_of_steps_is_warned_of(caplog, monkeypatch, fit, options, name):
    fit()
    assert not caplog.messages
    monkeypatch.setitem(options, "maxiter", 1)
    fit()
    [message] = caplog.messages
    assert message.startswith(f"A fit of {name} did not converge")


@pytest.mark.parametrize(
    ("slopes", "is_warned_of"),
    [([0, 1e-3], False), ([5, 1e-3], False), ([-5, 0], True), ([0, 0.1], True)],
)
def test_a_failed_line_search_counts_unless_at_the_optimum(
    caplog, monkeypatch, slopes, is_warned_of
):
    """Whether a real search fails there depends on the CPU's rounding."""
    end = OptimizeResult(x=np.array([0.0, 1]), jac=np.array(slopes), success=False, message="")
    monkeypatch.setattr("scipy.optimize.minimize", lambda *_, **__: end)
    solve("it", None, np.ones(2), summed_over=100, non_negative=True)
    assert bool(caplog.messages) == is_warned_of
