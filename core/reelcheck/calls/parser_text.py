"""What every version of the answer parser does with a reply's text.

Stored runs are verified with this code, so a change in behaviour belongs in a new version.
"""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase

# Time stays linear: blanks are collapsed first, and each statement is seen through a fixed window.
WINDOW = 400
BOX = "\N{BALLOT BOX}"
_REWRITES = [
    (r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*", ""),
    (r"(?i)<answer>([^<]*)(?:</answer>)?", r"\nAnswer: \1\n"),
    (r"""(?i)["'](?:final.?)?answer["'] ?: ?("[^"]*"|'[^']*')""", r"\nAnswer: \1\n"),
    (r'"\w+": ?"[^"]*"', ""),  # the other fields of a JSON reply
    (r"\\boxed\b|<\|begin_of_box\|>", BOX),
    (r"<\|\w+\|>|</?[a-z_]{2,20}>|</[bis]>|```[a-z]+\n|\\(?:text|math)[a-z]*|\\[][() ]", " "),
    (r"""[*_`${}"“”✅]|\B#|\B'|'\B""", ""),
    ("[\N{EN DASH}\N{EM DASH}]", " - "),
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    (r"[^\S\n]+", " "),
    (r" ?\n[\n ]*", "\n"),
    (r"(?s)(?<=Answer: [A-Z])\.?\nQuestion:.*", ""),  # a model that goes on to invent a question
]
LETTER = re.compile(
    r"""(?i:option\ |choice\ )? (?: [(\[<]?([A-Za-z])[)\]>] | ([A-Z])(?![A-Za-z0-9]) | ([a-z])\.?$ )
    (?: 选项 | \ is\ (?:the\ )?(?:correct|best|answer)(?:\ answer|\ choice|\ option)? )?""",
    re.MULTILINE | re.VERBOSE,
)
REASON = r" (?:because|since|as)\b"
_BREAK = re.compile(rf"$|[.,:;!]+(?:\s|$)|。| ?\(| - |{REASON}", re.MULTILINE)
SENTENCE_END = re.compile(r"[.!](?: |$)|(?<=\?) |[。\n]", re.MULTILINE)
LIST_ITEM = re.compile(r"^(?:- )?(?:Option )?\(?([A-Z])(?:[.):]| -|$)", re.MULTILINE)
DENIAL = r"(?: is| are| was| does| can|'s)?(?: ?not| never| wrong| incorrect| ruled out|n?'t)\b"
DISMISSED = re.compile(
    rf"\bnot \(?[A-Z]\b|\b[A-Z]\)?(?:(?:,|,? and) \(?[A-Z]\)?){{0,25}}(?! can){DENIAL}"
)


def plain(text: str) -> str:
    """The text without thinking, markup or repeated blanks."""
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def option_texts(options: Sequence[str]) -> dict[str, str]:
    """Each option's text by its letter, in the form in which it is compared."""
    return dict(zip(ascii_uppercase, map(comparable, map(plain, options)), strict=False))


def comparable(text: str) -> str:
    return text.lower().rstrip(" .!。")


def letter_of(match: re.Match[str]) -> str:
    return "".join(match.groups("")).upper()


def final_letter(text: str) -> str | None:
    """A letter alone on the last line, unless it continues a list or the line above."""
    earlier, _, last = text.rpartition("\n")
    above = earlier.rpartition("\n")[2]
    match = LETTER.fullmatch(last.removesuffix("."))
    if not match or " " in last:
        return None
    letter, items = letter_of(match), LIST_ITEM.findall(earlier)
    is_next_item = bool(items) and ord(letter) == ord(items[-1]) + 1 and letter not in items
    follows_rival = re.search(rf"(?:^|nswer: )\(?(?!{letter})[A-Z]\W{{0,2}}$|\b(?:or|and)$", above)
    is_denied = above.endswith(":") and re.search(DENIAL, " " + above.lower())
    return None if is_next_item or follows_rival or is_denied else letter


def opening_choice(text: str, texts: dict[str, str]) -> tuple[str, str] | None:
    """The option that `text` opens with, by its letter or its text, and the words after it."""
    text = text.lstrip(f" \n{BOX}")
    line, _, below = text.partition("\n")
    match = LETTER.match(text)
    named = [letter for letter, option in texts.items() if option and option == comparable(line)]
    is_letter = match and len(comparable(line).strip("()")) == 1 and letter_of(match) in texts
    if named and not is_letter:
        return (named[0], "\n" + below) if len(named) == 1 else None
    if not match:
        return None
    letter, rest = letter_of(match), text[match.end() :]
    quoted = {name: end for name, option in texts.items() if (end := _quote_end(rest, option))}
    if quoted and quoted.get(letter) != max(quoted.values()):
        return None
    rest = rest[quoted.get(letter, 0) :]
    return (letter, rest) if _BREAK.match(rest) else None


def _quote_end(text: str, option: str) -> int:
    """Where `option` ends, if `text` opens with it as a whole phrase; otherwise 0."""
    match = re.match(rf"(?i)[.,:]?\s?(?:- )?\(?{re.escape(option)}\)?", text)
    return match.end() if option and match and _BREAK.match(text, match.end()) else 0
