"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reelcheck.errors import InputError, PausedError, ReelcheckError
from reelcheck_cli.check import check
from reelcheck_cli.questions import questions
from reelcheck_cli.unpack import unpack

if TYPE_CHECKING:
    from reelcheck.planning.prepare import Prepared
    from reelcheck.spec import EvaluationSpec
    from reelcheck.store.layout import Namespace

app = typer.Typer(
    help="Evaluate video-language models, and check which of their answers can be trusted.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

DEFAULT_STORE = ".reelcheck"

Spec = Annotated[Path, typer.Argument(metavar="SPEC", help="An Evaluation in YAML.")]
StoreUri = Annotated[
    str, typer.Option("--store", envvar="REELCHECK_STORE", help="A folder or an s3:// URI.")
]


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
    from reelcheck.spec_file import load_evaluation
    from reelcheck.store.backends import open_store
    from reelcheck_cli import display
    from reelcheck_ray.connection import connect

    evaluation = load_evaluation(spec)
    root, destination = open_store(store), open_store(output) if output else None
    with connect(address), display.progress_bar() as watcher:
        from reelcheck.finish import copy_results
        from reelcheck_ray.driver import run_evaluation

        finished = run_evaluation(evaluation, root, watcher=watcher, embedded=address is None)
    if destination:
        copy_results(finished.run, finished.manifest, destination)
    display.show_report(finished.report, destination or finished.run.results(finished.manifest))


@app.command()
def plan(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Validate an Evaluation and show what a run would compute and cost. Nothing is spent."""
    from reelcheck_cli.plan_display import show_plan

    show_plan(*_prepare_here(spec, store))


@app.command("try")
def try_keys(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Put the first question once to each API model, and print the replies. This costs money."""
    from reelcheck.routing.trial import try_first_question
    from reelcheck_cli import display

    settings, prepared, namespace = _prepare_here(spec, store)
    for stored in try_first_question(settings, prepared, namespace.history(prepared.plan.name)):
        display.show_reply(stored)


def _prepare_here(spec: Path, store: str) -> tuple["EvaluationSpec", "Prepared", "Namespace"]:
    from reelcheck.planning.prepare import prepare
    from reelcheck.spec_file import load_evaluation
    from reelcheck.store.backends import open_store
    from reelcheck.store.layout import Namespace

    evaluation = load_evaluation(spec)
    gpus = evaluation.spec.workers.gpus
    if gpus is None and any(model.is_local for model in evaluation.spec.sources.values()):
        import torch

        gpus = torch.cuda.device_count()
    namespace = Namespace(open_store(store), evaluation.metadata.namespace)
    return evaluation.spec, prepare(evaluation, namespace, on_gpu=bool(gpus)), namespace


app.command()(check)
app.command()(unpack)
app.command()(questions)


@app.command()
def verify(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="NAME, NAME@DIGEST or an output folder.")
    ],
    store: StoreUri = DEFAULT_STORE,
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="The run's.")] = "default",
) -> None:
    """Recheck every checksum of a result, and compute its verdict again."""
    from reelcheck.store import layout
    from reelcheck.store.backends import open_store
    from reelcheck.verify import verify_folder, verify_run

    folder = open_store(run)
    if any(folder.get(key) for key in (layout.SEAL, layout.DECISION, layout.REPORT_JSON)):
        subject, report = f"{folder.uri}, from its tables", verify_folder(folder)
    elif "/" in run:
        raise InputError(f"{run} is not the output of `reelcheck run` or `reelcheck check`")
    else:
        runs = layout.Namespace(open_store(store), namespace)
        report = verify_run(runs, runs.find_run(run))
        subject = f"{report.run}, from its records"
    print(f"Verified {subject}: every checksum holds, and the verdict follows.")
    print(report.verdict)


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
