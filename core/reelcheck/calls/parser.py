"""Finding the option that a reply commits to. The rules are in docs/reference/parser.md."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from reelcheck.calls import parser_doubts as doubts
from reelcheck.calls.parser_text import (
    BOX,
    LETTER,
    LIST_ITEM,
    SENTENCE_END,
    WINDOW,
    comparable,
    final_letter,
    letter_of,
    opening_choice,
    option_texts,
    plain,
)

_THINK_TAG = re.compile(r"◁(/?think)▷|\[(/?THINK)\]")
_GAP = re.compile(r"(?<=\b[A-Z]) (?=[.,](?:\s|$))")  # left by markup that closes after a letter
_NO_COMMA = re.compile(r"(?<=\b[A-Z]) (?:not|rather than) (?=[A-Z]\b)")
_BASED_ON = re.compile(r"(?<=\b[A-Z]) (?=based on )")
_SO = r"so|thus|therefore|hence"
_HEDGE = r"""(?: (?:(?:most|very|more|almost)\ )? (?:likely|probably|certainly) | maybe | perhaps
    | possibly | presumably | clearly | definitely | actually | indeed | still | therefore | thus
    | i(?:\ would|'d)?\ (?:think|believe|guess|say|suspect)(?:\ that)?
    | i(?:\ am|'m)\ (?:(?:fairly|pretty|quite)\ )?(?:sure|confident)(?:\ that)?
    | it\ (?:seems|appears|looks)(?:\ that|\ like)? )"""
_IS = rf"""(?:\ {_HEDGE})? (?: \ is | 's | \ (?:would|should|must|will)(?:\ {_HEDGE})?\ be
    | \ (?:has|seems|appears)\ to\ be )\b (?: ,?\ {_HEDGE},?(?:\ to\ be)?(?=[ :]) ){{0,2}}"""
_RANK = r"""(?: (?:final|correct|best|right|closest|revised|corrected
    |most\ (?:likely|plausible|probable|accurate|appropriate|suitable))\ ){0,2}"""
_LONE_LETTER = r"""(?=(?:option\ )?
    (?-i: \([A-Za-z]\) | [A-Z](?:[.!):](?!\w)|$|,\ not\b|,?\ (?:because|since)\b) ))"""
# A claim opens a clause, which leaves out "wrong answer: A" and "some think the answer is A".
_CLAIM = re.compile(
    rf"""(?: ^ | [-.,;:!?)>]\ | (?<={BOX})\ ? | \b(?:{_SO}|but|i\ think)\ ) (?:{_HEDGE}\ ){{0,2}}
    (?: (?:(?:the|my)\ )? {_RANK}
        (?: (?:answer|antwort|respuesta|réponse|ответ) (?P<label> \ ?: | \ -(?=\ ) | $ )
            (?:\s{_HEDGE},?(?=\ )){{0,2}} (?:\sit{_IS})?
          | (?:answer|option|choice) (?:\ here|\ to\ (?:the|this)\ question)? {_IS}
            (?!(?-i:\ a)$) :? )
      | (?:best|correct|final)\ (?:option|choice):
      | i(?:'ll|\ will|'d|\ would)?\ (?:choose|pick|select|go\ with)\b :?
      | (?<!,\ ) (?= (?:option\ )? \(?[a-z]\)?\ is\ (?:the\ )?(?:correct|best|answer)\b )
      | (?P<aside> (?:it{_IS} | my\ (?:best\ )?guess(?:{_IS}|:) | {_HEDGE}:?
            | (?:which|that|this)\ leaves | (?:{_SO}|but|(?:no\ )?wait|sorry|correction)[,:]?
            | i\ mean | if\ i\ had\ to\ (?:guess|choose|pick), )\ {_LONE_LETTER} ) )
    | (?P<instead> \bnot\ (?:option\ )?\(?(?-i:[A-Z])\)? (?:,?\ but(?:\ rather)?|[.;])\s
        {_LONE_LETTER} )
    | (?: ^ | \.\ | 。| 所以 )
      (?: (?:正确|最终)?答案[是为:]:? | la\ respuesta\ (?:correcta\ )?es(?:\ la)?\b )
    | {BOX}""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TENTATIVE = re.compile(r"(?i)\b(?:maybe|perhaps|possibly)\b")
_SET_ASIDE = re.compile(rf"(?i)\?|\b(?:initially|at first)\b|\bor\W*$|\bnot {BOX}")
_CONCLUSION = re.compile(rf"(?i)(?:^(?:but |however, )?|\b(?:{_SO}),? )(?:the|my) [a-z ]*answer ")
_GLOSSED = re.compile(r"\A(\s?\(?[A-Z]\)) (?=[A-Z][a-z ])")  # as in "(B) The van turns"
_WORD = re.compile(r"\b(?!(?:the|and)\b)\w{3,}")


class _Claim(NamedTuple):
    """A place where the reply names its choice."""

    kind: Literal["label", "statement", "aside"]
    start: int  # where the choice begins
    lead: str  # the sentence up to there
    letter: str | None  # None if the choice does not begin with a letter


