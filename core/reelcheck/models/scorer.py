"""Loading an open model as a `Scorer`, which gives the probabilities of a question's options."""

from collections.abc import Mapping, Sequence
from itertools import chain
from string import ascii_uppercase

import torch

from reelcheck.errors import InputError, ModelError, VideoError
from reelcheck.models import paths
from reelcheck.models.chat import Chat
from reelcheck.models.family import Family
from reelcheck.models.letters import LetterHead
from reelcheck.models.loading import load_family
from reelcheck.models.self_check import shared_prefix_problem
from reelcheck.models.types import OptionScores, Prompt, Route, Scorer, ScorerConfig
from reelcheck.video.types import DecodedClip


def load_scorer(config: ScorerConfig, device: str | None = None) -> Scorer:
    """Load a model on `device`: by default CUDA if present, and otherwise the CPU.

    A model that fails the shared-prefix self-check uses the plain route, with a warning. Loading
    and scoring work on any one thread, and dropping the scorer frees the model's memory.
    """
    try:
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        family, route = load_family(config, torch.device(device)), config.route
        warnings: tuple[str, ...] = ()
        if config.adapter:
            from reelcheck.models.adapters import adapter_warnings  # only this needs PEFT

            warnings = adapter_warnings(config.adapter, config.adapter_revision, family.processor)
        if route != "plain" and (problem := shared_prefix_problem(family)):
            route = "plain"
            reason = f"The shared prefix failed its self-check: {problem}"
            warnings += (f"Scored on the plain path. {reason}",)
        return ModelScorer(config.source, family, route, warnings)
    except Exception as error:  # files, the Hub and remote code can raise any type
        raise ModelError(f"Cannot load {config.source}: {error}") from error


class ModelScorer:
    """A `Scorer` that runs a loaded model on the plain or the shared-prefix route."""

    def __init__(
        self, source: str, family: Family, route: Route, warnings: tuple[str, ...] = ()
    ) -> None:
        self.source = source
        self.family = family
        self.route = route
        self.warnings = warnings
        # On a CPU, larger tensors cause page faults at every layer, which take a fifth more time.
        on_cpu = family.model.device.type == "cpu"
        self.packing = paths.Packing(groups=2) if on_cpu else paths.Packing()
        self._chat = Chat(family)
        self._head = LetterHead(family.model.get_output_embeddings(), family.processor.tokenizer)

    def score(
        self, clip: DecodedClip, prompts: Mapping[str, Sequence[Prompt]]
    ) -> dict[str, list[OptionScores]]:
        """Score the prompts listed under each view's name, in their order."""
        asked = {view: listed for view, listed in prompts.items() if listed}
        for prompt in chain(*asked.values()):
            if not 2 <= (count := len(prompt.options)) <= len(ascii_uppercase):
                raise InputError(f"{prompt.question!r} needs 2 to 26 options, not {count}")
        try:
            with torch.inference_mode():
                scores = self._score(clip, asked)
        except (ModelError, torch.OutOfMemoryError) as error:
            raise ModelError(f"Cannot score with {self.source}: {error}") from error
        return {view: scores.get(view, []) for view in prompts}

    def _score(
        self, clip: DecodedClip, prompts: Mapping[str, Sequence[Prompt]]
    ) -> dict[str, list[OptionScores]]:
        for height, width in {image.shape[:2] for image in clip.images.values()}:
            if max(height, width) > self.family.max_aspect_ratio * min(height, width):
                raise VideoError(f"frames of {width}x{height} are too narrow for {self.source}")
        texts = {view: [prompt.text for prompt in listed] for view, listed in prompts.items()}
        views = paths.tokenize_views(self.family, self._chat, clip, texts)
        return {
            view: self._head.read(states, [len(prompt.options) for prompt in prompts[view]])
            for view, states in zip(prompts, self._last_states(clip, views), strict=True)
        }

    def _last_states(self, clip: DecodedClip, views: list[paths.ViewPrompts]) -> list[torch.Tensor]:
        """Run the model, with smaller batches each time that it runs out of memory."""
        if self.route == "plain":
            return paths.run_plain(self.family, clip, views)
        while True:
            try:
                return paths.run_shared_prefix(self.family, clip, views, self.packing)
            except torch.OutOfMemoryError:
                if self.packing.halved() == self.packing:
                    raise
            # Outside `except`, the error's tensors are freed. Later clips keep the smaller packs.
            self.packing = self.packing.halved()
            torch.cuda.empty_cache()
