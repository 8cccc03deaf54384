"""One question, put once to each API model of an Evaluation, to try its keys and settings."""

import asyncio
from collections.abc import Sequence
from functools import partial

from reelcheck.calls.roles import Call
from reelcheck.collect.api.dispatch import ApiCalls
from reelcheck.collect.api.retries import GaveUpError
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.budget import Budget
from reelcheck.collect.hosts import ThreadHost
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import InputError, ModelError, VideoError
from reelcheck.files.versions import FileVersion
from reelcheck.planning.prepare import PreparedRun, commit
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.store.layout import RunHistory
from reelcheck.store.lease import Lease
from reelcheck.store.replies import StoredReply, read_sealed_replies
from reelcheck.store.spend import SpendingLog


def try_first_question(
    spec: EvaluationSpec, prepared: PreparedRun, history: RunHistory
) -> list[StoredReply]:
    """These are calls of the run itself: they count against its budget, and it reuses them."""
    if all(model.is_local for model in spec.sources.values()):
        raise InputError("this Evaluation has no API model to try")
    question = prepared.questions[0]
    with Lease(history.lease):
        run, journal = commit(prepared, history), SpendingLog(history.spend)
        journal.take_over()
        account = ReplyIndex(prepared.plan, [question], history.replies)
        deadline = spec.workers.decode_deadline_seconds
        host = ThreadHost(partial(ApiWorker, account.roles, history, run, deadline))
        api = ApiCalls(account, Budget(journal, account.paid, spec.budget_usd), [host])
        calls = [role.calls(question)[0] for role in account.roles.values() if not role.pinned]
        try:
            asyncio.run(_make(api, account, calls, prepared.videos[question.video]))
        except GaveUpError as error:
            raise ModelError(str(error)) from None
        except VideoError as error:
            raise VideoError(f"{question.video}: {error}") from None
    names = [account.receipts[call.key].object for call in calls]
    return [stored for _, stored in read_sealed_replies(history.replies, names)]


async def _make(
    api: ApiCalls, account: ReplyIndex, calls: Sequence[Call], video: FileVersion
) -> None:
    try:
        for call in calls:
            await api.check(account.roles[call.role])
        for call in calls:
            if call.key not in account.receipts:
                await api.make(call, video, others_may_follow=False)
    finally:
        await api.finish()
