"""Dask arrays, on the threaded scheduler and on worker processes of this machine."""

import pickle
from functools import partial

import numpy as np
from scipy import sparse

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
        rivals = {"scanpy, covariance_eigh": partial(peers.scanpy, array, 10)}
        note = f"A partition of {X[:100_000].nbytes:,} bytes sends {sent:,}."
        title = f"Dask array: 2,000,000 x 100 in 20 partitions, k 10, {where}"
        return Race(title, 4, calls, rivals, truth, notes=[note])

    yield race("threads", lazy)
    for workers in (1, 2):
        with Client(n_workers=workers, threads_per_worker=1, dashboard_address=None) as client:
            parts = client.scatter(np.split(X, 20), hash=False)
            held = da.concatenate(
                [da.from_delayed(part, (100_000, 100), X.dtype) for part in parts]
            )
            wait(held := held.persist())
            yield race(f"{workers} worker{'s' * (workers > 1)}", held)


def dask_sparse():
    import dask.array as da

    X = data.counts(100_000, 2000)
    lazy = da.from_array(sparse.csr_matrix(X), chunks=(10_000, -1), name=False, asarray=False)
    calls = {"pca": partial(by_pca, lazy, 50), "estimator": partial(by_estimator, lazy, 50)}
    rivals = {"scanpy, covariance_eigh": partial(peers.scanpy, lazy, 50)}
    title = "Dask, sparse blocks: 100,000 x 2,000 in 10 partitions, 5% filled, k 50, threads"
    yield Race(title, 8, calls, rivals, data.exact(X, 50))


CASES = [dask, dask_sparse]
