"""SciPy and scikit-learn are loaded late, and still run on one thread."""

import json
import os
import subprocess
import sys

import pytest

IMPORT_ALL = """
import importlib, json, pkgutil, sys
for name in ("reliability", "stats", "studies", "deployment"):
    package = importlib.import_module(f"reelcheck.{name}")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
import reelcheck.routing.accuracy, reelcheck.routing.figures
print(json.dumps(sorted(sys.modules)))
"""

THREADS_DURING_FITS = """
import json, numpy, sys, threadpoolctl
from reelcheck.reliability.estimators import fit_boosted_trees
from reelcheck.spec.target_check import DevelopmentHgb
from reelcheck.stats.threads import one_thread
with one_thread():
    import scipy.optimize
    pools = threadpoolctl.threadpool_info()
assert "sklearn" not in sys.modules
from sklearn.ensemble import HistGradientBoostingClassifier as Trees
fit = Trees.fit
Trees.fit = lambda *given, **named: pools.extend(threadpoolctl.threadpool_info()) or fit(*given)
rows = numpy.arange(9.0)
fit_boosted_trees(rows[:, None], rows > 4, rows, DevelopmentHgb(iterations=1))
print(json.dumps(pools))
"""


def in_a_new_process(code, **environment):
    return json.loads(
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    )


@pytest.mark.slow
def test_importing_the_statistics_loads_neither_scipy_nor_scikit_learn():
    loaded = in_a_new_process(IMPORT_ALL)
    assert "reelcheck.reliability.estimators" in loaded
    assert not {"scipy", "sklearn"} & set(loaded)


@pytest.mark.slow
def test_the_limit_reaches_libraries_that_are_first_imported_inside_it():
    pools = in_a_new_process(THREADS_DURING_FITS, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
    assert {pool["user_api"] for pool in pools} == {"blas", "openmp"}
    assert {pool["num_threads"] for pool in pools} == {1}
