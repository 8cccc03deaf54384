"""The calls to a panel's open models, as arrays with a row for each, in the manifest's order.

A row takes under 50 bytes. A `Call` takes ten times that, and is made only when its batch is due.
"""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reelcheck import digests
from reelcheck.calls.call import Call, CallMaker
from reelcheck.calls.roles import Role
from reelcheck.collect.batches import MAX_QUESTIONS_IN_A_BATCH, Batch
from reelcheck.collect.keys import DIGEST_BYTES, KeyColumn, Rows, from_digests, from_text, to_text
from reelcheck.planning.prepare import PreparedRun
from reelcheck.runs.questions import NO_CLIP, Clip
from reelcheck.store import records
from reelcheck.store.parquet import BATCH_ROWS

Mask = NDArray[np.bool_]


class PanelCalls:
    """Each row's key, question and asker. An asker is one role under one view.

    Two questions, views or models can share a key, which is then computed once.
    """

    def __init__(self, prepared: PreparedRun, roles: Sequence[Role]) -> None:
        self._prepared, self._roles = prepared, roles
        self._makers = {role.name: CallMaker(role) for role in roles}
        self.askers = [(role, view) for role in roles for view in self._makers[role.name].views]
        self._is_probe = np.array([view.is_probe for _, view in self.askers], bool)
        self._is_blind = np.array([view.is_blind for _, view in self.askers], bool)
        found, counts = self._read_questions()

        self._spans: dict[str, slice] = {}  # each role's rows
        self._first_asker: dict[str, int] = {}
        questions, askers = [np.empty(0, np.int32)], [np.empty(0, np.int16)]
        keys, first_asker = bytearray(), 0
        for role in roles:
            part, views = found.pop(0), np.frombuffer(counts.pop(0), np.uint8)
            from_digests(part, [role.output_cap or 0])
            start = len(keys) // DIGEST_BYTES
            if keys:
                keys += part
            else:
                keys = part  # which saves a copy
            self._spans[role.name] = slice(start, len(keys) // DIGEST_BYTES)
            self._first_asker[role.name] = first_asker
            own = np.arange(len(self._makers[role.name].views), dtype=np.int16)
            is_asked = own < views[:, None]
            askers.append(np.broadcast_to(own + first_asker, is_asked.shape)[is_asked])
            questions.append(np.repeat(np.arange(len(views), dtype=np.int32), views))
            first_asker += len(own)
        self._question, self._asker = np.concatenate(questions), np.concatenate(askers)
        self.column = KeyColumn(from_digests(keys, [0]))

    def __len__(self) -> int:
        return len(self._asker)

    def rows_of(self, calls: Sequence[Call]) -> Rows:
        """The first row with each call's key."""
        return self.column.find(from_text([call.key for call in calls]))

    def count(self, rows: Rows | Mask | slice, *, only_probes: bool = False) -> Counter[str]:
        """How many of these rows each role has."""
        counts = np.bincount(self._asker[rows], minlength=len(self.askers))
        by_role: Counter[str] = Counter()
        for asker in np.flatnonzero(counts * self._is_probe if only_probes else counts):
            by_role[self.askers[asker][0].name] += int(counts[asker])
        return by_role

    def one_for_each_key(self) -> Mask:
        """The rows that are computed. If an answer needs a key, it is not computed as a probe."""
        repeats, repeated = self.column.repeats, self.column.repeated
        chosen = np.ones(len(self), bool)
        chosen[repeats] = False
        outranks = self._is_probe[self._asker[repeated]] & ~self._is_probe[self._asker[repeats]]
        probes, answers = np.unique(repeated[outranks], return_index=True)
        chosen[probes], chosen[repeats[outranks][answers]] = False, True
        return chosen

    def folders(self, wanted: Mask) -> set[str]:
        """The folders that records of these rows would be in."""
        folders = set()
        for role in self._roles:
            shown = np.zeros(len(self.clip_keys), bool)
            for rows in self._in_parts(role, wanted):
                shown[self._clips_of(rows)] = True
            folders |= {records.folder_of(role.key, self.clip_keys[c]) for c in shown.nonzero()[0]}
        return folders

    def batches(self, role: Role, wanted: Mask) -> Iterator[Batch]:
        """The role's calls among these rows, largest clip first."""
        prepared = self._prepared
        for rows in self._by_clip(role, wanted):
            first = self._first_question[self._clips_of(rows[:1])[0]]
            video = prepared.videos[prepared.questions.table["video"][first].as_py()]
            _, starts = np.unique(self._question[rows], return_index=True)
            for part in np.split(rows, starts[::MAX_QUESTIONS_IN_A_BATCH][1:]):
                yield Batch(role, prepared.weights[role.name], video, self._calls(role, part))

    def described(self, wanted: Mask) -> Iterator[tuple[Rows, dict[str, pa.Array]]]:
        """These rows, a part at a time, with the columns by which a manifest names their calls."""
        views = pa.array([view.name for _, view in self.askers], pa.string())
        for role in self._roles:
            for rows in self._in_parts(role, wanted):
                ids = self._prepared.questions.table["question_id"]
                columns = {
                    "question_id": ids.take(self._question[rows]).combine_chunks(),
                    "model": pa.repeat(role.name, len(rows)),
                    "view": views.take(self._asker[rows]),
                    "key": pa.array(to_text(self.column.keys[rows], role.output_cap)),
                }
                yield rows, columns

    def _read_questions(self) -> tuple[list[bytearray], list[bytearray]]:
        """Number the clips. Return each role's digests, and how many each question has."""
        work = [(maker, bytearray(), bytearray()) for maker in self._makers.values()]
        numbers: dict[Clip, int] = {NO_CLIP: 0}
        self._first_question, clips = array("i", [0]), array("i")
        clip, number = NO_CLIP, 0
        for place, question in enumerate(self._prepared.questions if work else ()):
            if question.clip is not clip:  # neighbours mostly share one
                number = numbers.setdefault(clip := question.clip, len(numbers))
            clips.append(number)
            if number == len(self._first_question):
                self._first_question.append(place)
            for maker, found, counts in work:
                found.extend(digested := maker.key_digests(question))
                counts.append(len(digested) // DIGEST_BYTES)
        self._clip = np.array(clips, np.int32)  # of each question
        self.clip_keys = [clip.key for clip in numbers]
        return [found for _, found, _ in work], [counts for _, _, counts in work]

    def _clips_of(self, rows: Rows) -> NDArray[np.int32]:
        return np.where(self._is_blind[self._asker[rows]], 0, self._clip[self._question[rows]])

    def _in_parts(self, role: Role, wanted: Mask) -> Iterator[Rows]:
        span = self._spans[role.name]
        for start in range(span.start, span.stop, BATCH_ROWS):
            rows = start + np.flatnonzero(wanted[start : min(start + BATCH_ROWS, span.stop)])
            if len(rows):
                yield rows

    def _by_clip(self, role: Role, wanted: Mask) -> Iterator[Rows]:
        if not wanted[self._spans[role.name]].any():
            return
        # Each name has its own order, so that two runs on one dataset seldom meet on a clip.
        # `NO_CLIP` is the clip of no question, and so comes last.
        name, sizes = self._prepared.plan.name, np.bincount(self._clip).tolist()
        places = [(-sizes[n], digests.of_values(name, k)) for n, k in enumerate(self.clip_keys)]
        turns = np.argsort(sorted(range(len(places)), key=places.__getitem__))
        del places
        parts = self._in_parts(role, wanted)
        queue = np.concatenate([turns[self._clips_of(rows)] << 32 | rows for rows in parts])
        queue.sort()
        for start, end in pairwise(queue.searchsorted(np.arange(len(turns) + 1) << 32)):
            if start < end:
                yield queue[start:end] & (2**32 - 1)

    def _calls(self, role: Role, rows: Rows) -> list[Call]:
        places = self._question[rows]
        views = (self._asker[rows] - self._first_asker[role.name]).tolist()
        keys = to_text(self.column.keys[rows], role.output_cap)
        questions = self._prepared.questions.take(np.unique(places))
        asked = groupby(zip(places.tolist(), views, keys, strict=True), key=lambda row: row[0])
        return [
            call
            for question, (_, own) in zip(questions, asked, strict=True)
            for call in self._makers[role.name].calls(question, {v: key for _, v, key in own})
        ]
