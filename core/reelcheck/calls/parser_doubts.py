"""Whether the words around a choice hedge it, withdraw it or offer another."""

import re
from itertools import pairwise

from reelcheck.calls.parser_text import DENIAL, DISMISSED, REASON, SENTENCE_END, WINDOW

CONDITION = re.compile(
    r"(?i)\b(?:if(?! (?:i had to|i must|forced))|unless|suppos\w+|assum\w+|otherwise)\b"
    r"|^(?:had|were)\b"
)
CONTRAST = re.compile(r"(?i)\b(?:but|however|(?:al)?though|yet)\b")
REVISION = re.compile(
    r"(?im)\b(?:wait(?! (?:for|at|in|until)\b)|correction|mistake|sorry|oops|on second|i meant?"
    r"|(?:take|scratch) (?:that|it)(?: back|\W*$)|on reflection|reconsider\w*|i was wrong"
    r"|i disagree|chang\w+ my|(?:look|watch|check)(?:ing)? again|re-?(?:watch|check|examin)ing)\b"
    r"|(?:^|(?<=[.!?,] )|(?<=\. but ))(?:actually|hmm+|no(?=,))\b"
)
_NEGATION = r"\b(?:not|no|never|none|nothing|nobody|neither|nor|cannot)\b|n't\b"
_HEDGE = re.compile(r"(?i)\?|\b(?:maybe|perhaps|possibly|initially|at first)\b")
_RETRACTION = re.compile(
    rf"(?i)^\W*(?:however|but|or|no(?=,|$)|wrong|incorrect|(?:that|this){DENIAL})\b"
)
# "A man" and "I see" name no option, but "A fits" and "I is wrong" do.
_VERB = r"""(?: is|it|or|and|nor|(?:would|could|should|might|may|must|can|did)(?:not)?|never|also
    |too|fit|seemed|looked|matched
    |\w+n't|(?!series|species|lens|gas|canvas)[a-z]*[a-hj-rtv-z]s )\b"""
_ARTICLE = re.compile(
    rf"""(?<![\w'])(?<![a-z,]\ ) A (?=\ (?!(?:\w+ly\ )?{_VERB})\w)
    | \bI (?= ' | \ (?! (?:\w+ly\ )?[a-z]*[^\Wsa]s\b | it\b | (?:and|or)\ \(?[A-Z]\b
        | (?:would|could|should|might|may|must|cannot)\ (?:be\ (?!happy|glad|sure|cert)|require)
    )[a-z] )""",
    re.VERBOSE,
)
_NAME = r"(?<![A-Za-z0-9°'])\(?(?:[A-Z](?![A-Za-z0-9]|-[a-z])|(?<!\.)[a-z](?=\)|\.?$))\)?"
_NAMES = re.compile(rf"(?m){_NAME}(?:(?:,? (?:and|n?or) |, |/)(?:[Oo]ption )?{_NAME}){{0,25}}")
_DENIED_NEXT = re.compile(
    r"(?i)(?:\b(?:not|neither|nor|unlike|than|instead of|over|rules? out|eliminates?)|n't)"
    r" (?:be )?(?:options? )?$"
)
_PRAISE = re.compile(
    r"(?i)\b(?:correct|right|best|better|more|answer|yes|true|valid|possible|plausible|likely|fits?"
    r"|matche?s?|works?|also|too$|as well|equally|either|instead|prefer|choose|pick|go with)\b"
)
_CRITICISM = re.compile(
    rf"(?i){_NEGATION}|\b(?:wrong|incorrect|false|unlikely|implausible|impossible|inaccurate"
    r"|irrelevant|unrelated|unsupported|absent|ruled out|eliminated|excluded|distractors?|tempting"
    r"|less|too \w+|earlier|later|before|after|opposite|different|another|contradict\w+|fails?"
    r"|lacks?|misses|ignores|confuses|(?:would )?(?:requires?|needs?|impl(?:y|ies)))\b"
)
# Saying what another option stands for sets it aside, if nothing in the sentence favours it.
_EXPLAINED = re.compile(r"(?i)\s*(?:refers? to|(?:is|are) about|concerns?|would mean)\b")
_FAVOUR = re.compile(r"(?i)\b(?:same|what|exact\w*|precise\w*|accurate\w*|shown?s?|seen?|asked)\b")
_DOUBLE_NEGATION = re.compile(
    rf"(?i)(?:{_NEGATION}) (?:be |entirely )?(?:ruled? out|wrong|incorrect|excluded?|eliminated?"
    r"|impossible|doubt)"
)


