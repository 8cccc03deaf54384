"""Between two attempts of a run that only waits for a vendor's batches.

A look asks the vendor, and does nothing else: it takes no lease, plans nothing and retries no call.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime

from reelcheck.collect.message_batches import look
from reelcheck.errors import BatchPendingError, StoreError
from reelcheck.job.progress import BATCH_ENDED, LONGEST_BATCH, Progress
from reelcheck.job.tracker import Tracker
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store.layout import Namespace


def look_once(
    evaluation: Evaluation, namespace: Namespace, job: str, watcher: Callable[[Progress], None]
) -> None:
    """Be a cluster job that only looks. Its progress has the answer, and an error is raised too."""
    tracker = Tracker(namespace.history(evaluation.metadata.name), job, watcher)
    try:
        look.require_batches_ended(evaluation, namespace)
    except Exception as error:
        tracker.end_with(error)
        raise
    tracker.enter("Paused", "The wait is over, and the next job goes on", reason=BATCH_ENDED)


def wait_for_batches(
    evaluation: Evaluation,
    namespace: Namespace,
    pending: BatchPendingError,
    showing: Callable[[str], AbstractContextManager[None]],
) -> None:
    """Return once another attempt has something to do. `showing` tells the user of each wait."""
    while True:
        since = f"{pending.since.astimezone():%a %H:%M}"
        with showing(f"{pending}. Waiting since {since}; Ctrl-C loses nothing"):
            time.sleep(max(0, (pending.look_again - datetime.now(UTC)).total_seconds()))
            try:
                return look.require_batches_ended(evaluation, namespace)
            except BatchPendingError as still:
                pending = still
            except StoreError:  # a laptop is often off the network
                if (now := datetime.now(UTC)) - pending.since >= LONGEST_BATCH:
                    raise
                message = "The store cannot be reached to look at the vendor's batches"
                pending = BatchPendingError(message, pending.since, now + look.LOOK_EVERY)
