"""A few eigenpairs by block Lanczos, with full reorthogonalisation and thick restarts."""

from math import ceil

import numpy as np

from eigenlens.errors import ConvergenceError
from eigenlens.solvers.moments import TRUSTED_SPAN
from eigenlens.solvers.pairs import Eigenpairs, Rest, Wanted
from eigenlens.solvers.scaling import EPSILON
from eigenlens.solvers.side import Side
from eigenlens.sources.storage import Floats, Precision

FIRST_GOAL = 8  # eigenpairs to find before a rule is first asked
_MOST_PASSES = 3000


class TooSlowError(ConvergenceError):
    """Lanczos would now take longer than its budget, which is the cost of a direct route."""


def capacity(goal: int, block: int) -> int:
    """How many vectors the basis holds before a restart."""
    return goal + max(2 * goal, 14 * block)


def least_passes(goal: int, block: int) -> float:
    """What a well-separated spectrum takes."""
    return 2.4 * goal / block + 6


def lanczos(side: Side, wanted: Wanted, dtype: Precision, block: int, budget: float) -> Eigenpairs:
    """The leading eigenpairs, each with a residual of at most `tol` λ, in `budget` passes.

    Eigenvalues too far below the first to be seen beside it are found in further rounds, with the
    earlier ones taken out. In float32 there is one round, and the caller checks its span.
    """
    rng, tol = np.random.default_rng(wanted.seed), wanted.tol
    values, vectors, residual = np.empty(0), np.empty((side.size, 0)), 0.0
    while True:
        run = _Run(side, dtype, block, rng, values, vectors)
        pairs = run.converge(wanted, budget)
        if _may_miss_copies(pairs.values, block, tol):
            block *= 2
            continue
        sound = len(pairs.values)
        if dtype is np.float64:
            top = abs(pairs.values[0])
            floor = min(run.magnitude(top) / TRUSTED_SPAN[np.float64], top / 100)
            null = (16 * EPSILON[np.float64]) ** 2 * wanted.total
            sound = int(np.count_nonzero(pairs.values > max(floor, null)))
        values = np.concatenate([values, pairs.values[:sound]])
        vectors = np.hstack([vectors, run.outside(pairs.vectors[:, :sound])])
        residual = max(residual, *run.residuals[:sound], 0)
        if sound in (0, len(pairs.values)):
            k = wanted.among(values)
            squares = run.beyond(vectors[:, :k], wanted.total - values[:k].sum())
            # The next Ritz value is not converged, and lies a little below its eigenvalue.
            following = values[k] if k < len(values) else min(1.15 * run.following, values[-1])
            rest = Rest(following / wanted.total, squares / wanted.total**2)
            return Eigenpairs(values[:k], vectors[:, :k], None, rest, residual)


def _may_miss_copies(values: Floats, block: int, tol: float) -> bool:
    """A block sees only `block` copies of an eigenvalue. More would displace a smaller kept one."""
    if len(values) <= block:
        return False
    first, last = values[: len(values) - block + 1], values[block - 1 :]
    visible = first > values[0] / TRUSTED_SPAN[np.float64]
    return bool(
        np.any(visible & (last > first * (1 - 4 * tol)) & (values[-1] < last * (1 - tol / 1e3)))
    )


