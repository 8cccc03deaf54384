"""What stands in the way of a dataset's prompt settings, and what they leave without effect."""

from reelcheck.calls.roles import roles_of
from reelcheck.models.types import ScorerPlugin
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.plugins import load_plugin
from reelcheck.spec.protocol import PromptSettings


def prompt_problems(plan: Plan) -> list[str]:
    """Return a problem for each prompt setting that could not reach a model."""
    settings = plan.dataset.prompt or PromptSettings()
    problems = [
        f"model {model.name}: the scorer {model.scorer.name} does not take a system prompt. Remove "
        "dataset.prompt.system, or have the scorer read `prompt.system` and declare "
        "`takes_system_prompt=True`"
        for model in plan.models
        if settings.system
        and model.scorer
        and not load_plugin("scorer", model.scorer.name, ScorerPlugin).takes_system_prompt
    ]
    if settings.shows("subtitles") and not plan.dataset.subtitles:
        problems.append("dataset.prompt.template has {subtitles}, which needs subtitles: true")
    return problems


def prompt_warnings(plan: Plan, questions: PlannedQuestions) -> list[str]:
    """Return a warning wherever a model is not asked as the spec may suggest."""
    settings, roles = plan.dataset.prompt or PromptSettings(), roles_of(plan).values()
    warnings, own = [], questions.own_prompts
    if hides_options := settings.template is not None and not settings.shows("options"):
        warnings.append(
            "dataset.prompt.template has no {options}, so a model sees them only as the template "
            "or the question writes them."
        )
    if 0 < own < len(questions):
        warnings.append(
            f"The prompt column is empty for {len(questions) - own} of {len(questions)} questions, "
            "which are asked with Reelcheck's own prompt."
        )
    if (own or hides_options) and any(view.rotation for role in roles for view in role.views):
        warnings.append(
            "The options of a fixed prompt cannot be rotated, so routing's samples all see them in "
            "one order. A dataset.prompt.template with {options} can be rotated."
        )
    if plan.dataset.subtitle_mode == "sampled":
        warnings += [
            f"{role.name} is sent the video itself and no frames, so it gets all the subtitles."
            for role in roles
            if role.uploads
        ]
    return warnings
