"""Keeping the numerical libraries on one thread, so that results do not depend on the machine.

SciPy and scikit-learn take seconds to import, and repeating a finished run needs neither. So every
module imports them inside the functions that use them.
"""

from contextlib import AbstractContextManager
from importlib import import_module

from threadpoolctl import threadpool_limits


def one_thread() -> AbstractContextManager[object]:
    """Return a context in which NumPy, SciPy and, if imported, scikit-learn use one thread.

    Our fits are small: more threads slow them down, and change the last digits of their sums.
    """
    # The limit reaches only loaded libraries. This import loads SciPy's BLAS.
    import_module("scipy.linalg")
    limits: AbstractContextManager[object] = threadpool_limits(limits=1)
    return limits
