"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from reelcheck.runs.output import Results
    from reelcheck.spec.analysis import Study
    from reelcheck.store.layout import Namespace

DEFAULT_STORE = ".reelcheck"


class StudyName(StrEnum):
    PILOT_SIZE = "pilot-size"
    PANEL_BUDGET = "panel-budget"
    LEAVE_ONE_OUT = "leave-one-out"
    PER_GROUP = "per-group"


Answers = Annotated[
    Literal["auto", "letter", "text", "index0", "index1"],
    typer.Option("--answer-format", help="How the gold answers are written."),
]
StoreUri = Annotated[
    str, typer.Option("--store", envvar="REELCHECK_STORE", help="A folder or an s3:// URI.")
]
NamespaceName = Annotated[str, typer.Option("--namespace", "-n", help="The run's.")]
RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="NAME, NAME@DIGEST or an output folder.")
]
Studies = Annotated[
    list[StudyName] | None, typer.Option("--study", help="A heavier study to add. Repeatable.")
]


def studies_in(names: list[StudyName] | None) -> list["Study"]:
    return [name.value for name in names or ()]


def open_namespace(store: str, namespace: str) -> "Namespace":
    from reelcheck.store.backends import open_store
    from reelcheck.store.layout import Namespace

    return Namespace(open_store(store), namespace)


def open_results(run: str, store: str, namespace: str) -> "Results":
    from reelcheck.runs.output import find_results

    return find_results(run, open_namespace(store, namespace))


Spec = Annotated[Path, typer.Argument(metavar="SPEC", help="An Evaluation in YAML.")]
