"""How well the audit finds wrong labels, and how often its intervals hold.

Run `python -m benchmarks.audit FOLDER...`. Each folder has a responses.* and a labels.csv table.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from reelcheck.audit.probes import probe_effects, shares_of
from reelcheck.audit.sheet import Sheet, letter_codes
from reelcheck.audit.suspects import rank_labels
from reelcheck.reliability.responses_file import read_responses
from reelcheck.runs.audit_files import SUSPICION

WRONG_SHARE = 0.03
STEPS = ("blind", "singleFrame", "shuffled", "base")
SHARES = {"textOnly": 0.3, "oneFrame": 0.25, "severalFrames": 0.05, "order": 0.2, "unsolved": 0.2}


def with_wrong_labels(gold: np.ndarray, options: np.ndarray, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    rows = random.choice(len(gold), round(WRONG_SHARE * len(gold)), replace=False)
    changed = gold.copy()
    changed[rows] = (gold[rows] + random.integers(1, options[rows])) % options[rows]
    return changed


def found_shares(folder: Path, seeds: int) -> dict[str, list[float]]:
    """Return, for each seed, the share of the planted labels that are in the first tenth."""
    saved = read_responses([str(next(folder.glob("responses.*")))])
    responses = saved.to_responses(dict.fromkeys(saved.questions, "test"))
    with (folder / "labels.csv").open() as file:
        labels = {row["question_id"]: row["answer"] for row in csv.DictReader(file)}
    ids = [subject.question_id for subject in responses.subjects]
    about = pa.table(dict.fromkeys(("question_id", "group_id", "category"), ids))
    gold = letter_codes(pa.array([labels[key] for key in ids]))
    letters = {name: {"base": responses.answers(m)} for m, name in enumerate(responses.models)}
    found: dict[str, list[float]] = {"probabilities": [], "votes": []}
    for seed in range(seeds):
        changed = with_wrong_labels(gold, responses.option_counts, seed)
        sheet = Sheet(changed, responses.option_counts, responses.videos)
        for basis, given in (("probabilities", (responses, {})), ("votes", (None, letters))):
            table = rank_labels(about, sheet, *given)[1]
            ranked = table.append_column("planted", pa.array(changed != gold)).sort_by(SUSPICION)
            planted = ranked["planted"].to_numpy()
            found[basis].append(planted[: len(ids) // 10].sum() / planted.sum())
    return found


def coverage(videos: int, trials: int, seed: int = 0) -> dict[str, float]:
    """Return how often each interval holds the truth, for three models that guess what they lack.

    Videos have 1 to 15 questions with 2 to 5 options, and half of those have their video's need.
    """
    random, chances = np.random.default_rng(seed), list(SHARES.values())
    held: dict[str, list[bool]] = {name: [] for name in (*SHARES, "added")}
    added = 100 * sum(chances[1:4]) * (1 - np.mean(1 / np.arange(2, 6)))
    for _ in range(trials):
        video = np.repeat(np.arange(videos), random.integers(1, 16, videos))
        count = len(video)
        own, shared = (random.choice(5, size, p=chances) for size in (count, videos))
        need = np.where(random.random(count) < 0.5, own, shared[video])
        options = random.integers(2, 6, count)
        sheet = Sheet(random.integers(options), options, video)
        models = [
            {
                view: np.where(need <= step, sheet.gold, random.integers(options))
                for step, view in enumerate(STEPS)
            }
            for _ in range(3)
        ]
        for name, share in shares_of(sheet, models).items():
            low, high = share.share.interval or (1, 0)
            held[name].append(low <= SHARES[name] <= high)
        pair = {view: models[0][view] for view in ("blind", "base")}
        low, high = probe_effects(sheet, pair)["blind"].added.interval or (1, 0)
        held["added"].append(low <= added <= high)
    return {name: float(np.mean(own)) for name, own in held.items()}


def main() -> None:
    for folder in map(Path, sys.argv[1:]):
        for basis, found in found_shares(folder, seeds=100).items():
            summary = f"mean {np.mean(found):.1%}, {min(found):.1%} to {max(found):.1%}"
            print(f"{folder.name}, by {basis}: {summary}, {sum(np.less(found, 0.7))} under 70%")
    for videos in (3, 10, 34, 250):
        held = ", ".join(f"{name} {share:.1%}" for name, share in coverage(videos, 1000).items())
        print(f"{videos} videos: {held}")


if __name__ == "__main__":
    main()
