"""The dataset formats and scorers that other packages provide, through entry points."""

from importlib.metadata import entry_points
from typing import Literal, TypeVar

from reelcheck.errors import InputError

Kind = Literal["format", "scorer"]
T = TypeVar("T")


def installed_plugins(kind: Kind) -> list[str]:
    """Return the names under which installed packages provide a format or a scorer."""
    return sorted(entry_points(group=f"reelcheck.{kind}s").names)


def load_plugin(kind: Kind, name: str, expected: type[T], built_in: tuple[str, ...] = ()) -> T:
    """Import the format or scorer of this name. `built_in` adds to the names in an error."""
    installed = entry_points(group=f"reelcheck.{kind}s")
    if name not in installed.names:
        known = ", ".join([*built_in, *sorted(installed.names)])
        advice = f"choose from {known}" if known else "install the package that provides it"
        raise InputError(f"no installed package has the {kind} {name}; {advice}")
    try:
        loaded = installed[name].load()
    except Exception as error:
        raise InputError(f"the {kind} {name} cannot be loaded: {error!r}") from error
    if not isinstance(loaded, expected):
        found = installed[name].value
        raise InputError(f"the {kind} {name} is {found}, which is not a {expected.__name__}")
    return loaded
