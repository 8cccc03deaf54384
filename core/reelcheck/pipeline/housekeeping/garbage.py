"""`reelcheck gc`: finding the stored answers that no run needs, and deleting them.

A run needs what any of its manifests names, and any answer to a call of its plan. The second covers
the runs that are unfinished, that are running, or that will try failed calls again. A job that is
still planning may need any record. A name's log is needed while it has a run or a live job.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import product

from reelcheck.calls.call import calls_of
from reelcheck.calls.roles import roles_of
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.job.log import delete_logs, log_files
from reelcheck.pipeline.housekeeping.deleting import delete_runs, is_remnant
from reelcheck.pipeline.housekeeping.journal import complete_cards, is_planning
from reelcheck.runs.cards import Card, Copies, owner_of
from reelcheck.runs.plan import read_plan, read_questions_for_keys
from reelcheck.runs.questions import NO_CLIP
from reelcheck.spec.probes import BLIND
from reelcheck.store import layout, records, replies
from reelcheck.store.backends import Store, Stored
from reelcheck.store.layout import Namespace, Run, RunHistory
from reelcheck.store.lease import Lease, LeaseHeldError, live_epoch
from reelcheck.store.manifest import Manifest
from reelcheck.store.reading import for_each, read_ahead

_RECORD = re.compile(r"[0-9a-f]+/[0-9a-f]+/[0-9a-f]{64}\.parquet")
_REPLY = re.compile(r"[^/]+/[0-9a-f]{16}\.json")
_DELETED_AT_ONCE = 64  # between two looks at the lease

Sizes = dict[str, int]  # bytes, by key


@dataclass
class Garbage:
    """What can go, and what no run needs but stays all the same."""

    records: Sizes = field(default_factory=dict)
    replies: dict[str, Sizes] = field(default_factory=dict)  # by the name that they belong to
    remnants: dict[str, list[int]] = field(default_factory=dict)  # by NAME@DIGEST
    logs: dict[str, Sizes] = field(default_factory=dict)  # by name
    young: list[int] = field(default_factory=list)
    paid: list[int] = field(default_factory=list)  # replies that the spending record rests on
    doubts: list[str] = field(default_factory=list)
    planning: list[str] = field(default_factory=list)  # the names whose jobs are still planning
    awaited: list[int] = field(default_factory=list)  # what those jobs may turn out to need

    @property
    def parts(self) -> dict[str, list[int]]:
        """The size of each file that can go, by its kind."""
        return {
            "records": list(self.records.values()),
            "replies": [size for sizes in self.replies.values() for size in sizes.values()],
            "remnants": [size for sizes in self.remnants.values() for size in sizes],
            "logs": [size for sizes in self.logs.values() for size in sizes.values()],
        }

    def __bool__(self) -> bool:
        return bool(self.remnants) or any(self.parts.values())


@dataclass
class _Needs:
    objects: set[str] = field(default_factory=set)  # that a manifest names
    record_keys: set[str] = field(default_factory=set)  # without their output caps
    record_folders: set[str] = field(default_factory=set)
    reply_keys: set[str] = field(default_factory=set)


def find_garbage(namespace: Namespace, older_than: timedelta) -> Garbage:
    """Look for what can go. Nothing changes."""
    garbage, now = Garbage(), datetime.now(UTC)

    def is_old(stored: Stored) -> bool:
        return not older_than or now - stored.written >= older_than

    def old(found: Mapping[str, Stored], keys: Iterable[str]) -> Sizes:
        keys = list(keys)
        garbage.young += [found[key].size for key in keys if not is_old(found[key])]
        return {key: found[key].size for key in keys if is_old(found[key])}

    # The answers are listed before the runs, so that the run of each one is seen.
    batches = _matching(namespace.records, _RECORD)
    owners = list(map(namespace.history, namespace.names()))
    answered = for_each(owners, lambda owner: _matching(owner.replies, _REPLY))
    # This too comes first, or a job could store its plan between the two looks, unseen by both.
    garbage.planning = [owner.name for owner, yes in for_each(owners, is_planning).items() if yes]
    stored = Copies(namespace.listing).of_cards().values()
    going = {card.run for cards in stored for card in cards if card.state == "removing"}
    runs = {run.reference: run for part in namespace.histories() for run in part.runs()}
    runs |= {run: namespace.run(run) for run in going}

    def is_left_over(run: Run) -> bool:
        is_going = run.reference in going and run.store.get(layout.NEWEST) is None
        return is_going or (run.store.get(layout.PLAN) is None and is_remnant(run))

    for run, left_over in for_each(list(runs.values()), is_left_over).items():
        if left_over:
            files = run.store.inventory()
            if all(map(is_old, files.values())):
                garbage.remnants[run.reference] = [file.size for file in files.values()]
            else:
                garbage.young += [file.size for file in files.values()]
            del runs[run.reference]

    with_runs = set(map(owner_of, runs))
    for owner, files in for_each([o for o in owners if o.name not in with_runs], log_files).items():
        if files and not live_epoch(owner.lease):
            garbage.logs[owner.name] = old(files, files)

    unknown: set[str] = set()

    def survey(need: Callable[[Run], _Needs]) -> dict[str, _Needs]:
        """Return what the runs of each name need, and note the names where that is not known."""
        by_owner: dict[str, _Needs] = defaultdict(_Needs)
        for reference, found in read_ahead(runs, lambda key: _or_error(need, runs[key])):
            if isinstance(found, Exception):
                unknown.add(owner_of(reference))
                garbage.doubts.append(f"What {reference} needs cannot be told: {found}")
            else:
                for name, items in vars(found).items():
                    getattr(by_owner[owner_of(reference)], name).update(items)
        garbage.doubts = list(dict.fromkeys(garbage.doubts))
        return by_owner

    named = survey(_named_by_manifests)
    spare = batches.keys() - {name for needs in named.values() for name in needs.objects}
    folders = {key.rpartition("/")[0] for key in spare}
    unnamed = {owner.name: answered[owner].keys() - named[owner.name].objects for owner in owners}
    asked = survey(lambda run: _asked_by(run, folders, bool(unnamed.get(owner_of(run.name)))))
    if not unknown:  # any run may use any record
        garbage.records = old(batches, _unasked_records(namespace, spare, asked.values()))
    for owner in owners:
        if owner.name not in unknown:
            wanted = asked[owner.name].reply_keys
            names = [name for name in unnamed[owner.name] if replies.key_of(name) not in wanted]
            free = _unpaid(owner, names)
            garbage.paid += [answered[owner][name].size for name in set(names) - free]
            garbage.replies[owner.name] = old(answered[owner], free)
    for name in garbage.planning:
        garbage.awaited += [*garbage.records.values(), *garbage.replies.pop(name, {}).values()]
        garbage.records = {}
    return garbage


def sweep(
    namespace: Namespace,
    agreed: Garbage,
    older_than: timedelta,
    on_wait: Callable[[str], None] = lambda _holder: None,
) -> Garbage:
    """Delete what was agreed to and is still garbage, and return what was deleted."""
    with Lease(namespace.cleaning, on_wait) as lease:
        found = find_garbage(namespace, older_than)
        found.records = _both(found.records, agreed.records)
        _delete(namespace.records, found.records, lease)
        for name, sizes in found.replies.items():
            found.replies[name] = _both(sizes, agreed.replies.get(name, {}))
            _delete(namespace.history(name).replies, found.replies[name], lease)
        for name, sizes in found.logs.items():
            found.logs[name] = _both(sizes, agreed.logs.get(name, {}))
            delete_logs(namespace.history(name), list(found.logs[name]))
        remnants, found.remnants = found.remnants, {}
        for reference in sorted(remnants.keys() & agreed.remnants.keys()):
            own = Lease(
                namespace.history(reference.partition("@")[0]).lease, on_wait, patient=False
            )
            # A job of that name may be storing this very run, or may have done so by now.
            with suppress(LeaseHeldError), own:
                cards = complete_cards(namespace, owner_of(reference))
                if _is_still_left_over(namespace.run(reference), cards.get(reference)):
                    delete_runs(namespace, [reference], list(cards.values()), [lease, own])
                    found.remnants[reference] = remnants[reference]
        return found


def _is_still_left_over(run: Run, card: Card | None) -> bool:
    return is_remnant(run) or bool(card and card.state == "removing")


def _named_by_manifests(run: Run) -> _Needs:
    needs, finished = _Needs(), run.finished_manifest()
    for digest in run.manifests():
        # A job that died as it sealed a manifest can leave an empty folder.
        if digest == finished or run.results(digest).list():
            needs.objects.update(Manifest.read(run, digest).objects())
    return needs


def _asked_by(run: Run, folders: set[str], with_replies: bool) -> _Needs:
    """The keys of the run's calls: those of records in these folders, and those of replies."""
    needs, plan, clips = _Needs(), read_plan(run), defaultdict(list)
    for question in read_questions_for_keys(run, plan) if folders or with_replies else ():
        clips[question.clip].append(question)
    if BLIND in plan.probes:  # those records share one folder, whatever their question's clip
        clips[NO_CLIP] = [question for questions in clips.values() for question in questions]
    for role, (clip, questions) in product(roles_of(plan).values(), clips.items()):
        keys = (call.key for question in questions for call in calls_of(role, question))
        if not role.stores_records:
            needs.reply_keys.update(keys if with_replies else ())
        elif (folder := records.folder_of(role.key, clip.key)) in folders:
            needs.record_folders.add(folder)
            needs.record_keys.update(records.split_cap(key)[0] for key in keys)
    return needs