class _Run:
    """A Krylov basis Q, by rows, and the projection T = Q C Q' of the matrix onto it."""

    def __init__(
        self,
        side: Side,
        dtype: Precision,
        block: int,
        rng: np.random.Generator,
        known: Floats,
        found: Floats,
    ) -> None:
        self.side, self.dtype, self.rng = side, dtype, rng
        self.known, self.found = known, found  # the eigenpairs of earlier rounds
        self.block = min(block, side.size)
        self.basis = np.empty((0, side.size), dtype)
        self.projection = np.empty((0, 0))
        self.used = 0
        self.start = self._orthonormal(rng.standard_normal((self.block, side.size), dtype), 1.0)
        self.next = self.start
        self.probe: Floats | None = None
        self.residuals, self.following = np.empty(0), 0.0

    def converge(self, wanted: Wanted, budget: float) -> Eigenpairs:
        size, most, tol = self.side.size, wanted.most - len(self.known), wanted.tol
        goal = min(FIRST_GOAL, most) if wanted.rule else wanted.among(self.known) - len(self.known)
        history: list[tuple[int, float]] = []
        check = 0
        for passes in range(1, _MOST_PASSES):
            room = min(capacity(goal, self.block), size)
            room = size if room + self.block > size else room
            coupling = self._extend(room)
            full = self.used + len(self.next) > room
            if self.used < size and not full and (self.used < goal or passes < check):
                continue
            values, ritz = np.linalg.eigh(self.projection[: self.used, : self.used])
            values, ritz = values[::-1], ritz[:, ::-1]
            k = wanted.among(np.concatenate([self.known, values[:goal]])) - len(self.known)
            needed = min(k + 1, goal) if wanted.rule else k
            residuals = np.linalg.norm(coupling @ ritz[-coupling.shape[1] :, :needed], axis=0)
            behind = float(np.log(np.max(residuals / self._allowed(values, needed, tol)) + 1e-300))
            # A rule that keeps all that it has seen will only keep more as the values rise.
            if wanted.rule and k >= goal < most and (behind <= 0 or self.used >= 3 * goal):
                goal, history = min(max(2 * goal, min(k + 1, 4 * goal)), most), []
                if least_passes(max(goal, k), self.block) > budget + passes:
                    raise TooSlowError
                continue
            if behind <= 0:
                k = max(k, 1)
                rounding = EPSILON[self.dtype] * abs(values[0])
                self.residuals = (residuals[:k] + rounding) / np.maximum(values[:k], 1e-300)
                self.following = float(values[min(k, len(values) - 1)])
                return Eigenpairs(values[:k], self._vectors(ritz[:, :k]))
            history.append((passes, behind))
            remaining = _forecast(history, least_passes(needed, self.block))
            if remaining > budget or passes > 2 * budget:
                raise TooSlowError
            check = passes + int(min(remaining / 2, passes / 2))
            if full:
                self._restart(values, ritz, goal + (room - goal) // 3)
        raise ConvergenceError(
            f"Lanczos did not reach tol={tol:g} in {_MOST_PASSES} passes. "
            'Raise tol, ask for fewer components, or use solver="eigen".'
        )

    def outside(self, vectors: Floats) -> Floats:
        """Without their parts along the eigenvectors of earlier rounds."""
        for _ in range(2 if len(self.known) else 0):
            vectors = vectors - self.found @ (self.found.T @ vectors)
        return vectors

    def _allowed(self, values: Floats, count: int, tol: float) -> Floats:
        """The residual that each pair may have. Its eigenvalue is off by about residual² / gap."""
        top = np.abs(values[:count])
        gap = top - values[min(count + self.block, len(values)) - 1]
        error = top * (tol / 10 if self.dtype is np.float32 else tol / 1000)
        allowed = np.minimum(tol * top, np.maximum(np.sqrt(error * np.maximum(gap, 0)), error))
        rounding = 4 * EPSILON[self.dtype] * self.magnitude(top[0])
        return np.asarray(np.maximum(allowed, rounding + 1e-300))

    def magnitude(self, top: float) -> float:
        """What the rounding of a product scales with, when this round's largest eigenvalue is `top`."""
        return float(np.sqrt(top * self.known[0])) if len(self.known) else top

    def _extend(self, room: int) -> Floats:
        """Add the next block to the basis, in one pass. Returns its coupling to the one after."""
        if room > len(self.basis):
            basis, self.basis = self.basis, np.empty((room, self.side.size), self.dtype)
            self.basis[: self.used] = basis[: self.used]
            self.projection = np.pad(self.projection, (0, room - len(self.projection)))
        new = slice(self.used, self.used + len(self.next))
        self.basis[new], self.used = self.next, new.stop
        product = self.outside(self.side.times(self.outside(self.next.T), self.dtype))
        image = np.array(product.T, self.dtype, order="C")
        if self.probe is None:
            self.probe = image.astype(np.float64)
        basis = self.basis[: self.used]
        weights = image @ basis.T
        self.projection[new, : self.used] = weights
        self.projection[: self.used, new] = weights.T
        image -= weights @ basis
        free = self.side.size - self.used
        if not free:
            self.next = image[:0]
            return np.zeros((1, len(image)))
        spread = image if free >= len(image) else self.rng.standard_normal((free, self.side.size))
        self.next = self._orthonormal(spread, float(np.abs(weights).max()))
        return np.asarray(self.next @ image.T, np.float64)

    def _orthonormal(self, rows: Floats, scale: float) -> Floats:
        """Orthonormal rows outside the basis that span `rows`, with dead directions refilled."""
        basis, rows = self.basis[: self.used], rows.astype(np.float64)
        squares = np.linalg.eigvalsh(gram := rows @ rows.T)
        dead = (EPSILON[self.dtype] * scale) ** 2
        if squares[0] > max(1e-10 * squares[-1], 1e4 * dead):
            rows = np.linalg.inv(np.linalg.cholesky(gram)) @ rows
        else:  # noise at the level of rounding leaves the live directions as they are
            noise = np.sqrt(dead / rows.shape[1]) / 4 or 1
            rows = np.linalg.qr((rows + noise * self.rng.standard_normal(rows.shape)).T).Q.T
        rows = rows.astype(self.dtype, copy=False)
        for _ in range(5):
            overlap = rows @ basis.T
            rows = rows - overlap @ basis
            if np.sum(overlap**2) < 0.25:
                gram = (rows @ rows.T).astype(np.float64)
                return np.linalg.inv(np.linalg.cholesky(gram)).astype(self.dtype) @ rows
            rows = np.linalg.qr(rows.T).Q.T
        raise ConvergenceError('Lanczos ran out of new directions. Use solver="eigen".')

    def _restart(self, values: Floats, ritz: Floats, keep: int) -> None:
        self.basis[:keep] = ritz[:, :keep].T.astype(self.dtype) @ self.basis[: self.used]
        self.projection[:keep, :keep] = np.diag(values[:keep])
        self.used = keep

    def _vectors(self, ritz: Floats) -> Floats:
        vectors = ritz.T.astype(self.dtype) @ self.basis[: self.used]
        return np.asarray(vectors.T, np.float64)

    def beyond(self, vectors: Floats, trace: float) -> float:
        """Σλ² outside these vectors, where Σλ is `trace`: Hutchinson's estimate from the first block.

        The same random vectors estimate Σλ with nearly the same error, which so can be taken out.
        """
        assert self.probe is not None
        rest = self.probe - self.probe @ vectors @ vectors.T
        sums, squares = (
            np.sum(rest * each) * self.side.size / len(rest) for each in (self.start, rest)
        )
        return float(squares * np.clip(trace / sums, 0.5, 2) ** 1.7) if sums > 0 else 0.0


def _forecast(history: list[tuple[int, float]], least: float) -> float:
    """The passes still to come, from how the logarithm of the worst residual has been falling."""
    now, behind = history[-1]
    earlier = [(then, was) for then, was in history if then <= now - max(2, now // 3)]
    if not earlier or now < 0.6 * least:
        return max(least - now, 1)
    then, was = earlier[-1]
    # Convergence speeds up as neighbours are resolved, so the recent rate is a pessimist's.
    return ceil(0.6 * behind / max((was - behind) / (now - then), 0.15))
