"""A model in scikit-learn's conventions: its attributes' names, shapes, signs and counts."""

from contextlib import nullcontext
from math import lgamma
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.schema import Schema
from eigenlens.data.storage import Floats, Precision, precision, to_host
from eigenlens.data.threads import blas_held
from eigenlens.errors import UnavailableError
from eigenlens.fit.estimate import Specification
from eigenlens.linalg.eigenpairs import SpectrumTail
from eigenlens.linalg.moments import Moments, ratio
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.linalg.scaling import Scaling, scaled
from eigenlens.linalg.signs import signs_of_largest
from eigenlens.model.estimation import Estimation
from eigenlens.model.model import Model, Solver
from eigenlens.options import Options

# The fitted attributes that have the type of the input, and the rest.
ARRAYS = (
    *("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"),
    *("mean_", "noise_variance_"),
)
OTHERS = ("n_components_", "_details")
_TIED = {np.float32: 1e-4, np.float64: 1e-9}  # entries of an axis this close are equal in size


class Details(NamedTuple):
    """What the core found, and scikit-learn has no attribute for."""

    n_rows: int
    deviations: Floats
    spectrum: Floats | None
    tail: SpectrumTail | None
    solver: Solver


def attributes(model: Model, k: int, dtype: Precision) -> dict[str, Any]:
    """For k components, where those beyond the model's own have no variance."""
    assert model.n_rows is not None
    n, model = model.n_rows, model.leading(k)
    variances = model.eigenvalues
    components: Floats = np.empty((k, model.p), dtype)
    components[: model.k] = model.axes.T
    if model.k < k:
        variances = np.pad(variances, (0, k - model.k))
        components[model.k :] = _further_axes(model.axes, k - model.k).T
    others = min(n, model.p) - k
    arrays = {
        "explained_variance_": variances,
        "explained_variance_ratio_": variances / (model.total or 1),
        "singular_values_": np.sqrt(variances * (n - 1)),
        "mean_": model.scaling.means,
    }
    # scikit-learn makes each axis's largest entry positive. Here rounding cannot break a tie.
    components *= signs_of_largest(components.T, _TIED[dtype])[:, None]
    return {name: np.array(each, dtype) for name, each in arrays.items()} | {
        "components_": components,
        "noise_variance_": dtype(model.discarded / others if others > 0 else 0),
        "n_components_": k,
        "_details": Details(
            n, model.scaling.deviations, model.known_spectrum, model.tail, model.route
        ),
    }


def like_components(scores: Floats, axes: Floats, components: Floats) -> Floats:
    """Scores on a model's axes, with the signs and the count of its `components_`."""
    k = min(axes.shape[1], len(components))
    largest = np.arange(k), components[:k].argmax(axis=1)
    result = np.zeros((len(scores), len(components)))
    np.multiply(scores[:, :k], np.sign(axes.T[largest]), out=result[:, :k])
    return result


def score_deviations(estimator: Any) -> Floats:
    """(k,) For as many components as `components_` has now."""
    variances = to_host(estimator.explained_variance_)[: estimator.components_.shape[0]]
    return np.asarray(np.sqrt(variances, dtype=np.float64))


def score_weights(estimator: Any) -> Floats:
    """(p, k) Centred rows times these are the scores."""
    return whitened(estimator, to_host(estimator.components_).T.astype(np.float64, copy=False))


def whitened(estimator: Any, columns: Floats) -> Floats:
    """A column for each component, divided by its deviation if the estimator whitens."""
    if not estimator.whiten:
        return columns
    # Whitening a component below the rounding of the input would only blow up that rounding.
    deviations = score_deviations(estimator)
    rounding = np.finfo(precision(estimator.components_)).eps * deviations.max(initial=0)
    return columns / np.where(deviations > rounding, deviations, np.inf)


