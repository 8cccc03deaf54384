"""Models against benchmarks: which results share a column, who leads it, and what to beware of."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Literal, TypeVar

from reelcheck.comparison.alignment import aligned, in_terms_of
from reelcheck.comparison.grading import GradedRun
from reelcheck.comparison.pairing import Pairing, renamed
from reelcheck.comparison.questions import CLIP, changed_questions, same_questions
from reelcheck.comparison.table_sources import Source, open_sources
from reelcheck.comparison.wording import changed_texts
from reelcheck.errors import InputError
from reelcheck.results.accuracy import ModelAccuracy
from reelcheck.results.comparison import MIN_SHARE
from reelcheck.stats.paired import judge
from reelcheck.store.layout import Namespace

T = TypeVar("T")
Standing = Literal["best", "tied", "worse", "unranked", "alone"]

# Unnamed results share a column if the smaller has this share of its questions in the other...
_MIN_OVERLAP = 0.5
# ...and this share of their common ids are the same question. Ids such as 1, 2, 3 meet by chance.
_MIN_AGREEMENT = 0.9

FLAGS = {
    "P": "The protocol differs from that of the rest of the column",
    "U": "The protocol is unknown",
    "Q": "The questions differ from those of the rest of the column",
    "L": "The run had a limit",
    "R": "Rows of the dataset were left out",
    "C": "The labels are not the dataset's own",
    "M": "Questions of the dataset are missing from the imported files, and are left out",
    "G": "Questions with no gold are left out",
    "N": "The interval is too narrow if questions share videos, as their videos are unknown",
}


@dataclass
class Cell:
    """One model's result on one benchmark. `flags` has a detail for each key of `FLAGS`."""

    row: str
    model: str
    source: Source
    run: GradedRun  # under the ids of its column
    standing: Standing = "alone"
    p_value: float | None = None  # against the best, corrected for all pairs of the column
    flags: dict[str, str] = field(default_factory=dict)

    @property
    def accuracy(self) -> ModelAccuracy:
        return self.source.accuracy[self.model]

    @property
    def protocol(self) -> str | None:
        protocol = self.run.protocol_behind(self.model)
        return protocol.summary if protocol else None


@dataclass(frozen=True)
class Column:
    name: str
    cells: dict[str, Cell]  # by row
    usual: Cell  # one with the questions that most cells have


@dataclass(frozen=True)
class ModelTable:
    rows: list[str]
    columns: list[Column]
    notes: list[str]


def model_table(names: Sequence[str], namespace: Namespace) -> ModelTable:
    """Set the models of these runs, folders and suites against their benchmarks."""
    sources, notes = open_sources(names, namespace)
    if not sources:
        raise InputError(f"there is no accuracy to show. {' '.join(notes)}")
    grouped, clashing = _by_benchmark(sources), set()
    for own in grouped.values():
        counts = Counter(model for source in own for model in source.accuracy)
        clashing |= {(s.label, m) for s in own for m in s.accuracy if counts[m] > 1}
    row_of = {
        (source, model): f"{model} ({source.label})" if (source.label, model) in clashing else model
        for source in sources
        for model in source.accuracy
    }
    for model in sorted({model for _, model in clashing}):
        notes.append(f"Several runs have {model} on one benchmark, so each has a row of its own.")
    columns = [_column(name, own, row_of) for name, own in grouped.items()]
    rows = list(dict.fromkeys(row_of.values()))
    return ModelTable(rows, columns, [*notes, *_mixed_checkpoints(rows, columns)])


def _by_benchmark(sources: Sequence[Source]) -> dict[str, list[Source]]:
    """Sort the results into columns: by a name that the user gave, or else by their questions."""
    columns: dict[str, list[Source]] = defaultdict(list)
    for source in sorted(sources, key=_naming_order):
        columns[source.benchmark if source.is_named else _column_for(source, columns)].append(
            source
        )
    first = {name: min(map(sources.index, own)) for name, own in columns.items()}
    return {
        name: sorted(columns[name], key=sources.index)
        for name in sorted(columns, key=first.__getitem__)
    }


