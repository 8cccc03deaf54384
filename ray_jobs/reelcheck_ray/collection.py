"""One bounded `ray.wait` loop that takes every unit through a decoder and a scorer.

A scorer is handed a unit only when it is idle, so a slow one simply takes fewer. Nothing is ever
run twice on speculation, and the store is consulted before a dead worker's unit is repeated.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median
from typing import Any

import ray
from ray.exceptions import RayError

from reelcheck.collect.failures import require_letter_mass
from reelcheck.collect.record_index import RecordIndex
from reelcheck.collect.units import Unit
from reelcheck.errors import PausedError, ReelcheckError, VideoError
from reelcheck.job.latency import Latencies
from reelcheck.runs.plan import Clip
from reelcheck.spec.evaluation import Panel
from reelcheck.store.layout import Namespace, Run
from reelcheck_ray import workers
from reelcheck_ray.errors import last_line, result_of
from reelcheck_ray.look_ahead import LookAhead
from reelcheck_ray.sizing import PoolShape

MAX_TRIES = 3
# So many scorers lost in a row, with nothing stored between them, is no bad luck.
_MAX_LOSSES_FOR_EACH_SCORER = 2 * MAX_TRIES
# Enough to stop paying for a model that ignores the options, and too many for a fluke.
_EARLY_MASS_CHECK_CALLS = 500
_TICK_SECONDS = 0.5

Ref = ray.ObjectRef
# Ray's type hints know neither several returns nor an actor's remote methods.
_decode: Any = ray.remote(workers.decode)
_ScoringWorker: Any = ray.remote(workers.ScoringWorker)


class Collection:
    def __init__(
        self,
        ledger: RecordIndex,
        namespace: Namespace,
        run: Run,
        shape: PoolShape,
        *,
        decode_deadline_seconds: float,
        panel: Panel,
    ) -> None:
        self._ledger = ledger
        self._shape = shape
        self._worker_arguments = (namespace, run, shape.threads, shape.gpus > 0)
        self._deadline = decode_deadline_seconds
        self._panel = panel
        self._namespace = namespace

        self._queue = deque(ledger.units())
        self._unsettled = len(self._queue)
        # Units that are decoding or decoded, in the queue's order. Frames are None until then.
        self._ahead: dict[Unit, Ref[Any] | None] = {}
        self._look_ahead = LookAhead(shape)
        self._handlers: dict[Ref[Any], Callable[[Ref[Any]], None]] = {}
        self._scorers: list[Any] = []
        self._starting = 0
        self._idle: list[Any] = []
        self._scoring: set[Ref[Any]] = set()
        self.latencies = Latencies()

        self._bad_clips: dict[Clip, str] = {}
        self._tries: Counter[str] = Counter()
        self._losses_in_a_row = 0
        self._early_masses: dict[str, list[float]] = defaultdict(list)

    @property
    def waiting_for_resources(self) -> bool:
        return self._starting == len(self._scorers) > 0

    def run(self, on_tick: Callable[[], None]) -> None:
        try:
            for _ in range(min(self._shape.scorers, self._unsettled)):
                self._start_scorer()
            while self._unsettled:
                self._decode_ahead()
                self._feed_scorers()
                if self._unsettled:
                    self._handle_next(list(self._handlers))
                self._dismiss_spare_scorers()
                on_tick()
        except PausedError:
            while self._scoring:
                self._handle_next(list(self._scoring))
                with suppress(PausedError):
                    on_tick()
            raise
        finally:
            for scorer in self._scorers:
                ray.kill(scorer)

    def _handle_next(self, refs: "list[Ref[Any]]") -> None:
        ray.wait(refs, timeout=_TICK_SECONDS)
        # All that are ready, since each turn of the loop costs time for every unit in flight.
        for ref in ray.wait(refs, num_returns=len(refs), timeout=0)[0]:
            self._scoring.discard(ref)
            self._handlers.pop(ref)(ref)

    def _dismiss_spare_scorers(self) -> None:
        """Their GPUs can then scale away while a straggler finishes."""
        while len(self._idle) > len(self._queue) + len(self._ahead):
            self._scorers.remove(scorer := self._idle.pop())
            ray.kill(scorer)

    def _start_scorer(self) -> None:
        scorer = _ScoringWorker.options(
            num_cpus=self._shape.scorer_cpus,
            num_gpus=self._shape.gpus,
            scheduling_strategy="SPREAD",
        ).remote(*self._worker_arguments)
        self._scorers.append(scorer)
        self._await_ready(scorer)

    def _await_ready(self, scorer: Any) -> None:
        self._starting += 1
        self._handlers[scorer.ready.remote()] = partial(self._on_started, scorer)

    def _decode_ahead(self) -> None:
        running = max(1, len(self._scorers) - self._starting)
        decoded = sum(frames is not None for frames in self._ahead.values())
        limit = self._look_ahead.limit(running, decoded)
        while self._queue and len(self._ahead) < limit:
            unit = self._queue.popleft()
            if unit.clip in self._bad_clips:
                self._fail(unit, self._bad_clips[unit.clip])
                continue
            decoded, frames = _decode.options(
                num_cpus=self._shape.decoder_cpus,
                resources=self._shape.decoder_resources,
                num_returns=2,
                scheduling_strategy="SPREAD",
            ).remote(unit, self._namespace, self._deadline)
            self._ahead[unit] = None
            self._handlers[decoded] = partial(self._on_decoded, unit, frames)

    def _feed_scorers(self) -> None:
        if not self._ahead:
            return
        # A late clip holds the next model back, or a scorer would have to load its own twice.
        model = next(iter(self._ahead)).model.key
        for unit, frames in list(self._ahead.items()):
            if self._idle and frames is not None and unit.model.key == model:
                scorer = self._idle.pop()
                del self._ahead[unit]
                self._scoring.add(scored := scorer.score.remote(unit, frames))
                self._handlers[scored] = partial(self._on_scored, scorer, unit)

    def _on_started(self, scorer: Any, ref: "Ref[Any]") -> None:
        self._starting -= 1
        try:
            result_of(ref)
        except RayError as error:
            self._replace(scorer, error, hopeless=True)
        else:
            self._idle.append(scorer)

    def _on_decoded(self, unit: Unit, frames: "Ref[Any]", ref: "Ref[Any]") -> None:
        try:
            decoded: workers.Decoded = result_of(ref)
        except RayError as error:  # Ray has already tried again
            decoded = workers.Decoded(f"its decoding task was lost: {last_line(error)}", [])
        self._look_ahead.decoding.append(decoded.seconds)
        remainder = self._ledger.unshared(unit, decoded.objects)
        if remainder is unit and decoded.failure is None:
            self._ahead[unit] = frames
            return
        del self._ahead[unit]
        if remainder is None:
            self._unsettled -= 1
        elif decoded.failure is None:
            self._queue.appendleft(remainder)
        else:
            self._bad_clips[unit.clip] = decoded.failure
            self._fail(remainder, decoded.failure)

    def _on_scored(self, scorer: Any, unit: Unit, ref: "Ref[Any]") -> None:
        try:
            stored: workers.Stored = result_of(ref)
        except VideoError as error:  # frames that this model cannot take
            self._idle.append(scorer)
            self._fail(unit, str(error))
            return
        except RayError as error:
            # Even after a plain exception the scorer is replaced: CUDA's state may be spoilt.
            failed = self._ledger.calls[unit.model.name].failed / self._ledger.calls_for_each_model
            self._replace(scorer, error, hopeless=failed > self._panel.max_failed_fraction)
            # Idle scorers may have died with the same node, and must not use up the unit's tries.
            while self._idle:
                self._await_ready(self._idle.pop())
            self._retry(unit, error)
            return
        self._idle.append(scorer)
        self._losses_in_a_row = 0
        self._ledger.stored(unit, stored.object_key)
        self.latencies.add(unit.model.name, stored.latency_seconds)
        self._look_ahead.scoring.append(stored.latency_seconds * len(unit.calls))
        self._unsettled -= 1
        masses = self._early_masses[unit.model.name]
        if len(masses) < _EARLY_MASS_CHECK_CALLS:
            masses += stored.letter_masses
            if len(masses) >= _EARLY_MASS_CHECK_CALLS:
                require_letter_mass(unit.model.name, median(masses), self._panel.min_letter_mass)

    def _replace(self, scorer: Any, error: RayError, *, hopeless: bool) -> None:
        """While a verdict is within reach, clips that crash a scorer do not end the run."""
        self._scorers.remove(scorer)
        ray.kill(scorer)
        self._losses_in_a_row += 1
        limit = _MAX_LOSSES_FOR_EACH_SCORER * (len(self._scorers) + 1)
        if hopeless and self._losses_in_a_row > limit:
            raise ReelcheckError(f"scorers keep failing, most recently with: {last_line(error)}")
        self._start_scorer()

    def _retry(self, unit: Unit, error: RayError) -> None:
        first_call = unit.calls[0].key
        self._tries[first_call] += 1
        remainder = self._ledger.remainder(unit)
        if remainder is None:
            self._unsettled -= 1
        elif self._tries[first_call] < MAX_TRIES:
            self._queue.appendleft(remainder)
        else:
            self._fail(remainder, f"scoring it failed {MAX_TRIES} times: {last_line(error)}")

    def _fail(self, unit: Unit, cause: str) -> None:
        self._ledger.failed(unit, cause)
        self._unsettled -= 1
