"""Valuing earlier spending again from its tokens, in case it was charged at too low a price.

The result is never stored, so a price that is typed too high leaves no trace once it is corrected.
No charge is ever lowered: a price that has been cut does not bring money back.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from reelcheck.calls.roles import Role, roles_of
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.providers.pricing import dearest_usage, most_output_tokens
from reelcheck.providers.tariffs import Tariff, list_tariff, tariff_of
from reelcheck.results.formatting import dollars
from reelcheck.runs.plan import read_plan
from reelcheck.store.layout import RunHistory
from reelcheck.store.spend import Metered, SpendingLog

_LONGEST_PROMPT_TOKENS = 4_000_000  # the bound for three hours of video
_ROUNDING_USD = 1e-9


def undercharge(history: RunHistory, log: SpendingLog, index: ReplyIndex) -> float:
    """Return the dollars that a name's calls cost at today's spec, beyond what was charged."""
    charges, metered = log.charges | index.stored.paid, log.metered | index.stored.metered
    unmetered = {key: usd for key, usd in charges.items() if usd and key not in metered}
    values = {key: _value(call, index.roles) for key, call in metered.items()}
    earlier = list(_earlier_roles(history)) if unmetered else []
    for key, usd in unmetered.items():
        calls = _calls_reserved_with(usd, earlier)
        values[key] = max((_value(call, index.roles) for call in calls), default=0)
    gaps = (value - charges.get(key, 0) for key, value in values.items())
    return math.fsum(gap for gap in gaps if gap > _ROUNDING_USD)


def undercharge_warnings(usd: float) -> list[str]:
    """Return a warning if `undercharge` found anything."""
    warning = (
        "Earlier calls were charged at a lower price than the spec or the price list gives. "
        f"Valued again from their tokens, they count for {dollars(usd)} more."
    )
    return [warning] if usd else []


def _value(call: Metered, roles: Mapping[str, Role]) -> float:
    tariff = _tariff(call, roles)
    return tariff.cost(call.usage, call.price_factor, call.tier) if tariff else 0


def _tariff(call: Metered, roles: Mapping[str, Role]) -> Tariff | None:
    """The spec's price for the call's model, or else its list price on the day of the call."""
    for role in sorted(roles.values(), key=lambda role: role.name != call.role):
        if (role.model.provider, role.model.model) == (call.provider, call.model):
            return tariff_of(role.model, call.day)
    if call.provider == "gemini" or call.provider == "anthropic":
        return list_tariff(call.provider, call.model, call.day)
    return None  # The model has left the spec, and its name may have been any server's own.


def _earlier_roles(history: RunHistory) -> Iterator[Role]:
    """The roles to which a run of this name gave a price of its own."""
    for run in [*history.runs(), *history.removed_runs()]:
        with suppress(IntegrityError, NewerFormatError):
            yield from (role for role in roles_of(read_plan(run)).values() if role.model.price)


def _calls_reserved_with(usd: float, roles: Iterable[Role]) -> Iterator[Metered]:
    """The calls whose worst case this may be. Release 0.1 logged dollars alone."""
    today = datetime.now(UTC).date()
    for role in roles:
        assert role.tariff
        cap = most_output_tokens(role.model)
        least = role.tariff.worst_case(0, cap)
        if least <= usd <= role.tariff.worst_case(_LONGEST_PROMPT_TOKENS, cap):
            each = role.tariff.worst_case(1, 0)
            usage = dearest_usage(int((usd - least) / each) if each else 0, cap)
            yield Metered.of(role.name, role.model, usage, today)
