"""Tokenizing whole prompts, so that a user's text is never read as a control token."""

import re
from collections.abc import Mapping, Sequence
from copy import copy

from transformers.utils.chat_template_utils import (
    _get_template_variables,
    encode_marked_chat,
    mark_control_tokens,
)

from reelcheck.errors import ModelError
from reelcheck.models.family import Family
from reelcheck.models.footage import Footage
from reelcheck.models.loaded import LoadedModel

QUESTION_SLOT = "REELCHECK-QUESTION"
_THINKING_SWITCHES = ("enable_thinking", "thinking")
_OPEN_THOUGHT = re.compile(r"<think>\s*\Z")


class Template:
    """A model's chat template. It is rendered around a placeholder, so questions skip Jinja."""

    def __init__(self, loaded: LoadedModel) -> None:
        self._processor, self._tokenizer = loaded.processor, loaded.processor.tokenizer
        self._cue = loaded.cue
        if not self._processor.chat_template:
            raise ModelError("it has no chat template, so it is not a chat model")
        read = _get_template_variables(self._processor._resolve_chat_template(None))
        read -= {"messages", "add_generation_prompt"}
        given = dict(loaded.template_options)
        self._is_asked = "enable_thinking" in given
        # A model that generates takes this whatever its template, and gets `thinking_warnings`.
        thinks = given.pop("enable_thinking", False) if loaded.generates else False
        if unread := sorted(given.keys() - read):
            raise ModelError(
                f"templateOptions sets {unread[0]}, which its chat template does not read; "
                f"it reads {', '.join(sorted(read)) or 'no options'}"
            )
        self._switches = [name for name in _THINKING_SWITCHES if name in read]
        self._options = dict.fromkeys(self._switches, thinks) | given
        added = [token for token in self._tokenizer.get_added_vocab() if not token.isspace()]
        added.sort(key=len, reverse=True)
        self.control_tokens = re.compile("|".join(map(re.escape, added)))

    def around(self, media: Sequence[Mapping[str, str]]) -> tuple[str, str]:
        """Return the chat before a question about these media, and that after it with the cue."""
        turn = {"role": "user", "content": [*media, {"type": "text", "text": QUESTION_SLOT}]}
        chat = self._processor.apply_chat_template(
            [turn], add_generation_prompt=True, tokenize=False, **self._options
        )
        if chat.count(QUESTION_SLOT) != 1:
            raise ModelError("its chat template does not write the question exactly once")
        opening, closing = chat.split(QUESTION_SLOT)
        return opening, closing + self._cue

    @property
    def opened_thought(self) -> str:
        """The tag with which the template itself begins the reply's thinking, if it does."""
        return found.group() if (found := _OPEN_THOUGHT.search(self.around([])[1])) else ""

    @property
    def thinking_warnings(self) -> tuple[str, ...]:
        """A warning if the template cannot turn thinking on, or off, as it was asked to."""
        on, off = copy(self), copy(self)
        on._options = self._options | dict.fromkeys(self._switches, True)
        off._options = self._options | dict.fromkeys(self._switches, False)
        if on.around([]) != off.around([]) or not (self._is_asked or self.opened_thought):
            return ()
        state = "always thinks" if self.opened_thought else "thinks only if it was trained to"
        return (f"Its chat template ignores enable_thinking, so the model {state}.",)

    @property
    def scoring_warnings(self) -> tuple[str, ...]:
        """A warning if the letters would be read as the first word of a thought."""
        if not self.opened_thought:
            return ()
        return (
            "Its chat template begins each reply with a thought, so the next token is no answer. "
            r'End the thought with cue: "\n</think>\n\n", or use answer: generate.',
        )

    def harmless(self, text: str) -> str:
        """Return a user's text without its control tokens, which a processor would act on."""
        return self.control_tokens.sub(" ", _encodable(text))

    def encode(self, opening: str, text: str, closing: str) -> list[int]:
        """Return the token ids of a user's text between two parts of the chat."""
        marked = mark_control_tokens(_encodable(text), self.control_tokens)
        return encode_marked_chat(self._tokenizer, opening + marked + closing)


def _encodable(text: str) -> str:
    # JSON can hold half a surrogate pair, which the tokenizer refuses.
    return text.encode(errors="replace").decode()


class Chat:
    """Tokenizes a family's prompts, whose video tokens are known without the pixels."""

    def __init__(self, family: Family) -> None:
        self._family, self._tokenizer = family, family.processor.tokenizer
        self._template = Template(family)
        self._opening, self._closing = self._template.around([{"type": "video"}])

    def tokenize(self, footage: Footage, texts: Sequence[str]) -> list[list[int]]:
        """Return the token ids of each text's whole prompt, including the video's tokens."""
        opening = self._family.insert_video(self._opening, footage)
        opening_ids = self._tokenizer.encode(opening, add_special_tokens=False, verbose=False)
        if self._family.visual_token_id not in opening_ids:
            raise ModelError("its chat template does not put the video before the question")
        # No token spans a control token, so the long part before the last one is tokenized once.
        *_, last_control = self._template.control_tokens.finditer(opening)
        last_control_id = self._tokenizer.convert_tokens_to_ids(last_control.group())
        shared = opening_ids[: -1 - opening_ids[::-1].index(last_control_id)]
        lead = opening[last_control.start() :]
        return [shared + self._template.encode(lead, text, self._closing) for text in texts]