def _unasked_records(namespace: Namespace, spare: set[str], needs: Iterable[_Needs]) -> set[str]:
    """Those of the spare batches that hold no answer to any run's call, under any output cap."""
    keys, folders = set[str](), set[str]()
    for found in needs:
        keys |= found.record_keys
        folders |= found.record_folders

    def is_unasked(name: str) -> bool:
        with suppress(IntegrityError, NewerFormatError):
            held = records.keys_in(namespace.records, name)
            return not any(records.split_cap(record.key)[0] in keys for record in held)
        return False

    nearby = {name for name in spare if name.rpartition("/")[0] in folders}
    return (spare - nearby) | {name for name, free in for_each(nearby, is_unasked).items() if free}


def _unpaid(owner: RunHistory, names: Iterable[str]) -> set[str]:
    """Those of the replies that no server gave. The others are the receipts behind the log."""

    def is_unpaid(name: str) -> bool:
        with suppress(IntegrityError, NewerFormatError):
            reply = replies.read_reply(owner.replies, name)
            return reply.reservation is None and reply.server is None
        return False

    return {name for name, unpaid in for_each(names, is_unpaid).items() if unpaid}


def _or_error(need: Callable[[Run], _Needs], run: Run) -> _Needs | Exception:
    try:
        return need(run)
    except (IntegrityError, NewerFormatError) as error:
        return error


def _matching(store: Store, pattern: re.Pattern[str]) -> dict[str, Stored]:
    return {key: stored for key, stored in store.inventory().items() if pattern.fullmatch(key)}


def _both(now: Sizes, agreed: Sizes) -> Sizes:
    return {key: size for key, size in now.items() if key in agreed}


def _delete(store: Store, sizes: Sizes, lease: Lease) -> None:
    keys = sorted(sizes)
    for start in range(0, len(keys), _DELETED_AT_ONCE):
        lease.confirm()
        for_each(keys[start : start + _DELETED_AT_ONCE], store.delete)
