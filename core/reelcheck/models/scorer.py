"""Loading an open model as a `Scorer`, which gives the options' probabilities, or a `Generator`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from string import ascii_uppercase
from typing import Any, cast

import torch

from reelcheck.errors import InputError, ModelError
from reelcheck.models.chat import Template
from reelcheck.models.cue import find_cue
from reelcheck.models.family import Family
from reelcheck.models.fitting import checked_fitting, fitted_clip
from reelcheck.models.generation import proven_rows, write_plain, write_shared
from reelcheck.models.generic import GenericRunner
from reelcheck.models.loaded import LoadedModel
from reelcheck.models.loading import load_family
from reelcheck.models.memory import ClipRun
from reelcheck.models.paths import FamilyRunner
from reelcheck.models.pixel_budget import NOT_KEPT
from reelcheck.models.placement import TOO_LARGE, placement_warnings
from reelcheck.models.prefix import Packing
from reelcheck.models.rows import Rows
from reelcheck.models.runner import Runner, ViewPrompts
from reelcheck.models.self_check import shared_prefix_problem
from reelcheck.models.types import (
    Generated,
    OptionScores,
    PartlyScoredError,
    Prompt,
    Route,
    Sampling,
    Scorer,
    ScorerConfig,
)
from reelcheck.video.fitting import Fitting
from reelcheck.video.types import DecodedClip

_SMALL_FRAME = 256  # pixels
_ADVICE = "use fewer frames, a smaller frameSize or a shorter question"
_WITH_SUBTITLES = "use subtitleMode: sampled, fewer frames or a smaller frameSize"


def load_scorer(config: ScorerConfig, device: str | None = None) -> Scorer:
    """Load a model on `device`: by default CUDA if present, and otherwise the CPU.

    A model that fails the shared-prefix self-check uses the plain route, with a warning. Loading
    and scoring work on any one thread, and dropping the scorer frees the model's memory.
    """
    try:
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        family, route = load_family(config, torch.device(device)), config.route
        warnings = tuple(placement_warnings(config, torch.device(device)))
        if config.adapter:
            from reelcheck.models.adapters import adapter_warnings  # only this needs PEFT

            warnings += adapter_warnings(config.adapter, config.adapter_revision, family.processor)
        if config.cue is None and not (config.generates or isinstance(family, Family)):
            family = replace(family, cue=find_cue(family))
        check = proven_rows if config.generates else shared_prefix_problem
        if isinstance(rows := None if route == "plain" else check(family), str):
            reason = f"The shared prefix failed its self-check: {rows}"
            warnings += (f"{'Run' if config.generates else 'Scored'} on the plain path. {reason}",)
            route, rows = "plain", None
        return ModelScorer(config.source, family, route, warnings, rows)
    except torch.OutOfMemoryError as error:
        raise ModelError(f"Cannot load {config.source}: {TOO_LARGE}") from error
    except Exception as error:  # files, the Hub and remote code can raise any type
        raise ModelError(f"Cannot load {config.source}: {error}") from error


class ModelScorer:
    """A `Scorer` or `Generator` that runs a model on the plain or the shared-prefix route."""

    def __init__(
        self,
        source: str,
        family: LoadedModel,
        route: Route,
        warnings: tuple[str, ...] = (),
        rows: type[Rows] | None = None,
    ) -> None:
        self.source = source
        self.family = family
        self.route = route
        self.rows = rows  # how replies share a batch; None uses the model's own `generate`
        self.cue = family.cue
        # On a CPU, larger tensors cause page faults at every layer, which take a fifth more time.
        groups = 2 if family.frame_size and family.frame_size <= _SMALL_FRAME else 1
        self.packing = Packing(groups=groups) if family.model.device.type == "cpu" else Packing()
        self.runner: Runner[Any] = (
            FamilyRunner(family) if isinstance(family, Family) else GenericRunner(family)
        )
        template = Template(family)
        thinking = template.thinking_warnings if family.generates else template.scoring_warnings
        self.warnings = self._model_warnings = warnings + self.runner.warnings + thinking
        self._pieces_checked: bool | None = None
        self._fitting: Fitting | None = None
        self._has_handed_over = False

    def hand_over_resizing(self) -> Fitting | None:
        """Return how decoders can resize this model's frames. Any other clip is resized alike."""
        if not self._has_handed_over:
            self._fitting, self._has_handed_over = checked_fitting(self.family), True
        return self._fitting

    def score(
        self, clip: DecodedClip, prompts: Mapping[str, Sequence[Prompt]]
    ) -> dict[str, list[OptionScores]]:
        """Score the prompts listed under each view's name, in their order.

        If any does not fit the context or the memory, `PartlyScoredError` holds the others' scores.
        """
        if self.family.generates:
            raise ModelError(f"{self.source} was loaded to generate, so it cannot score")
        for prompt in chain(*prompts.values()):
            if not 2 <= (count := len(prompt.options)) <= len(ascii_uppercase):
                raise InputError(f"{prompt.question!r} needs 2 to 26 options, not {count}")
        try:
            with torch.inference_mode():
                scores = self._score(clip, {v: listed for v, listed in prompts.items() if listed})
        except ModelError as error:
            raise ModelError(f"Cannot score with {self.source}: {error}") from error
        results = {view: scores.get(view, []) for view in prompts}
        if causes := [result for result in chain(*results.values()) if isinstance(result, str)]:
            raise PartlyScoredError(f"Cannot score with {self.source}: {causes[0]}", results)
        return cast("dict[str, list[OptionScores]]", results)

    def generate(
        self, clip: DecodedClip, view: str, prompts: Sequence[Prompt], sampling: Sampling
    ) -> list[Generated | str]:
        """Return the reply to each prompt about one view, or the cause if it does not fit."""
        if not self.family.generates:
            raise ModelError(f"{self.source} was loaded to score, so it cannot generate")
        if len(sampling.seeds) != len(prompts):
            raise ValueError(f"{len(prompts)} prompts need as many seeds, not {sampling.seeds}")
        try:
            with torch.inference_mode():
                return self._generate(clip, view, prompts, sampling) if prompts else []
        except ModelError as error:
            raise ModelError(f"Cannot generate with {self.source}: {error}") from error

    def _generate(
        self, clip: DecodedClip, name: str, prompts: Sequence[Prompt], sampling: Sampling
    ) -> list[Generated | str]:
        clip = fitted_clip(clip, self._fitting)
        causes, view, places = self._tokenize(clip, name, prompts)
        results: list[Generated | str] = [*causes]
        if view is None:
            return results
        sampling = replace(sampling, seeds=tuple(sampling.seeds[place] for place in places))
        if self.rows:
            run = ClipRun(self.runner, clip, self.route, self.packing, self._pieces_work)
            replies = write_shared(self.family, run, view, sampling, self.rows)
        else:
            replies = write_plain(self.family, self.runner, clip, view, sampling)
        opening = Template(self.family).opened_thought
        for place, reply in zip(places, replies, strict=True):
            if reply:
                results[place] = reply.result(opening)
        return results

    def _score(
        self, clip: DecodedClip, prompts: Mapping[str, Sequence[Prompt]]
    ) -> dict[str, list[OptionScores | str]]:
        clip = fitted_clip(clip, self._fitting)
        results: dict[str, list[OptionScores | str]] = {}
        due: dict[str, tuple[ViewPrompts, list[int]]] = {}
        for name, listed in prompts.items():
            causes, view, places = self._tokenize(clip, name, listed)
            results[name] = [*causes]
            if view:
                due[name] = view, places
        run = ClipRun(self.runner, clip, self.route, self.packing, self._pieces_work)
        for name, outputs in zip(due, run.outputs([view for view, _ in due.values()]), strict=True):
            fitted = {at: o for at, o in zip(due[name][1], outputs, strict=True) if o is not None}
            counts = [len(prompts[name][place].options) for place in fitted]
            scores = self.runner.read(torch.stack([*fitted.values()]), counts) if fitted else []
            for place, score in zip(fitted, scores, strict=True):
                results[name][place] = score
        return results

    def _tokenize(
        self, clip: DecodedClip, name: str, prompts: Sequence[Prompt]
    ) -> tuple[list[str], ViewPrompts | None, list[int]]:
        """Return each prompt's cause should it fail, those that can be tried, and their places."""
        # A suite's datasets share a scorer, and only some of them may have a budget.
        is_kept = self.runner.keeps_pixel_budget or not clip.max_pixels
        self.warnings = self._model_warnings + (() if is_kept else (NOT_KEPT,))
        asked, limit = f"a prompt with {len(clip.views[name].indices)} frames", self.family.context
        advice = _WITH_SUBTITLES if any(prompt.subtitles for prompt in prompts) else _ADVICE
        too_long = f"{asked} is beyond the model's context of {limit} tokens; {advice}"
        too_large = f"{asked} ran out of memory; {advice}, or a device with more memory"
        system, *others = {prompt.system for prompt in prompts}
        if others:
            raise InputError(f"the prompts of the view {name} must have one system prompt")
        try:
            view = self.runner.tokenize(clip, name, [prompt.text for prompt in prompts], system)
        except torch.OutOfMemoryError:
            return [too_large] * len(prompts), None, []
        fits = [not limit or len(row) <= limit for row in view.rows]
        places = [place for place, fit in enumerate(fits) if fit]
        causes = [too_large if fit else too_long for fit in fits]
        return causes, view.select(places) if places else None, places

    def _pieces_work(self) -> bool:
        """Whether a prefill in pieces equals the plain pass. This is checked when first needed."""
        if self._pieces_checked is None:
            try:
                problem = shared_prefix_problem(self.family, in_pieces=True, rows=self.rows)
                self._pieces_checked = problem is None
            except torch.OutOfMemoryError:
                return False
        return self._pieces_checked
