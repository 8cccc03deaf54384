"""How many clips to decode ahead: enough that no scorer waits, and no more, for frames are big."""

import math
from collections import deque
from statistics import fmean

from reelcheck_ray.sizing import PoolShape

_READY_FOR_EACH_SCORER = 2
_MOST_DECODERS_FOR_EACH_SCORER = 30
_RECENT = 32


class LookAhead:
    def __init__(self, shape: PoolShape) -> None:
        # Otherwise nothing queues them, and more would only take cores from the scorers.
        self._decoders_are_reserved = bool(shape.decoder_cpus or shape.decoder_resources)
        self.decoding: deque[float] = deque(maxlen=_RECENT)
        self.scoring: deque[float] = deque(maxlen=_RECENT)

    def limit(self, scorers: int, decoded: int) -> int:
        """On the clips that are decoding or decoded. A long video can take many times as long to
        decode as to score, and then as many have to be under way at once."""
        ready = _READY_FOR_EACH_SCORER * scorers
        if not (self._decoders_are_reserved and self.decoding and self.scoring) or decoded >= ready:
            return ready
        ratio = fmean(self.decoding) / max(fmean(self.scoring), 1e-6)
        return ready + math.ceil(scorers * min(ratio, _MOST_DECODERS_FOR_EACH_SCORER))
