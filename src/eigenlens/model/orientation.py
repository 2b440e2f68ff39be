"""Names, signs and order for components, which the analysis itself leaves arbitrary."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.linalg.moments import ratio
from eigenlens.model.model import Model
from eigenlens.model.supplementary import SupplementaryTables
from eigenlens.names import suggestion


class Orientation(NamedTuple):
    """The new component j is the old one `order[j]`, times `signs[j]`."""

    order: np.ndarray
    signs: Floats

    def of_columns(self, table: Floats) -> Floats:
        return np.ascontiguousarray(table[..., self.order] * self.signs)

    def of_model(self, model: Model) -> Model:
        """Unrotated components are the axes, so those turn too. Their order never changes."""
        if model.rotation is None:
            means = None if model.level_means is None else self.of_columns(model.level_means)
            return replace(model, axes=self.of_columns(model.axes), level_means=means)
        names = model.given_names and tuple(model.given_names[j] for j in self.order)
        return replace(model, rotation=self.of_columns(model.rotation), given_names=names)

    def of_supplementary(self, tables: SupplementaryTables) -> SupplementaryTables:
        signed = ("correlations", "centroids", "v_test")
        turned: dict[str, Any] = {name: self.of_columns(getattr(tables, name)) for name in signed}
        return replace(
            tables,
            **turned,
            eta2=tables.eta2[:, self.order],
            p_values=tables.p_values[:, self.order],
        )


def component_at(model: Model, name: Any, option: str) -> int:
    """The place of a component, by its name or the one that it had before it was renamed."""
    for names in (model.names, model.default_names):
        if name in names:
            return names.index(name)
    raise unknown_component(name, model.names, option)


def unknown_component(name: Any, known: list[str], option: str) -> InputError:
    return InputError(
        "unknown-component",
        "`{option}` names {name:quoted}, which is no component. Choose from {known:list 12}.",
        option=option,
        name=name,
        known=known,
    )


def unknown_target(target: Any, known: list[str]) -> InputError:
    return InputError(
        "unknown-target",
        "`orient` names {target:quoted}, which is no variable, supplementary number or level. "
        "{hint}",
        target=target,
        hint=suggestion(target, known),
    )


def renamed(model: Model, names: Mapping[str, str]) -> Model:
    given = list(model.given_names or [None] * model.k)
    for old, new in names.items():
        if not (isinstance(new, str) and new.strip()):
            raise InputError(
                "bad-component-name",
                "The new name of {old:quoted} must be some text, not {new:quoted}.",
                old=old,
                new=new,
            )
        given[component_at(model, old, "name")] = new
    model = replace(model, given_names=tuple(given))
    every = [*model.names, *(f"PC{j + 1}" for j in range(model.k, model.max_rank))]
    if len(set(every)) < len(every):
        raise InputError(
            "component-names-repeat",
            "Two components would be named {name:quoted}. Give each its own name.",
            name=next(name for name in model.names if every.count(name) > 1),
        )
    return model


def toward_columns(
    model: Model, described: SupplementaryTables | None, targets: Mapping[str, Any]
) -> Orientation:
    """The signs with which each component rises with its target."""
    slopes = _slopes(model, described)
    signs = np.ones(model.k)
    for component, target in targets.items():
        j = component_at(model, component, "orient")
        if str(target) not in slopes:
            raise unknown_target(target, list(slopes))
        if not abs(slope := slopes[str(target)][j]) > 1e-10:
            raise InputError(
                "unrelated-target",
                "{component:quoted} neither rises nor falls with {target:quoted}. Choose a "
                "variable that loads on it.",
                component=component,
                target=target,
            )
        signs[j] = np.sign(slope)
    return Orientation(np.arange(model.k), signs)


def _slopes(model: Model, described: SupplementaryTables | None) -> dict[str, Floats]:
    """For each thing that a component can rise with, numbers whose signs say which do."""
    slopes: dict[str, Floats] = {}
    if described is not None:
        levels = (f"{column}={level}" for column, level in described.levels)
        slopes |= zip(levels, described.v_test, strict=True)
        slopes |= zip(map(str, model.schema.supplementary), described.correlations, strict=True)
    return dict(zip(map(str, model.variables), model.correlations, strict=True)) | slopes


def toward_model(model: Model, other: Model) -> Orientation:
    """The signs, and once rotated the order, that agree best with another model's."""
    likeness = congruence_between(model, other)
    if model.rotation is None:
        mine = theirs = np.arange(min(likeness.shape))
    else:
        theirs, mine = scipy.optimize.linear_sum_assignment(np.abs(likeness.T), maximize=True)
    unmatched = np.setdiff1d(np.arange(model.k), mine)
    signs = np.r_[np.copysign(1.0, likeness[mine, theirs]), np.ones(len(unmatched))]
    return Orientation(np.r_[mine, unmatched], signs)


def congruence_between(model: Model, other: Model) -> Floats:
    """(k, other k) Tucker's coefficients, over the variables that the two have in common."""
    places = {str(name): i for i, name in enumerate(other.variables)}
    common = [
        (i, places[name]) for i, name in enumerate(map(str, model.variables)) if name in places
    ]
    if len(common) < 2:
        raise InputError(
            "no-common-variables",
            "The two fits have {common:count variable} in common, and a comparison needs at least "
            "2. One has {mine:list 3}, and the other {theirs:list 3}. Give them the same names.",
            common=len(common),
            mine=list(model.variables),
            theirs=list(other.variables),
        )
    mine, theirs = np.transpose(common)
    return tucker_congruence(model.loadings[mine], other.loadings[theirs])


def tucker_congruence(first: Floats, second: Floats) -> Floats:
    """The cosine between each column of (..., p, k) loadings and each of (..., p, m) others."""
    a, b = (ratio(x, np.linalg.norm(x, axis=-2, keepdims=True)) for x in (first, second))
    return np.asarray(a.mT @ b)
