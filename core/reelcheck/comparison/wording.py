"""A comparison in words: its verdict, what it covers, and why it could not tell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from reelcheck.comparison.grading import GradedRun
from reelcheck.comparison.pairing import Pairing
from reelcheck.comparison.questions import CLIP, changed_questions, in_both, same_questions
from reelcheck.results.comparison import MIN_SHARE, Comparison, ModelChange
from reelcheck.results.imported import NARROW
from reelcheck.results.protocol import changed_settings
from reelcheck.stats.paired import Pairs, fewest_videos, lower_bound

_METRICS = {
    "accuracy": "accuracy",
    "aurc": "test-split AURC",
    "aurcOriginal": "test-split AURC of its own confidence",
}


def verdict(comparison: Comparison) -> str:
    """Return the outcome, then each model's change, then each doubt and caveat."""
    margin = comparison.not_worse_than
    if comparison.regressed:
        outcome = "Regressed:"
    elif margin is not None:
        drop = f"A drop of more than {margin:g} point{'' if margin == 1 else 's'}"
        outcome = f"{drop} {'is' if comparison.passed else 'could not be'} ruled out:"
    elif comparison.doubts:
        outcome = "Could not tell:" if comparison.models else "Not compared:"
    else:
        outcome = "No regression was found:"
    worst_first = sorted(comparison.models.items(), key=lambda item: not item[1].regressed)
    changes = (_describe(name, change, comparison) for name, change in worst_first)
    doubts = (doubt.message for doubt in comparison.doubts)
    return " ".join([outcome, *changes, *doubts, *comparison.caveats])


def no_baseline(baseline: GradedRun | None) -> str:
    if baseline is None:
        return (
            "There is no earlier run to compare with. Running an unchanged spec again does not "
            "make a new run."
        )
    return f"No model of {baseline.name} has labelled answers with this metric."


def not_compared(pairing: Pairing) -> str:
    """Return why a model's two sets of answers have no question in common."""
    before, after, model = pairing.before, pairing.after, pairing.model
    both = before.labels.keys() & after.labels.keys()
    if model not in before.models:
        why = f"{before.name} has no model of that name"
    elif model not in after.models:
        why = f"{after.name} has no model of that name"
        if others := [name for name in after.models if name not in before.models]:
            why += f". If it is now {others[0]}, use `reelcheck compare --pair {model}={others[0]}`"
    elif unlabelled := [run for run in (before, after) if not run.labels]:
        why = f"{unlabelled[0].name} has no labelled question"
    elif not both:
        why = (
            f"it shares no question with {before.name}. Questions are paired by id, and the ids "
            f"are such as {min(before.labels)} there and {min(after.labels)} in {after.name}"
        )
        if before.imported or after.imported:
            why += ". An imported id does not count if the texts or videos contradict it"
    elif not same_questions(before, after):
        why = f"the text, options or gold answer of all {len(both)} shared questions changed"
    else:
        why = "no shared question has a confidence score in the test split of both runs"
    return f"{model} was not compared: {why}."


def missing(pairing: Pairing) -> str:
    return (
        f"{pairing.model} was compared on too few of the baseline's questions: a gate needs "
        f"{MIN_SHARE:.0%} of them. Run both on the same questions."
    )


def lost(pairing: Pairing) -> str:
    return (
        f"The baseline has no reply of {pairing.model} to {pairing.lost_before.sum()} of its "
        f"{pairing.expected} questions, and a gate needs {MIN_SHARE:.0%} of them. Complete "
        "the baseline, or choose another."
    )


def replayed(model: str) -> str:
    return (
        f"This run had already finished, so the server of {model} was not asked, and a change "
        "behind it cannot show. Give the model a new `revision`, or run with --fresh. To judge the "
        "stored run, use `reelcheck compare`."
    )


def same_replies(pairing: Pairing) -> str:
    return (
        f"On {pairing.same_replies.sum()} of {pairing.compared} questions, both runs of "
        f"{pairing.model} rest on the same stored replies: its server was not asked again, so a "
        "change behind it cannot show. Give the model a new `revision`, or run with --fresh."
    )


