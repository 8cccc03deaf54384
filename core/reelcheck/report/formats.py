"""How figures are written, on the page and in the terminal alike."""

ABSENT = "n/a"


def fraction(value: float | None) -> str:
    return ABSENT if value is None else f"{100 * value:.1f}%"


def decimal(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.4f}"


def percent(value: float | None) -> str:
    return ABSENT if value is None else f"{value:z.1f}%"


def interval(bounds: tuple[float, float] | None) -> str:
    return ABSENT if bounds is None else f"{percent(bounds[0])} to {percent(bounds[1])}"
