"""Dask arrays, on the threaded scheduler and on worker processes of this machine."""

import pickle
from functools import partial

import numpy as np

from benchmarks import data, peers
from benchmarks.fitting import by_estimator, by_pca
from benchmarks.timing import Race
from eigenlens.data.source import Block
from eigenlens.linalg.measure import measure


def dask():
    import dask.array as da
    from distributed import Client, wait

    X = data.dense(2_000_000, 100)
    truth, lazy = data.exact(X, 10), da.from_array(X, chunks=(100_000, -1), name=False)
    sent = len(pickle.dumps(measure(Block(X[:100_000], range(100)), np.float64, True, False)))

    def race(where, array):
        calls = {"pca": partial(by_pca, array, 10), "estimator": partial(by_estimator, array, 10)}
        rivals = {f"dask-ml, {s}": partial(peers.dask_ml, array, 10, s) for s in ("full", "auto")}
        note = f"A partition of {X[:100_000].nbytes:,} bytes sends {sent:,}."
        title = f"Dask array: 2,000,000 x 100 in 20 partitions, k 10, {where}"
        return Race(title, 20, calls, rivals, truth, notes=[note])

    yield race("threads", lazy)
    for workers in (1, 2):
        with Client(n_workers=workers, threads_per_worker=1, dashboard_address=None) as client:
            parts = client.scatter(np.split(X, 20), hash=False)
            held = da.concatenate(
                [da.from_delayed(part, (100_000, 100), X.dtype) for part in parts]
            )
            wait(held := held.persist())
            yield race(f"{workers} worker{'s' * (workers > 1)}", held)


CASES = [dask]
