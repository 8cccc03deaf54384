"""`reelcheck plan`."""

from pathlib import Path
from typing import TYPE_CHECKING

from reelcheck_cli.options import DEFAULT_STORE, Spec, StoreUri

if TYPE_CHECKING:
    from reelcheck.planning.prepare import PreparedRun
    from reelcheck.spec.evaluation import EvaluationSpec
    from reelcheck.store.layout import Namespace


def plan(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Validate an Evaluation and show what a run would compute and cost. Nothing is spent."""
    from reelcheck_cli.display.plan import show_plan

    show_plan(*prepare_here(spec, store))


def prepare_here(spec: Path, store: str) -> tuple["EvaluationSpec", "PreparedRun", "Namespace"]:
    from reelcheck.planning.prepare import prepare
    from reelcheck.spec.loading import load_evaluation
    from reelcheck.store.backends import open_store
    from reelcheck.store.layout import Namespace

    evaluation = load_evaluation(spec)
    gpus = evaluation.spec.workers.gpus
    if gpus is None and any(model.is_local for model in evaluation.spec.sources.values()):
        import torch

        gpus = torch.cuda.device_count()
    namespace = Namespace(open_store(store), evaluation.metadata.namespace)
    return evaluation.spec, prepare(evaluation, namespace, on_gpu=bool(gpus)), namespace