def model_from(estimator: Any, names: list[Any] | None) -> Model:
    """The model of a fitted estimator, without its components of no variance."""
    if not hasattr(estimator, "_details") or not score_deviations(estimator).any():
        raise UnavailableError(
            "no-fitted-components",
            "This estimator has no components that it fitted itself. Fit it to rows that vary.",
        )
    n, deviations, spectrum, tail, solver = estimator._details
    eigenvalues = score_deviations(estimator) ** 2
    k, p = np.count_nonzero(eigenvalues), len(deviations)
    total = float(deviations @ deviations)
    max_rank = min(n - 1, int(np.count_nonzero(deviations)))
    fitted = to_host(estimator.explained_variance_).astype(np.float64)
    if spectrum is None and tail is None:  # nothing was discarded
        spectrum = np.pad(fitted, (0, max_rank))[:max_rank]
    return Model(
        options=Options(int(k), scale=False, missing="raise", scores=False),
        schema=Schema(range(p), p) if names is None else Schema(names),
        scaling=scaled(to_host(estimator.mean_).astype(np.float64), deviations, False),
        estimation=Estimation(),
        n_rows=n,
        n_effective=n,
        max_rank=max_rank,
        eigenvalues=eigenvalues[:k],
        axes=to_host(estimator.components_)[:k].T.astype(np.float64, order="C"),
        total=total,
        route=solver,
        known_spectrum=spectrum,
        tail=tail and tail._replace(total=max(1 - float(ratio(eigenvalues.sum(), total)), 0)),
    )


def without_variance(moments: Moments, spec: Specification) -> Model:
    """A model of no components, for rows that are all alike. scikit-learn accepts those."""
    p, n = len(spec.variables), moments.totals.rows
    return Model(
        options=spec.options,
        schema=spec.schema,
        scaling=Scaling(moments.own_mean, np.zeros(p), np.zeros(p)),
        estimation=Estimation(),
        n_rows=n,
        n_effective=n,
        max_rank=0,
        eigenvalues=np.empty(0),
        axes=np.empty((p, 0)),
        total=0,
        route=Solver("none", "float64", "nothing varies", 0),
    )


def _further_axes(axes: Floats, count: int) -> Floats:
    """Orthonormal ones outside these, which any others would do for."""
    extra = np.random.default_rng(0).standard_normal((len(axes), count))
    # The threads of BLAS would still be spinning while ours score the rows.
    with blas_held() if len(axes) <= MAX_MATRIX else nullcontext():
        for _ in range(2):
            extra = np.linalg.qr(extra - axes @ (axes.T @ extra)).Q
    return extra


def minka_count(spectrum: Floats, n: int) -> int:
    """The k in 1..p-1 with the most evidence under probabilistic PCA (Minka, 2000, equation 30)."""
    # The evidence has no units, so neither may the floor under which an eigenvalue counts as zero.
    p, floor, spectrum = len(spectrum), 1e-15, ratio(spectrum, spectrum[0])
    evidence = np.full(p, -np.inf)
    prior = spread = inside = 0.0
    with np.errstate(all="ignore"):
        for k in range(1, p):
            kept, last = spectrum[:k], spectrum[k - 1]
            if last < floor:
                break
            noise, free = max(spectrum[k:].mean(), floor), p * k - k * (k + 1) / 2
            prior += lgamma((p - k + 1) / 2) - np.log(np.pi) * (p - k + 1) / 2 - np.log(2)
            spread += np.log(last - spectrum[k:]).sum()
            inside += np.log(1 / last - 1 / kept[:-1]).sum()
            curvature = spread + inside + (p - k) * np.log(1 / noise - 1 / kept).sum()
            likelihood = -n / 2 * (np.log(kept).sum() + (p - k) * np.log(noise))
            volume = (free + k) / 2 * np.log(2 * np.pi / n)
            evidence[k] = prior + likelihood + volume - curvature / 2
    # Equal eigenvalues make the approximation's curvature vanish, which is no evidence.
    return int(np.argmax(np.nan_to_num(evidence, nan=-np.inf, posinf=-np.inf)))
