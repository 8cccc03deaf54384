"""`reelcheck rm`: which runs it takes, and whether it may."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from reelcheck.errors import InputError, IntegrityError, NewerFormatError, raise_problems
from reelcheck.pipeline.housekeeping.deleting import delete_index, delete_runs, is_remnant
from reelcheck.pipeline.housekeeping.describe import cards_of
from reelcheck.pipeline.housekeeping.journal import Reading, complete_cards
from reelcheck.runs.cards import Card, key_of, owner_of, read_card, write_card
from reelcheck.runs.history import finished_runs
from reelcheck.runs.plan import read_plan
from reelcheck.runs.suites import find_suite, read_index
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck.store.lease import Lease, LeaseHeldError, is_released, last_epoch
from reelcheck.store.reading import for_each


@dataclass(frozen=True)
class Removal:
    """The runs and suites' indexes to remove, as NAME@DIGEST, with the size of each file."""

    runs: dict[str, list[int]]
    indexes: dict[str, list[int]]

    @property
    def owners(self) -> list[str]:
        return sorted(set(map(owner_of, [*self.runs, *self.indexes])))


def plan_removal(
    namespace: Namespace, references: Sequence[str], *, every: bool = False, baselines: bool = False
) -> Removal:
    """Return what removing these runs takes, or raise if something kept needs it. Nothing changes.

    With `every`, a bare name means all its runs. `baselines` lets go of a run that a result of
    release 0.1 was compared with.
    """
    runs, indexes = set[str](), set[str]()
    for reference in map(namespace.spell_out, references):
        _choose(namespace, reference, every, runs, indexes)
    for owner in set(map(owner_of, runs | indexes)):
        members = _indexes(namespace.history(owner), indexes)
        kept = {run for index in members.keys() - indexes for run in members[index]}
        named = {run for index in indexes & members.keys() for run in members[index]}
        if spare := named - kept - runs:
            spare -= _of_later_attempts(namespace, namespace.history(owner), runs)
        runs |= {run for run in spare if namespace.run(run).store.list()}
        indexes |= {index for index in members if members[index] <= runs}

    def sizes(folder: Store) -> list[int]:
        return [stored.size for stored in folder.inventory().values()]

    removal = Removal(
        for_each(sorted(runs), lambda run: sizes(namespace.run(run).store)),
        for_each(sorted(indexes), lambda index: sizes(namespace.index(index))),
    )
    raise_problems(list(_objections(namespace, removal, baselines)))
    return removal


def remove(
    namespace: Namespace,
    removal: Removal,
    *,
    baselines: bool = False,
    on_wait: Callable[[str], None] = lambda _holder: None,
) -> None:
    """Remove what was planned, unless a job or a run that has come since needs it."""
    with ExitStack() as holding:
        leases = [holding.enter_context(Lease(namespace.cleaning, on_wait))]
        for name in dict.fromkeys([*removal.owners, *_readers(namespace, removal)]):
            lease = Lease(namespace.history(name).lease, on_wait, patient=False)
            try:
                leases.append(holding.enter_context(lease))
            except LeaseHeldError as error:
                raise InputError(
                    f"nothing was removed, because the job of {name} may need it: {error}. Stop "
                    "that job, or wait until it ends"
                ) from None
        raise_problems(list(_objections(namespace, removal, baselines)))
        # The other runs keep the share of the spending that they have now.
        cards = {
            k: v for name in removal.owners for k, v in complete_cards(namespace, name).items()
        }
        for run in removal.runs.keys() & cards.keys():
            going = cards[run].model_copy(update={"state": "removing", "accuracy": {}})
            write_card(namespace.listing, going)
        for index in removal.indexes:
            leases[0].confirm()
            delete_index(namespace, index, removal.indexes)
        delete_runs(namespace, removal.runs, list(cards.values()), leases)


def _choose(
    namespace: Namespace, reference: str, every: bool, runs: set[str], indexes: set[str]
) -> None:
    name, _, digest = reference.partition("@")
    history = namespace.history(name)
    if digest and digest in history.indexes.folders():
        indexes.add(reference)
    elif digest and (history.run(digest).store.list() or _card(namespace, reference)):
        runs.add(reference)
    elif digest:
        raise namespace.no_run(reference)
    elif every:
        found = {run.reference for part in (history, *history.datasets()) for run in part.runs()}
        if not (found or history.indexes.folders()):
            raise namespace.no_run(reference)
        runs |= found
        indexes |= {f"{name}@{digest}" for digest in history.indexes.folders()}
    elif begun := [
        card.run
        for card in cards_of(namespace, history.owner)
        if card.state == "removing" and name in (card.owner, card.name)
    ]:
        runs.update(begun)  # repeating an interrupted `rm NAME` must not take the next newest
    elif suite := find_suite(namespace, reference):
        indexes.add(suite[0])
    else:
        runs.add(namespace.find_run(reference).reference)


