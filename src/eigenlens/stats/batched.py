"""Many small positive definite systems at once, as rows with gaps need them."""

from collections.abc import Iterator

import numpy as np

_BATCH_CELLS = 2**17
_LARGEST_BY_ELIMINATION = 12
_FEWEST_FOR_EACH_UNKNOWN = 8


def batches(rows: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """The rows, in batches that stay in cache at so many cells a row."""
    size = max(1, _BATCH_CELLS // cells)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def solve_each(systems: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The solutions (g, r, m) of m systems (g, g, m), each for r right-hand sides (g, r, m).

    Both arguments are overwritten. LAPACK takes microseconds to set up a call, which is more than
    a tiny system's arithmetic. So those are eliminated side by side, along the last axis.
    """
    size, _, count = systems.shape
    np.einsum("iim->im", systems)[:] *= 1 + 8 * np.finfo(float).eps  # definite despite rounding
    if size > _LARGEST_BY_ELIMINATION or count < _FEWEST_FOR_EACH_UNKNOWN * size:
        solutions = np.linalg.solve(systems.transpose(2, 0, 1), sides.transpose(2, 0, 1))
        return solutions.transpose(1, 2, 0)
    for j in range(size):
        factors = systems[j + 1 :, j, None] / systems[j, j]
        systems[j + 1 :, j + 1 :] -= factors * systems[j, j + 1 :]
        sides[j + 1 :] -= factors * sides[j]
    for j in reversed(range(size)):
        sides[j] /= systems[j, j]
        sides[:j] -= systems[:j, j, None] * sides[j]
    return sides
