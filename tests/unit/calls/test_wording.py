"""A dataset's template, system prompt and subtitles, in a call's text and key."""

import pickle
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelcheck.calls.call import make_call
from reelcheck.calls.roles import Role
from reelcheck.calls.views import View
from reelcheck.datasets.subtitles import Line, Subtitles, Track
from reelcheck.errors import InputError
from reelcheck.models.types import Prompt
from reelcheck.runs.questions import Clip, PlannedQuestion
from reelcheck.spec.models import RoutedModel
from reelcheck.spec.protocol import PromptSettings
from reelcheck.spec.validation import parse_setting
from reelcheck.video.types import Sampling, Window
from tests.support.scripts import CLAUDE

ROLE = Role("resolver", RoutedModel.model_validate(CLAUDE), [], None, None, 1, 0)
VIEW = View("base", Sampling("even", 2))
PROMPT = Prompt("Who?", ("Ann", "Bo", "Cy"))
QUESTION = PlannedQuestion("q", "v.mp4", Clip("c", Window()), PROMPT, "v", "test", None, None)
SUBTITLES = Subtitles(Track.of([Line(0, 1, "Hello."), Line(2, 3, "Good {question}.")]))


def call(view=VIEW, sampled=False, prompt=None, **of_question):
    role = replace(ROLE, prompt=prompt and PromptSettings(**prompt), samples_subtitles=sampled)
    return make_call(role, view, replace(QUESTION, **of_question))


def sent(made, times=(2.5,)):
    return made.prompt_for(10, times).text


def test_a_template_is_filled_in():
    template = '{question}\n{options}\nOne of {letters}, as {{"answer": "X"}} '
    ending = '\nOne of A, B, C, as {"answer": "X"} '
    assert sent(call(prompt={"template": template})) == "Who?\nA. Ann\nB. Bo\nC. Cy" + ending
    style = {"template": template, "optionFormat": "({letter}) {option}", "optionSeparator": " "}
    assert sent(call(prompt=style)) == "Who?\n(A) Ann (B) Bo (C) Cy" + ending


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(["{", "}", "{options}", "{letter}", "\\1", "%s"])).map("".join))
def test_braces_in_a_question_or_an_option_stay_text(text):
    role = replace(ROLE, prompt=PromptSettings(template="{question}|{options}"))
    made = make_call(role, VIEW, replace(QUESTION, prompt=Prompt(text, (text, "no"))))
    assert sent(made) == f"{text}|A. {text}\nB. no"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"template": "{options}"}, "must hold {question}"),
        ({"template": "{{question}}"}, "must hold {question}"),
        ({"template": "{question} {answer}"}, "'{answer}' is not one of the placeholders"),
        ({"template": "{question} {question.__class__}"}, "is not one of"),
        ({"template": "{question!r}"}, "is not one of"),
        ({"template": "{question} \\boxed{}"}, "write {{ or }}"),
        ({"template": "{question} }"}, "write {{ or }}"),
        ({"template": "{question}\\n{options}"}, "between double quotes"),
        ({"template": "{question} {subtitles}"}, "must come once, before"),
        ({"template": "{question}{options}", "optionFormat": "- {option}"}, "must hold {letter}"),
        ({"optionFormat": "({letter}) {option}"}, "need a template with {options}"),
    ],
)
def test_a_template_that_cannot_be_filled_in_is_refused(fields, cause):
    with pytest.raises(InputError) as caught:
        parse_setting(PromptSettings, fields, "prompt")
    assert cause in str(caught.value)


def test_only_words_that_follow_the_options_are_rotated():
    view = replace(VIEW, rotation=1, reasoning=True)
    turned = call(view, prompt={"template": "{question} {options}"})
    assert (sent(turned), tuple(turned.order)) == ("Who? A. Bo\nB. Cy\nC. Ann", (1, 2, 0))
    for fixed in (call(view, own_prompt="Who?"), call(view, prompt={"template": "{question}"})):
        assert (sent(fixed), tuple(fixed.order)) == ("Who?", (0, 1, 2))
        assert fixed.prompt.options == PROMPT.options


def test_the_reasoning_prompt_takes_subtitles_and_states_no_cap_as_a_count():
    view = View("base", Sampling("even", 128, fps=1), reasoning=True)
    text = sent(call(view, sampled=True, subtitles=SUBTITLES))
    assert text.startswith("Subtitles:\nGood {question}.\n\nAnswer a question about the video")
    assert "128" not in text


def test_a_template_may_place_the_subtitles():
    prompt = {"template": "Heard:\n{subtitles}\n{question}"}
    assert (
        sent(call(prompt=prompt, subtitles=SUBTITLES)) == "Heard:\nHello.\nGood {question}.\nWho?"
    )
    assert sent(call(prompt=prompt)) == "Heard:\n\nWho?"


def test_frames_with_no_line_get_no_heading():
    assert sent(call(sampled=True, subtitles=SUBTITLES), times=(1.5,)) == PROMPT.text


def test_all_that_a_model_sees_is_in_the_key_and_nothing_else():
    template = "{question}\n{options}"
    calls = [
        call(),
        call(prompt={"template": template}),
        call(prompt={"template": template, "optionFormat": "({letter}) {option}"}),
        call(prompt={"template": template, "optionSeparator": " "}),
        call(prompt={"system": "Be brief."}),
        call(prompt={"system": "Be kind."}),
        call(own_prompt="Who? "),
        call(subtitles=SUBTITLES),
        call(subtitles=SUBTITLES, sampled=True),
        call(subtitles=replace(SUBTITLES, offset=1.0)),
        call(subtitles=Subtitles(Track.of([Line(0, 1, "Hello.")]))),
        call(subtitles=SUBTITLES, prompt={"template": template}),
        call(subtitles=SUBTITLES, prompt={"template": "{subtitles}" + template}),
        call(subtitles=SUBTITLES, prompt={"template": "Heard: {subtitles}" + template}),
    ]
    assert len({made.key for made in calls}) == len(calls)
    assert call(sampled=True).key == call(own_prompt=PROMPT.text).key == call().key


def test_a_clips_calls_share_one_copy_of_an_hours_subtitles():
    hour = Subtitles(Track.of(Line(at, at + 3, f"{at} words " * 8) for at in range(0, 3600, 3)))
    calls = [call(subtitles=hour, own_prompt=f"Why {number}?") for number in range(30)]
    assert len(pickle.dumps(calls)) < 1.1 * len(pickle.dumps(calls[:1]))
    assert len({id(made.prompt_for(3600, ()).subtitles) for made in calls}) == 1
    assert len(calls[0].stored_text) < 100 < 90_000 < len(calls[0].text)
    sampled = call(subtitles=hour, sampled=True)
    assert len(sent(sampled, times=(1000, 3000))) <= len(sampled.text) < 300
