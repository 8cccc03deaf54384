"""The audit's findings in words, for the page and the terminal alike."""

from collections.abc import Iterator, Sequence

from reelcheck.reliability.final_check import STEADY_VIDEOS
from reelcheck.results import formatting as f
from reelcheck.results.audit import Audit, Fault, FaultKind, Need, Suspects
from reelcheck.results.studies import Estimate
from reelcheck.runs.accuracy import MAX_QUIETLY_UNANSWERED
from reelcheck.runs.audit_files import SUSPECTS_CSV
from reelcheck.spec.evaluation import ROUTED, SAMPLE1
from reelcheck.spec.probes import BLIND, ROTATIONS, SHUFFLED, SINGLE_FRAME

PROBE_NAMES = {
    BLIND: "No video",
    SINGLE_FRAME: "One frame",
    SHUFFLED: "Shuffled frames",
    ROTATIONS: "Every order of the options",
}
NEED_NAMES: dict[Need, str] = {
    "textOnly": "The text alone",
    "oneFrame": "One frame",
    "severalFrames": "Several frames, in any order",
    "order": "The frames in order",
    "unsolved": "Not known even with the video",
}
FAULT_NAMES: dict[FaultKind, str] = {
    "skewedGold": "skewed gold letters",
    "longestOption": "the longest option winning",
    "repeatedOptions": "repeated options",
    "duplicateQuestions": "duplicate questions",
}
_NEEDS: dict[Need, str] = {
    "textOnly": "from the text alone",
    "oneFrame": "from one frame",
    "order": "only from the frames in order",
}
_MOST_NAMED = 3


def findings(audit: Audit) -> list[str]:
    """Return what the audit found, with a sentence or two for each finding."""
    found = (
        _shares(audit),
        _ranking(audit),
        _without_figures(audit),
        _without_letters(audit),
        _favoured(audit),
    )
    return [*filter(None, found), *fault_sentences(audit.faults), _suspects(audit.suspects)]


def missing_probes(audit: Audit) -> str:
    """Return how to get the rest of the audit, or nothing if it is whole."""
    if len(audit.probes) == len(PROBE_NAMES):
        return ""
    what = "the rest of the audit" if audit.probes else "what the video adds"
    return f"To see {what}, run with `panel.probes: [{', '.join(PROBE_NAMES)}]`."


def fault_sentences(faults: Sequence[Fault]) -> Iterator[str]:
    """Yield a sentence for each kind of fault. The categories that have it are only named."""
    for kind in FAULT_NAMES:
        own = sorted((x for x in faults if x.kind == kind), key=lambda x: x.category is not None)
        if own:
            others = [str(fault.category) for fault in own[1:]]
            where = f"categories {_some(others)}" if others[1:] else f"category {''.join(others)}"
            more = f" Such a fault also shows in the {where}." if others else ""
            yield fault_sentence(own[0]) + more


def fault_sentence(fault: Fault) -> str:
    count = f"{fault.questions:,} of {f.counted(fault.of, 'question')}"
    if fault.chance is None:
        one = fault.questions == 1
        if fault.kind == "repeatedOptions":
            what, gold = f"{'has' if one else 'have'} the same option twice", "is one of the two"
        else:
            what = f"{'repeats' if one else 'repeat'} another about the same clip"
            gold = "differs from the other's"
        affected = f" In {fault.affecting_gold:,}, the gold {gold}." * bool(fault.affecting_gold)
        return f"{count} {what}, such as {fault.examples[0]}.{affected}"
    if fault.kind == "skewedGold":
        what = f"gold is {fault.letter} in {count} that offer it"
    else:
        what = f"longest option is the gold in {count} that have one"
    where = "The" if fault.category is None else f"In the category {fault.category}, the"
    share = f.fraction(fault.questions / fault.of)
    return f"{where} {what} ({share}), where chance would give {f.fraction(fault.chance)}."


