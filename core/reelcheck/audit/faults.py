"""Faults of the questions alone, which take no model and one pass to find."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.audit.estimates import FALSE_ALARMS, excess_p_value
from reelcheck.audit.sheet import NO_LETTER, Sheet, letter_codes, rows_by_name
from reelcheck.datasets.types import LETTERS, QuestionSet
from reelcheck.reliability.columns import numbered
from reelcheck.results.audit import Fault, FaultKind
from reelcheck.runs.columns import filtered, highest, in_schema, looked_up, tuples_in
from reelcheck.stats.aurc import Bools, Floats, Ints

# On enough questions any excess is significant. One below this share gains a guesser too little.
_LEAST_EXCESS = 0.01
_EXAMPLES = 3
_CLIP = ("video", "start", "end", "end_frame")
# A question, as far as it is known. Saved answers may have no texts, and name no clip.
ASKED = pa.schema(
    {
        **dict.fromkeys(("question_id", "group_id", "category", "text", "video"), pa.string()),
        "option_count": pa.int32(),
        "options": pa.list_(pa.string()),
        **dict.fromkeys(("start", "end"), pa.float64()),
        "end_frame": pa.int64(),
    }
)


class _Worded(NamedTuple):
    question_id: str
    options: Sequence[str]
    gold: int


def faults_in_dataset(found: QuestionSet) -> list[Fault]:
    """Return the faults of a dataset as it was read. A clip is known by its file's name."""
    rows = [
        {"question_id": q.question_id, "group_id": q.group_id or q.video, "category": q.category}
        | {"text": q.prompt or q.question, "options": q.options, "option_count": len(q.options)}
        | {"video": q.video, **asdict(q.window)}
        for q in found.questions
    ]
    return faults_of(pa.Table.from_pylist(rows, ASKED), found.answers)[1]


def faults_of(asked: pa.Table, labels: Mapping[str, str]) -> tuple[list[FaultKind], list[Fault]]:
    """Return the kinds of fault that these questions could be checked for, and those they have.

    `asked` has any of the columns in `ASKED`.
    """
    asked = filtered(in_schema(ASKED, asked), np.asarray(asked["option_count"]) > 1)
    sheet = Sheet(
        gold=letter_codes(looked_up(asked["question_id"], labels)),
        options=np.asarray(asked["option_count"]),
        video=numbered(asked["group_id"])[1].astype(np.int64),
    )
    asked = asked.append_column("gold", pa.array(sheet.gold))
    parts: dict[str | None, Ints] = {None: np.arange(len(asked))}
    parts |= {name: own for name, own in rows_by_name(asked["category"]) if len(own) < len(asked)}
    worded = filtered(asked, asked["options"].is_valid())
    has_text = pc.fill_null(pc.not_equal(worded["text"], ""), False)
    placed = filtered(worded, pc.and_(has_text, worded["video"].is_valid()))
    checks: dict[FaultKind, tuple[pa.Table, Iterator[Fault]]] = {
        "skewedGold": (asked, _skewed_gold(sheet, parts)),
        "longestOption": (worded, _longest_option(sheet, parts, asked["options"])),
        "repeatedOptions": (worded, _repeated_options(worded)),
        "duplicateQuestions": (placed, _duplicates(placed)),
    }
    checked = [kind for kind, (questions, _) in checks.items() if len(questions)]
    return checked, [fault for kind in checked for fault in checks[kind][1]]


def _skewed_gold(sheet: Sheet, parts: Mapping[str | None, Ints]) -> Iterator[Fault]:
    """Yield the letter that is the gold too often. Only questions that offer a letter count."""
    letters = sheet.options.max()
    for category, rows in parts.items():
        own, found = sheet.take(rows[sheet.gold[rows] >= 0]), []
        for place in range(own.options.max(initial=0)):
            offered = own.options > place
            hits, chance = own.gold[offered] == place, 1 / own.options[offered]
            tests = letters * _tests(parts, category)
            if fault := _beyond_chance("skewedGold", hits, chance, own.video[offered], tests):
                found.append(fault.model_copy(update={"letter": LETTERS[place]}))
        if found:
            worst = max(found, key=lambda fault: fault.questions - fault.of * (fault.chance or 0))
            yield worst.model_copy(update={"category": category})


