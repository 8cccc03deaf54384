"""What stands in the way of a panel's probes, and where one measures less than its name says."""

from collections.abc import Sequence

from reelcheck.calls.call import can_rotate
from reelcheck.calls.roles import roles_of
from reelcheck.models.types import ScorerPlugin
from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.spec.plugins import load_plugin
from reelcheck.spec.probes import BLIND, ROTATIONS, SHUFFLED, SINGLE_FRAME


def probe_problems(plan: Plan) -> list[str]:
    """Return a problem for each model that could not be asked a probe."""
    return [
        f"model {model.name}: the scorer {model.scorer.name} needs frames, and the probe blind has "
        "none. Remove it from panel.probes, or have the scorer answer a view without frames and "
        "declare `takes_no_frames=True`"
        for model in plan.scored_models
        if BLIND in plan.probes
        and model.scorer
        and not load_plugin("scorer", model.scorer.name, ScorerPlugin).takes_no_frames
    ]


def probe_warnings(plan: Plan, questions: Sequence[PlannedQuestion]) -> list[str]:
    """Return a warning wherever a probe is left out, or differs from the base view in more ways."""
    warnings, probes = [], plan.probes
    if ROTATIONS in probes:
        fixed = [q.question_id for q in questions if not can_rotate(plan.dataset.prompt, q)]
        if fixed:
            warnings.append(
                f"The options of {len(fixed)} of {len(questions)} questions, such as {fixed[0]}, "
                "are not rotated, because they refer to each other or their prompt fixes the order."
            )
    if plan.panel and SHUFFLED in probes and plan.panel.views.samplings()[BASE_VIEW].frames == 1:
        warnings.append("The base view has one frame, so the probe shuffled only repeats it.")
    if of_frames := [probe for probe in probes if probe in (SINGLE_FRAME, SHUFFLED)]:
        warnings += [
            f"{role.name} is sent the clip itself, but frames without sound for "
            f"{' and '.join(of_frames)}. What it loses there includes the sound and its frame rate."
            for role in roles_of(plan).values()
            if role.probes and role.uploads
        ]
    return warnings
