"""What an upgrade may change around a spec that stays the same."""

from functools import partial

import pyarrow.parquet as pq

from reelcheck.planning import prepare
from reelcheck.providers.tariffs import tariff_of
from reelcheck.spec.models import Price


def change_list_prices(monkeypatch):
    """Every API model without a price in its spec then costs $70 for a million input tokens."""

    def dearer(model):
        price = model.price or Price(input=70, output=90)
        return tariff_of(model if model.is_local else model.model_copy(update={"price": price}))

    monkeypatch.setattr(prepare, "tariff_of", dearer)


def upgrade_pyarrow(monkeypatch):
    """The same rows are then written as other bytes."""
    monkeypatch.setattr(pq, "ParquetWriter", partial(pq.ParquetWriter, write_statistics=False))
