"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reelcheck.errors import PausedError, ReelcheckError
from reelcheck_cli.commands.check import check
from reelcheck_cli.commands.compare import compare
from reelcheck_cli.commands.export import export, score
from reelcheck_cli.commands.questions import questions
from reelcheck_cli.commands.report import report
from reelcheck_cli.commands.unpack import unpack
from reelcheck_cli.commands.verify import verify
from reelcheck_cli.options import DEFAULT_STORE, StoreUri

if TYPE_CHECKING:
    from reelcheck.planning.prepare import PreparedRun
    from reelcheck.spec.evaluation import EvaluationSpec
    from reelcheck.store.layout import Namespace

app = typer.Typer(
    help="Evaluate video-language models, and check which of their answers can be trusted.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Spec = Annotated[Path, typer.Argument(metavar="SPEC", help="An Evaluation in YAML.")]


@app.command()
def run(
    spec: Spec,
    store: StoreUri = DEFAULT_STORE,
    address: Annotated[
        str | None, typer.Option(help="A Ray cluster to join. Without it, Ray is embedded.")
    ] = None,
    output: Annotated[str | None, typer.Option(help="A folder to copy the results to.")] = None,
) -> None:
    """Run an Evaluation, or resume it. Stored records are never computed again."""
    from reelcheck.spec.loading import load_evaluation
    from reelcheck.store.backends import open_store
    from reelcheck_cli.display.progress import progress_bar
    from reelcheck_cli.display.results import show_report
    from reelcheck_ray.connection import connect

    evaluation = load_evaluation(spec)
    root, destination = open_store(store), open_store(output) if output else None
    with _resumable(), connect(address), progress_bar() as watcher:
        from reelcheck.runs.output import copy_results
        from reelcheck_ray.driver import run_evaluation

        finished = run_evaluation(evaluation, root, watcher=watcher, embedded=address is None)
    if destination:
        copy_results(finished.run, finished.manifest, destination)
    show_report(finished.report, destination or finished.run.results(finished.manifest))


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(
            "interrupted: what was stored is kept; run the same command again to resume",
            file=sys.stderr,
        )
        raise


@app.command()
def plan(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Validate an Evaluation and show what a run would compute and cost. Nothing is spent."""
    from reelcheck_cli.display.plan import show_plan

    show_plan(*_prepare_here(spec, store))


@app.command("try")
def try_keys(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Put the first question once to each API model, and print the replies. This costs money."""
    from reelcheck.collect.try_keys import try_first_question
    from reelcheck_cli.display.results import show_reply

    settings, prepared, namespace = _prepare_here(spec, store)
    for stored in try_first_question(settings, prepared, namespace.history(prepared.plan.name)):
        show_reply(stored)


def _prepare_here(spec: Path, store: str) -> tuple["EvaluationSpec", "PreparedRun", "Namespace"]:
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


for command in (check, report, compare, export, score, verify, questions, unpack):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr already does
    try:
        app()
    except ReelcheckError as error:
        print(
            f"{'paused' if isinstance(error, PausedError) else 'error'}: {error}", file=sys.stderr
        )
        sys.exit(error.exit_code)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}; this command needs Reelcheck's `run` extra")
