"""Limited-memory BFGS over rotations, for a stack of independent problems at once."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MOST_STEPS = 10_000  # equamax on smooth curves lies in a valley that takes thousands
_PATIENCE = 250


class Point(NamedTuple):
    """Rotations (b, k, k), with the criterion (b,) and its derivatives in a step (b, k²)."""

    rotation: np.ndarray
    value: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray


def minimise(
    at: Callable[..., Point], tables: np.ndarray, origins: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rotations reached, and their values (infinite if not converged).

    `at(tables, rotations, steps)` is where the steps lead.
    """
    rotations, values = origins.copy(), np.full(len(origins), np.inf)
    active, values_before = np.arange(len(origins)), values.copy()
    here = at(tables, origins, np.zeros_like(origins))
    scale = np.maximum(here.curvature.max(axis=1), here.value / tables.shape[1])
    secants = _Secants(len(origins), origins[0].size, tables.dtype)
    rounding = 1e-13 if tables.dtype == np.float64 else 1e-6
    for taken in range(_MOST_STEPS):
        steepest = np.abs(here.gradient).max(axis=1)
        done = steepest <= tol * scale
        if taken % _PATIENCE == 0:  # a valley may be so flat that the value no longer tells
            done |= (values_before[active] - here.value < 1e-13 * here.value) & (
                steepest < 1e-7 * scale
            )
            values_before[active] = here.value
        if done.any():
            rotations[active[done]], values[active[done]] = here.rotation[done], here.value[done]
            if done.all():
                break
            going = ~done
            active, tables, scale, steepest = (x[going] for x in (active, tables, scale, steepest))
            here = Point(*(part[going] for part in here))
            secants.keep(going)

        # Levenberg's damping: or else the flattest directions would use up the whole step.
        step = secants.direction(here.gradient, here.curvature + steepest[:, None])
        step /= np.maximum(1, 2 * np.abs(step).max(axis=1, keepdims=True))
        there = at(tables, here.rotation, step)
        # Near the optimum the gradient still guides, when the value changes only by rounding.
        ceiling = here.value + rounding * (here.value + scale)
        for _ in range(30):
            if not len(worse := np.flatnonzero(there.value > ceiling)):
                break
            step[worse] /= 3
            nearer = at(tables[worse], here.rotation[worse], step[worse])
            for whole, part in zip(there, nearer, strict=True):
                whole[worse] = part

        change = there.gradient - here.gradient
        # Powell's damping: where the slope hardly eases, as by a saddle, the next step is longer.
        descent = -np.vecdot(step, here.gradient)
        change -= np.maximum(0.2 - np.vecdot(step, change) / descent, 0)[:, None] * here.gradient
        # Slow progress means a narrow valley, which needs a longer memory.
        secants.add(step, change, min(9 + taken // 8, 100))
        here = there
    return rotations, values


class _Secants:
    """Past steps S and the changes of gradient Y over them, each (b, memory, k²).

    In the compact form of Byrd, Nocedal and Schnabel, with R the products s'y of each step with
    its own change and the later ones, a direction takes four products however long the memory.
    """

    def __init__(self, b: int, size: int, dtype: np.dtype) -> None:
        self.steps, self.changes = np.zeros((2, b, 0, size), dtype)
        self.inverse = np.zeros((b, 0, 0), dtype)  # of R
        self.slots: deque[int] = deque()  # oldest first

    def keep(self, going: np.ndarray) -> None:
        self.steps, self.changes = self.steps[going], self.changes[going]
        self.inverse = self.inverse[going]

    def add(self, step: np.ndarray, change: np.ndarray, memory: int) -> None:
        if (slot := len(self.slots)) >= memory:
            slot = self.slots.popleft()
        elif slot == self.steps.shape[1]:
            none, more = (0, 0), (0, max(slot // 3, 9 - slot, 3))
            self.steps = np.pad(self.steps, (none, more, none))
            self.changes = np.pad(self.changes, (none, more, none))
            self.inverse = np.pad(self.inverse, (none, more, more))
        self.slots.append(slot)
        self.steps[:, slot], self.changes[:, slot] = step, change
        self.inverse[:, slot] = self.inverse[:, :, slot] = 0
        products = self.steps @ change[:, :, None]
        self.inverse[:, :, slot] = -(self.inverse @ products)[:, :, 0] / products[:, slot]
        self.inverse[:, slot, slot] = 1 / products[:, slot, 0]

    def direction(self, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """The quasi-Newton step, around a diagonal curvature."""
        step = -gradient[:, :, None]
        shares = self.inverse @ (self.steps @ step)
        step = (step - self.changes.mT @ shares) / curvature[:, :, None]
        own = self.inverse.diagonal(axis1=1, axis2=2)[:, :, None]
        wanting = shares / np.where(own, own, 1) - self.changes @ step
        return (step + self.steps.mT @ (self.inverse.mT @ wanting))[:, :, 0]
