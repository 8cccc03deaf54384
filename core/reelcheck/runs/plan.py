"""A run's plan as it is stored, and reading it and its questions back."""

from collections.abc import Iterator
from dataclasses import replace

from reelcheck import digests
from reelcheck.base import Document, Schema, added_field
from reelcheck.providers.tariffs import Tariff
from reelcheck.reliability.responses import ModelSetup
from reelcheck.results.benchmark import Quirk
from reelcheck.results.corrections import Corrections
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.runs.questions import PlannedQuestion, PlannedQuestions
from reelcheck.spec.dataset import FORMATS, Dataset
from reelcheck.spec.evaluation import Panel, Routing, Trigger, named_models
from reelcheck.spec.models import ModelSource
from reelcheck.spec.probes import Probe
from reelcheck.spec.target_check import TargetCheck
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document


class PinnedRun(Schema):
    """One result of a finished run: its NAME@DIGEST, and the digest of its manifest."""

    reference: str
    manifest: str


class Plan(Document, extra="forbid"):
    """All that determines a run's results, with every branch and file pinned to its content.

    The digest of the stored bytes names the run, so keep the fields in this order, and declare a
    new one with `added_field`.
    """

    namespace: str
    name: str
    dataset: Dataset
    dataset_commits: dict[str, str]
    """For each of the dataset's hf:// locations, the same location at the commit that was read."""
    quirks: list[Quirk]
    rows_left_out: int = added_field(0)
    """The number of rows that `dataset.skipBadRows` left out."""
    panel: Panel | None
    routing: Routing | None
    """The spec's routing without its budget, which may change during a run, or its parser."""
    target_check: TargetCheck
    models: list[PinnedModel]
    """The local models, of the panel and of routing."""
    tariffs: dict[str, Tariff | None]
    """Each model's price when the run was first planned. The report's costs use these."""
    development: list[PinnedRun]
    taken_from: PinnedRun | None
    """The run whose decision `targetCheck.from` reuses."""
    checksums: dict[str, str]
    """The checksum of each object beside the plan: questions, labels, and any roster or bundle."""
    parser_version: int = added_field(1)
    """The version of the parser that reads the replies."""
    fresh_rounds: dict[str, int] = added_field({})
    """For each served model that `run --fresh` has asked anew, how many times it has."""
    prompt_column: bool = added_field(False)
    """Whether any question is asked in the words of the table's `prompt` column."""
    corrections: Corrections | None = added_field(None)
    """The table in `dataset.corrections`, which the stored labels already follow."""

    @property
    def sources(self) -> dict[str, ModelSource]:
        return named_models(self.panel, self.routing)

    @property
    def scored_models(self) -> list[PinnedModel]:
        """The panel's local models, whose results are records, even if they generate."""
        return [model for model in self.models if model.name in named_models(self.panel, None)]

    @property
    def asks_servers(self) -> bool:
        return not all(model.is_local for model in self.sources.values())

    @property
    def generating(self) -> list[str]:
        """The names of the panel's models that write their answers."""
        return self.panel.generating if self.panel else []

    @property
    def probes(self) -> list[Probe]:
        return self.panel.probes if self.panel else []

    @property
    def trigger(self) -> Trigger | None:
        return self.routing.trigger if self.routing else None

    @property
    def setups(self) -> dict[str, dict[str, ModelSetup]]:
        """The configuration in each view of each panel model that gives probabilities. A served
        model's revision is its id, followed by any that the spec gives."""
        assert self.panel
        revisions = {model.name: model.revision for model in self.scored_models}
        revisions |= {
            m.name: f"{m.model}@{m.revision}" for m in self.panel.models if m.served_revision
        }
        return {
            model.name: {
                view: ModelSetup(
                    model_revision=revisions.get(model.name, model.model),
                    frame_budget=None if sampling.fps else sampling.frames,
                    frame_size=model.frame_size if model.is_local else model.frame_side,
                )
                for view, sampling in self.panel.views.samplings().items()
            }
            for model in self.panel.models
            if not model.generates
        }

    def failure_limit(self, model: str) -> tuple[str, float]:
        """Return the spec field that limits this model's failed calls, and its value."""
        part = self.panel if model in named_models(self.panel, None) else self.routing
        assert part
        return f"{type(part).__name__.lower()}.maxFailedFraction", part.max_failed_fraction

    @property
    def digest(self) -> str:
        """The digest that a new run with this plan gets."""
        return digests.short(digests.of_bytes(self.to_bytes()))


def read_plan(run: layout.Run) -> Plan:
    """Read a run's plan, and check it against the run's digest."""
    return read_document(run.store, layout.PLAN, Plan, run.digest)


def read_questions(run: layout.Run, plan: Plan) -> PlannedQuestions:
    return read_questions_in(run.store, plan)


def read_questions_for_keys(run: layout.Run, plan: Plan) -> Iterator[PlannedQuestion]:
    """Yield questions whose calls have every key that the run may have used.

    A plug-in's question comes once for each spelling of its window, since the plan stores none.
    """
    for question in read_questions(run, plan):
        if plan.dataset.format in FORMATS:
            yield question
        else:
            yield from (replace(question, clip=clip) for clip in question.clip.spellings())


def read_questions_in(store: Store, plan: Plan) -> PlannedQuestions:
    """Read a plan's questions from a run's folder or an output folder."""
    return PlannedQuestions(parquet.read(store, layout.QUESTIONS, plan.checksums[layout.QUESTIONS]))
