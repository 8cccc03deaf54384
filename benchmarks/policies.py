"""The policies' test gains on saved probabilities, over ten splits of each dataset."""

import argparse
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from reelcheck.datasets.labels import read_labels
from reelcheck.datasets.split import Member, assign_sides
from reelcheck.reliability.answers import ModelAnswers
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.responses import Responses, Subjects
from reelcheck.reliability.responses_file import read_responses
from reelcheck.reliability.target_check import decide
from reelcheck.spec.target_check import Policy, TargetCheck

Case = tuple[Policy, float]  # and the pilot's share of all groups

SPLITS = 10
CASES: list[Case] = [
    (policy, share) for policy in ("paper", "extended", "few-labels") for share in (0.5, 0.1, 0.05)
]
# The least lead over `paper` with a pilot of half the groups, in points.
LEAST_LEADS: dict[Case, float] = {
    ("extended", 0.5): 3,
    ("few-labels", 0.1): 4,
    ("few-labels", 0.05): -1,
}


@cache
def read(folder: Path) -> tuple[Responses, dict[str, str]]:
    """The table's own split is set aside."""
    saved = read_responses([str(next(folder.glob("responses.*")))])
    counts = {key: facts.option_count for key, facts in saved.questions.items()}
    labels = read_labels([str(next(folder.glob("labels.*")))], counts).answers
    return saved.to_responses(), labels


def with_pilot(responses: Responses, split: int, share: float) -> Responses:
    """Every share has the same test half. What the pilot leaves of the other is unlabelled."""
    members = [Member(info.group_id) for info in responses.subjects]
    halves, pilot = (
        assign_sides(members, salt=str(split), pilot_fraction=fraction, source="the table")
        for fraction in (0.5, share)
    )
    subjects = (
        replace(info, split=side)
        if (side := halves[info.group_id]) == pilot[info.group_id]
        else info
        for info in responses.subjects
    )
    return replace(responses, subjects=Subjects.of(subjects))


def gains(folder: Path, split: int, cases: Sequence[Case] = CASES) -> list[list[float]]:
    """By case and model."""
    whole, labels = read(folder)
    found = []
    for policy, share in cases:
        responses = with_pilot(whole, split, share)
        pilot = {
            s.question_id: labels[s.question_id] for s in responses.subjects if s.split == "pilot"
        }
        chosen = decide(responses, pilot, DevelopmentRows(), TargetCheck(policy=policy), 0)
        tests = (ModelAnswers.of(responses, m, "test", labels) for m in range(len(whole.models)))
        found.append([test.gain_of(test.scored_by(chosen.estimator(test.model))) for test in tests])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each with responses.* and labels.*")
    folders = parser.parse_args().folders
    with ProcessPoolExecutor() as pool:  # each is split x case x model
        found = [np.array(list(pool.map(partial(gains, f), range(SPLITS)))) for f in folders]
    print(" | ".join(["policy", "pilot", *(f.name for f in folders), "mean", "harmful uses"]))
    means = {}
    for place, (policy, share) in enumerate(CASES):
        own = [dataset[:, place] for dataset in found]
        means[policy, share] = mean = np.mean([part.mean() for part in own])
        harmful = f"{sum((part < 0).sum() for part in own)} of {sum(part.size for part in own)}"
        cells = [f"{part.mean():.1f}" for part in own]
        print(" | ".join([policy, f"{share:.0%}", *cells, f"{mean:.1f}", harmful]))
    leads = {case: means[case] - means["paper", 0.5] for case in LEAST_LEADS}
    for (policy, share), lead in leads.items():
        target = LEAST_LEADS[policy, share]
        print(f"{policy} at {share:.0%} leads paper at 50% by {lead:.1f} points (target {target})")
    missed = any(leads[case] < least for case, least in LEAST_LEADS.items())
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
