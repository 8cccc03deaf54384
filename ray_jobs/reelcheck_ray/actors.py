"""Workers in Ray actors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from reelcheck.collect.workers import ThreadWorker, WorkerLostError, call_worker, last_line
from reelcheck.errors import ReelcheckError
from reelcheck.files import s3
from reelcheck.providers.types import CallError

W = TypeVar("W")
T = TypeVar("T")
P = ParamSpec("P")


class ScoringActor:
    """Runs its worker's methods one at a time. The scheduler replaces it if it dies."""

    def __init__(self, create: Callable[[], object]) -> None:
        self._worker = create()

    def run(self, method: Callable[..., T], *arguments: object, **named: object) -> T:
        return call_worker(partial(method, self._worker, *arguments, **named))


class ApiActor(ThreadWorker[Any]):
    """Runs its worker's methods on threads."""


class ActorWorker(Generic[W]):
    """A `WorkerHandle` whose worker lives in an actor of the given class and Ray options."""

    def __init__(self, actor_class: Any, create: Callable[[], W], **options: Any) -> None:
        self._class = actor_class.options(scheduling_strategy="SPREAD", **options)
        self._create = on_a_worker(create)
        self._actor: Any = None

    async def run(
        self, method: Callable[Concatenate[W, P], T], *arguments: P.args, **named: P.kwargs
    ) -> T:
        self._actor = self._actor or self._class.remote(self._create)
        with unwrapped_errors():
            result: T = await self._actor.run.remote(method, *arguments, **named)
        return result

    def stop(self) -> None:
        if self._actor is not None:
            ray.kill(self._actor)
            self._actor = None


def on_a_worker(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap what starts a task or an actor. A new node's credentials may be slow to come."""

    @wraps(function)
    def start(*arguments: P.args, **named: P.kwargs) -> T:
        s3.expect_to_work()
        return function(*arguments, **named)

    return start


@contextmanager
def unwrapped_errors() -> Iterator[None]:
    """Raise our own errors as a task raised them, and any other as `WorkerLostError`."""
    try:
        yield
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, ReelcheckError | CallError | WorkerLostError):
            raise cause from None
        raise WorkerLostError(last_line(cause)) from error
