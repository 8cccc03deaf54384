"""Putting one question to each API model of an Evaluation, to try its keys and settings."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from reelcheck.calls.call import Call, make_call
from reelcheck.collect.api.retries import GaveUpError
from reelcheck.collect.collector import Collector, RunCalls, gravest
from reelcheck.collect.pool import PoolShape
from reelcheck.errors import InputError, ModelError, VideoError
from reelcheck.files.versions import FileVersion
from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck.planning.prepare import PreparedRun, commit
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.store.layout import Namespace
from reelcheck.store.lease import Lease
from reelcheck.store.replies import StoredReply, read_sealed_replies


def try_first_question(
    spec: EvaluationSpec, prepared: PreparedRun, namespace: Namespace
) -> list[StoredReply]:
    """Return each API model's reply to the first question.

    These are calls of the run itself: they count against its budget, and it reuses them. One
    with `tier: batch` is sent by itself, at the standard price.
    """
    if all(model.is_local for model in spec.sources.values()):
        raise InputError("this Evaluation has no API model to try")
    question, history = prepared.questions[0], namespace.history(prepared.plan.name)
    with Lease(history.lease):
        run, shape = commit(prepared, history), PoolShape(0, 0, 0, api_workers=1)
        prepared = replace(prepared, questions=prepared.questions[:1])
        (asked,) = Collector(spec, [(prepared, run)], namespace, LocalExecutor(), shape).runs
        if asked.error:
            raise asked.error
        roles = [role for role in asked.replies.roles.values() if not role.pinned]
        calls = [make_call(role, role.views[0], question) for role in roles]
        missing = [call for call in calls if call.key not in asked.replies.objects]
        in_a_batch = any(asked.sender.awaits(call, question) for call in missing)
        if in_a_batch and (pending := asked.sender.outstanding.pending):
            raise pending
        try:
            asyncio.run(_ask(asked, calls, prepared.videos[question.video]))
        except ExceptionGroup as errors:
            raise gravest(errors) from None
        except GaveUpError as error:
            raise ModelError(str(error)) from None
        except VideoError as error:
            raise VideoError(f"{question.video}: {error}") from None
    names = [asked.replies.objects[call.key] for call in calls]
    return [stored for _, stored in read_sealed_replies(history.replies, names)]


async def _ask(asked: RunCalls, calls: Sequence[Call], video: FileVersion) -> None:
    try:
        await asked.api.check_keys(call.role for call in calls)
        for call in calls:
            if call.key not in asked.replies.objects:
                await asked.api.make(call, video, others_may_follow=False)
    finally:
        await asked.api.finish()
