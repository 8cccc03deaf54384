"""Rebuilding damaged pages of the spending log. In doubt, this charges too much."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from reelcheck.errors import InputError, IntegrityError
from reelcheck.pipeline.repair.message_batches import batch_reservations
from reelcheck.pipeline.repair.types import Repair, key_in
from reelcheck.runs.cards import Copies, prefix_of, write_card
from reelcheck.runs.output import Results
from reelcheck.runs.plan import read_plan
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck.store.replies import StoredReply, names_in, read_replies
from reelcheck.store.spend import REPAIR, Page, SpendingLog, read_pages

_ROUNDING_USD = 1e-9
_LEAST_BYTES_OF_A_CHARGE = 40  # its reservation has 32 digits


def spending_repairs(history: RunHistory, spent_usd: float | None) -> Iterator[Repair]:
    """Yield the repair of the log, if it is damaged. `spent_usd` is what the vendors billed."""
    pages = dict(read_pages(history.spend))
    whole = {key: page for key, page in pages.items() if isinstance(page, Page)}
    if not (damaged := [key for key in pages if key not in whole]):
        return
    stored = read_replies(history.replies, names_in(history.replies))
    replies = [reply for _, reply in stored if isinstance(reply, StoredReply)]
    paid = {r.reservation: r.cost_usd for r in replies if r.reservation and r.cost_usd is not None}
    logged = {key: usd for page in whole.values() for key, usd in page.usd.items()}
    unpriced = {r.reservation: r.worst_case_usd or 0 for r in replies if r.reservation}
    batched = batch_reservations(history)
    charges = batched | unpriced | logged | paid
    known = math.fsum(charges.values())

    # What is still unknown are the calls that broke off, and that only a damaged page had.
    last = whole.get(max(pages))
    if spent_usd is not None:
        total, source = spent_usd, "what you gave as spent"
    elif last and last.total is not None:
        total, source = last.total, "the log's running total"
    elif (reported := _reported_total(history)) is not None and reported > known - _ROUNDING_USD:
        total, source = reported, "the total in the newest report"
    else:
        amounts = [usd for page in whole.values() for usd in page.usd.values()]
        dearest = max([*amounts, *unpriced.values()], default=None)
        calls = sum(_most_calls(history, key) for key in damaged)
        if calls and dearest is None:
            raise InputError(
                f"nothing in the store shows what the calls in {history.spend.uri}/{damaged[0]} "
                f"cost. Give all that the vendors have billed for {history.name} with --spent"
            )
        total = known + calls * (dearest or 0)
        source = f"the worst case of {calls} calls that may have been in flight"
    rest = total - known if total > known + _ROUNDING_USD else 0.0
    restored = {key: usd for key, usd in charges.items() if logged.get(key) != usd}
    yield Repair(
        _pages(history, damaged, restored | {f"repair-{damaged[-1]}": rest}),
        f"Rebuilt {', '.join(damaged)} in {history.spend.uri}. ${known + rest:.4f} counts as "
        f"spent: ${known:.4f} by the other pages and the stored replies, and ${rest:.4f} more by "
        f"{source}.",
    )


def keep_costs(namespace: Namespace, history: RunHistory) -> None:
    """Let each run keep the cost on its card, though the rebuilt pages name no runs."""
    log = SpendingLog.of(history)
    stored = Copies(namespace.listing).of_cards(prefix_of(history.name))
    for card in (card for cards in stored.values() for card in cards):
        if log.has_lost_runs and card.first_release_usd is not None:
            unnamed = max(card.first_release_usd, (card.cost_usd or 0) - log.charged_to(card.run))
            # A job that was killed may have spent more than it had noted.
            estimated = card.cost_estimated or card.state == "running"
            changes = {"first_release_usd": unnamed, "cost_estimated": estimated}
            write_card(namespace.listing, card.model_copy(update=changes))


def _pages(
    history: RunHistory, damaged: list[str], usd: Mapping[str, float]
) -> dict[str, bytes | None]:
    """The charges go on the last page to be written, so that half a repair is still damage."""
    pages = {key: Page(writer=REPAIR) for key in damaged}
    pages[damaged[-1]] = Page(writer=REPAIR, usd=dict(usd))
    return {key_in(history, history.spend, key): page.to_bytes() for key, page in pages.items()}


def _reported_total(history: RunHistory) -> float | None:
    """Return the newest run's charges, if it finished with no call left to make."""
    if history.removed_runs() or history.datasets():
        return None  # a removed run, or a suite, may have spent more since that report
    with suppress(IntegrityError):
        if (run := history.newest()) and (manifest := run.finished_manifest()):
            report = Results.of(run, manifest).report()
            return None if report.calls.failed else report.charged_usd
    return None


def _most_calls(history: RunHistory, key: str) -> int:
    """Return how many calls a page can have reserved money for."""
    if not int(key.removesuffix(".json")):  # a driver begins with an empty page
        return 0
    content, in_flight = history.spend.get(key) or b"", []
    parts = (history, *history.datasets())
    for run in (run for part in parts for run in (*part.runs(), *part.removed_runs())):
        with suppress(IntegrityError):
            models = read_plan(run).sources.values()
            in_flight.append(sum(model.max_concurrency for model in models if not model.is_local))
    limit = max(in_flight, default=1)
    if content.startswith(b"{\n") and content.endswith(b"\n}\n"):  # it has kept its length
        return min(limit, len(content) // _LEAST_BYTES_OF_A_CHARGE)
    return limit
