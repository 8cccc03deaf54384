"""`reelcheck plan`."""

from pathlib import Path
from typing import TYPE_CHECKING

from reelcheck.store.backends import open_store
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, Fresh, Spec, StoreUri, read_spec

if TYPE_CHECKING:
    from reelcheck.planning.prepare import PreparedRun
    from reelcheck.spec.evaluation import EvaluationSpec
    from reelcheck.store.layout import Namespace


def plan(spec: Spec, store: StoreUri = DEFAULT_STORE, fresh: Fresh = False) -> None:
    """Validate an Evaluation and show what a run would compute and cost. Nothing is spent."""
    prepared = prepare_here(spec, store, fresh=fresh)
    from reelcheck_cli.display.plan import show_plan

    show_plan(*prepared)


def prepare_here(
    spec: Path, store: str, *, fresh: bool = False
) -> tuple["EvaluationSpec", "PreparedRun", "Namespace"]:
    """Plan the Evaluation in a file for this machine, without storing the plan."""

    with waiting("Reading the questions, and checksumming models and videos"):
        evaluation = read_spec(spec)
        from reelcheck.collect.gpus import local_gpus
        from reelcheck.planning.prepare import prepare
        from reelcheck.store.layout import Namespace

        gpus = evaluation.spec.workers.gpus
        on_gpu = bool(local_gpus() if gpus is None else gpus)
        namespace = Namespace(open_store(store), evaluation.metadata.namespace)
        prepared = prepare(evaluation, namespace, on_gpu=on_gpu, fresh=fresh)
        return evaluation.spec, prepared, namespace
