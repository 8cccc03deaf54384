"""What the pipeline needs from the machine or cluster that it runs on."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from reelcheck.collect.pool import PoolShape
from reelcheck.collect.workers import WorkerHandle
from reelcheck.spec.evaluation import EvaluationSpec

W = TypeVar("W")
T = TypeVar("T")


class Executor(Protocol):
    """Decides where work runs. It knows nothing of the order of the steps, or of retries."""

    def pool_shape(self, spec: EvaluationSpec) -> PoolShape:
        """How many workers there is room for, and what each is given."""

    def scorer(self, create: Callable[[], W], shape: PoolShape) -> WorkerHandle[W]:
        """A worker with a scorer's share of the GPUs or CPUs, which takes one call at a time."""

    def api_worker(self, create: Callable[[], W], shape: PoolShape) -> WorkerHandle[W]:
        """A worker that mostly waits, and takes many calls at once."""

    async def decode(
        self, function: Callable[..., tuple[T, Any]], shape: PoolShape, *arguments: object
    ) -> tuple[T, Any]:
        """Call `function`, which returns an outcome and frames.

        The frames may stay on their node, and are good only as an argument to a scorer.
        """

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a function that needs much memory, and return its result."""

    def map(
        self, function: Callable[[Any, Any], T], shared: Any, items: Iterable[Any]
    ) -> Iterator[T]:
        """Yield `function(shared, item)` for each item, in order. Only a few are made ahead.

        It works in the driver and inside `call`. `function` must not use it itself, and may be
        run again if its node is lost. In a cluster an item costs milliseconds and takes a core, so
        it should hold a second or so of work.
        """
