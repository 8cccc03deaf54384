"""Version 1 of the answer parser. Stored runs are verified with it, so it must never change."""

import re
from collections.abc import Sequence

from reelcheck.calls.parser_text import (
    BOX,
    DENIAL,
    DISMISSED,
    LETTER,
    REASON,
    SENTENCE_END,
    WINDOW,
    comparable,
    final_letter,
    letter_of,
    opening_choice,
    option_texts,
    plain,
)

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
    | {BOX}""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_HEDGE = re.compile(
    r"(?i)\?|\b(?:if|unless|suppos\w+|assum\w+|otherwise|maybe|perhaps|possibly|initially|at first"
    rf"|or)\b|^(?:had|were)\b|\bnot {BOX}"
)
_RETRACTION = re.compile(
    r"(?i)\b(?:wait|correction|mistake|sorry|oops|on second|take (?:that|it) back)\b"
    rf"|^\W*(?:actually|however|but|hmm+|or|no(?=,|$)|wrong|incorrect|(?:that|this){DENIAL})\b"
)
# A letter on its own, except the pronoun in "I see" and the article in "A man" (but not "A fits").
_MENTION = re.compile(
    r"(?<![A-Za-z0-9°'])(?!I'|I (?!is\b)[a-z]|^A (?!(?:or|and|[a-z]*[a-rt-z]s)\b)[a-z])"
    r"(?:[A-Z](?![A-Za-z0-9]|-[a-z])|(?<!\.)[a-z](?=\)|$))"
)


def parse_answer(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the one option that `reply` commits to, counting from A, or None."""
    text = plain(reply)
    texts = option_texts(options)
    letter = final_letter(text)
    if letter and _is_contradicted(letter, text, texts):
        return None
    letter = letter or _stated_letter(text, texts)
    return letter if letter in texts else None


def _is_contradicted(final: str, text: str, texts: dict[str, str]) -> bool:
    """Whether the lines above a lone last letter have chosen another."""
    earlier = text.rpartition("\n")[0]
    named = _letters_at(text, _statements(text)) | {_stated_letter(earlier, texts)}
    return bool((named & texts.keys()) - {final})


def _statements(text: str) -> list[int]:
    """Where the choice starts, in the last label and in each statement after it."""
    starts: list[int] = []
    for statement in _STATEMENT.finditer(text):
        lead = SENTENCE_END.split(text[max(0, statement.start() - WINDOW) : statement.end()])[-1]
        if _HEDGE.search(lead):
            continue
        # Two labels with no words between them are two answers, not a correction.
        if statement["label"] is not None and starts and statement.start() - starts[-1] > 7:
            starts.clear()
        starts.append(statement.end())
    return starts


def _letters_at(text: str, starts: Sequence[int]) -> set[str]:
    matches = (LETTER.match(text[at : at + WINDOW].lstrip(f" \n{BOX}")) for at in starts)
    return {letter_of(match) for match in matches if match}


def _stated_letter(text: str, texts: dict[str, str]) -> str | None:
    """The letter on which the last label and the statements after it agree."""
    if not (starts := _statements(text)):
        return _unannounced_letter(text, texts)
    letter = _read(text[starts[-1] :], texts)
    return letter if _letters_at(text, starts[:-1]) & texts.keys() <= {letter} else None


def _unannounced_letter(text: str, texts: dict[str, str]) -> str | None:
    """A first line that holds only a letter and its text, or a reply that is one option's text."""
    first = text.partition("\n")[0]
    if (match := LETTER.match(first)) and not first.endswith(":"):
        remainder = comparable(first[match.end() :]).lstrip(" .:,-").strip("()")
        if remainder in ("", texts.get(letter_of(match), "").strip("()")):
            return _read(text, texts)
    return _read(text, texts) if comparable(text) in texts.values() else None


def _read(text: str, texts: dict[str, str]) -> str | None:
    choice = opening_choice(text, texts)
    return choice[0] if choice and _stands(*choice, texts) else None


def _stands(letter: str, rest: str, texts: dict[str, str]) -> bool:
    """Whether the words after a choice neither hedge it, withdraw it nor offer another."""
    sentences = SENTENCE_END.split(rest)
    if _HEDGE.search(re.split(REASON, sentences[0])[0]):
        return False
    rivals, chosen = texts.keys() - {letter}, texts.get(letter, "")
    for sentence in sentences:
        is_denied = any(letter in dismissed for dismissed in DISMISSED.findall(sentence))
        offered = {name.upper() for name in _MENTION.findall(DISMISSED.sub("", sentence))}
        if is_denied or offered & rivals or _RETRACTION.search(sentence):
            return False
    # One-word texts, such as "No" or "3", turn up in any explanation.
    phrases = (option for option in texts.values() if " " in option and option not in chosen)
    return not any(phrase in rest.lower() for phrase in phrases)
