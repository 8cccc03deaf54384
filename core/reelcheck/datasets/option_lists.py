"""Reading a list of options from one cell, as JSON, Python or numpy writes it."""

import ast
import json
import re
from typing import Any

from reelcheck.files.tables import RowError

_ESCAPE = r"""\\(?:[\\'"n]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
_ITEM = rf"""'(?:[^'\\\n]|{_ESCAPE})*+'|"(?:[^"\\\n]|{_ESCAPE})*+"|-?(?:0|[1-9]\d*+)(?:\.\d++)?"""
# Python would join `'a' 'b'` into one option, so commas must separate all items or none.
_PRINTED = re.compile(
    rf"[\[(]\s*+(?:{_ITEM})(?:(?:\s*+,\s*+(?:{_ITEM}))*\s*+,?|(?:\s++(?:{_ITEM}))*)\s*+[\])]"
)
_THOUSANDS = re.compile(r"\d,\d{3}\b")
# What a lone backslash in `\times`, `\frac`, `\beta` or `\rho` turns into.
_LOST_BACKSLASH = re.compile(r"[\t\f\x08]|\r(?!\n)")


def as_list(value: Any) -> list[Any]:
    """A cell's list, whether the cell holds a list or the text of one."""
    if isinstance(value, str):
        value = _parse(value.strip())
    if not isinstance(value, list | tuple):
        raise RowError('options must be a list, such as ["cat", "dog"], with backslashes doubled')
    return list(value)


def _parse(text: str) -> Any:
    if not {"'", '"'} & set(text) and ", " in text and _THOUSANDS.search(text):
        raise RowError("a comma in options could mark thousands; put each option in quotes")
    try:
        items = json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        if "\0" in text or "\r" in text.replace("\r\n", "") or not _PRINTED.fullmatch(text):
            return None
        return [
            ast.literal_eval(item) if item[0] in "'\"" else item for item in re.findall(_ITEM, text)
        ]
    if isinstance(items, list) and any(_LOST_BACKSLASH.search(str(item)) for item in items):
        raise RowError("an option holds a control character; double each backslash")
    return items