def unknown_videos(model: str) -> str:
    return f"No drop of {model} can be ruled out until one result names each question's video."


def too_few_videos(model: str) -> str:
    return f"On so few videos, no drop of {model} can be told from chance. Add videos."


def likely_drop(model: str) -> str:
    return f"The whole interval of {model} is on the worse side, so a drop is not ruled out."


def passed_over(reference: str, error: Exception) -> str:
    return f"The earlier run {reference} was passed over: {str(error).rstrip('.')}."


def possible_drop(pairing: Pairing, bound: float, margin: float) -> str:
    """Return how large a drop remains possible, and what would help to rule it out."""
    pairs = pairing.cautious_pairs
    text = f"For {pairing.model}, a drop of {-bound:.2f} points cannot be ruled out."
    if lost := pairing.expected - pairing.compared + pairing.same_replies.sum():
        text += (
            f" That counts {lost} questions as wrong, which were not compared or not asked again."
        )
    before, twice = pairing.before.models[pairing.model], int(pairing.lost_twice.sum())
    if twice < len(before):  # or else there is nothing to leave them out of
        if unheard := pc.sum(before["is_lost"]).as_py() - twice:
            text += f" The baseline lost its answer to {_questions(unheard)}, counted as right."
        if twice:
            text += f" It leaves out {_questions(twice)} whose answer both runs lost."
    if (least := -lower_bound(Pairs(pairs.correct[[0, 0]], pairs.video))) > margin:
        text += (
            f" On {_videos(pairs.videos)}, even identical answers leave room for a drop of "
            f"{least:.2f}. Add videos, or allow a larger drop."
        )
    return text


def protocol_notes(pairings: Sequence[Pairing]) -> Iterator[str]:
    """Yield a sentence for each baseline that showed a compared model its questions otherwise."""
    for baseline in dict.fromkeys(pairing.before.name for pairing in pairings):
        own, models = [p for p in pairings if p.before.name == baseline], defaultdict(list)
        for pairing in own:
            then, now = pairing.protocols
            for change in changed_settings(then, now) if then and now else ():
                models[change].append(pairing.model)
        changes = [
            f"{setting} from {old} to {new}" + f" (for {', '.join(of)})" * (len(of) < len(own))
            for (setting, old, new), of in models.items()
        ]
        changes += changed_texts(own[0].before, own[0].after)
        if changes:
            yield (
                f"The protocol differs from that of {baseline}, which may explain a change: "
                f"{'; '.join(changes)}."
            )


def import_notes(pairings: Sequence[Pairing]) -> Iterator[str]:
    """Yield what cannot be known of a comparison with another tool's answers."""
    runs = (run for pairing in pairings for run in (pairing.before, pairing.after))
    for name in dict.fromkeys(run.name for run in runs if run.imported):
        yield f"{name} was imported, so its protocol is unknown, and may explain a change."
    for one in pairings:
        if one.ungrouped:
            yield NARROW.format(count=one.ungrouped, total=one.compared)
            return


def left_out_notes(runs: Sequence[GradedRun]) -> list[str]:
    """Return a sentence on the rows that `skipBadRows` left out of these runs, if there are any."""
    counts = {run.name: run.rows_left_out for run in runs if run.rows_left_out}
    each = ", ".join(f"{count:,} of {name}" for name, count in counts.items())
    return [f"Rows left out as unusable, and so not compared: {each}."] if counts else []


def correction_notes(before: GradedRun, after: GradedRun) -> Iterator[str]:
    """Yield a sentence if the two runs were graded under different corrections."""
    then, now = (run.corrections and run.corrections.checksum for run in (before, after))
    if then != now:
        each = "; ".join(
            f"{run.name} has {run.corrections.summary if run.corrections else 'no corrections'}"
            for run in (before, after)
        )
        yield f"Only questions with the same label in both runs are compared: {each}."


