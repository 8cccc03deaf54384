"""Running a clip's prompts within the device's memory, and finding those that cannot fit."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from reelcheck.models.prefix import Packing, Prefix
from reelcheck.models.runner import Runner, ViewPrompts
from reelcheck.models.types import Route
from reelcheck.video.types import DecodedClip

Result = TypeVar("Result")


class ClipRun:
    """One clip's attempts. Its batches shrink when memory runs out, and the next clip's do not."""

    def __init__(
        self,
        runner: Runner[Any],
        clip: DecodedClip,
        route: Route,
        packing: Packing,
        pieces_work: Callable[[], bool],
    ) -> None:
        self._runner, self._clip, self._route = runner, clip, route
        self._packing, self._pieces_work = packing, pieces_work

    def outputs(self, views: Sequence[ViewPrompts]) -> list[list[Tensor | None]]:
        """Return the output of each view's prompts, with None for a prompt that does not fit."""
        if (found := self._attempt(lambda: self._run(views))) is not None:
            return [list(outputs) for outputs in found]
        return [self._salvage(view) for view in views]

    def prefill(self, view: ViewPrompts) -> tuple[Prefix, list[list[int]]] | None:
        """Return a view's prefix and each prompt's other tokens, or None if it does not fit."""
        return self._attempt(lambda: self._runner.prefill(self._clip, view, self._packing))

    def _salvage(self, view: ViewPrompts) -> list[Tensor | None]:
        """Find the prompts that fit by halving. None fits that is longer than one that does not."""
        found: dict[int, Tensor] = {}

        def all_fit(places: list[int]) -> bool:
            if outputs := self._attempt(lambda: self._run([view.select(places)])):
                found.update(zip(places, outputs[0], strict=True))
                return True
            half = len(places) // 2
            return half > 0 and all_fit(places[:half]) and all_fit(places[half:])

        places = range(len(view.rows))
        all_fit(sorted(places, key=lambda place: len(view.rows[place])))
        return [found.get(place) for place in places]

    def _attempt(self, work: Callable[[], Result]) -> Result | None:
        """Do the work with ever smaller batches. Return None if even the smallest do not fit."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                pass  # outside `except`, the error's tensors are freed
            torch.cuda.empty_cache()
            in_pieces = self._pieces_work()
            smaller = self._packing.halved(in_pieces=in_pieces)
            if smaller == self._packing or (self._route == "plain" and not in_pieces):
                return None
            self._packing = smaller

    def _run(self, views: Sequence[ViewPrompts]) -> list[Tensor]:
        if self._route != "plain":
            return self._runner.run_shared(self._clip, views, self._packing)
        if self._packing.tokens is None:
            return self._runner.run_plain(self._clip, views)
        return [torch.cat([self._alone(v, at) for at in range(len(v.rows))]) for v in views]

    def _alone(self, view: ViewPrompts, place: int) -> Tensor:
        """Return the output of one prompt that is run in pieces, and shares them with no other."""
        return self._runner.run_shared(self._clip, [view.select([place])], self._packing)[0]
