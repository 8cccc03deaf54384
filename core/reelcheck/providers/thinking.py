"""Telling a model's thinking from its answer, where both are in one text."""

import re
from typing import Any

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>": "<channel|>",
}
_OPENING = re.compile("|".join(map(re.escape, _TAGS)))
_UP_TO_LAST_CLOSING = re.compile(f".*(?:{'|'.join(map(re.escape, _TAGS.values()))})\\s*", re.DOTALL)


def split_thinking(written: str) -> tuple[str, str]:
    """Return the thinking with its tags, and the answer after it. Together they are `written`.

    If the chat template opened the thinking, the text may have only the closing tag. Thinking that
    is never closed leaves no answer.
    """
    end = closed.end() if (closed := _UP_TO_LAST_CLOSING.match(written)) else 0
    return (written, "") if _OPENING.search(written, end) else (written[:end], written[end:])


def thinking_in(response: Any) -> str:
    """Return the thinking in the response of an OpenAI-compatible server, if it holds any."""
    match response:
        case {"choices": [{"message": {**message}}, *_]}:
            for field in ("reasoning_content", "reasoning"):
                if isinstance(thinking := message.get(field), str) and thinking:
                    return thinking
            if isinstance(content := message.get("content"), str):
                return split_thinking(content)[0]
    return ""