def question_notes(before: GradedRun, after: GradedRun) -> Iterator[str]:
    """Yield the ways in which the two runs' questions differ."""
    both = before.labels.keys() & after.labels.keys()
    if not len(both) == len(before.labels) == len(after.labels):
        yield (
            f"The runs have different questions, and are compared on the {len(both)} that they "
            f"share: {before.name} has {len(before.labels)} with a label, and {after.name} has "
            f"{len(after.labels)}."
        )
    if changed := both.difference(same_questions(before, after)):
        yield (
            f"Left out, since their text, options or gold answer changed after {before.name}: "
            f"{len(changed)} questions, such as {min(changed)}."
        )
    if recut := both.intersection(changed_questions(before, after, *CLIP)):
        yield f"The video or window of {len(recut)} questions changed, such as {min(recut)}."


def changed_texts(before: GradedRun, after: GradedRun) -> Iterator[str]:
    """Yield what no setting shows: other words in a prompt column or in a subtitle file."""
    texts = {
        "prompt column's text": ["prompt"],
        "subtitles": ["subtitle_checksum", "subtitle_offset"],
    }
    for what, columns in texts.items():
        # Where one run has none, its settings say so.
        sides = (own[columns[0]] for own in in_both(before, after, columns[0]))
        in_use = all(pc.any(pc.not_equal(own, "")).as_py() for own in sides)
        if in_use and (changed := changed_questions(before, after, *columns)):
            yield f"the {what} of {_questions(len(changed))}, such as {min(changed)}"


def _describe(name: str, change: ModelChange, comparison: Comparison) -> str:
    covered = f"on {change.questions} of the baseline's {change.baseline_questions} questions"
    moved = f"{_METRICS[comparison.metric]} {change.points:+z.1f} points {covered}"
    doubt = next((doubt.reason for doubt in comparison.doubts if doubt.model == name), None)
    margin, bound = comparison.not_worse_than, change.lower_bound
    subject = f"{name} (against {change.baseline_model})" if change.baseline_model else name
    if change.unchanged:
        text = f"is unchanged: the same weights saw the same inputs, and answered alike {covered}"
    elif margin is not None and bound is not None and not (doubt or change.regressed):
        text = f"passes, {moved} (at worst {bound:+z.2f}, with 95% confidence)"
    elif change.verdict == "inconclusive":
        why = "" if doubt == "SameReplies" else f" ({_why_inconclusive(change, comparison)})"
        text = f"is inconclusive, {moved}{why}"
    else:
        text = f"is {change.verdict}, {moved}"
        if change.verdict == "worse" and not change.regressed and margin is None:
            text += f", which is within the allowed drop of {comparison.min_drop:g} points"
    text = f"{subject} {text}."
    if change.unanswered_before or change.unanswered_after:
        text += (
            f" It left {change.unanswered_after} unanswered, and the baseline "
            f"{change.unanswered_before}; those count as wrong."
        )
    if change.same_replies and doubt != "SameReplies":
        text += f" On {change.same_replies} questions, both runs rest on the same stored replies."
    return text


def _why_inconclusive(change: ModelChange, comparison: Comparison) -> str:
    fewest = fewest_videos(len(comparison.models))
    if change.detectable is None:
        return f"a verdict needs {fewest} videos, and there are only {change.videos}"
    low, high = change.interval or (0, 0)
    low, high = max(low, -100), min(high, 100)
    if not change.changed_videos:
        why = "nothing changed on any video"
    elif change.changed_videos < fewest:
        why = f"only {_videos(change.changed_videos)} changed, and a verdict needs {fewest}"
    elif low <= 0 <= high:
        why = f"its 95% interval, {low:+z.1f} to {high:+z.1f}, includes 0"
    else:
        why = f"it could be chance, given that {len(comparison.models)} models were tested"
    return f"{why}; this much data would detect a change of about {change.detectable:.1f} points"


def _questions(count: int) -> str:
    return f"{count} question{'' if count == 1 else 's'}"


def _videos(count: int) -> str:
    return f"{count} video{'' if count == 1 else 's'}"
