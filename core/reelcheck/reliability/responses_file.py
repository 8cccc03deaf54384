"""Reading anyone's saved probabilities."""

from dataclasses import dataclass

import numpy as np

from reelcheck.datasets.split import read_side
from reelcheck.datasets.types import LETTERS, Side
from reelcheck.errors import raise_problems
from reelcheck.reliability.responses import BASE_VIEW, Response
from reelcheck.tables import Row, RowError, Table

MAX_MODELS = 32
MAX_VIEWS = 32
# Wide enough for five probabilities that were each rounded to two digits.
_SUM_TOLERANCE = 0.03
# Rows this close to 1 were never rounded, and stay as they are, bit for bit.
_FLOAT_ERROR = 1e-12
# As R and numpy write a gap. A real option that is lost so fails the check of the sum.
_NO_SUCH_OPTION = ("NA", "NaN", "nan")
_COLUMNS = tuple(f"p_{letter.lower()}" for letter in LETTERS)


@dataclass(frozen=True, slots=True)
class QuestionFacts:
    """What every row of one question must agree on."""

    group_id: str
    split: Side | None
    option_count: int
    category: str | None
    media_checksum: str | None


@dataclass(frozen=True)
class SavedResponses:
    questions: dict[str, QuestionFacts]
    responses: list[Response]
    warnings: list[str]


def read_responses(location: str) -> SavedResponses:
    table = Table(location, ("question_id", "group_id", "model", "view", "p_a", "p_b"))
    questions: dict[str, QuestionFacts] = {}
    first_places: dict[str, str] = {}
    places: dict[tuple[str, str, str], str] = {}
    responses = []
    for row in table:
        with table.reporting(row.place):
            key, model = row.required_text("question_id"), row.required_text("model")
            response = Response(key, model, row.required_text("view").lower(), _probabilities(row))
            facts = QuestionFacts(
                row.required_text("group_id"),
                read_side(row),
                len(response.probabilities),
                row.text("category"),
                row.text("media_checksum"),
            )
            earlier = places.setdefault((key, model, response.view), row.place)
            if earlier != row.place:
                raise RowError(f"the same question, model and view as on {earlier}")
            first_places.setdefault(key, row.place)
            _require_same(facts, questions.setdefault(key, facts), first_places[key])
            responses.append(response)
    raise_problems(table.problems)
    raise_problems([f"{location}: {problem}" for problem in _panel_problems(responses)])
    optional = ("split", "category", "media_checksum", *_COLUMNS)
    return SavedResponses(questions, responses, table.unused_columns(optional, "responses"))


def _probabilities(row: Row) -> tuple[float, ...]:
    filled = (c for c in _COLUMNS if c in row.cells and row.cells[c] not in _NO_SUCH_OPTION)
    given = {column: p for column in filled if (p := row.number(column)) is not None}
    if len(given) < 2 or tuple(given) != _COLUMNS[: len(given)]:
        raise RowError("needs a probability for each option, from p_A on and with no gap")
    values = tuple(given.values())
    total = float(np.sum(values))
    if min(values) < 0 or max(values) > 1 or abs(total - 1) > _SUM_TOLERANCE:
        raise RowError(f"probabilities must lie in 0 to 1 and sum to 1; these sum to {total:g}")
    return values if abs(total - 1) < _FLOAT_ERROR else tuple(p / total for p in values)


def _require_same(facts: QuestionFacts, first: QuestionFacts, first_place: str) -> None:
    if facts != first:
        field = next(f for f in facts.__slots__ if getattr(facts, f) != getattr(first, f))
        raise RowError(
            f"{field} is {getattr(facts, field)!r}, but {getattr(first, field)!r} "
            f"for the same question on {first_place}"
        )


def _panel_problems(responses: list[Response]) -> list[str]:
    models = sorted({response.model for response in responses})
    if len(models) > MAX_MODELS or len({response.view for response in responses}) > MAX_VIEWS:
        return [f"more than the limit of {MAX_MODELS} models or {MAX_VIEWS} views"]
    based = {response.model for response in responses if response.view == BASE_VIEW}
    problems = [f"model {m!r} has no view named {BASE_VIEW}" for m in models if m not in based]
    spelling: dict[str, str] = {}
    for model in models:
        if spelling.setdefault(model.casefold(), model) != model:
            problems.append(
                f"models {spelling[model.casefold()]!r} and {model!r} differ only in case"
            )
    return problems
