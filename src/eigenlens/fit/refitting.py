"""The fitted table once more, with its weights, for the statistics that fit it again."""

from dataclasses import replace
from typing import Any

from eigenlens.data.memory import MemorySource
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.scoring import need_rows


def fitted_table(model: Model, data: Any, what: str) -> Table:
    need_rows(model, what)
    table = model.open(data, weighted=True)
    unweighted = model.options.robust or model.n_effective == model.n_rows
    if model.schema.weights is not None or (model.weights is None and unweighted):
        return table
    if model.weights is None:
        raise InputError(
            "weights-not-kept", "A model file keeps no vector of weights. Fit the table again."
        )
    source = table.load(what)
    if source.n_rows != len(model.weights):
        raise other_rows(source.n_rows, len(model.weights))
    return replace(table, source=MemorySource(replace(source.block, weights=model.weights)))


def other_rows(given: int, fitted: int | None) -> InputError:
    return InputError(
        "not-the-fitted-rows",
        "The data has {given:count row}, and the fit had {fitted:,}. "
        "Pass the table that was fitted.",
        given=given,
        fitted=fitted,
    )