def _longest_option(
    sheet: Sheet, parts: Mapping[str | None, Ints], options: pa.ChunkedArray
) -> Iterator[Fault]:
    longest = np.concatenate([_longest(part) for part in options.chunks])
    for category, rows in parts.items():
        kept = rows[(sheet.gold[rows] >= 0) & (longest[rows] >= 0)]
        own, tests = sheet.take(kept), _tests(parts, category)
        hits = own.gold == longest[kept]
        if fault := _beyond_chance("longestOption", hits, 1 / own.options, own.video, tests):
            yield fault.model_copy(update={"category": category})


def _longest(options: pa.ListArray) -> Ints:
    """Return the place of each question's option with the most characters, if there is just one."""
    lengths = pa.ListArray.from_arrays(options.offsets, pc.utf8_length(options.values))
    first, sharing = highest(lengths)
    return np.where(sharing == 1, first, NO_LETTER)


def _tests(parts: Mapping[str | None, Ints], category: str | None) -> int:
    """Half the false alarms are the whole dataset's, and the categories share the other half."""
    return 1 if len(parts) == 1 else 2 if category is None else 2 * (len(parts) - 1)


def _beyond_chance(
    kind: FaultKind, hits: Bools, chance: Floats, video: Ints, tests: int
) -> Fault | None:
    if hits.sum() <= chance.sum() + _LEAST_EXCESS * len(hits):
        return None
    if (p_value := tests * excess_p_value(hits, chance, video)) > FALSE_ALARMS:
        return None
    counts = {"questions": int(hits.sum()), "of": len(hits)}
    return Fault.model_validate(
        counts | {"kind": kind, "chance": chance.mean(), "p_value": p_value}
    )


def _repeated_options(asked: pa.Table) -> Iterator[Fault]:
    ids, of_gold = [], 0
    for question in map(_Worded._make, tuples_in(asked, *_Worded._fields)):
        options = list(map(_plain, question.options))
        if len(set(options)) < len(options):
            ids.append(question.question_id)
            gold = _gold_text(question)
            of_gold += gold is not None and options.count(gold) > 1
    yield from _listed("repeatedOptions", ids, len(asked), of_gold)


def _duplicates(asked: pa.Table) -> Iterator[Fault]:
    """Yield the questions that repeat another's clip, text and options, in any order of those."""
    # A hash leaves only the few that may be alike, and those are then compared in full.
    hashes = np.fromiter(map(hash, _clips_and_texts(asked)), np.int64, len(asked))
    _, number, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    likely = filtered(asked, counts[number] > 1)
    copies: dict[Hashable, list[_Worded]] = {}
    for same, row in zip(
        _clips_and_texts(likely), tuples_in(likely, *_Worded._fields), strict=True
    ):
        copies.setdefault(same, []).append(_Worded(*row))
    ids, disputed = [], 0
    for alike in copies.values():
        golds: dict[tuple[str, ...], str | None] = {}
        for question in sorted(alike, key=lambda question: question.question_id):
            key, gold = tuple(sorted(map(_plain, question.options))), _gold_text(question)
            if key in golds:
                ids.append(question.question_id)
                disputed += None not in (gold, golds[key]) and gold != golds[key]
            golds[key] = golds.get(key) or gold
    yield from _listed("duplicateQuestions", ids, len(asked), disputed)


def _listed(kind: FaultKind, ids: Sequence[str], of: int, affecting_gold: int) -> Iterator[Fault]:
    if ids:
        examples = tuple(sorted(ids)[:_EXAMPLES])
        yield Fault(
            kind=kind, questions=len(ids), of=of, affecting_gold=affecting_gold, examples=examples
        )


def _clips_and_texts(asked: pa.Table) -> Iterator[Hashable]:
    return ((_plain(row[0]), row[1:]) for row in tuples_in(asked, "text", *_CLIP))


def _gold_text(question: _Worded) -> str | None:
    is_offered = 0 <= question.gold < len(question.options)
    return _plain(question.options[question.gold]) if is_offered else None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
