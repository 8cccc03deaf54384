"""Running the studies. A heavy one is cut into parts, and is stored so that it is run once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import IntegrityError
from reelcheck.reliability.predictions import Predictions
from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.results.studies import Studies
from reelcheck.spec.analysis import Study
from reelcheck.stats.threads import one_thread
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import find_document, read_sealed
from reelcheck.studies import leave_one_out, rechecks
from reelcheck.studies.baselines import baselines
from reelcheck.studies.unanimity import unanimity

# Returns `function(shared, item)` for each item, in order, from this process or from a cluster.
ParallelMap = Callable[[Callable[[Any, Any], Any], Any, Sequence[Any]], list[Any]]

_HEAVY: dict[Study, tuple[Callable[[OpenedDecision], Sequence[Any]], Callable[..., list[Any]]]] = {
    "pilot-size": (rechecks.pilot_shares, rechecks.pilot_size),
    "panel-budget": (rechecks.panels, rechecks.panel_budget),
    "leave-one-out": (leave_one_out.datasets, leave_one_out.leave_one_out),
    "per-group": (rechecks.tasks, rechecks.per_group),
}


class _Stored(Document):
    seal: str  # an output folder may be used again for other data
    studies: Studies


def _run_part(study: Study, unsealed: OpenedDecision, part: Any) -> list[Any]:
    with one_thread():
        return _HEAVY[study][1](unsealed, part)


def map_here(function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> list[Any]:
    return [function(shared, item) for item in items]


def standard_studies(unsealed: OpenedDecision, panel: Sequence[Predictions]) -> Studies:
    with one_thread():
        return Studies(baselines=baselines(unsealed, panel), unanimity=unanimity(unsealed))


def with_heavy_studies(
    studies: Studies,
    wanted: Sequence[Study],
    unsealed: OpenedDecision,
    results: Store,
    parallel_map: ParallelMap,
) -> Studies:
    """Those that are stored already are added too."""
    seal, responses = digests.of_bytes(read_sealed(results, layout.SEAL)), unsealed.responses
    judged = all(len(responses.rows(model, "test")) for model in range(len(responses.models)))
    for study, (parts_of, _) in _HEAVY.items():
        key, field, stored = f"{layout.STUDIES}/{study}.json", study.replace("-", "_"), None
        with suppress(IntegrityError):  # it is simply run again
            stored = find_document(results, key, _Stored)
        if stored is None or stored.seal != seal:
            if study not in wanted:
                continue
            parts = parallel_map(
                partial(_run_part, study), unsealed, parts_of(unsealed) if judged else []
            )
            rows = [row for part in parts for row in part]
            stored = _Stored(seal=seal, studies=Studies.model_validate({field: rows}))
            results.put(key, stored.to_bytes())
        studies = studies.model_copy(update={field: getattr(stored.studies, field)})
    return studies