def _of_later_attempts(namespace: Namespace, suite: RunHistory, going: set[str]) -> set[str]:
    """Return the runs that an attempt of the suite needs, if it stopped before it had an index.

    Such an attempt has left a run that no index accounts for. Of each dataset, it needs the run
    that was the latest then, even if it stopped before it came to that dataset.
    """
    indexed, lacking = set[str | None](), set[str]()
    for digest in suite.indexes.folders():
        with suppress(IntegrityError):
            datasets = index.datasets if (index := read_index(suite, digest)) else []
            indexed |= {dataset.run for dataset in datasets}
            lacking |= {suite.dataset(dataset.name).name for dataset in datasets if not dataset.run}
    cards = [c for c in cards_of(namespace, suite) if c.name != c.owner and c.state != "removing"]
    cards.sort(key=lambda card: (card.epoch, card.updated))
    attempts = {
        card.epoch
        for card in cards
        if card.run not in indexed | going and not (card.state == "failed" and card.name in lacking)
    }
    latest = ({c.name: c.run for c in cards if c.epoch <= epoch} for epoch in attempts)
    return {run for by_dataset in latest for run in by_dataset.values()}


def _objections(namespace: Namespace, removal: Removal, baselines: bool) -> Iterator[str]:
    """Yield a sentence for each use that something kept makes of what would be removed."""
    for run in removal.runs:
        with suppress(IntegrityError):  # a damaged run may go, but not one of a newer format
            read_plan(namespace.run(run))
    for owner in removal.owners:
        for index, members in _indexes(namespace.history(owner), removal.indexes).items():
            for run in (
                sorted(members & removal.runs.keys()) if index not in removal.indexes else ()
            ):
                yield f"{run} is part of the suite {index}; remove that instead, or as well"
    owners = for_each(map(namespace.history, namespace.names()), lambda h: cards_of(namespace, h))
    kept = [c for cards in owners.values() for c in cards if c.run not in removal.runs]
    kept = [card for card in kept if card.state != "removing"]
    uses = for_each(range(len(kept)), lambda place: _uses(namespace, kept[place], removal))
    for card, found in zip(kept, uses.values(), strict=True):
        yield from found
        for run in removal.runs.keys() & card.possible_baselines if not baselines else ():
            yield (
                f"{card.run} was compared with {run}, and cannot be repeated without it if its "
                "spec names it. If its baseline is `previous` or `best`, add --baselines"
            )


def _uses(namespace: Namespace, card: Card, removal: Removal) -> list[str]:
    run = namespace.run(card.run)
    try:
        plan = read_plan(run)
    except (IntegrityError, NewerFormatError) as error:
        if is_remnant(run):
            return []
        return [f"which runs {card.run} needs cannot be told: {error}. Mend or remove that first"]
    used = dict.fromkeys(card.named, "its baseline or targetCheck.from")
    used |= {pinned.reference: "a development run" for pinned in plan.development}
    used |= {plan.taken_from.reference: "its targetCheck.from"} if plan.taken_from else {}
    return [
        f"{card.run} needs {other} as {use}; remove both, or neither"
        for other, use in used.items()
        if other in removal.runs or other in removal.indexes
    ]


def _readers(namespace: Namespace, removal: Removal) -> list[str]:
    """Return the names whose job has not ended, and may read what would be removed."""

    def reads(name: str) -> bool:
        history = namespace.history(name)
        try:
            reading = find_document(history.store, layout.READING, Reading)
        except (IntegrityError, NewerFormatError):
            return not is_released(history.lease)
        if not reading or reading.epoch != last_epoch(history.lease) or is_released(history.lease):
            return False
        earlier = (run for s in reading.series for run in finished_runs(namespace.history(s)))
        return bool(set(reading.names) & set(removal.owners)) or any(
            run.reference in removal.runs for run in earlier
        )

    return [name for name, found in for_each(namespace.names(), reads).items() if found]


def _indexes(owner: RunHistory, going: Collection[str]) -> dict[str, set[str]]:
    """Return the runs in each index of a suite. Only one that is `going` may be damaged."""
    members = {}
    for digest in owner.indexes.folders():
        reference, index = f"{owner.name}@{digest}", None
        try:
            index = read_index(owner, digest)
        except IntegrityError as error:
            if reference not in going:
                way_out = f"Remove {reference} too, or run the suite again."
                raise IntegrityError(str(error), error.uri, way_out) from error
        members[reference] = {d.run for d in index.datasets if d.run} if index else set()
    return members


def _card(namespace: Namespace, reference: str) -> Card | None:
    return read_card(namespace.listing, key_of(reference))
