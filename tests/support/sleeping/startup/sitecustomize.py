"""With this folder on PYTHONPATH, Ray's workers can load the sleeping scorer as a model."""

import sys

if any(argument.endswith("default_worker.py") for argument in sys.orig_argv):
    from reelcheck.collect import scoring
    from tests.support.sleeping.scorer import find

    def load(model, *rest, real=scoring.load_pinned):
        return (sleeper, "none") if (sleeper := find(model)) else real(model, *rest)

    scoring.load_pinned = load
