"""With this folder on PYTHONPATH, Ray's workers load the sleeping scorer in place of any model.

A plugin would be part of each key, and the release could then not find what today's code stored.
"""

import sys

if any(argument.endswith("default_worker.py") for argument in sys.orig_argv):
    from reelcheck.collect import loading
    from tests.support.sleeping.scorer import find

    loading.load_pinned = lambda model, *_: (find(model), "none")  # type: ignore[assignment]
