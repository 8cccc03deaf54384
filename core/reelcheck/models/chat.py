"""Tokenizing whole prompts, so that a user's text is never read as a control token."""

import re
from collections.abc import Sequence

from transformers.utils.chat_template_utils import encode_marked_chat, mark_control_tokens

from reelcheck.errors import ModelError
from reelcheck.models.family import Family
from reelcheck.models.footage import Footage

QUESTION_SLOT = "REELCHECK-QUESTION"


class Chat:
    """Tokenizes prompts with a model's chat template.

    The template is rendered once around a placeholder, so questions never pass through Jinja.
    """

    def __init__(self, family: Family) -> None:
        self._family = family
        self._tokenizer = family.processor.tokenizer
        self._context = family.model.config.get_text_config().max_position_embeddings
        content = [{"type": "video"}, {"type": "text", "text": QUESTION_SLOT}]
        chat = family.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
        )
        if chat.count(QUESTION_SLOT) != 1:
            raise ModelError("its chat template does not write the question exactly once")
        self._opening, self._closing = (chat + family.answer_cue).split(QUESTION_SLOT)
        added = [token for token in self._tokenizer.get_added_vocab() if not token.isspace()]
        added.sort(key=len, reverse=True)
        self._control_tokens = re.compile("|".join(map(re.escape, added)))

    def tokenize(self, footage: Footage, texts: Sequence[str]) -> list[list[int]]:
        """Return the token ids of each text's whole prompt, including the video's tokens."""
        opening = self._family.insert_video(self._opening, footage)
        opening_ids = self._tokenizer.encode(opening, add_special_tokens=False, verbose=False)
        if self._family.visual_token_id not in opening_ids:
            raise ModelError("its chat template does not put the video before the question")
        # No token spans a control token, so the long part before the last one is tokenized once.
        *_, last_control = self._control_tokens.finditer(opening)
        last_control_id = self._tokenizer.convert_tokens_to_ids(last_control.group())
        shared = opening_ids[: -1 - opening_ids[::-1].index(last_control_id)]
        lead = opening[last_control.start() :]
        rows = [shared + self._encode_ending(lead, text) for text in texts]
        for text, row in zip(texts, rows, strict=True):
            if len(row) > self._context:
                raise ModelError(
                    f"{len(footage.seconds)} frames and {text[:60]!r} make {len(row)} tokens, "
                    f"beyond the model's context of {self._context}; "
                    "use fewer frames, a smaller frame size or a shorter question"
                )
        return rows

    def _encode_ending(self, lead: str, text: str) -> list[int]:
        # JSON can hold half a surrogate pair, which the tokenizer refuses.
        text = text.encode(errors="replace").decode()
        marked = mark_control_tokens(text, self._control_tokens)
        return encode_marked_chat(self._tokenizer, lead + marked + self._closing)
