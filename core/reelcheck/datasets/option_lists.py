"""Reading a list or an object of options from one cell, as JSON, Python or numpy writes it."""

import ast
import json
import re
from itertools import repeat
from typing import Any

from reelcheck.datasets.types import LETTERS
from reelcheck.files.cell_values import LostValue
from reelcheck.files.tables import RowError, without_repeats

_ESCAPE = r"""\\(?:[\\'"n]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
_ITEM = rf"""'(?:[^'\\\n]|{_ESCAPE})*+'|"(?:[^"\\\n]|{_ESCAPE})*+"|-?(?:0|[1-9]\d*+)(?:\.\d++)?"""
# Python would join `'a' 'b'` into one option, so commas must separate all items or none.
_PRINTED = re.compile(
    rf"[\[(]\s*+(?:{_ITEM})(?:(?:\s*+,\s*+(?:{_ITEM}))*\s*+,?|(?:\s++(?:{_ITEM}))*)\s*+[\])]"
)
_PAIR = rf"(?:{_ITEM})\s*+:\s*+(?:{_ITEM}|None)"
_PRINTED_OBJECT = re.compile(rf"\{{\s*+{_PAIR}(?:\s*+,\s*+{_PAIR})*+\s*+\}}")
_THOUSANDS = re.compile(r"\d,\d{3}\b")
# What a lone backslash in `\times`, `\frac`, `\beta` or `\rho` turns into.
_LOST_BACKSLASH = re.compile(r"[\t\f\x08]|\r(?!\n)")


def as_items(value: Any) -> tuple[list[Any], str]:
    """A cell's options and, if it is an object and not a list, their letters."""
    if isinstance(value, LostValue):
        raise RowError(f"options {value.cause}")
    if isinstance(value, str):
        value = _parse(value.strip())
    elif isinstance(value, list) and value and all(map(isinstance, value, repeat(tuple))):
        value = without_repeats(value)  # a map of Parquet
    if isinstance(value, (list, tuple)):
        return list(value), ""
    if not isinstance(value, dict):
        raise RowError(
            'options must be a list, such as ["cat", "dog"], or an object, such as '
            '{"A": "cat", "B": "dog"}, with backslashes doubled'
        )
    # Parquet gives every row all the letters that any row has.
    given = [(str(key).strip().upper(), text) for key, text in value.items() if text is not None]
    by_letter = dict(sorted(without_repeats(given).items()))
    if others := [key for key in by_letter if key not in tuple(LETTERS)]:
        raise RowError(f"options has the key {others[0]!r}; its keys must be letters")
    while by_letter and not str(by_letter[max(by_letter)]).strip():  # letters that are not used
        by_letter.popitem()
    return list(by_letter.values()), "".join(by_letter)


def _parse(text: str) -> Any:
    if not {"'", '"'} & set(text) and ", " in text and _THOUSANDS.search(text):
        raise RowError("a comma in options could mark thousands; put each option in quotes")
    try:
        items = json.loads(text, parse_float=str, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError):
        return None if "\0" in text or "\r" in text.replace("\r\n", "") else _parse_printed(text)
    texts = items.values() if isinstance(items, dict) else items if isinstance(items, list) else ()
    if any(_LOST_BACKSLASH.search(str(item)) for item in texts):
        raise RowError("an option holds a control character; double each backslash")
    return items


def _parse_printed(text: str) -> Any:
    if not (_PRINTED.fullmatch(text) or _PRINTED_OBJECT.fullmatch(text)):
        return None
    written = re.findall(f"{_ITEM}|None", text)
    items = [ast.literal_eval(item) if item[0] in "'\"N" else item for item in written]
    if text[0] == "{":
        return without_repeats(list(zip(items[::2], items[1::2], strict=True)))
    return items
