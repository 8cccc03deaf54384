"""The facts about each vendor: its server, API key, prompt cache, prices and token counts."""

from dataclasses import dataclass

from reelcheck.spec.models import MAX_FRAMES, ModelSource, ProviderName

# Anthropic's surcharge for inference in the US alone, which a workspace can make its default.
US_INFERENCE_FACTOR = 1.1


@dataclass(frozen=True, kw_only=True)
class RequestLimits:
    """The largest request that a vendor takes for any of its models."""

    family: str
    """The word in its models' ids, by which they are known behind a gateway."""
    frames: int
    megabytes: int
    large_frames: int = MAX_FRAMES
    """With more frames than this, none may be larger than `side`."""
    side: int = 0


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
    smallest_cached_tokens: int | None = None
    """From this much media on, a clip's calls wait for its first, which fills the prompt cache."""
    cache_write_factor: float = 1
    """The price of writing a token to the cache, as a multiple of the input price."""
    price_list: str = ""
    """The vendor's id in genai-prices."""
    highest_price_factor: float = 1
    """The highest `Reply.price_factor`, for which the budget must allow."""
    request_limits: RequestLimits | None = None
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
        price_list="google",
        request_limits=RequestLimits(family="gemini", frames=3600, megabytes=100),
        smallest_cached_tokens=4096,
        usual_frame_tokens=1120,
        most_frame_tokens=2240,
    ),
    "anthropic": Vendor(
        provider_class="reelcheck.providers.claude:Claude",
        base_url="https://api.anthropic.com",
        base_url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        cache_write_factor=1.25,
        price_list="anthropic",
        request_limits=RequestLimits(
            family="claude", frames=600, megabytes=32, large_frames=20, side=2000
        ),
        highest_price_factor=US_INFERENCE_FACTOR,
        smallest_cached_tokens=0,
        most_frame_tokens=0,  # never more than its patches
    ),
    "openai": Vendor(
        provider_class="reelcheck.providers.openai_compatible:OpenAICompatible",
        base_url="https://api.openai.com/v1",
        base_url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        price_list="openai",
    ),
    "local": Vendor(),  # An open model has no server, key or price.
}


def vendor_of(model: ModelSource) -> Vendor:
    """Return the facts about the vendor that serves `model`."""
    return VENDORS[model.provider]
