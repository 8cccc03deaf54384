"""Read which option a reply chose, or None. docs/parser.md gives the rules with examples."""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase

# Time stays linear: blanks are collapsed first, and each statement is read through a fixed window.
_WINDOW = 400
_BOX = "\N{BALLOT BOX}"

_REWRITES = [
    (r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*", ""),
    (r'(?i)<answer>([^<]*)(?:</answer>)?|"(?:final.?)?answer" ?: ?"([^"]*)"', r"\nAnswer: \1\2\n"),
    (r"\\boxed\b|<\|begin_of_box\|>", _BOX),
    (r"<\|\w+\|>|</?[a-z_]{2,20}>|</[bis]>|```[a-z]+\n|\\(?:text|math)[a-z]*|\\[][() ]", " "),
    (r'[*_`$#{}"“”]', ""),
    (r"[^\S\n]+", " "),
    (r" ?\n[\n ]*", "\n"),
]
_STATEMENT = re.compile(
    rf"""(?: ^(?:[->]\ )? | [.,;:!?)]\ | [。,] | 所以 | \b(?:so|thus|therefore|hence|i\ think)\ )
    (?: (?:(?:the|my|la)\ )? (?:(?:final|correct|best|right)\ |正确|最终){{0,2}}
        (?: (?:answer|antwort|respuesta|réponse|resposta|risposta|ответ|答案)
            (?P<label> \ ?: | \ [-\u2013\u2014](?=\ ) | $ )
          | (?:answer|option|choice)\ is\b:? | 答案[是为]:? )
      | i(?:['\u2019]ll|\ will)?\ (?:choose|pick|select|go\ with)\b:?
      | (?<!,\ ) (?= (?:option\ )? \(?[a-z]\)?\ is\ (?:the\ )?(?:correct|best|answer)\b ) )
    | {_BOX}""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_LETTER = re.compile(
    r"""(?i:option\ |choice\ )? (?: [(\[]?([A-Za-z])[)\]] | ([A-Z])(?![A-Za-z0-9]) | ([a-z])\.?$ )
    (?: 选项 | \ is\ (?:the\ )?(?:correct|best|answer)(?:\ answer|\ choice|\ option)? )?""",
    re.MULTILINE | re.VERBOSE,
)
_REASON = r"\b(?:because|since|as)\b"
_BREAK = re.compile(rf"$|[.,:;!]+(?:\s|$)|。| ?[(\u2013\u2014]| - | {_REASON}", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<!^[A-Z])[.!。](?: |$)|\n", re.MULTILINE)
_LIST_ITEM = re.compile(r"^(?:- )?(?:Option )?\(?([A-Z])(?:[.):]| -|$)", re.MULTILINE)
# A capital on its own, except the pronoun "I" and an "A" that opens a sentence as an article.
_MENTION = re.compile(
    r"(?<![A-Za-z0-9°])(?!I['\u2019]|(?:I|^A) (?!(?:is|or|and|fits|seems)\b)[a-z])"
    r"[A-Z](?![A-Za-z0-9]|-[a-z])"
)
_HEDGE = re.compile(
    r"(?i)\?|\b(?:if|unless|suppos\w+|assum\w+|otherwise|maybe|perhaps|possibly|initially|at first"
    rf"|or)\b|^had\b|\bnot {_BOX}"
)
_REJECTION = r"(?:\b(?:not?|never|neither|wrong|incorrect|rule[sd] out)|n['\u2019]t)\b"
_RETRACTION = re.compile(
    r"(?i)^\W*(?:(?:but|oh),? )?(?:wait|actually|correction|sorry|oops|hmm+|or|on second|no[,.]|no$"
    r"|(?:scratch|ignore) that|(?:(?:that|this|which) is |that's |i was )?(?:wrong|incorrect))"
)


def parse_answer(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the one option that `reply` commits to, counting from A, or None."""
    text = _plain(reply)
    texts = dict(zip(ascii_uppercase, (_key(_plain(option)) for option in options), strict=False))
    letter = _final_letter(text) or _stated_letter(text, texts)
    return letter if letter in texts else None


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _key(text: str) -> str:
    return text.lower().strip(" .!。")


def _final_letter(text: str) -> str | None:
    """A letter alone on the last line, unless it only continues the line above."""
    above, last = ["", *text.split("\n")][-2:]
    match = _LETTER.fullmatch(last.removesuffix("."))
    if not match or " is " in last or re.search(r"(?:\b(?:or|and|not)|,)$", above):
        return None
    letter = _letter(match)
    if (item := _LIST_ITEM.match(above)) and item[1] != letter:
        earlier = _LIST_ITEM.findall(text)[:-1]
        if len(above) < 4 or (ord(letter) == ord(item[1]) + 1 and letter not in earlier):
            return None
    return letter


def _stated_letter(text: str, texts: dict[str, str]) -> str | None:
    """The letter on which the last label and the statements after it agree."""
    starts: list[int] = []
    for statement in _STATEMENT.finditer(text):
        lead = _SENTENCE_END.split(text[max(0, statement.start() - _WINDOW) : statement.end()])[-1]
        if statement["label"] is not None and not _HEDGE.search(lead):
            starts = [statement.end()]
        elif not _HEDGE.search(lead):
            starts.append(statement.end())
    if not starts:
        return _unannounced_letter(text, texts)
    letter = _read(text[starts[-1] :], texts)
    earlier = (_LETTER.match(text[at : at + _WINDOW].lstrip(f" \n{_BOX}")) for at in starts[:-1])
    agreed = all(_letter(match) == letter for match in earlier if match)
    return letter if agreed else None


def _unannounced_letter(text: str, texts: dict[str, str]) -> str | None:
    """A first line that holds only a letter and its text, or a reply that is one option's text."""
    first, _, others = text.partition("\n")
    if match := _LETTER.match(first):
        remainder = _key(first[match.end() :].strip(" .:,()-\u2013\u2014"))
        is_listed = bool(remainder and _LIST_ITEM.search(others))
        if remainder in ("", texts.get(_letter(match), "").strip("()")) and not is_listed:
            return _read(text, texts)
    return _read(text, texts) if _key(text) in texts.values() else None


def _read(text: str, texts: dict[str, str]) -> str | None:
    """The option that `text` opens with, if the rest of it leaves that choice standing."""
    opens_line = not text.startswith(" ")
    text = text.lstrip(f" \n{_BOX}")
    line, _, below = text.partition("\n")
    match = _LETTER.match(text)
    named = [letter for letter, option in texts.items() if option and option == _key(line)]
    if named and not (match and len(_key(line)) <= 3 and _letter(match) in texts):
        return named[0] if len(named) == 1 and _stands(named[0], "\n" + below, texts) else None
    if not match:
        return None
    letter, rest = _letter(match), text[match.end() :]
    if opens_line and len(line) > 3 and set(_LIST_ITEM.findall(below)) - {letter}:
        return None
    quoted = {name: end for name, option in texts.items() if (end := _quote_end(rest, option))}
    if quoted and quoted.get(letter) != max(quoted.values()):
        return None
    rest = rest[quoted.get(letter, 0) :]
    return letter if _BREAK.match(rest) and _stands(letter, rest, texts) else None


def _quote_end(text: str, option: str) -> int:
    """Where `option` ends, if `text` opens with it as a whole phrase; otherwise 0."""
    match = re.match(rf"(?i)[.,:]?\s?(?:[-\u2013\u2014] )?\(?{re.escape(option)}\)?", text)
    return match.end() if option and match and _BREAK.match(text, match.end()) else 0


def _stands(letter: str, rest: str, texts: dict[str, str]) -> bool:
    """Whether the words after a choice neither hedge it, withdraw it nor offer another."""
    sentences = _SENTENCE_END.split(rest)
    clause = re.split(_REASON, sentences[0])[0]
    if _HEDGE.search(clause):
        return False
    rivals = texts.keys() - {letter}
    rival_texts = {texts[rival] for rival in rivals} - {"", texts.get(letter)}
    for sentence in sentences:
        if _RETRACTION.match(sentence) or _key(sentence) in rival_texts:
            return False
        if re.search(rf"\b(?:not \(?{letter}\b|{letter}\)? is ?{_REJECTION})", sentence):
            return False
        sentence = re.sub(r"\bnot \(?[A-Z]\b", "", sentence)
        for clause in re.split(r";|\b(?:so|but|therefore)\b", sentence):
            offered = rivals.intersection(_MENTION.findall(clause))
            if offered and not re.search(_REJECTION, clause, re.IGNORECASE):
                return False
    return True


def _letter(match: re.Match[str]) -> str:
    return "".join(match.groups("")).upper()
