"""Warnings for replies that came from another model or server than the spec names."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from reelcheck.calls.roles import Role
from reelcheck.providers.servers import named_server, server_here

# A date or a build number. One digit is another model: claude-opus-4 is not claude-opus-4-8.
_SNAPSHOT = r"(?:[-@]\d{2,})*(?::latest)?"


class ServedBy(NamedTuple):
    """The model version and the server that a reply came from."""

    model_version: str | None
    server: str | None


def origin_warnings(role: Role, origins: Collection[ServedBy]) -> list[str]:
    """Warnings for replies from another model version or server than the spec names."""
    if role.pinned:
        return []
    warnings, asked, named = [], role.model.model, named_server(role.model)
    versions = _distinct(origin.model_version for origin in origins)
    if len(versions) > 1 or not all(_is_snapshot_of(asked, version) for version in versions):
        warnings.append(f"{role.name} asked for {asked}, and got {', '.join(versions)}.")
    servers = _distinct(origin.server for origin in origins)
    if servers and servers != [named]:
        warnings.append(
            f"The replies of {role.name} came from {', '.join(servers)}, where the spec means "
            f"{named}."
        )
    return warnings


def redirection_warnings(role: Role, reused: Collection[ServedBy]) -> list[str]:
    """A warning if stored replies were reused although the environment names another server.

    A base URL in the environment is in no key, since it differs from machine to machine.
    """
    if role.pinned or (here := server_here(role.model)) == named_server(role.model):
        return []
    if not (others := _distinct(origin.server for origin in reused if origin.server != here)):
        return []
    return [
        f"The environment sends {role.name} to {here}, but stored replies from "
        f"{', '.join(others)} were reused. To ask that server, give it as the model's endpoint."
    ]


def _is_snapshot_of(asked: str, version: str) -> bool:
    asked, version = (name.removeprefix("models/") for name in (asked, version))
    return bool(re.fullmatch(re.escape(asked) + _SNAPSHOT, version))


def _distinct(names: Iterable[str | None]) -> list[str]:
    return sorted(set(filter(None, names)))
