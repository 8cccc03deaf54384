"""The facts about each vendor: its server, API key, prompt cache, prices and token counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reelcheck.spec.models import ModelSource, ProviderName

# Dollars for a million input, output and cached input tokens.
PriceTier = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class Vendor:
    """What differs between vendors, apart from the format of their requests and replies."""

    provider_class: str = ""
    """The vendor's `Provider`, as `module:class`, so that its SDK is imported only when used."""
    base_url: str = ""
    base_url_variable: str = ""
    """The environment variable that the SDK prefers to `base_url`."""
    key_variables: tuple[str, ...] = ()
    """The environment variables that may hold the API key. The first that is set is used."""
    key_header: tuple[str, str] = ("authorization", "Bearer {}")
    """The name and template of the header in which a custom endpoint may receive the key."""
    explicit_cache: bool = False
    """Whether a prompt is cached only when the request asks for that (`Request.cache_media`)."""
    cache_write_factor: float = 1
    """The price of writing a token to the cache, as a multiple of the input price."""
    list_prices: Mapping[str, list[PriceTier]] = field(default_factory=dict)
    """Each model's prices in December 2026. A second tier applies to long prompts."""
    usual_frame_tokens: int | None = None
    """The tokens that a frame usually takes. None means one for each 28-pixel patch."""
    # This default covers InternVL's 13 tiles and LLaVA-OneVision's 10.
    most_frame_tokens: int = 7400
    """The most tokens that a frame can take, unless its usual count is even higher."""


VENDORS: dict[ProviderName, Vendor] = {
    "gemini": Vendor(
        provider_class="reelcheck.providers.gemini:Gemini",
        base_url="https://generativelanguage.googleapis.com",
        base_url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        key_header=("x-goog-api-key", "{}"),
        list_prices={
            "gemini-3.1-pro-preview": [(2, 12, 0.2), (4, 18, 0.4)],
            "gemini-4-carbon": [(4, 20, 0.2)],
            "gemini-4-neon": [(3, 15, 0.15)],
            "gemini-4-hydrogen": [(1.5, 7.5, 0.075)],
        },
        usual_frame_tokens=1120,
        most_frame_tokens=2240,
    ),
    "anthropic": Vendor(
        provider_class="reelcheck.providers.claude:Claude",
        base_url="https://api.anthropic.com",
        base_url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        explicit_cache=True,
        cache_write_factor=1.25,
        list_prices={
            "claude-opus-4-8": [(5, 25, 0.5)],
            "claude-opus-5-5": [(4, 20, 0.2)],
            "claude-opus-5-6": [(4, 20, 0.2)],
        },
        most_frame_tokens=0,  # never more than its patches
    ),
    "openai": Vendor(
        provider_class="reelcheck.providers.openai_compatible:OpenAICompatible",
        base_url="https://api.openai.com/v1",
        base_url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
    ),
    "local": Vendor(),  # An open model has no server, key or price.
}


def vendor_of(model: ModelSource) -> Vendor:
    """Return the facts about the vendor that serves `model`."""
    return VENDORS[model.provider]
