"""Choosing the version of the answer parser with which a run reads its replies."""

from collections.abc import Mapping, Sequence

from reelcheck import digests
from reelcheck.calls.answers import read_answer
from reelcheck.planning.match import match_stored_run
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import NEWEST_PARSER, PRIMARY, EvaluationSpec
from reelcheck.store import layout
from reelcheck.store.layout import RunHistory
from reelcheck.store.replies import StoredReply, read_replies


def parser_versions(spec: EvaluationSpec) -> Sequence[int]:
    """Return the versions that the spec allows. A new run takes the newest of them."""
    if spec.routing is None:
        # Where no text is parsed, the default keeps the plan's digest.
        return [NEWEST_PARSER if spec.panel and spec.panel.generating else 1]
    chosen = spec.routing.parser_version
    return [chosen] if chosen else range(1, NEWEST_PARSER + 1)


def match_with_best_parser(
    spec: EvaluationSpec,
    plan: Plan,
    objects: Mapping[str, bytes],
    history: RunHistory,
    warnings: list[str],
) -> tuple[Plan, dict[str, bytes]]:
    """Return the stored run that matches `plan`, unless a newer parser corrects it for free.

    The corrected run has a digest of its own, so the earlier results stay as they were.
    """
    matched, sealed = match_stored_run(plan, objects, history, parser_versions(spec))
    old, new = matched.parser_version, plan.parser_version
    if old == new:
        return matched, sealed
    changed, may_cost = 0, False
    for _, stored in read_replies(history.replies, history.replies.list()):
        if isinstance(stored, StoredReply) and stored.reply.first_token is None:
            before, after = (read_answer(stored.reply, stored.options, v) for v in (old, new))
            changed += before != after
            # A sample without a letter has sent its question to the resolver already.
            may_cost |= before != after and stored.role == PRIMARY and before.place is not None
    if not changed:
        return matched, sealed
    found = f"Version {new} of the answer parser reads {changed} of the stored replies differently."
    if may_cost:
        warnings.append(
            f"{found} This run keeps version {old}, because new calls to the resolver may be "
            f"needed. For the corrected results, set routing.parserVersion: {new}."
        )
        return matched, sealed
    earlier = history.run(digests.short(digests.of_bytes(sealed[layout.PLAN]))).reference
    warnings.append(
        f"{found} This run uses it, at no cost. The earlier results stay in {earlier}, and "
        f"routing.parserVersion: {old} repeats them."
    )
    return match_stored_run(plan, objects, history, [new])
