"""With this folder on PYTHONPATH, Ray's workers and `reelcheck` can load the sleeping scorer."""

import sys

if any(argument.endswith(("default_worker.py", "bin/reelcheck")) for argument in sys.orig_argv):
    from reelcheck.collect import loading
    from tests.support.sleeping.scorer import find

    def load(model, *rest, real=loading.load_pinned):
        return (sleeper, "none") if (sleeper := find(model)) else real(model, *rest)

    loading.load_pinned = load