def _shares(audit: Audit) -> str:
    parts = [
        f"{_estimate(audit.shares[need].share)} {how}"
        for need, how in _NEEDS.items()
        if need in audit.shares
    ]
    if not parts:
        return ""
    probed = [name for name, model in audit.models.items() if model.shares]
    who = probed[0] if len(probed) == 1 else "the average model"
    parts = [parts[0].replace(") ", ") of the answers ", 1), *(f"another {p}" for p in parts[1:])]
    rough = f" With only {f.counted(audit.videos, 'video')}, these are rough."
    return f"Lucky guesses aside, {who} knows {_joined(parts)}." + rough * (
        audit.videos < STEADY_VIDEOS
    )


def _ranking(audit: Audit) -> str:
    pairs = audit.ranking
    if not pairs and any(model.needs_video for model in audit.models.values()):
        return (
            "To rank two models on the questions that need the video, a third must choose those "
            "by its blind answers. This run has none."
        )
    if not (compared := [pair for pair in pairs if pair.change]):
        return "No question was found to need the video." if pairs else ""
    opening = "On the questions that need the video,"
    passed = {
        f"{pair.behind} passes {pair.ahead}": pair.change.verdict == "worse"
        for pair in pairs
        if pair.change and pair.is_reversed
    }
    if real := [text for text, is_real in passed.items() if is_real]:
        return f"{opening} the ranking changes: {_some(real)}."
    if passed:
        return f"{opening} {_some(list(passed))}, but that could be chance."
    lacking = len(pairs) - len(compared)
    rest = f" No such question was found for {f.counted(lacking, 'pair')}." * bool(lacking)
    return f"{opening} no model passes a more accurate one.{rest}"


def _without_figures(audit: Audit) -> str:
    panel = {name: model for name, model in audit.models.items() if name not in (ROUTED, SAMPLE1)}
    lacking = [
        f"{p} for {name}" for p in audit.probes for name, m in panel.items() if p not in m.probes
    ]
    why = "as the calls failed or the probe applied to no question"
    return f"There is no figure of {_some(lacking)}, {why}." if lacking else ""


def _without_letters(audit: Audit) -> str:
    silent = [
        f"{effect.unanswered:,} of {effect.questions:,} from {name} under {probe}"
        for name, model in audit.models.items()
        for probe, effect in model.probes.items()
        if effect.unanswered > MAX_QUIETLY_UNANSWERED * effect.questions
    ]
    caveat = "Those count as wrong, so the probe may understate what the model can do."
    return f"Many replies have no letter: {_some(silent)}. {caveat}" if silent else ""


def _favoured(audit: Audit) -> str:
    leaning = [
        f"{name} answers {letter} to {f.fraction(use.answers / audit.questions)} of the questions "
        f"(it is the gold of {f.fraction(use.golds / audit.questions)})"
        for name, model in audit.models.items()
        if (letter := model.favoured) and (use := model.letters[letter])
    ]
    return f"Position bias: {_some(leaning)}." if leaning else ""


def _suspects(suspects: Suspects) -> str:
    table = SUSPECTS_CSV
    if suspects.basis == "votes" and suspects.answers_each < 2:
        return f"One letter cannot cast doubt on a label, so {table} only puts the mistakes first."
    if not suspects.count:
        return f"No label is suspect. All are ranked in {table}."
    return (
        f"{suspects.count:,} of {f.counted(suspects.ranked, 'label')} "
        f"{'is' if suspects.count == 1 else 'are'} suspect, as the models clearly prefer another "
        f"option. A hard question looks the same, so review them in {table}."
    )


def _estimate(estimate: Estimate) -> str:
    return f"{f.fraction(estimate.value)} ({f.fraction_interval(estimate.interval or ())})"


def _some(items: Sequence[str]) -> str:
    more = len(items) - _MOST_NAMED
    return _joined([*items[:_MOST_NAMED], *[f"{more:,} more"] * (more > 0)])


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
