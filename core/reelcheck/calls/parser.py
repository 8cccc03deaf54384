"""Finding the option that a reply commits to. The rules are in docs/reference/parser.md."""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase

# Time stays linear: blanks are collapsed first, and each statement is seen through a fixed window.
_WINDOW = 400
_BOX = "\N{BALLOT BOX}"
_REWRITES = [
    (r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*", ""),
    (r"(?i)<answer>([^<]*)(?:</answer>)?", r"\nAnswer: \1\n"),
    (r"""(?i)["'](?:final.?)?answer["'] ?: ?("[^"]*"|'[^']*')""", r"\nAnswer: \1\n"),
    (r'"\w+": ?"[^"]*"', ""),  # the other fields of a JSON reply
    (r"\\boxed\b|<\|begin_of_box\|>", _BOX),
    (r"<\|\w+\|>|</?[a-z_]{2,20}>|</[bis]>|```[a-z]+\n|\\(?:text|math)[a-z]*|\\[][() ]", " "),
    (r"""[*_`${}"“”✅]|\B#|\B'|'\B""", ""),
    ("[\N{EN DASH}\N{EM DASH}]", " - "),
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    (r"[^\S\n]+", " "),
    (r" ?\n[\n ]*", "\n"),
    (r"(?s)(?<=Answer: [A-Z])\.?\nQuestion:.*", ""),  # a model that goes on to invent a question
]
# A statement opens a clause, which leaves out "wrong answer: A" and "some think the answer is A".
_STATEMENT = re.compile(
    rf"""(?: ^ | [-.,;:!?)>]\ | \b(?:so|thus|therefore|hence|i\ think)\ )
    (?: (?:(?:the|my)\ )? (?:(?:final|correct|best|right)\ ){{0,2}}
        (?: (?:answer|antwort|respuesta|réponse|ответ) (?P<label> \ ?: | \ -(?=\ ) | $ )
          | (?:answer|option|choice)\ is\b (?!\ a$) :? )
      | i(?:'ll|\ will)?\ (?:choose|pick|select|go\ with)\b :?
      | (?<!,\ ) (?= (?:option\ )? \(?[a-z]\)?\ is\ (?:the\ )?(?:correct|best|answer)\b ) )
    | (?: ^ | \.\ | 。| 所以 )
      (?: (?:正确|最终)?答案[是为:]:? | la\ respuesta\ (?:correcta\ )?es(?:\ la)?\b )
    | {_BOX}""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_LETTER = re.compile(
    r"""(?i:option\ |choice\ )? (?: [(\[<]?([A-Za-z])[)\]>] | ([A-Z])(?![A-Za-z0-9]) | ([a-z])\.?$ )
    (?: 选项 | \ is\ (?:the\ )?(?:correct|best|answer)(?:\ answer|\ choice|\ option)? )?""",
    re.MULTILINE | re.VERBOSE,
)
_REASON = r" (?:because|since|as)\b"
_BREAK = re.compile(rf"$|[.,:;!]+(?:\s|$)|。| ?\(| - |{_REASON}", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!](?: |$)|(?<=\?) |[。\n]", re.MULTILINE)
_LIST_ITEM = re.compile(r"^(?:- )?(?:Option )?\(?([A-Z])(?:[.):]| -|$)", re.MULTILINE)
_HEDGE = re.compile(
    r"(?i)\?|\b(?:if|unless|suppos\w+|assum\w+|otherwise|maybe|perhaps|possibly|initially|at first"
    rf"|or)\b|^(?:had|were)\b|\bnot {_BOX}"
)
_DENIAL = r"(?: is| are| was| does| can|'s)?(?: ?not| never| wrong| incorrect| ruled out|n?'t)\b"
_DISMISSED = re.compile(
    rf"\bnot \(?[A-Z]\b|\b[A-Z]\)?(?:(?:,|,? and) \(?[A-Z]\)?){{0,25}}(?! can){_DENIAL}"
)
_RETRACTION = re.compile(
    r"(?i)\b(?:wait|correction|mistake|sorry|oops|on second|take (?:that|it) back)\b"
    rf"|^\W*(?:actually|however|but|hmm+|or|no(?=,|$)|wrong|incorrect|(?:that|this){_DENIAL})\b"
)
# A letter on its own, except the pronoun in "I see" and the article in "A man" (but not "A fits").
_MENTION = re.compile(
    r"(?<![A-Za-z0-9°'])(?!I'|I (?!is\b)[a-z]|^A (?!(?:or|and|[a-z]*[a-rt-z]s)\b)[a-z])"
    r"(?:[A-Z](?![A-Za-z0-9]|-[a-z])|(?<!\.)[a-z](?=\)|$))"
)


def parse_answer(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the one option that `reply` commits to, counting from A, or None."""
    text = _plain(reply)
    texts = dict(zip(ascii_uppercase, (_key(_plain(option)) for option in options), strict=False))
    letter = _final_letter(text)
    if letter and _is_contradicted(letter, text, texts):
        return None
    letter = letter or _stated_letter(text, texts)
    return letter if letter in texts else None


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _key(text: str) -> str:
    return text.lower().rstrip(" .!。")


def _letter(match: re.Match[str]) -> str:
    return "".join(match.groups("")).upper()


def _final_letter(text: str) -> str | None:
    """A letter alone on the last line, unless it continues a list or the line above."""
    earlier, _, last = text.rpartition("\n")
    above = earlier.rpartition("\n")[2]
    match = _LETTER.fullmatch(last.removesuffix("."))
    if not match or " " in last:
        return None
    letter, items = _letter(match), _LIST_ITEM.findall(earlier)
    is_next_item = bool(items) and ord(letter) == ord(items[-1]) + 1 and letter not in items
    follows_rival = re.search(rf"(?:^|nswer: )\(?(?!{letter})[A-Z]\W{{0,2}}$|\b(?:or|and)$", above)
    is_denied = above.endswith(":") and re.search(_DENIAL, " " + above.lower())
    return None if is_next_item or follows_rival or is_denied else letter


def _is_contradicted(final: str, text: str, texts: dict[str, str]) -> bool:
    """Whether the lines above a lone last letter have chosen another."""
    earlier = text.rpartition("\n")[0]
    named = _letters_at(text, _statements(text)) | {_stated_letter(earlier, texts)}
    return bool((named & texts.keys()) - {final})


def _statements(text: str) -> list[int]:
    """Where the choice starts, in the last label and in each statement after it."""
    starts: list[int] = []
    for statement in _STATEMENT.finditer(text):
        lead = _SENTENCE_END.split(text[max(0, statement.start() - _WINDOW) : statement.end()])[-1]
        if _HEDGE.search(lead):
            continue
        # Two labels with no words between them are two answers, not a correction.
        if statement["label"] is not None and starts and statement.start() - starts[-1] > 7:
            starts.clear()
        starts.append(statement.end())
    return starts


def _letters_at(text: str, starts: Sequence[int]) -> set[str]:
    matches = (_LETTER.match(text[at : at + _WINDOW].lstrip(f" \n{_BOX}")) for at in starts)
    return {_letter(match) for match in matches if match}


def _stated_letter(text: str, texts: dict[str, str]) -> str | None:
    """The letter on which the last label and the statements after it agree."""
    if not (starts := _statements(text)):
        return _unannounced_letter(text, texts)
    letter = _read(text[starts[-1] :], texts)
    return letter if _letters_at(text, starts[:-1]) & texts.keys() <= {letter} else None


def _unannounced_letter(text: str, texts: dict[str, str]) -> str | None:
    """A first line that holds only a letter and its text, or a reply that is one option's text."""
    first = text.partition("\n")[0]
    if (match := _LETTER.match(first)) and not first.endswith(":"):
        remainder = _key(first[match.end() :]).lstrip(" .:,-").strip("()")
        if remainder in ("", texts.get(_letter(match), "").strip("()")):
            return _read(text, texts)
    return _read(text, texts) if _key(text) in texts.values() else None


def _read(text: str, texts: dict[str, str]) -> str | None:
    """The option that `text` opens with, if the rest of it leaves that choice standing."""
    text = text.lstrip(f" \n{_BOX}")
    line, _, below = text.partition("\n")
    match = _LETTER.match(text)
    named = [letter for letter, option in texts.items() if option and option == _key(line)]
    if named and not (match and len(_key(line).strip("()")) == 1 and _letter(match) in texts):
        return named[0] if len(named) == 1 and _stands(named[0], "\n" + below, texts) else None
    if not match:
        return None
    letter, rest = _letter(match), text[match.end() :]
    quoted = {name: end for name, option in texts.items() if (end := _quote_end(rest, option))}
    if quoted and quoted.get(letter) != max(quoted.values()):
        return None
    rest = rest[quoted.get(letter, 0) :]
    return letter if _BREAK.match(rest) and _stands(letter, rest, texts) else None


def _quote_end(text: str, option: str) -> int:
    """Where `option` ends, if `text` opens with it as a whole phrase; otherwise 0."""
    match = re.match(rf"(?i)[.,:]?\s?(?:- )?\(?{re.escape(option)}\)?", text)
    return match.end() if option and match and _BREAK.match(text, match.end()) else 0


def _stands(letter: str, rest: str, texts: dict[str, str]) -> bool:
    """Whether the words after a choice neither hedge it, withdraw it nor offer another."""
    sentences = _SENTENCE_END.split(rest)
    if _HEDGE.search(re.split(_REASON, sentences[0])[0]):
        return False
    rivals, chosen = texts.keys() - {letter}, texts.get(letter, "")
    for sentence in sentences:
        is_denied = any(letter in dismissed for dismissed in _DISMISSED.findall(sentence))
        offered = {name.upper() for name in _MENTION.findall(_DISMISSED.sub("", sentence))}
        if is_denied or offered & rivals or _RETRACTION.search(sentence):
            return False
    # One-word texts, such as "No" or "3", turn up in any explanation.
    phrases = (option for option in texts.values() if " " in option and option not in chosen)
    return not any(phrase in rest.lower() for phrase in phrases)
