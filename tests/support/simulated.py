"""Whole Evaluations whose models have a known skill, which tiny random ones do not."""

import re
import zlib
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from reelcheck.models.types import OptionScores
from tests.support.evaluations import Project, question

QUICK = {"resamples": 200, "finalCheck": {"resamples": 200}}


@dataclass
class SimulatedScorer:
    """Its confidence is scaled at random, and so says less than its peers' agreement does."""

    name: str
    skill: float
    route = "plain"
    warnings = ()

    def score(self, _clip, prompts):
        return {view: [self._of(p, view) for p in listed] for view, listed in prompts.items()}

    def _of(self, prompt, view):
        number, size = int(re.search(r"thing (\d+)", prompt.question)[1]), len(prompt.options)

        def draw(*parts):
            return np.random.default_rng([number, *(zlib.crc32(part.encode()) for part in parts)])

        noise = draw(self.name, view).normal(size=size)
        logits = draw(self.name).lognormal(0, 1) * (self.skill * np.eye(size)[number % 3] + noise)
        return OptionScores(tuple(softmax(logits)), 1.0)


@dataclass
class Simulated(Project):
    skills: dict = field(default_factory=dict)

    @classmethod
    def on(cls, folder, checkpoint, videos=24, per_video=8, first=0, names=("a", "b")):
        project = cls.create(folder, dict.fromkeys(names, checkpoint), videos, 0, first)
        project.ask(range(first * per_video, (first + videos) * per_video), videos)
        project.spec |= {"targetCheck": dict(QUICK), "report": {"thumbnails": 0}}
        for name in names:
            project.retrain(name, 1.5)
        return project

    def ask(self, numbers, videos):
        self.rows = [question(n, n % videos, category=f"task {n % 2}") for n in numbers]

    def retrain(self, name, skill):
        """Another frame size stands in for other weights, as both make new records."""
        size = 64 + 32 * len(self.skills)
        self.skills[size] = skill
        next(model for model in self.panel["models"] if model["name"] == name)["frameSize"] = size

    def scorer(self, model):
        return SimulatedScorer(model.name, self.skills[model.frame_size])
