"""The replies written out here are model-written and model-labelled."""

import json
from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck import parse_answer

KITCHEN = ["She dries a bowl", "She boils water", "She peels a pear", "She sweeps the floor"]
GATES = ["Gate C", "Gate A", "Gate D", "Gate B"]
ALPHABET = [f"Scene {number}" for number in range(26)]
JUDGED = (
    "A. She dries a bowl - no\nB. She boils water - yes\n"
    "C. She peels a pear - no\nD. She sweeps the floor - she does not"
)

CHOOSES_B = [
    "b",
    "\N{FULLWIDTH LATIN CAPITAL LETTER B}",
    "B. She boils water",
    "She boils water.",
    "B\n\nSteam rises at 00:04.",
    f"{JUDGED}\nB",
    f"{JUDGED}\n\n**Answer:** B",
    f"{JUDGED}\nAnswer: B. She boils water",
    "Answer: A\nWait, no.\nAnswer: B",
    "Answer: A. Wait, no. Final answer: B",
    "Answer: A\nWait, no.\nFinal answer:\nB",
    "The answer is B.\nThe kettle steams.\nB",
    "Is it A or C? Answer: B",
    "If she swept, the answer is D. She does not, so the answer is B.",
    "I think the answer is B",
    "I'll go with option B because the kettle steams.",
    "B is the best answer.",
    "Answer: B, not C.",
    "Answer: B\nA and C are wrong. A kettle whistles, and I hear it.",
    "Answer: B\n\nLet me know if you need more!",
    "Answer: B\n\nQuestion: What next?\nAnswer: D",
    "## Final Answer\n**B. She boils water**",
    "**Step 3 - Answer:** [B]",
    "Answer: 'B'",
    r"\[ \boxed{\text{B}} \]",
    r"Final Answer: The final answer is $\boxed{B}$.",
    "<think>Answer: A</think>B",
    "<answer>B</answer>",
    '{"answer": "B", "why": "A comes first."}',
    "{'answer': 'B'}",
    "Réponse : B",
    "答案是B。",
]

CHOOSES_NOTHING = {
    "withdrawn": [
        "Answer: A, no wait, B",
        "Answer: A -> B",
        "Answer: A\nThat can't be right. Let me look again at",
        "Answer: A\nI take that back.",
        "Answer: A\nNo towel is used, it must be B.",
        "Answer: B\nA makes more sense.",
        "answer: a\nmake that b",
        "The answer is A. On reflection she boils water.",
        "Answer: A\nThe light is poor.\nFinal answer: unknown",
    ],
    "hypothetical": [
        "If that is a towel, the answer is A.",
        "Were that a towel, the answer is A.",
        "The answer is A, assuming that is a towel.",
        "One might think the answer is A.",
        "如果她在擦碗,答案是A。",
        "Answer: B?",
    ],
    "denied": [
        "I don't think the answer is A.",
        "Wrong answer: A",
        "Answer: (B) is wrong",
        "C is the best distractor.",
        "Ruled out:\nD",
        r"It is not $\boxed{B}$",
    ],
    "two letters": [
        "Answer: AC",
        "Answer: A. C.",
        "Answer: A\nC",
        "Answer: B\nEliminated:\nC",
        "Answer: B\n\nThe sign on the door reads:\nA",
        "Answer: She boils water\nSecond best:\nD",
        "The correct answer is B.\nRunner-up:\n(C)",
        "Answer: (a), (c)",
        "Answer: A or\nAnswer: C",
        "Answer: B. C cannot be ruled out.",
        "Either\nA\nor\nC",
        "A is correct. C is correct.",
        r"\boxed{A}, \boxed{C}",
        "<answer>A</answer><answer>C</answer>",
    ],
    "list": [JUDGED, f"Answer:\n{JUDGED}", "A\nB\nC\nD", "A. She dries a bowl\nThis is not shown."],
    "cut off": [
        "A. She dries a bowl\nNo towel appears.\nB.",
        "Let me check each.\n**Option A**",
        "So the answer is a",
        "<think>Answer: A",
    ],
    "not an option's letter": ["Answer: A woman cooks", "Answer: C#", "Answer: D.C.", "Answer: X"],
    "another option's text": [
        "Answer: B. She sweeps the floor",
        "Answer: B - she sweeps the floor at the end",
        "B) She sweeps the floor",
    ],
}

letters = st.sampled_from("ABCD")
fragments = st.sampled_from(
    [*"ABCDaI\n.,:?()", " or ", " not ", "If ", "Wait", "Answer: ", "the answer is ", *KITCHEN]
)
reasoning = st.lists(fragments, max_size=30).map(" ".join)


@pytest.mark.parametrize("reply", CHOOSES_B)
def test_reads_a_clear_choice(reply):
    assert parse_answer(reply, KITCHEN) == "B"


@pytest.mark.parametrize(
    ("kind", "reply"),
    [(kind, reply) for kind, replies in CHOOSES_NOTHING.items() for reply in replies],
)
def test_does_not_guess(kind, reply):
    assert parse_answer(reply, KITCHEN) is None, kind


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
    assert len(read) >= 0.9 * sum(case["expected"] is not None for case in cases)


def test_real_replies(shared_data):
    # These are labelled with the first capital after "answer is", but choose no single option.
    uncommitted = ("(Cannot be determined without the cost schedule).", "(F), (G), and (J).")
    for row in read_rows(shared_data, "real.jsonl"):
        expected = None if row["reply"].strip().endswith(uncommitted) else row["extracted"]
        assert parse_answer(row["reply"], ALPHABET[: row["n_options"]]) == expected, row["reply"]
