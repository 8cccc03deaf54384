"""The accuracy of several ways to answer the same questions, and their paired differences."""

from collections.abc import Mapping, Sequence

import numpy as np

from reelcheck.results.routing import Accuracy, Difference, Differences
from reelcheck.routing.routed import Routed
from reelcheck.stats.aurc import Floats
from reelcheck.stats.bootstrap import percentile_interval, sum_blocks

NO_CATEGORY = "(none)"


def category_of(row: Routed) -> str:
    return row.category or NO_CATEGORY


class AccuracyComparison:
    """Compares variants, such as "sample1" and "routed", on the same resamples of the videos.

    `right` says whether each variant got each row right. Along the last axis of every array here,
    entry 0 is the data as they are, and each later entry is a resample.
    """

    def __init__(
        self, rows: Sequence[Routed], right: Mapping[str, Sequence[bool]], resamples: int, seed: int
    ) -> None:
        from scipy.sparse import csr_array, vstack

        names, category = np.unique([category_of(row) for row in rows], return_inverse=True)
        groups, video = np.unique([row.group_id for row in rows], return_inverse=True)
        self.videos = len(groups)
        self._right = {variant: sum(hits) for variant, hits in right.items()}
        # Category x video, and sparse because a table may give each question a category of its own.
        totals = [
            csr_array((np.asarray(values, dtype=np.float64), (category, video)))
            for values in ([1] * len(rows), *right.values())
        ]
        self._videos_in = dict(zip(names.tolist(), (totals[0] > 0).sum(axis=1), strict=True))
        routed, first = list(right).index("routed"), list(right).index("sample1")
        avg, macro, changes = [], [], []
        for block in sum_blocks(vstack(totals, format="csr"), resamples, seed):
            sums = block.reshape(len(totals), len(names), -1)
            asked, hits = np.where(sums[0] > 0, sums[0], np.nan), sums[1:]
            avg.append(hits.sum(axis=1) / sums[0].sum(axis=0))
            macro.append(np.nanmean(hits / asked, axis=1))
            changes.append((hits[routed] - hits[first]) / asked)
        self._avg = dict(zip(right, np.hstack(avg), strict=True))
        self._macro = dict(zip(right, np.hstack(macro), strict=True))
        self._changes = np.hstack(changes)

    def accuracies(self) -> dict[str, Accuracy]:
        return {variant: self.accuracy(variant) for variant in self._right}

    def accuracy(self, variant: str) -> Accuracy:
        """Return the variant's accuracy over questions (avg) and over categories (macro)."""
        return Accuracy(
            right=self._right[variant],
            avg=self._avg[variant][0],
            macro=self._macro[variant][0],
            over_sample1=self._between(variant, "sample1"),
            routed_lead=self._between("routed", variant),
        )

    def category_changes(self) -> dict[str, Difference]:
        """Return the change from the first sample to the routed answer, in each category."""
        return {
            name: _difference(changes, videos)
            for changes, (name, videos) in zip(self._changes, self._videos_in.items(), strict=True)
        }

    def _between(self, one: str, other: str) -> Differences:
        return Differences(
            avg=_difference(self._avg[one] - self._avg[other], self.videos),
            macro=_difference(self._macro[one] - self._macro[other], self.videos),
        )


def _difference(values: Floats, videos: int) -> Difference:
    points = 100 * values
    return Difference(points=points[0], interval=percentile_interval(points[1:], videos))
