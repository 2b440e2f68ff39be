"""Rotation of loadings towards simple structure.

A criterion is a function of the squared pattern S. All are minimised by one quasi-Newton method
that steps from M to M(I + X), so that a step X means the same at every M, and its curvature is
close to diagonal. Every array has a leading axis of independent problems: tables times starts.
"""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np

from eigenlens.data.threads import in_order, thread_count
from eigenlens.errors import ConvergenceError, InputError
from eigenlens.names import suggestion
from eigenlens.stats.descent import Point, minimise

# Squared patterns (b, p, k) to the criterion's values (b,) and its derivatives in them (b, p, k).
Criterion = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_ROUGH, _FINE = 1e-5, 1e-11  # gradients, relative to the curvature: to rank starts; to finish
_RACED_COMPONENTS = 12
_HEATS = ((6e-3, 9), (1e-3, 5), (1e-4, 3))  # a tolerance, and how many starts then go on
_BATCH_CELLS = 2**17
_THREADED_BYTES = 2**19  # on fewer, threads only wait for each other


def rotate(
    loadings: np.ndarray,
    method: str,
    *,
    normalize: bool = True,
    seed: int = 0,
    starts: int | None = None,
) -> np.ndarray:
    """M (..., k, k) such that `loadings` (..., p, k) @ M is the pattern, and Φ = inv(M'M).

    `normalize` is Kaiser's: rows have unit length while they rotate. The best of `starts` is
    kept: the identity and then random ones, by default 30 in all, falling to 5 on large tables.
    """
    tables = _moderate(loadings.reshape(-1, *loadings.shape[-2:]))
    lengths = np.linalg.norm(tables, axis=2, keepdims=True)
    # A row of zeros or of rounding errors has no direction, and must not count as a variable.
    loaded = lengths > 1e-14 * lengths.max(axis=1, keepdims=True)
    rotating = tables / np.where(loaded, lengths, 1) if normalize else tables
    rotating = rotating.compress(loaded.any(axis=(0, 2)), axis=1)
    _, p, k = rotating.shape
    criterion, oblique = _criterion(method, p, k)
    origins = _origins(k, starts or int(np.clip(_BATCH_CELLS // (p * k), 5, 30)), seed)

    starts_of_tables = np.broadcast_to(origins, (len(tables), *origins.shape))
    found, values = _best_minima(criterion, oblique, rotating, starts_of_tables)
    if np.isinf(values).any():
        raise ConvergenceError(
            "rotation-unconverged",
            "The {method} rotation of {k} components did not converge. "
            "Keep fewer components, or choose another rotation.",
            method=method,
            k=k,
        )
    rotation = _promax(tables, found) if method == "promax" else found
    return rotation.reshape(*loadings.shape[:-2], k, k)


def _best_minima(
    criterion: Criterion, oblique: bool, tables: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For tables (t, p, k) and their starts (t, s, k, k), the best rotation of each and its value.

    Many components have many local minima that are slow to reach. There the starts race in
    float32, and only the leaders go on: successive halving.
    """
    at = partial(_point, criterion, oblique)
    if tables.shape[2] >= _RACED_COMPONENTS and found.shape[1] > _HEATS[-1][1]:
        single, found = tables.astype(np.float32), found.astype(np.float32)
        for tol, leaders in _HEATS:
            found, _ = _leaders(at, single, found, tol, leaders)
        found = found.astype(np.float64)
        found = found if oblique else _orthogonal(found)
    if found.shape[1] > 1:
        found, _ = _leaders(at, tables, found, _ROUGH, 1)
    found, values = _leaders(at, tables, found, _FINE, 1)
    return found[:, 0], values[:, 0]


def _leaders(
    at: Callable[..., Point], tables: np.ndarray, starts: np.ndarray, tol: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Descend from each start to this tolerance, and keep the `count` best of each table."""
    (t, p, k), s = tables.shape, starts.shape[1]
    found, values = starts.reshape(-1, k, k).copy(), np.empty(t * s)

    def run(batch: np.ndarray) -> None:
        found[batch], values[batch] = minimise(at, tables[batch // s], found[batch], tol)

    cells = t * s * p * k
    if cells * tables.itemsize < _THREADED_BYTES or t * s == 1:
        run(np.arange(t * s))
    else:
        batches = min(max(ceil(cells / _BATCH_CELLS), thread_count()), t * s)
        list(in_order(run, np.array_split(np.arange(t * s), batches)))
    ranked = values.reshape(t, s).copy()
    if count > 1:  # the first start is the one that other programs take, so it is never dropped
        ranked[:, 0] = -np.inf
    best = np.argsort(ranked, kind="stable")[:, :count] + s * np.arange(t)[:, None]
    return found[best], values[best]


def _criterion(method: str, p: int, k: int) -> tuple[Criterion, bool]:
    """A method's criterion, and whether it is minimised over oblique rotations."""
    criteria: dict[str, tuple[Criterion, bool]] = {
        "varimax": (partial(_crawford_ferguson, 1 / p), False),
        "quartimax": (partial(_crawford_ferguson, 0.0), False),
        "equamax": (partial(_crawford_ferguson, k / (2 * p)), False),
        "promax": (partial(_crawford_ferguson, 1 / p), False),
        "oblimin": (partial(_crawford_ferguson, 0.0), True),
        "geomin": (_geomin, True),
    }
    if method not in criteria:
        raise InputError(
            "unknown-rotation",
            "There is no rotation {method:quoted}. {hint}",
            method=method,
            hint=suggestion(method, criteria),
        )
    return criteria[method]


def _crawford_ferguson(kappa: float, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Half the sum of products of two squares: in a row times 1 - κ, in a column times κ."""
    b, p, k = squares.shape
    slopes = squares @ ((1 - kappa) - np.eye(k, dtype=squares.dtype))
    if kappa:
        slopes += np.full((1, p), kappa, squares.dtype) @ squares
    return np.vecdot(squares.reshape(b, -1), slopes.reshape(b, -1)) / 2, slopes


def _geomin(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum over rows of the geometric mean of S + 0.01."""
    k = squares.shape[-1]
    raised = squares + 0.01
    means = np.exp(np.log(raised) @ np.full((k, 1), 1 / k, squares.dtype))
    return means.sum(axis=(1, 2)), np.divide(means / k, raised, out=raised)


def _promax(loadings: np.ndarray, varimax: np.ndarray) -> np.ndarray:
    """The least-squares step from varimax loadings A towards sign(A)·A⁴."""
    pattern = loadings @ varimax
    peaks = np.abs(pattern).max(axis=1, keepdims=True)
    unit = pattern / peaks  # a column's scale cancels, and its fourth power could underflow
    q, r = np.linalg.qr(unit)
    fit = np.linalg.solve(r, q.mT @ (unit * np.abs(unit) ** 3))
    if (np.linalg.cond(fit) > 1e6).any():
        raise ConvergenceError(
            "promax-merges",
            "Promax merges some components into one, as a few variables dwarf the rest. "
            "Standardise the variables, keep fewer components, or choose another rotation.",
        )
    lengths = np.linalg.norm(np.linalg.inv(fit) * peaks, axis=2)
    return varimax @ (fit / peaks.mT * lengths[:, None, :])


def _moderate(tables: np.ndarray) -> np.ndarray:
    """Each table rescaled, if need be, so that its largest loading is from 0.1 to 3.

    Only geomin can tell: further out its 0.01 is all that it sees, or smooths it so little that
    rounding decides which of its many minima is found.
    """
    peaks = np.abs(tables).max(axis=(1, 2), keepdims=True)
    return tables / np.where(peaks > 0, peaks, 1) * np.clip(peaks, 0.1, 3)


def _origins(k: int, count: int, seed: int) -> np.ndarray:
    """Orthogonal starts. The identity is nudged, as symmetric loadings make it stationary."""
    noise = np.random.default_rng(seed).standard_normal((count, k, k))
    noise[0] = np.eye(k) + 1e-3 * noise[0]
    return _orthogonal(noise)


def _orthogonal(matrices: np.ndarray) -> np.ndarray:
    """By Gram and Schmidt, which leaves a matrix that is orthogonal as it is."""
    q, r = np.linalg.qr(matrices)
    return q * np.sign(r.diagonal(axis1=-2, axis2=-1))[..., None, :]


def _point(
    criterion: Criterion, oblique: bool, tables: np.ndarray, origin: np.ndarray, step: np.ndarray
) -> Point:
    """Where a step leads: the valid rotation next to origin @ (I + step)."""
    b, k, _ = origin.shape
    step, identity = step.reshape(b, k, k), np.eye(k, dtype=origin.dtype)
    if oblique:
        rotation = origin + origin @ step
        inverse = np.linalg.inv(rotation)
        lengths = np.sqrt(np.vecdot(inverse, inverse))
        rotation *= lengths[:, None, :]
        inverse /= lengths[:, :, None]
    else:
        rotation = origin @ np.linalg.solve(identity - step / 2, identity + step / 2)

    pattern = tables @ rotation
    squares = pattern * pattern
    value, slopes = criterion(squares)
    # The curvature leaves out the criterion's second derivative in S, which the secants learn.
    curvature = squares.mT @ slopes
    gradient = pattern.mT @ np.multiply(pattern, slopes, out=slopes)
    own = curvature.diagonal(axis1=1, axis2=2)[:, :, None]
    if oblique:
        gradient -= own * (inverse @ inverse.mT)
        curvature = curvature + own
    else:
        gradient = gradient - gradient.mT
        # Between columns that are alike, the part left out is all there is: S'S stands in for it.
        curvature = np.abs(curvature - own + (curvature - own).mT) + squares.mT @ squares
    gradient = (gradient * (1 - identity)).reshape(b, -1)
    return Point(rotation, value, gradient, curvature.reshape(b, -1))


def rotated_variances(eigenvalues: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """diag(Φ P'P) for the pattern P = LM: the sums of squared loadings, if M is orthogonal.

    On unscaled data an oblique rotation can make some negative. Then all are those of the nearest
    orthogonal rotation, diag(Φ^½ P'P Φ^½), which have the same sum.
    """
    usual = (np.linalg.inv(rotation) * rotation.T) @ eigenvalues
    if usual.min() > 0:
        return np.asarray(usual)
    left, _, right = np.linalg.svd(rotation)
    return np.asarray(eigenvalues @ (left @ right) ** 2)
