"""Options that several commands share."""

from typing import Annotated, Literal

import typer

Answers = Annotated[
    Literal["auto", "letter", "text", "index0", "index1"],
    typer.Option("--answer-format", help="How the gold answers are written."),
]
