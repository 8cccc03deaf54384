"""The replies written out here are model-written and model-labelled."""

import json
import re
from itertools import permutations
from string import ascii_uppercase
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck import parse_answer
from tests.unit.calls.parser_cases import CHOOSES_B, CHOOSES_NOTHING, KITCHEN

GATES = ["Gate C", "Gate A", "Gate D", "Gate B"]
ALPHABET = [f"Scene {number}" for number in range(26)]
VANS = ["left", "right", "not moving", "there are no vans in the clip"]
LETTER = re.compile(r"(?a)(?<![~\w])(?<!\w')(?:[A-D\uff21-\uff24]|[a-d](?! \w|\.m))(?!\w)")

letters = st.sampled_from("ABCD")
fragments = st.sampled_from(
    [*"ABCDaI\n.,:?()", " or ", " not ", "If ", "Wait", "Answer: ", "the answer is ", *KITCHEN]
)
reasoning = st.lists(fragments, max_size=30).map(" ".join)


def relabelled(reply):
    """The reply, its options and the letter that was B, with A to D in many other places."""
    shifts = [range(shift, shift + 4) for shift in range(23)]
    # In any other order, a list that is cut off would not be a list.
    for places in shifts if "\nB." in reply else [*shifts, *permutations(range(4))]:
        options = ALPHABET[: max(places) + 1]
        for place, option in zip(places, KITCHEN, strict=True):
            options[place] = option

        def move(match, places=places):
            old = "ABCD".index(normalize("NFKC", match[0]).upper())
            return chr(ord(match[0]) - old + places[old])

        yield LETTER.sub(move, reply).replace("~", ""), options, ascii_uppercase[places[1]]


@pytest.mark.parametrize("reply", CHOOSES_B)
def test_reads_a_clear_choice_under_every_letter(reply):
    for moved, options, letter in relabelled(reply):
        assert parse_answer(moved, options) == letter, moved


@pytest.mark.parametrize(
    ("kind", "reply"),
    [(kind, reply) for kind, replies in CHOOSES_NOTHING.items() for reply in replies],
)
def test_does_not_guess_under_any_letter(kind, reply):
    for moved, options, _ in relabelled(reply):
        assert parse_answer(moved, options) is None, (kind, moved)


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("Answer: Gate C", GATES, "A"),
        ("Answer: C. Gate D", GATES, "C"),
        ("Answer: C. Gate C", GATES, None),
        ("Answer: A cat", ["A dog", "A cat"], "B"),
        ("Answer: A", ["B", "A"], "A"),
        ("Answer: C. Both A and B", ["Left", "Right", "Both A and B"], "C"),
        ("Answer: A. No", ["Yes", "No"], None),
        ("Answer: B. No", ["Yes", "No"], "B"),
        ("Answer: A. No one else is there.", ["Yes", "No"], "A"),
        ("Answer: A. The van is moving to the right, past the gate.", VANS, None),
        ("Answer: B. The van leaves the left lane and goes right.", VANS, "B"),
        ("Answer: B (right; it is not going left or up)", VANS, "B"),
        ("D: no vans", VANS, "D"),
        ("B. The van goes left.", VANS, None),
        ("Answer: -5", ["5", "-5"], "B"),
        ("Answer: .5", ["5", ".5"], "B"),
        ("Answer: 3 or 4", ["3", "4"], None),
        ("Answer: cat", ["cat", "cat"], None),
        ("Answer: B. cat", ["cat", "cat"], "B"),
        ("Answer:", ["", "cat"], None),
        ("Answer: A", ["", ""], "A"),
        ("Answer: A", [], None),
        ("Answer: Z", ALPHABET, "Z"),
        ("Answer: N/A", ALPHABET, None),
        ("Answer: I think so", ALPHABET, None),
        ("Answer: I'm unsure", ALPHABET, None),
    ],
)
def test_tells_letters_from_option_texts(reply, options, expected):
    assert parse_answer(reply, options) == expected


@given(st.text() | reasoning, st.lists(st.text(max_size=8), max_size=28))
@pytest.mark.slow
def test_gives_an_options_letter_or_none(reply, options):
    assert parse_answer(reply, options) in [None, *ascii_uppercase[: len(options)]]


@given(reasoning, letters, st.sampled_from(["Answer: {}", "**Final answer:** ({})", "Answer:\n{}"]))
def test_reasoning_does_not_spoil_a_final_line(before, letter, form):
    assert parse_answer(f"{before}\nThat settles it.\n{form.format(letter)}", KITCHEN) == letter


@given(reasoning, reasoning)
def test_thinking_is_ignored(thought, reply):
    assert parse_answer(f"<think>{thought}</think>{reply}", KITCHEN) == parse_answer(reply, KITCHEN)


@given(reasoning, st.permutations("ABCD"), st.sampled_from([" or ", " and ", ", ", "/", " & "]))
def test_two_letters_are_no_answer(before, order, joint):
    assert parse_answer(f"{before}\nAnswer: {order[0]}{joint}{order[1]}", KITCHEN) is None


def read_rows(shared_data, name):
    with (shared_data / "replies" / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def test_model_labelled_cases(shared_data):
    cases = read_rows(shared_data, "cases.jsonl")
    read = [(case, got) for case in cases if (got := parse_answer(case["reply"], case["options"]))]
    assert [case for case, got in read if got != case["expected"]] == []
    assert len(read) >= 0.97 * sum(case["expected"] is not None for case in cases)


def test_real_replies(shared_data):
    # These are labelled with the first capital after "answer is", but choose no single option.
    uncommitted = ("(Cannot be determined without the cost schedule).", "(F), (G), and (J).")
    for row in read_rows(shared_data, "real.jsonl"):
        expected = None if row["reply"].strip().endswith(uncommitted) else row["extracted"]
        assert parse_answer(row["reply"], ALPHABET[: row["n_options"]]) == expected, row["reply"]
