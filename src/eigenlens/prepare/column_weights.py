"""The option `column_weights`, as a weight for each input column."""

from collections.abc import Hashable, Sequence
from math import inf
from typing import Any

import numpy as np

from eigenlens.data.schema import Schema
from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.names import suggestion


def column_weights_of(given: Any, schema: Schema) -> Floats:
    """For the columns of numbers, and then the categorical ones. A column not named gets 1."""
    names = [*schema.variables, *schema.categories]
    counts_from_zero = hasattr(given, "iloc") and list(given.index) == list(range(len(names)))
    if hasattr(given, "items") and not counts_from_zero:
        return _by_name(given, names, schema)
    if np.shape(given) != (len(names),):
        raise InputError(
            "column-weights-shape",
            "`column_weights` has the shape {shape}, for {columns:count fitted column}. "
            "Give a number for each, or a mapping by name.",
            shape=np.shape(given),
            columns=len(names),
        )
    if schema.variables and schema.categories:
        raise InputError(
            "column-weights-order",
            "`column_weights` must be a mapping by name where both numbers and categories are "
            "fitted, since the fit puts the numbers first.",
        )
    return np.array([_weight(name, each) for name, each in zip(names, given, strict=True)])


def _by_name(given: Any, names: Sequence[Hashable], schema: Schema) -> Floats:
    weights, places = np.ones(len(names)), {str(name): j for j, name in enumerate(names)}
    for name, weight in given.items():
        if str(name) not in places:
            raise _not_fitted(name, names, schema)
        weights[places[str(name)]] = _weight(name, weight)
    return weights


def _not_fitted(name: Hashable, names: Sequence[Hashable], schema: Schema) -> InputError:
    role = next((each.phrase() for each in schema.unfitted if str(each.name) == str(name)), None)
    why = "{role}. To fit it, name it in `variables`." if role else "is no fitted column. {hint}"
    return InputError(
        "column-weights-name",
        "`column_weights` names {name:quoted}, which " + why,
        name=name,
        role=role,
        hint=suggestion(name, names),
    )


def _weight(name: Hashable, given: Any) -> float:
    try:
        weight = float(given)
    except (TypeError, ValueError):
        weight = inf
    if not 1e-100 < weight < 1e100:
        raise InputError(
            "bad-column-weight",
            "`column_weights` gives {name:quoted} the weight {weight:quoted}. Make it a positive "
            "number. To give a column no weight, name it in `supplementary`.",
            name=name,
            weight=str(given),
        )
    return weight
