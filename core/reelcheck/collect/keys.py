"""Records' keys as arrays, which take 32 bytes for each key and are searched many at a time.

A key is a row of four 64-bit words. A generated reply's output cap is folded into the first word,
so that keys which differ by their cap alone still differ.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reelcheck.store.records import with_cap

Keys = NDArray[np.uint64]
Rows = NDArray[np.intp]

DIGEST_BYTES = 32
ABSENT = -1
_DIGITS = 2 * DIGEST_BYTES
_HALF = 32  # bits of a word


def from_digests(digests: bytearray, caps: Sequence[int]) -> Keys:
    """The keys of these digests, in their memory. `caps` has one for each, or one for all."""
    keys = np.frombuffer(digests, np.uint64).reshape(-1, 4)
    keys[:, 0] ^= np.array(caps, np.uint64)
    return keys


def from_text(keys: Sequence[str]) -> Keys:
    digests = bytearray.fromhex("".join([key[:_DIGITS] for key in keys]))
    return from_digests(digests, [int(key[_DIGITS + 1 :] or 0) for key in keys])


def to_text(keys: Keys, cap: int | None) -> list[str]:
    digits = from_digests(bytearray(keys.tobytes()), [cap or 0]).tobytes().hex()
    texts = [digits[start : start + _DIGITS] for start in range(0, len(digits), _DIGITS)]
    return [with_cap(text, cap) for text in texts] if cap else texts


class KeyColumn:
    """Keys in a fixed order. A row whose key an earlier row has too is a repeat of that row."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        # Half a word of each key, above its row. Sorting numbers is far quicker than sorting keys.
        self._sorted = keys[:, 0] << _HALF
        self._sorted |= np.arange(len(keys), dtype=np.uint32)
        self._sorted.sort()
        heads = self._sorted >> _HALF
        suspects = _rows_in(self._sorted[1:][heads[1:] == heads[:-1]])
        firsts = self.find(keys[suspects])
        order = np.argsort(firsts, kind="stable")
        order = order[firsts[order] != suspects[order]]
        self.repeats, self.repeated = suspects[order], firsts[order]  # in pairs, by the latter

    def find(self, keys: Keys) -> Rows:
        """The first row that has each of these keys, or `ABSENT`."""
        found, heads = np.full(len(keys), ABSENT), keys[:, 0] << _HALF
        sought, places = np.arange(len(keys)), self._sorted.searchsorted(heads)
        while len(sought):  # another round only for keys that share their half word with others
            inside = places < len(self._sorted)
            sought, places = sought[inside], places[inside]
            candidates = self._sorted[places]
            rows = _rows_in(candidates)
            is_it = (self.keys[rows] == keys[sought]).all(axis=1)
            found[sought[is_it]] = rows[is_it]
            goes_on = ~is_it & (candidates >> _HALF == heads[sought] >> _HALF)
            sought, places = sought[goes_on], places[goes_on] + 1
        return found

    def repeats_of(self, rows: Rows) -> tuple[Rows, Rows]:
        """The repeats of these rows, and the row that each of them repeats."""
        starts = self.repeated.searchsorted(rows)
        counts = self.repeated.searchsorted(rows, "right") - starts
        places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        return self.repeats[places], self.repeated[places]


def _rows_in(entries: NDArray[np.integer]) -> Rows:
    return entries.astype(np.uint32).astype(np.intp)