def stands(letter: str, choice: str, rest: str, texts: dict[str, str]) -> bool:
    """Whether `rest`, the words at the end of `choice`, leaves `letter` as the answer."""
    clause = re.split(REASON, SENTENCE_END.split(rest, maxsplit=1)[0])[0]
    offers_more = re.search(r"\bor\b", re.split(_NEGATION, clause)[0])
    if offers_more or _HEDGE.search(clause) or CONDITION.search(clause) or REVISION.search(rest):
        return False
    line = choice.strip().partition("\n")[0]
    if _describes_another(letter, " ".join(SENTENCE_END.split(line)[:2]), texts):
        return False
    # The chosen letter is put first, so that what follows it is judged as being about it.
    return dismisses_others(letter, f"({letter}){rest}", texts)


def dismisses_others(letter: str, text: str, texts: dict[str, str]) -> bool:
    """Whether `text` speaks against each other option that it names, and not against `letter`."""
    text = _by_letter(_ARTICLE.sub("one", text), letter, texts)
    if any(letter in denied for denied in DISMISSED.findall(text)):
        return False
    mentions = [found for found in _NAMES.finditer(text) if _letters(found) & texts.keys()]
    for mention, following in pairwise([*mentions, None]):
        assert mention
        said = text[mention.end() : following.start() if following else None]
        lead = SENTENCE_END.split(text[max(0, mention.start() - WINDOW) : mention.start()])[-1]
        if _letters(mention) & texts.keys() == {letter}:
            if any(map(_RETRACTION.search, SENTENCE_END.split(said)[bool(lead) :])):
                return False
        elif letter in _letters(mention) or not _is_dismissed(lead, said):
            return False
    return True


def _letters(mention: re.Match[str]) -> set[str]:
    return {name.upper() for name in re.findall(r"\b[A-Za-z]\b", mention[0], re.ASCII)}


def _by_letter(text: str, chosen: str, texts: dict[str, str]) -> str:
    """The text with the other options' phrases replaced by their letters."""
    for letter, option in texts.items():
        # One-word texts, such as "No" or "3", turn up in any explanation.
        if " " in option and option not in texts.get(chosen, ""):
            label = rf"(?:\(?\b{letter}[.):]? (?:- )?)?"
            text = re.sub(rf"{label}\(?(?i:{re.escape(option)})\)?", f"({letter})", text)
    return text


def _is_dismissed(lead: str, said: str) -> bool:
    """Whether an option is argued against, given its sentence up to it and the words after it."""
    if _DOUBLE_NEGATION.search(lead):
        return False
    if _DENIED_NEXT.search(lead) or (CONDITION.search(lead) and "would" in lead + said):
        return True
    is_heading = not lead.removesuffix("Option ").strip("- ")
    first, second, *_ = *SENTENCE_END.split(said.lstrip(".:\n ") if is_heading else said), ""
    is_favoured = _PRAISE.search(f"{lead} {said}") or _FAVOUR.search(said)
    if _EXPLAINED.match(first) and not is_favoured and not CONTRAST.search(f"{lead} {said}"):
        return True
    verdict = f"{first} {second}" if CONTRAST.match(second) else first
    *conceded, verdict = CONTRAST.split(re.split(REASON, verdict)[0])
    # In "A is not correct", the praise is part of the criticism.
    verdict, *criticised = _CRITICISM.split(verdict, maxsplit=1)
    is_praised = _PRAISE.search(verdict) or (not conceded and _PRAISE.search(lead))
    return bool(criticised or conceded) and not is_praised and not _DOUBLE_NEGATION.search(first)


def _describes_another(letter: str, words: str, texts: dict[str, str]) -> bool:
    """Whether the words that explain a letter hold a one-word option, but not the letter's own."""
    said = set(re.findall(r"[^\W\d]+", words.lower()))
    others = {option for option in texts.values() if len(option) > 2} - {"yes"}
    own = set(texts.get(letter, "").split())
    return bool(said & others) and not said & own and not re.search(_NEGATION, words.lower())
