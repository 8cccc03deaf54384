"""How figures are written, on the page and in the terminal alike."""

from reelcheck.report.routing_schema import Difference

ABSENT = "n/a"
_VARIANTS = {
    "bestSample": "Best sample",
    "majority": "Majority vote",
    "strongFilter": "Strong filter",
    "pooled": "Pooled vote",
    "routed": "Routed",
    "categoryAware": "Chosen categories",
}


def fraction(value: float | None) -> str:
    return ABSENT if value is None else f"{100 * value:.1f}%"


def decimal(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.4f}"


def percent(value: float | None) -> str:
    return ABSENT if value is None else f"{value:z.1f}%"


def interval(bounds: tuple[float, float] | None) -> str:
    return ABSENT if bounds is None else f"{percent(bounds[0])} to {percent(bounds[1])}"


def exact_fraction(value: float | None) -> str:
    """To the two decimals in which accuracies are published."""
    return ABSENT if value is None else f"{100 * value:.2f}%"


def difference(value: Difference) -> str:
    bounds = " [{:+z.2f}, {:+z.2f}]".format(*value.interval) if value.interval else ""
    return f"{value.points:+z.2f}{bounds}"


def dollars(value: float | None) -> str:
    return "unknown" if value is None else f"${value:,.{4 if 0 < value < 0.1 else 2}f}"


def whole(value: float | None) -> str:
    return ABSENT if value is None else f"{value:,.0f}"


def variant(name: str) -> str:
    return _VARIANTS.get(name) or name.replace("sample", "Sample ")
