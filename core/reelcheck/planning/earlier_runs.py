"""The earlier runs that a plan builds on: `targetCheck.development` and `targetCheck.from`."""

from dataclasses import dataclass

from reelcheck.deployment.bundle import Bundle, make_bundle
from reelcheck.errors import InputError, noting
from reelcheck.reliability.development import LabelledRun, require_usable, shares_footage
from reelcheck.reliability.responses import QuestionInfo
from reelcheck.runs.output import Results
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.runs.plan import PinnedRun, Plan, read_plan, read_questions_in
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.runs.sealing import unseal
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.spec.target_check import TargetCheck
from reelcheck.store.layout import Namespace


@dataclass(frozen=True)
class ReusedDecision:
    """The decision of the run that `targetCheck.from` names, and the questions it was fitted on."""

    run: PinnedRun
    plan: Plan
    bundle: Bundle
    fitted_on: list[QuestionInfo]  # at least one for each file

    def place(self, questions: PlannedQuestions) -> PlannedQuestions:
        """Put every labelled question in the test split, unless the score was fitted on its
        video."""
        files = _one_for_each_file(questions)
        fitted = shares_footage(files, self.fitted_on)
        seen = [file.group_id for file, shares in zip(files, fitted, strict=True) if shares]
        in_test = questions.with_split("test", "split", ["pilot"])
        return in_test.with_split("pilot", "group_id", seen)

    def overlap_warnings(self, placed: PlannedQuestions) -> list[str]:
        if not (seen := placed.where("split", ["pilot"])):
            return []
        checksums = {subject.media_checksum for subject in self.fitted_on}
        same_name = sum(checksum not in checksums for checksum in seen.column("media_checksum"))
        advice = f" {same_name} share only a name with those; give new footage another group_id."
        return [
            f"{len(seen)} labelled questions count as pilot and not as test, since the score of "
            f"{self.run.reference} was fitted on their videos, such as {seen[0].group_id}."
            + (advice if same_name else "")
        ]

    def require_same_panel(self, plan: Plan) -> list[str]:
        """Raise unless the plan has the panel that was checked. Another precision gives nearly the
        same probabilities, so it is returned as a warning. So is another version of our scoring
        code, since an upgrade must not stop a spec that worked."""
        self.bundle.require_same_panel(plan.setups, f"targetCheck.from {self.run.reference}")
        inputs = {model.name: _chosen_input(model) for model in self.plan.scored_models}
        models = [model for model in plan.scored_models if not model.generation]
        for model in models:
            now = _chosen_input(model)
            if (then := inputs.get(model.name, now)) != now:
                raise InputError(
                    f"targetCheck.from {self.run.reference}: the input of {model.name} is prepared "
                    f"with {now or 'the defaults'}, but the score was checked "
                    f"with {then or 'the defaults'}; run that check again"
                )
        checked = {model.name: model.precision for model in self.plan.scored_models}
        return [
            f"{model.name} runs in {model.precision}, and was checked in {checked[model.name]}."
            for model in models
            if checked.get(model.name, model.precision) != model.precision
        ] + _version_warnings(plan, self.plan, f"targetCheck.from {self.run.reference}")


def take_decision(
    settings: TargetCheck, namespace: Namespace, unfinished: Plan | None, problems: list[str]
) -> ReusedDecision | None:
    """Return the decision that `targetCheck.from` names, or None if it is unset or unusable."""
    if settings.from_run is None:
        return None
    same = unfinished and unfinished.target_check.from_run == settings.from_run
    with noting(problems, "targetCheck.from"):
        earlier = unfinished.taken_from if unfinished and same else None
        pinned = earlier or _pin(namespace, settings.from_run)
        run = namespace.find_run(pinned.reference)
        results = Results.of(run, pinned.manifest)
        bundle = make_bundle(
            results,
            allow_failed=settings.allow_failed,
            override="set targetCheck.allowFailed",
        )
        plan = read_plan(run)
        questions = read_questions_in(results.planned, plan)
        fitted_on = _one_for_each_file(questions.where("split", ["pilot"]))
        if any(model.selected == "development-hgb" for model in bundle.decision.models.values()):
            development = unseal(results.folder, results.planned).development
            fitted_on += [s for used in development.runs for s in used.responses.subjects]
        return ReusedDecision(pinned, plan, bundle, fitted_on)
    return None


def open_development(namespace: Namespace, pinned: PinnedRun) -> LabelledRun:
    """Read a development run's responses and labels."""
    run = namespace.find_run(pinned.reference)
    return Results.of(run, pinned.manifest).as_development(run.reference)


def pin_development(
    spec: EvaluationSpec, namespace: Namespace, unfinished: Plan | None, problems: list[str]
) -> list[PinnedRun]:
    """Pin each development run to one result. An unfinished run keeps those that it began with."""
    pins: dict[str, PinnedRun] = {}
    if unfinished:
        pins |= zip(unfinished.target_check.development, unfinished.development, strict=True)
    development: list[PinnedRun] = []
    for reference in spec.target_check.development:
        with noting(problems, "targetCheck.development"):
            pinned = pins.get(reference) or _pin(namespace, reference)
            if pinned in development:
                raise InputError(f"run {pinned.reference} is named twice")
            models = spec.panel.scoring if spec.panel else []
            require_usable(open_development(namespace, pinned), models)
            development.append(pinned)
    return development


def development_warnings(plan: Plan, namespace: Namespace) -> list[str]:
    """Return a warning for each model that a development run scored with other code."""
    warnings = []
    for pinned in plan.development:
        earlier = read_plan(namespace.find_run(pinned.reference))
        warnings += _version_warnings(plan, earlier, f"Development run {pinned.reference}")
    return warnings


def _version_warnings(plan: Plan, earlier: Plan, subject: str) -> list[str]:
    versions = {model.name: model.versions for model in earlier.scored_models}
    return [
        f"{subject} has answers of {model.name} from another version of Reelcheck's scoring code, "
        "so a score that was learned from them may not suit today's. Repeat that run, and name "
        "its new result."
        for model in plan.scored_models
        if not model.generation and versions.get(model.name, model.versions) != model.versions
    ]


def _chosen_input(model: PinnedModel) -> dict[str, object]:
    """Return the input settings that the user chose, which our code's versions are not."""
    return {name: value for name, value in model.input_settings.items() if name != "versions"}


def _one_for_each_file(questions: PlannedQuestions) -> list[QuestionInfo]:
    """Return a question for each file of each group, which is all that shared footage goes by."""
    files = zip(questions.column("group_id"), questions.column("media_checksum"), strict=True)
    rows = {file: row for row, file in enumerate(files)}
    return [question.subject for question in questions.take(list(rows.values()))]


def _pin(namespace: Namespace, reference: str) -> PinnedRun:
    run = namespace.find_run(reference)
    return PinnedRun(reference=run.reference, manifest=run.require_finished())
