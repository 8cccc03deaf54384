"""With this folder on PYTHONPATH, Ray's workers load the sleeping scorer in place of any model."""

import sys

if any(argument.endswith("default_worker.py") for argument in sys.orig_argv):
    from reelcheck import collect
    from tests.sleeping.scorer import load

    collect.load_pinned = load
