"""Parallel analysis for fitted categories: the eigenvalues of columns that are independent.

Normal noise will not do. A category's indicators are uncorrelated among themselves once their sum
is taken out, and two rare levels that meet in one row by chance make a large eigenvalue.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.prepare.preparation import Preparation

MOST_VARIABLES = 1000  # each draw decomposes a matrix of this size
_DRAWS, _FEWEST_DRAWS = 199, 19
_WORK = 2e8  # the sum over the draws of the matrix's size cubed, beyond which there are fewer
_DRAWN_ROWS = 500  # up to this many, or five to a variable, rows are drawn, and else their counts


def noise_shares(preparation: Preparation, n: float, count: int, seed: int) -> Floats:
    """The 95th percentile of each of the first eigenvalues, as a share of the total variance."""
    shares = tuple(tuple(category.shares.tolist()) for category in preparation.categories)
    answered = [category.answered for category in preparation.categories]
    weights = np.r_[np.ones(preparation.n_numbers), answered]
    if preparation.column_weights is not None:
        weights = weights * preparation.column_weights
    limits = _limits(preparation.n_numbers, shares, tuple(weights.tolist()), round(n), seed)
    return np.pad(limits, (0, max(count - len(limits), 0)))[:count]


@lru_cache(maxsize=8)
def _limits(
    n_numbers: int,
    shares: tuple[tuple[float, ...], ...],
    weights: tuple[float, ...],
    n: int,
    seed: int,
) -> Floats:
    rng, levels = np.random.default_rng(seed), [np.array(each) for each in shares]
    sizes = [1] * n_numbers + [len(each) for each in levels]
    roots, p = np.repeat(np.sqrt(weights), sizes), sum(sizes)
    # With 20j - 1 draws, the j-th largest is passed by one more such draw exactly 1 time in 20.
    rank = int(np.clip(_WORK / p**3, _FEWEST_DRAWS, _DRAWS) + 1) // 20
    draw = _from_rows if n <= max(_DRAWN_ROWS, 5 * p) else _from_counts
    matrices = draw(n_numbers, levels, n, rng)
    spectra = []
    for _ in range(20 * rank - 1):
        spectra.append(np.linalg.eigvalsh(next(matrices) * roots * roots[:, None])[::-1])
    total = np.dot(weights, [1] * n_numbers + [len(each) - 1 for each in levels])
    return np.asarray(np.sort(spectra, axis=0)[-rank] / total)


def _from_rows(
    n_numbers: int, levels: Sequence[Floats], n: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Matrices of tables whose categories are shuffled, each by itself, beside normal numbers."""
    counts = [np.maximum(np.round(each * n), 1).astype(int) for each in levels]
    starts = np.cumsum([n_numbers, *map(len, levels)])
    # Rare levels go first, so that cutting a column to n rows loses none of them.
    orders = [np.argsort(each) for each in counts]
    places = np.stack(
        [
            np.resize(np.repeat(order, each[order])[::-1][-n:], n) + start
            for order, each, start in zip(orders, counts, starts[:-1], strict=True)
        ]
    )
    means = np.bincount(places.ravel(), minlength=starts[-1]) / n
    sizes = np.sqrt(np.maximum(means, 1 / n))
    while True:
        table = np.zeros((n, starts[-1]))
        table[np.arange(n), rng.permuted(places, axis=1)] = 1
        table = (table - means) / sizes
        numbers = rng.standard_normal((n, n_numbers))
        table[:, :n_numbers] = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
        yield table.T @ table / n


def _from_counts(
    n_numbers: int, levels: Sequence[Floats], n: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """The same for many rows, where each pair of levels meets a Poisson number of times."""
    shares = np.concatenate([np.ones(n_numbers), *levels])
    column = np.repeat(np.arange(n_numbers + len(levels)), [1] * n_numbers + [*map(len, levels)])
    same_column = column == column[:, None]
    roots = np.sqrt(shares) * (column >= n_numbers)
    centring = np.eye(len(shares)) - np.outer(roots, roots) * same_column
    above = np.nonzero(np.triu(~same_column))
    expected = n * shares[above[0]] * shares[above[1]]
    with_number = above[0] < n_numbers
    while True:
        residuals = (rng.poisson(expected) - expected) / np.sqrt(expected)
        residuals[with_number] = rng.standard_normal(np.count_nonzero(with_number))
        noise = np.zeros_like(centring)
        noise[above] = residuals / np.sqrt(n)
        noise = centring @ (noise + noise.T) @ centring
        # Products of rows are not independent of each other, which widens the spectrum from
        # 1 + 2√(p/n) to (1 + √(p/n))². The square of the noise makes up for that.
        yield centring + noise + noise @ noise / 4
