"""Small Evaluations on disk, and a way to run them in the test's own process."""

import asyncio
import json
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.budget import Budget
from reelcheck.collect.failures import require_few_failures
from reelcheck.collect.hosts import ThreadHost
from reelcheck.collect.local_worker import LocalWorker
from reelcheck.collect.record_index import RecordIndex
from reelcheck.collect.reply_index import account_of
from reelcheck.collect.reply_scheduler import ReplyScheduler
from reelcheck.collect.scoring import score_unit
from reelcheck.pipeline.finish import ReportInputs, finish_run, questions_to_escalate
from reelcheck.planning.prepare import commit, prepare
from reelcheck.results.report import Calls
from reelcheck.spec.loading import load_evaluation
from reelcheck.store import layout, parquet, records
from reelcheck.store.backends import open_store
from reelcheck.store.manifest import seal_manifest
from reelcheck.store.spend import SpendingLog
from reelcheck.video.decode import decode_clip
from tests.support.clips import write_clip
from tests.support.sleeping import scorer as sleeping


def sleeping_project(folder, videos, seconds=0):
    """For tests of the scheduling, whose scorers then start without importing torch."""
    model = sleeping.write_model(folder / "b", folder / "log", seconds)["model"]
    return Project.create(folder, {"b": model}, videos, questions=videos)


def question(number, video, **fields):
    return {
        "question_id": f"q{number:02d}",
        "video": f"v{video}.mp4",
        "question": f"What is thing {number}?",
        "options": ["cat", "dog", "bird"],
        "answer": "ABC"[number % 3],
    } | fields


@dataclass
class Project:
    """Edit `rows`, `panel` and `spec`; every use writes them out again."""

    folder: Path
    rows: list
    panel: dict
    spec: dict = field(default_factory=dict)
    name: str = "trial"
    store_uri: str | None = None
    flow: ReplyScheduler | None = None
    labels: dict = field(default_factory=dict)

    @classmethod
    def create(cls, folder, models, videos=2, questions=4, first_seed=0):
        for video in range(videos):
            write_clip(folder / f"v{video}.mp4", seed=first_seed + video)
        panel = {
            "models": [
                {"name": name, "model": str(path), "frameSize": 64, "precision": "float32"}
                for name, path in models.items()
            ],
            "views": {"base": 2, "reversed": 2},
        }
        rows = [question(number, number % videos) for number in range(questions)]
        return cls(folder, rows, panel, {"workers": {"max": 1, "gpus": 0, "cpus": 1}})

    @property
    def store(self):
        return open_store(self.store_uri or str(self.folder / "store"))

    @property
    def namespace(self):
        return layout.Namespace(self.store, "default")

    def document(self):
        table = self.folder / "questions.json"
        table.write_text(json.dumps(self.rows))
        spec = {"dataset": {"questions": str(table)}, "panel": self.panel} | self.spec
        if not self.panel["models"]:
            del spec["panel"]
        return {
            "apiVersion": "reelcheck.dev/v1alpha1",
            "kind": "Evaluation",
            "metadata": {"name": self.name, "labels": self.labels},
            "spec": spec,
        }

    def write(self):
        path = self.folder / "evaluation.yaml"
        path.write_text(json.dumps(self.document()))
        return path

    def evaluation(self):
        return load_evaluation(self.write())

    def prepare(self, on_gpu=False, **options):
        return prepare(self.evaluation(), self.namespace, on_gpu=on_gpu, **options)

    def calls_to_make(self):
        units = RecordIndex(self.prepare(), self.namespace).units()
        return [call for unit in units for call in unit.calls]

    def record_files(self):
        return sorted(Path(self.namespace.records.uri).rglob("*.parquet"))

    def records(self):
        store = self.namespace.records
        return [
            row
            for key in store.list()
            for row in parquet.from_bytes(store.get(key), key).to_pylist()
        ]

    def results(self):
        run = self.namespace.find_run(self.name)
        return run.results(run.require_finished())

    def result_rows(self, key):
        return parquet.from_bytes(self.results().get(key), key).to_pylist()

    def scorer(self, model):
        return sleeping.find(model, clip_seconds=0) or _scorer(model)

    def run(self):
        """The driver's steps without Ray, whose workers take seconds to start."""
        prepared = self.prepare()
        run = commit(prepared, self.namespace.history(self.name))
        account = self._collect_replies(prepared, run)
        ledger = RecordIndex(prepared, self.namespace)
        for unit in ledger.units():
            with unit.video.on_disk() as path:
                clip = decode_clip(path, unit.clip.window, unit.needed_views)
            scored = score_unit(self.scorer(unit.model), unit, clip, "cpu")
            ledger.stored(unit, records.write_batch(self.namespace.records, unit.folder, scored))
        entries = ledger.entries() + account.entries()
        require_few_failures(prepared.plan, prepared.questions, entries, "")
        calls = sum((ledger.calls | account.calls).values(), Calls())
        warnings = prepared.warnings + self.flow.warnings
        manifest = seal_manifest(run, entries)
        if prepared.plan.trigger:
            chosen = questions_to_escalate(self.namespace, run, manifest)
            account = self._collect_replies(prepared, run, chosen)
            entries += account.entries() + account.stored_entries(prepared.questions)
            calls, manifest = sum(account.calls.values(), calls), seal_manifest(run, entries)
        charged = self.flow.spending.charged_usd
        given = (self.evaluation().spec, prepared.series, prepared.baseline, prepared.videos)
        inputs = ReportInputs(*given, calls, 0.0, charged, warnings)
        return finish_run(self.namespace, run, manifest, inputs)

    def _collect_replies(self, prepared, run, escalated=None):
        history = self.namespace.history(self.name)
        account = account_of(prepared.plan, prepared.questions, history.replies, escalated)
        budget = Budget(SpendingLog(history.spend), account.paid, self.evaluation().spec.budget_usd)
        common = (account.roles, history, run, 60)
        api = ThreadHost(partial(ApiWorker, *common))
        local = partial(LocalWorker, *common, weights=prepared.weights, threads=1, on_gpu=False)
        self.flow = ReplyScheduler(prepared, account, budget, [api], [ThreadHost(local)])
        asyncio.run(self.flow.run(lambda: None))
        return account


@cache
def _scorer(model):
    from reelcheck.models.scorer import load_scorer

    return load_scorer(model.scorer_config(), "cpu")
