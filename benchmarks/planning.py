"""Whether the plan's choice of route is near the best, over shapes, counts and spectra."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.fitting import by_pca
from benchmarks.timing import Race


def plan():
    """The peers are our own routes, forced. A ratio of 0.8 is 25% behind the best."""
    for n, p in ((10_000, 1100), (10_000, 2500), (4000, 4000), (1500, 10_000)):
        for spectrum, dtype in (
            ("decaying", np.float64),
            ("flat", np.float32),
            ("steep", np.float64),
        ):
            X = data.dense(n, p, dtype, spectrum)
            for k in (3, 15, 100, 0.3 if spectrum == "flat" else 0.6):
                yield _race(f"{n:,} x {p:,} {X.dtype}, {spectrum}", X, k)
    for filled in (0.005, 0.05):
        X = data.counts(30_000, 2500, filled)
        for k in (5, 100):
            yield _race(f"30,000 x 2,500 sparse, {filled:.1%} filled", X, k)


def _race(title, X, k):
    slow = isinstance(k, float) and "flat" in title  # hundreds of components: not Lanczos's job
    routes = ["eigen"] if slow else ["eigen", "lanczos"]
    forced = {route: partial(by_pca, X, k, solver=route) for route in routes}
    return Race(f"Plan: {title}, k {k}", 0.8, {"auto": partial(by_pca, X, k)}, forced)


CASES = [plan]
