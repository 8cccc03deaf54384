"""The most that one call can cost, and how much of the budget is held for it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from reelcheck.calls.call import Call
from reelcheck.calls.roles import Role
from reelcheck.providers import pricing
from reelcheck.providers.tariffs import TIER_FACTORS
from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.models import Tier
from reelcheck.store.spend import Metered
from reelcheck.video.types import Extent

_OVERRUN_MARGIN = 2


class Bounds(NamedTuple):
    worst_case_usd: float
    held_usd: float  # more than that, once a reply has cost more than its worst case
    metered: Metered


def bounds_of(
    role: Role, call: Call, extent: Extent, overruns: Mapping[str, float], tier: Tier
) -> Bounds:
    """The bounds of a call on a clip of this extent, if it is sure to be billed at `tier`."""
    model = role.model
    frames = call.view.most_frames_in(extent.seconds)
    tokens = pricing.most_input_tokens(model, call.text, frames, extent)
    usd = pricing.most_usd(model, role.tariff, tokens) * TIER_FACTORS[tier] if role.tariff else 0.0
    usage = pricing.dearest_usage(tokens, pricing.most_output_tokens(model))
    factor = vendor_of(model).highest_price_factor
    metered = Metered.of(role.name, model, usage, datetime.now(UTC).date(), factor)
    overrun = overruns.get(role.name)
    held = usd * overrun * _OVERRUN_MARGIN if overrun else usd
    return Bounds(usd, held, metered.model_copy(update={"tier": tier}))
