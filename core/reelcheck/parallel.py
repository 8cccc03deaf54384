"""How a step shares out its parts without knowing where they run."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

# An executor's `map`. It yields `function(shared, item)` for each item, in order.
ParallelMap = Callable[[Callable[[Any, Any], Any], Any, Iterable[Any]], Iterator[Any]]


def map_here(function: Callable[[Any, Any], T], shared: Any, items: Iterable[Any]) -> Iterator[T]:
    """The `ParallelMap` that works in this process."""
    return (function(shared, item) for item in items)
