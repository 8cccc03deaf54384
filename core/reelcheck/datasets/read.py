"""Reading the questions of a spec's dataset, in any format."""

from collections.abc import Callable
from importlib import import_module
from importlib.metadata import entry_points

from reelcheck.datasets.bad_rows import leave_out_bad_rows
from reelcheck.datasets.format import Format
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.selection import select
from reelcheck.datasets.types import QuestionSet
from reelcheck.errors import InputError
from reelcheck.spec.evaluation import FORMATS, Dataset

ENTRY_POINTS = "reelcheck.formats"


def read_dataset(
    dataset: Dataset, require_allowed: Callable[[str], None] = lambda _location: None
) -> QuestionSet:
    """The dataset's questions, after its `skipBadRows`, `splitFile` and `limit` are applied."""
    read = find_format(dataset.format).read
    reading = Reading(dataset, require_allowed)
    read(reading)
    if dataset.skip_bad_rows:
        leave_out_bad_rows(reading)
    return select(reading)


def find_format(name: str) -> Format:
    """The built-in format of this name, or else one that an installed package provides."""
    if name in FORMATS:
        module = name if name == "table" else f"benchmarks.{name.replace('-', '_')}"
        found: Format = import_module(f"reelcheck.datasets.{module}").FORMAT
        return found
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = ", ".join([*FORMATS, *sorted(installed.names)])
        raise InputError(f"no installed package has the format {name}; choose from {known}")
    try:
        loaded = installed[name].load()
    except Exception as error:
        raise InputError(f"the format {name} cannot be loaded: {error!r}") from error
    if not isinstance(loaded, Format):
        raise InputError(f"the format {name} is {installed[name].value}, which is not a Format")
    return loaded
