"""`reelcheck check`."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Literal

import typer

from reelcheck.store.backends import open_store
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import Answers, Studies, studies_in

_RESPONSES = (
    "Tables of saved probabilities, with the columns question_id, group_id, model, view, p_A, "
    "p_B and so on. The paper's responses.jsonl files, or folders of them, are read too."
)
_LABELS = "A table with the columns question_id and answer. May be repeated."
_POLICY = (
    "Which scores to try. `extended` adds one that pools all models and views. `few-labels` tests "
    "a smaller pool for the whole panel at once, and needs far fewer labels."
)
_PILOT_FRACTION = (
    "The share of the labelled videos on which the score is chosen. The rest test it. It is "
    "ignored if the responses have a split column."
)
_MAX_RISK = "Also choose a threshold for accepting answers, with this error rate, such as 0.1."
_DEVELOPMENT = "The output folder of an earlier run, to train a score on. May be repeated."
_DATASET = "The dataset's name, which is its column in `reelcheck table`."


def check(
    responses: Annotated[list[str], typer.Argument(metavar="RESPONSES...", help=_RESPONSES)],
    labels: Annotated[list[str], typer.Option(help=_LABELS)],
    output: Annotated[str, typer.Option(help="The folder to write the results to.")],
    policy: Annotated[
        Literal["paper", "extended", "few-labels"], typer.Option(help=_POLICY)
    ] = "paper",
    max_risk: Annotated[float | None, typer.Option(help=_MAX_RISK)] = None,
    study: Studies = None,
    development: Annotated[list[Path] | None, typer.Option(help=_DEVELOPMENT)] = None,
    answer_format: Answers = "auto",
    pilot_fraction: Annotated[float, typer.Option(help=_PILOT_FRACTION)] = 0.5,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help=_DATASET)] = None,
) -> None:
    """Run the target check on probabilities that you already have.

    The check learns a confidence score on a part of your labelled videos, and tests on the rest
    whether it finds wrong answers better than the model's own confidence. No model is run.
    """
    with waiting("Running the target check"):
        from reelcheck.check import check_saved
        from reelcheck.spec.target_check import TargetCheck
        from reelcheck.spec.validation import parse_setting
        from reelcheck_cli.display.results import show_report

        fields = {"policy": policy, "maxRisk": max_risk, "pilotFraction": pilot_fraction}
        report = check_saved(
            responses,
            labels,
            output,
            settings=parse_setting(TargetCheck, fields, "the options"),
            studies=studies_in(study),
            development=development or (),
            answer_format=answer_format,
            dataset=dataset,
        )
    show_report(report, open_store(output))
    # All is written, and collecting the libraries' objects at exit would take a twentieth longer.
    atexit.register(gc.freeze)
