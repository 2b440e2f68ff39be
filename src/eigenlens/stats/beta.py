"""Quantiles of the Beta distribution. SciPy has them, but takes a tenth of a second to import."""

import math


def beta_quantile(a: float, b: float, level: float) -> float:
    """The x below which Beta(a, b) has this probability, by bisection on its log-odds."""
    low, high = -700.0, 700.0
    for _ in range(60):
        odds = (low + high) / 2
        x, rest = 1 / (1 + math.exp(-odds)), 1 / (1 + math.exp(odds))
        below = _tail(a, b, x, rest) if x < (a + 1) / (a + b + 2) else 1 - _tail(b, a, rest, x)
        low, high = (odds, high) if below < level else (low, odds)
    return x


def _tail(a: float, b: float, x: float, rest: float) -> float:
    """P(Beta(a, b) < x) for x under the mean, where its continued fraction converges fast."""
    front = a * math.log(x) + b * (math.log1p(-x) if x < 0.5 else math.log(rest))
    front += math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    fraction, c, d = 1.0, 1.0, 0.0
    for step in range(1, 10_000):
        m = step // 2
        term = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term *= x / ((a + step - 1) * (a + step))
        c, d = 1 + term / c, 1 / (1 + term * d)
        fraction *= c * d
        if step % 2 and abs(c * d - 1) < 1e-15:
            break
    return math.exp(front) / (a * fraction)
