"""`reelcheck check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from reelcheck_cli.options import Answers, Studies, studies_in


def check(
    responses: Annotated[
        list[str],
        typer.Argument(
            metavar="RESPONSES...",
            help="Tables of question_id, group_id, model, view, p_A, ..., or the paper's "
            "responses.jsonl files, or folders that are searched for those.",
        ),
    ],
    labels: Annotated[
        list[str], typer.Option(help="A table of question_id and answer. Repeatable.")
    ],
    output: Annotated[str, typer.Option(help="The folder for the results.")],
    policy: Annotated[
        Literal["paper", "extended"], typer.Option(help="Which candidates to try.")
    ] = "paper",
    max_risk: Annotated[
        float | None, typer.Option(help="Choose a threshold for this error rate, such as 0.1.")
    ] = None,
    study: Studies = None,
    development: Annotated[
        list[Path] | None, typer.Option(help="The output of an earlier run or check. Repeatable.")
    ] = None,
    answer_format: Answers = "auto",
) -> None:
    """Run the target check on saved probabilities."""
    from reelcheck.check import check_saved
    from reelcheck.spec.evaluation import TargetCheck
    from reelcheck.spec.validation import parse_setting
    from reelcheck.store.backends import open_store
    from reelcheck_cli.display.results import show_report

    report = check_saved(
        responses,
        labels,
        output,
        settings=parse_setting(TargetCheck, {"policy": policy, "maxRisk": max_risk}, "the options"),
        studies=studies_in(study),
        development=development or (),
        answer_format=answer_format,
    )
    show_report(report, open_store(output))