def parse_answer(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the one option that `reply` commits to, counting from A, or None."""
    text = plain(_THINK_TAG.sub(lambda tag: f"<{(tag[1] or tag[2]).lower()}>", reply))
    text = _BASED_ON.sub(", ", _NO_COMMA.sub(", not ", _GAP.sub("", text)))
    texts = option_texts(options)
    letter = _last_line(text, texts)
    if letter and _is_contradicted(letter, text, texts):
        return None
    letter = letter or _claimed(text, texts)
    return letter if letter in texts else None


def _last_line(text: str, texts: dict[str, str]) -> str | None:
    """A letter alone on the last line. Its option's text may follow, if no list is under way."""
    earlier, _, last = text.rpartition("\n")
    has_text = LIST_ITEM.match(last) and not LETTER.fullmatch(last.removesuffix("."))
    choice = opening_choice(last, texts) if earlier and has_text else None
    is_open = not (LIST_ITEM.search(earlier) or earlier.endswith(":")) or earlier.endswith(" is:")
    if choice and is_open and not comparable(choice[1]) and not _claims(earlier):
        text = f"{earlier}\n{choice[0]}"
    return final_letter(text)


def _is_contradicted(final: str, text: str, texts: dict[str, str]) -> bool:
    """Whether the lines above a lone last letter have chosen another, and not taken it back."""
    text = doubts.REVISION.split(text)[-1]
    named = {claim.letter for claim in _claims(text) if claim.kind != "aside"}
    named.add(_claimed(text.rpartition("\n")[0], texts))
    return bool((named & texts.keys()) - {final})


def _claims(text: str) -> list[_Claim]:
    """The last label and the claims after it, without those that are only supposed."""
    claims: list[_Claim] = []
    for match in _CLAIM.finditer(text):
        before = text[max(0, match.start() - WINDOW) : match.end()].rstrip(" .\n")
        lead = SENTENCE_END.split(before)[-1]
        clause = re.split(r", but |; ", lead)[-1]
        opener = clause.removesuffix(match[0].rstrip())
        if doubts.CONDITION.search(clause) or any(map(_SET_ASIDE.search, (clause, opener))):
            continue
        letter = LETTER.match(text[match.end() : match.end() + WINDOW].lstrip(f" \n{BOX}"))
        claim = _Claim("statement", match.end(), lead, letter and letter_of(letter))
        if match["aside"] or match["instead"] or _TENTATIVE.search(clause):
            claim = claim._replace(kind="aside")
        elif match["label"] is not None or "final" in match[0].lower():
            claim = claim._replace(kind="label")
            # Two labels with no words between them are two answers, unless the last alone is final.
            if claims and (match.start() - claims[-1].start > 7 or _outranks(claim, claims[-1])):
                claims.clear()
        claims.append(claim)
    return claims


def _outranks(claim: _Claim, earlier: _Claim) -> bool:
    return "final" in claim.lead.lower() and "final" not in earlier.lead.lower()


def _claimed(text: str, texts: dict[str, str]) -> str | None:
    """The choice of the last claim, if the words before and after it leave it standing."""
    claims = _claims(text)
    if all(claim.kind == "aside" for claim in claims) and (first := _first_line(text, texts)):
        claims.insert(0, first)
    if not claims:
        return None
    last = claims[-1]
    # An aside that only repeats a claim adds nothing, and "B, so B" is judged by the claim.
    firm = [claim for claim in claims if claim.kind != "aside"]
    if firm and {claim.letter for claim in claims[claims.index(firm[-1]) :]} == {last.letter}:
        last, claims = firm[-1], firm
    words = text[last.start :]
    choice = opening_choice(words, texts) or opening_choice(_GLOSSED.sub(r"\1: ", words), texts)
    if not choice:
        return None
    letter, rest = choice
    rival = next(_rivals(claims[:-1], letter, texts), None)
    if rival and not _replaces(last, text[rival.start : last.start]):
        return None
    if last.kind == "aside":
        before = doubts.REVISION.split(text[: last.start])[-1]
        if doubts.CONTRAST.search(rest) or not doubts.dismisses_others(letter, before, texts):
            return None
    opens_line = last.start == 0 or words.startswith("\n")
    if opens_line and _continues_as_list(letter, rest):
        return None
    return letter if doubts.stands(letter, words, rest, texts) else None


def _rivals(claims: Sequence[_Claim], letter: str, texts: dict[str, str]) -> Iterator[_Claim]:
    """The claims for other options, the latest first."""
    return (c for c in reversed(claims) if c.letter in texts and c.letter != letter)


def _replaces(claim: _Claim, between: str) -> bool:
    """Whether a claim corrects an earlier one, rather than adds a second answer."""
    if _TENTATIVE.search(claim.lead):
        return False
    has_argued = len(between.split()) > 9 or doubts.CONTRAST.search(between)
    concludes = claim.kind != "aside" and _CONCLUSION.search(claim.lead)
    return bool(doubts.REVISION.search(between) or (has_argued and concludes))


def _first_line(text: str, texts: dict[str, str]) -> _Claim | None:
    """A reply that is one option's text, or opens with a letter and words that fit its option."""
    first = text.partition("\n")[0]
    if comparable(text) in texts.values():
        return _Claim("statement", 0, "", None)
    if not (match := LETTER.match(first)) or (first.endswith(":") and first != text):
        return None
    letter, words = letter_of(match), comparable(first[match.end() :]).lstrip(" .:,-")
    said = set(_WORD.findall(words))
    shared = {name: len(said & set(_WORD.findall(option))) for name, option in texts.items()}
    # Other words could follow an initial, a numeral, or the "A:" that answers a "Q:".
    fits = shared.pop(letter, 0) > max(shared.values(), default=0)
    is_plain = words.strip("()") in ("", texts.get(letter, "").strip("()"))
    is_claim = is_plain or fits or words.startswith(("because ", "since "))
    return _Claim("statement", 0, "", letter) if is_claim else None


def _continues_as_list(letter: str, rest: str) -> bool:
    """Whether other options follow as items of the same list, with no heading between."""
    return bool(set(LIST_ITEM.findall(rest.partition(":\n")[0].partition("\n")[2])) - {letter})
