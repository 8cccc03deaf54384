"""Accuracies of several ways to answer, and paired intervals of their differences by video."""

from collections.abc import Mapping, Sequence

import numpy as np

from reelcheck.results.routing import Accuracy, Difference, Differences
from reelcheck.routing.routed import Routed
from reelcheck.stats.aurc import Floats, video_counts

NO_CATEGORY = "(none)"
_BLOCK_CELLS = 1 << 20


def category_of(row: Routed) -> str:
    return row.category or NO_CATEGORY


class AccuracyComparison:
    """In each array, row 0 is the data themselves and every later row a resample of the videos."""

    def __init__(
        self, rows: Sequence[Routed], right: Mapping[str, Sequence[bool]], resamples: int, seed: int
    ) -> None:
        from scipy.sparse import csr_array

        names, category = np.unique([category_of(row) for row in rows], return_inverse=True)
        groups, video = np.unique([row.group_id for row in rows], return_inverse=True)
        self.categories: list[str] = names.tolist()
        self.videos = len(groups)
        self._right = {variant: sum(hits) for variant, hits in right.items()}

        def by_video(values: Sequence[float]) -> csr_array:
            cells = (np.asarray(values, dtype=np.float64), (video, category))
            return csr_array(cells, shape=(len(groups), len(names)))

        asked = by_video([1] * len(rows))
        hits = {variant: by_video(values) for variant, values in right.items()}
        # Every resample of a single video is the same, which would pass for a perfect interval.
        draws = resamples if self.videos > 1 else 0
        block = max(1, _BLOCK_CELLS // max(asked.shape))
        avg: dict[str, list[Floats]] = {variant: [] for variant in right}
        macro: dict[str, list[Floats]] = {variant: [] for variant in right}
        changes = []

        def add(counts: Floats) -> None:
            totals = counts @ asked
            present = np.where(totals > 0, totals, np.nan)
            sums = {variant: counts @ cells for variant, cells in hits.items()}
            for variant, summed in sums.items():
                avg[variant].append(summed.sum(axis=1) / totals.sum(axis=1))
                macro[variant].append(np.nanmean(summed / present, axis=1))
            changes.append((sums["routed"] - sums["sample1"]) / present)

        add(np.ones((1, self.videos)))
        for counts in video_counts(self.videos, draws, seed, block):
            add(counts.astype(np.float64))
        self._avg = {variant: np.concatenate(blocks) for variant, blocks in avg.items()}
        self._macro = {variant: np.concatenate(blocks) for variant, blocks in macro.items()}
        self._changes = np.concatenate(changes)
        self._videos_in = (asked > 0).sum(axis=0)

    def accuracy(self, variant: str) -> Accuracy:
        return Accuracy(
            right=self._right[variant],
            avg=self._avg[variant][0],
            macro=self._macro[variant][0],
            over_sample1=self._between(variant, "sample1"),
            routed_lead=self._between("routed", variant),
        )

    def category_changes(self) -> dict[str, Difference]:
        return {
            name: _difference(self._changes[: None if videos > 1 else 1, column])
            for column, (name, videos) in enumerate(
                zip(self.categories, self._videos_in, strict=True)
            )
        }

    def _between(self, one: str, other: str) -> Differences:
        return Differences(
            avg=_difference(self._avg[one] - self._avg[other]),
            macro=_difference(self._macro[one] - self._macro[other]),
        )


def _difference(values: Floats) -> Difference:
    points = 100 * values
    if len(points) == 1:
        return Difference(points=points[0], interval=None)
    low, high = np.nanpercentile(points[1:], [2.5, 97.5])
    return Difference(points=points[0], interval=(low, high))