def _naming_order(source: Source) -> tuple[bool, bool, bool, int]:
    """The first result of a column names it, and the others are held against its questions."""
    return not source.is_named, not source.is_known, source.run.imported, -len(source.run.labels)


def _column_for(source: Source, columns: dict[str, list[Source]]) -> str:
    def is_namesake(name: str) -> bool:
        return len({re.sub(r"[\W_]", "", text.lower()) for text in (name, source.benchmark)}) == 1

    def is_shown_alike(other: Source) -> bool:
        protocols = (_settings(s.run, next(iter(s.accuracy))) for s in (source, other))
        return next(protocols) == next(protocols)

    sharing = [name for name, own in columns.items() if _overlap(source.run, own[0].run)]
    if sharing:
        return max(sharing, key=lambda name: (is_shown_alike(columns[name][0]), is_namesake(name)))
    namesakes = (name for name, own in columns.items() if own[0].is_known and is_namesake(name))
    if source.is_known and (name := next(namesakes, None)):
        return name
    return (
        f"{source.benchmark} ({source.label})" if source.benchmark in columns else source.benchmark
    )


def _overlap(one: GradedRun, other: GradedRun) -> bool:
    one, other = aligned(one, other)
    same, met = len(same_questions(one, other)), len(one.labels.keys() & other.labels.keys())
    return same >= max(_MIN_AGREEMENT * met, _MIN_OVERLAP * min(len(one.labels), len(other.labels)))


def _column(name: str, sources: Sequence[Source], row_of: dict[tuple[Source, str], str]) -> Column:
    known_best = max(
        (source.run for source in sources),
        key=lambda run: (not run.imported, not run.ungrouped, len(run.labels)),
    )
    cells = []
    for source in sources:
        run = source.run if source.run is known_best else in_terms_of(source.run, known_best)
        cells += [Cell(row_of[source, model], model, source, run) for model in source.accuracy]
    runs = {cell.source: cell.run for cell in cells}

    @cache
    def other_questions(one: Source, usual: Source) -> str:
        return "" if one is usual else _other_questions(runs[one], runs[usual])

    by_size = sorted(cells, key=lambda cell: -cell.accuracy.labelled)
    usual = _most_usual(by_size, lambda one, other: other_questions(one.source, other.source))
    known = [cell for cell in cells if cell.protocol]
    usual_protocol = _most_usual(known, _other_protocol) if known else usual
    for cell in cells:
        source, size = cell.source, cell.accuracy.labelled
        no_gold = max(source.questions - len(source.run.labels), 0)
        whole = source.questions + source.not_asked
        flags = {
            "P": cell.protocol and _other_protocol(cell, usual_protocol),
            "U": not cell.protocol and ("imported" if cell.run.imported else "saved probabilities"),
            "Q": other_questions(source, usual.source),
            "L": source.limit,
            "R": cell.run.rows_left_out and f"{cell.run.rows_left_out:,}",
            "C": cell.run.corrections and cell.run.corrections.summary,
            "M": source.not_asked and f"{source.not_asked:,} of {whole:,}",
            "G": no_gold and f"{no_gold:,} of {whole:,}",
            "N": source.run.ungrouped and f"{len(source.run.ungrouped):,} of {size:,} questions",
        }
        cell.flags = {flag: str(detail) for flag, detail in flags.items() if detail}
    _rank(cells, _comparable(by_size, usual))
    return Column(name, {cell.row: cell for cell in cells}, usual)


def _most_usual(items: Sequence[T], difference: Callable[[T, T], str]) -> T:
    """Return the first of the largest set of items that do not differ."""
    kinds: list[list[T]] = []
    for item in items:
        if kind := next((kind for kind in kinds if not difference(item, kind[0])), None):
            kind.append(item)
        else:
            kinds.append([item])
    return max(kinds, key=len)[0]


def _other_questions(run: GradedRun, usual: GradedRun) -> str:
    shared = same_questions(run, usual)
    if not len(shared) == len(run.labels) == len(usual.labels):
        return (
            f"{len(shared):,} of its {len(run.labels):,} are among the usual {len(usual.labels):,}"
        )
    recut = len(changed_questions(run, usual, *CLIP))
    return f"{recut:,} have another video or window" if recut else ""


