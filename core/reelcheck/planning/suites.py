"""Planning the datasets of a suite, each as a run of its own, with the same weights for all."""

from contextlib import suppress
from dataclasses import dataclass

from reelcheck.base import Document
from reelcheck.errors import InputError, IntegrityError
from reelcheck.job.permissions import Permissions
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.planning.prepare import PreparedRun, prepare
from reelcheck.runs.plan import Plan, read_plan
from reelcheck.runs.suites import dataset_reference
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace, Run, RunHistory

_PIN = "models-of.json"


class _Pin(Document):
    """Names the run whose weights an unfinished suite keeps."""

    run: str


@dataclass
class SuitePlanner:
    """Prepares each of an Evaluation's `members`. One that is no suite is its own only member."""

    evaluation: Evaluation
    namespace: Namespace
    on_gpu: bool
    permissions: Permissions | None = None
    fresh: bool = False
    parallel_map: ParallelMap = map_here
    _models_of: Plan | None = None

    def prepare(self, member: Evaluation) -> PreparedRun:
        if self.evaluation.spec.datasets:
            self._models_of = self._models_of or self._kept_plan()
            member = self._with_own_references(member)
        prepared = prepare(
            member,
            self.namespace,
            on_gpu=self.on_gpu,
            permissions=self.permissions,
            fresh=self.fresh,
            models_of=self._models_of,
            parallel_map=self.parallel_map,
        )
        self._models_of = prepared.plan
        return prepared

    def keep_models_of(self, run: Run) -> None:
        """Have the suite keep this run's weights until `release_models`, even across restarts."""
        if self.evaluation.spec.datasets:
            self._history.store.put(_PIN, _Pin(run=run.reference).to_bytes())

    @property
    def _history(self) -> RunHistory:
        return self.namespace.history(self.evaluation.metadata.name)

    def _kept_plan(self) -> Plan | None:
        with suppress(InputError, IntegrityError):  # a run that is gone or damaged pins nothing
            if pin := find_document(self._history.store, _PIN, _Pin):
                return read_plan(self.namespace.find_run(pin.run))
        return None

    def _with_own_references(self, member: Evaluation) -> Evaluation:
        """Where a baseline or `targetCheck.from` names a suite, take its dataset of this name."""
        spec, dataset = member.spec, str(member.spec.only_dataset.name)
        if (watch := spec.regression) and watch.baseline not in ("previous", "best"):
            baseline = dataset_reference(self.namespace, watch.baseline, dataset)
            watch = watch.model_copy(update={"baseline": baseline})
        if (check := spec.target_check).from_run:
            earlier = dataset_reference(self.namespace, check.from_run, dataset)
            check = check.model_copy(update={"from_run": earlier})
        spec = spec.model_copy(update={"regression": watch, "target_check": check})
        return member.model_copy(update={"spec": spec})


def release_models(suite: RunHistory) -> None:
    """Let the next run of a suite that is complete resolve its branches and pointers again."""
    suite.store.delete(_PIN)
