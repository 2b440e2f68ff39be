"""A model in scikit-learn's conventions: its attributes' names, shapes, signs and counts."""

from math import lgamma
from typing import Any

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.fit.estimate import Specification
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.scaling import Scaling
from eigenlens.model.estimation import Estimation
from eigenlens.model.model import Model, Solver


def attributes(model: Model, k: int) -> dict[str, Any]:
    """For k components, where those beyond the model's own have no variance."""
    assert model.n_rows is not None
    n, model = model.n_rows, model.leading(k)
    variances, axes = model.eigenvalues, model.axes
    if model.k < k:
        variances, axes = np.pad(variances, (0, k - model.k)), _completed(axes, k)
    components = np.array(axes.T, order="C")
    components *= np.sign(components[np.arange(k), np.abs(components).argmax(axis=1)])[:, None]
    others = min(n, model.p) - k
    return {
        "n_components_": k,
        "components_": components,
        "explained_variance_": variances.copy(),
        "explained_variance_ratio_": variances / (model.total or 1),
        "singular_values_": np.sqrt(variances * (n - 1)),
        "mean_": model.scaling.means.copy(),
        "noise_variance_": np.float64(model.discarded / others if others > 0 else 0),
    }


def without_variance(moments: Moments, spec: Specification) -> Model:
    """A model of no components, for rows that are all alike. scikit-learn accepts those."""
    p = len(spec.variables)
    means = moments.mean * (1 if moments.unit is None else moments.unit)
    flat, n = Scaling(means, np.zeros(p), np.zeros(p)), moments.totals.rows
    route = Solver("none", "float64", "nothing varies", 0)
    return Model(
        spec.options,
        spec.schema,
        flat,
        Estimation(),
        n,
        n,
        0,
        np.empty(0),
        np.empty((p, 0)),
        0,
        route,
    )


def _completed(axes: Floats, k: int) -> Floats:
    """With further orthonormal axes, which any others would do for."""
    extra = np.random.default_rng(0).standard_normal((len(axes), k - axes.shape[1]))
    for _ in range(2):
        extra = np.linalg.qr(extra - axes @ (axes.T @ extra)).Q
    return np.hstack([axes, extra])


def minka_count(spectrum: Floats, n: int) -> int:
    """The k in 1..p-1 with the most evidence under probabilistic PCA (Minka, 2000, equation 30)."""
    p, floor = len(spectrum), 1e-15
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