def _settings(run: GradedRun, model: str) -> dict[str, str]:
    """The settings behind a model's answers. Views other than the base change no answer."""
    protocol = run.protocol_behind(model)
    settings = protocol.settings.items() if protocol else ()
    return {k: v for k, v in settings if k == "views.base" or not k.startswith("views.")}


def _other_protocol(cell: Cell, usual: Cell) -> str:
    own, theirs = _settings(cell.run, cell.model), _settings(usual.run, usual.model)
    changes = [
        f"{name} is {own.get(name, 'unset')} against {theirs.get(name, 'unset')}"
        for name in own | theirs
        if own.get(name) != theirs.get(name)
    ]
    return ", ".join(
        [*changes, *(changed_texts(usual.run, cell.run) if cell.run is not usual.run else ())]
    )


def _comparable(cells: Sequence[Cell], usual: Cell) -> set[Source]:
    """Return the results that share enough questions with the usual one, and with each other.

    The second follows from the first, unless the usual one lacks the texts that tell others apart.
    """
    kept, size = {usual.source: usual.run}, len(usual.run.labels)
    for source, run in {c.source: c.run for c in cells if c.source is not usual.source}.items():
        with_usual, *with_others = (len(same_questions(run, other)) for other in kept.values())
        if with_usual >= MIN_SHARE * max(len(run.labels), size) and all(
            shared >= (2 * MIN_SHARE - 1) * size for shared in with_others
        ):
            kept[source] = run
    return set(kept)


def _rank(cells: Sequence[Cell], comparable: set[Source]) -> None:
    """Mark the best, and those that cannot be told from it.

    The best is chosen after the fact, so the correction is for all pairs and not only for its own.
    A cell on other questions could lead just because those are easier. So each pair is judged on
    the questions that it shares, and a cell that shares too few takes no part.
    """
    ranked = []
    for cell in cells:
        if cell.source in comparable:
            ranked.append(cell)
        else:
            cell.standing = "unranked"
    if len(ranked) < 2:
        return
    ranked.sort(key=lambda cell: (-cell.accuracy.labelled, -cell.accuracy.value))
    pairs = list(combinations(ranked, 2))
    family = [
        Pairing(
            renamed(one.run, {other.model: one.model}), other.run, other.model, "accuracy"
        ).pairs
        for one, other in pairs
    ]
    changes, behind, beaten = {}, set[tuple[str, str]](), set[tuple[str, str]]()
    for (first, second), change in zip(pairs, judge(family), strict=True):
        changes[first.row, second.row] = changes[second.row, first.row] = change
        loser_first = (first.row, second.row) if change.points > 0 else (second.row, first.row)
        if change.points:
            behind.add(loser_first)
        if change.verdict != "inconclusive":
            beaten.add(loser_first)
    defeats, deficits = (Counter(loser for loser, _ in own) for own in (beaten, behind))
    best = min(ranked, key=lambda cell: (defeats[cell.row], deficits[cell.row]))
    best.standing = "best"
    for cell in (cell for cell in ranked if cell is not best):
        change = changes[best.row, cell.row]
        is_level = not change.points and cell.accuracy.value == best.accuracy.value
        cell.p_value = change.p_value
        if is_level or (best.row, cell.row) in beaten:  # pairs on other questions can form a circle
            cell.standing = "best"
        else:
            cell.standing = "worse" if (cell.row, best.row) in beaten else "tied"


def _mixed_checkpoints(rows: Sequence[str], columns: Sequence[Column]) -> Iterator[str]:
    for row in rows:
        cells = [column.cells[row] for column in columns if row in column.cells]
        revisions = {cell.source.revisions.get(cell.model) for cell in cells} - {None}
        if len(revisions) > 1:
            labels = ", ".join(dict.fromkeys(cell.source.label for cell in cells))
            yield f"The row {row} joins {len(revisions)} different checkpoints, from {labels}."
