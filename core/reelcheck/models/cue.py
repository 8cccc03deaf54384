"""Finding the words that make a model's next token its answer's letter.

Without them many models begin a sentence. The letters' probabilities then still sum to 1 once they
are rescaled, but mean nothing. Raise `CUE_VERSION` with any change here that may find another cue.
"""

from dataclasses import replace

import torch

from reelcheck.models.chat import Template
from reelcheck.models.generic import GenericRunner
from reelcheck.models.loaded import LoadedModel
from reelcheck.models.precision import Float32Arithmetic
from reelcheck.models.self_check import sample_clip
from reelcheck.models.types import Prompt

ENOUGH_LETTER_MASS = 0.9
PROMPTS = (
    Prompt("Is the picture in colour?", ("yes", "no")),
    Prompt("What is shown?", ("a dog", "a street", "coloured squares", "a face")),
)


@torch.inference_mode()
def find_cue(loaded: LoadedModel) -> str:
    """Return the first cue that puts enough probability on the letters, or else the best one."""
    clip, masses = sample_clip(), {}
    for cue in _candidates(loaded):
        runner = GenericRunner(replace(loaded, cue=cue))
        view = runner.tokenize(clip, "first", [prompt.text for prompt in PROMPTS])
        # In float32, so that every worker finds the same cue.
        with Float32Arithmetic(loaded.model.device.type):
            [logits] = runner.run_plain(clip, [view])
        scores = runner.read(logits, [len(prompt.options) for prompt in PROMPTS])
        masses[cue] = min(score.letter_mass for score in scores)
        if masses[cue] >= ENOUGH_LETTER_MASS:
            break
    return max(masses, key=masses.__getitem__)


def _candidates(loaded: LoadedModel) -> list[str]:
    _, closing = Template(replace(loaded, cue="")).around([])
    starts, tokens = [""], loaded.processor.tokenizer.get_added_vocab()
    # A model that always thinks is given an empty thought.
    if closing.rstrip().endswith("<think>"):
        starts = ["\n</think>\n\n"]
    elif "</think>" in tokens and "</think>" not in closing:
        starts.append("<think>\n\n</think>\n\n")
    cues = []
    for start in starts:
        space = " " if (closing + start).endswith(":") else ""
        cues += [start, f"{start}{space}Answer:", f"{start}{space}The answer is"]
    return cues
