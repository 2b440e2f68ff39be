"""A few eigenpairs by block Lanczos, with full reorthogonalisation and thick restarts."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.errors import ConvergenceError
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest, SpectrumTail
from eigenlens.linalg.krylov import Krylov
from eigenlens.linalg.operator import SymmetricOperator
from eigenlens.linalg.rounding import EPS, EPSILON

FIRST_GOAL = 8  # eigenpairs to find before a rule is first asked
FLOAT32_SPAN = 500.0  # λ₁ / λ up to which float32's rounding is sure to be within its tolerance
_FLOAT64_SPAN = 1e7  # and up to which one round in float64 resolves an eigenvalue
_MAX_PASSES = 3000

Budget = Callable[[int], float]
"""From a count of eigenpairs to the passes that cost as much as a direct route."""


class TooSlowError(ConvergenceError):
    """Lanczos would now take longer than its budget."""

    def __init__(self) -> None:
        super().__init__("lanczos-too-slow", "Lanczos would take longer than a direct route.")


def unlimited(goal: int) -> float:
    return inf


def capacity(goal: int, block: int) -> int:
    """How many vectors the basis holds before a restart."""
    return goal + max(2 * goal, 14 * block)


def min_passes(goal: int, block: int) -> float:
    """What a well-separated spectrum takes."""
    return 2.4 * goal / block + 6


def lanczos(
    operator: SymmetricOperator, request: EigenRequest, dtype: Precision, block: int, budget: Budget
) -> Eigenpairs:
    """The leading eigenpairs, each with a residual of at most `tol` λ.

    Eigenvalues too far below the first to be seen beside it are found in further rounds, with the
    earlier ones deflated. In float32 there is one round, and the caller checks its rounding.
    """
    rng = request.generator()
    known, found, residual = np.empty(0), np.empty((operator.size, 0)), 0.0
    leftover = 0.0
    while True:
        search = _Round(operator, request, dtype, known, found, leftover)
        krylov = Krylov(search.matmat, operator.size, block, dtype, rng)
        k, values, coordinates, residuals = search.converge(krylov, budget)
        if _may_miss_copies(values[:k], block, request):
            block *= 2
            continue
        resolved = k if dtype is np.float32 else search.count_resolved(values[:k])
        known = np.concatenate([known, values[:resolved]])
        found = np.hstack([found, search.deflate(krylov.vectors(coordinates[:, :resolved]))])
        rounding = EPSILON[dtype] * search.magnitude(values[0])
        relative = (residuals[:resolved] + rounding) / np.maximum(values[:resolved], 1e-300)
        residual = float(relative.max(initial=residual))
        if resolved in (0, k):
            break
        leftover += float(relative**2 @ values[:resolved])
    count = request.count_kept(known)
    # The next Ritz value has not converged, and lies a little below its eigenvalue.
    following = [*known[count:], min(1.15 * values[min(k, len(values) - 1)], known[-1])][0]
    known, found = known[:count], found[:, :count]
    tail = estimate_tail(krylov, found, max(request.total - known.sum(), 0), following, request)
    return Eigenpairs(known, found, None, tail, residual)


def estimate_tail(
    krylov: Krylov, found: Floats, total: float, largest: float, request: EigenRequest
) -> SpectrumTail:
    squares = krylov.square_sum_beyond(found, total) / request.total**2
    return SpectrumTail(float(total) / request.total, float(largest) / request.total, squares)


def _may_miss_copies(values: Floats, block: int, request: EigenRequest) -> bool:
    """A block sees only `block` copies of an eigenvalue, and its residuals do not show that."""
    if len(values) < block:
        return False
    first, last = values[: len(values) - block + 1], values[block - 1 :]
    agree = (first > values[0] / _FLOAT64_SPAN) & (last > first * (1 - 4 * request.tol))
    if request.rule is None:  # more copies matter only where they would displace a smaller value
        agree &= values[-1] < last * (1 - request.tol / 1e3)
    return bool(agree.any())


@dataclass
class _Round:
    """The search among the eigenpairs that are not yet `known` and `found`."""

    operator: SymmetricOperator
    request: EigenRequest
    dtype: Precision
    known: Floats
    found: Floats
    leftover: float  # the variance that deflating by inexact vectors leaves behind

    def deflate(self, vectors: Floats) -> Floats:
        for _ in range(2 if len(self.known) else 0):
            vectors = vectors - self.found @ (self.found.T @ vectors)
        return vectors

    def matmat(self, vectors: Floats) -> Floats:
        return self.deflate(self.operator.matmat(self.deflate(vectors), self.dtype))

    def magnitude(self, top: float) -> float:
        """What a product's rounding scales with, where this round's largest eigenvalue is `top`."""
        return float(np.sqrt(abs(top) * self.known[0])) if len(self.known) else abs(top)

    def count_resolved(self, values: Floats) -> int:
        """How many stand clear of this round's rounding, and of zero."""
        floor = min(self.magnitude(values[0]) / _FLOAT64_SPAN, abs(values[0]) / 100)
        zero = max((200 * EPS) ** 2 * self.request.total, 100 * self.leftover)
        return int(np.count_nonzero(values > max(floor, zero)))

    def converge(self, krylov: Krylov, budget: Budget) -> tuple[int, Floats, Floats, Floats]:
        """How many are wanted, and `krylov.ritz()` once those have converged."""
        rule = self.request.rule
        block = krylov.block
        max_count = self.request.max_rank - len(self.known)
        goal = min(FIRST_GOAL, max_count) if rule else self._count(np.empty(0))
        history: list[tuple[int, float]] = []
        check = 0
        for passes in range(1, _MAX_PASSES):
            room = capacity(goal, block)
            krylov.extend(min(room, krylov.size))
            whole = krylov.used == krylov.size
            full = krylov.used + block > room and room + block <= krylov.size
            if not (whole or full or (krylov.used >= goal and passes >= check)):
                continue
            values, coordinates, residuals = krylov.ritz()
            goal = max_count if whole and rule else goal
            k = max(self._count(values[:goal]), 1)
            needed = min(k + 1, goal) if rule else k
            log_excess = np.log(
                np.max(residuals[:needed] / self._allowed(values, needed, block)) + 1e-300
            )
            # A rule that keeps all that it has seen will only keep more as the values rise.
            if rule and k >= goal < max_count and (log_excess <= 0 or krylov.used >= 3 * goal):
                if min_passes(k, block) > budget(k) + passes:
                    raise TooSlowError
                goal, history = min(max(2 * goal, min(k + 1, 4 * goal)), max_count), []
                continue
            if log_excess <= 0:
                return k, values, coordinates, residuals
            history.append((passes, log_excess))
            # With no eigenvalue far above the mean, all are crowded, and slow to tell apart.
            crowded = (
                passes > 1
                and not len(self.known)
                and values[0] * max_count < 5 * self.request.total
            )
            remaining = _forecast(history, min_passes(needed, block) + (32 if crowded else 0))
            if max(remaining, passes / 2) > budget(goal):
                raise TooSlowError
            check = passes + int(min(remaining, passes) / 2)
            if full:
                keep = goal + (room - goal) // 3
                krylov.restart(values[:keep], coordinates[:, :keep])
        raise ConvergenceError(
            "lanczos-not-converged",
            "Lanczos did not reach `tol={tol}` in {passes:,} passes. "
            "Raise `tol`, ask for fewer components, or use `solver=eigen`.",
            tol=self.request.tol,
            passes=_MAX_PASSES,
            remedy={"solver": "eigen"},
        )

    def _count(self, values: Floats) -> int:
        return self.request.count_kept(np.concatenate([self.known, values])) - len(self.known)

    def _allowed(self, values: Floats, count: int, block: int) -> Floats:
        """The residual that each pair may have. Its eigenvalue is off by about residual² / gap."""
        top = np.abs(values[:count])
        tol: Floats | float = self.request.tol
        gap = np.maximum(top - values[min(count + block, len(values)) - 1], 0)
        rounding = 4 * EPSILON[self.dtype] * self.magnitude(top[0])
        if self.dtype is np.float32:
            # That much rounding is the worst case, and a spot check will measure the actual. So
            # the pairs that it affects converge further, to leave room for it.
            tol = np.where(top * FLOAT32_SPAN < top[0], tol / 5, tol)
            rounding /= 1000
        error = top * (tol / 10 if self.dtype is np.float32 else tol / 1000)
        allowed = np.minimum(tol * top, np.maximum(np.sqrt(error * gap), error))
        return np.maximum(allowed, rounding + 1e-300)


def _forecast(history: list[tuple[int, float]], minimum: float) -> float:
    """The passes still to come, from how the logarithm of the worst residual has been falling."""
    now, log_excess = history[-1]
    earlier = [(then, was) for then, was in history if then <= now - max(2, now // 3)]
    if not earlier or now < 0.6 * minimum:
        return max(minimum - now, 1)
    then, was = earlier[-1]
    # Convergence speeds up as neighbours are resolved, so the recent rate is a pessimist's.
    return ceil(0.6 * log_excess / max((was - log_excess) / (now - then), 0.15))
