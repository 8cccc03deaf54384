"""What Ray's tasks return or raise, without Ray's wrapping."""

from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from reelcheck.errors import ReelcheckError


def result_of(ref: "ray.ObjectRef[Any]") -> Any:
    """Like `ray.get`, but our own errors come back as they were raised, with no traceback."""
    try:
        return ray.get(ref)
    except RayTaskError as error:
        if isinstance(error.cause, ReelcheckError):
            raise error.cause from None
        raise


def last_line(error: RayError) -> str:
    cause = error.cause if isinstance(error, RayTaskError) else error
    lines = str(cause).strip().splitlines() or [""]
    return f"{type(cause).__name__}: {lines[-1][:500]}"
