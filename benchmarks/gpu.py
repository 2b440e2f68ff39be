"""PyTorch tensors on a CUDA card. Without one it runs small, on the CPU, and says so."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.fitting import by_pca
from benchmarks.timing import RIGHT, Race


def gpu():
    import torch
    from sklearn import config_context
    from sklearn.decomposition import PCA

    cuda = torch.cuda.is_available()
    where = torch.cuda.get_device_name() if cuda else "the CPU, for want of a card"

    def array_api(X, k, solver):
        with config_context(array_api_dispatch=True):
            model = PCA(k, svd_solver=solver, power_iteration_normalizer="QR", random_state=0)
            return model.fit(X).explained_variance_.cpu().numpy()

    def low_rank(X, k, passes):
        torch.manual_seed(0)
        return (torch.pca_lowrank(X, 2 * k, niter=passes)[1][:k] ** 2 / (len(X) - 1)).cpu().numpy()

    def covariance(X, k):
        return torch.linalg.eigh(torch.cov(X.T)).eigenvalues.flip(0)[:k].cpu().numpy()

    def bare(X):
        (X.T @ X)[0, 0].item()

    for name, n, p, k, target in (
        ("Square", 100_000, 20_000, 20, 2),
        ("Tall", 4_000_000, 768, 64, None),
    ):
        host = data.dense(n if cuda else n // 20, p if cuda else min(p, 3000), np.float32)
        X, truth = torch.from_numpy(host).to("cuda" if cuda else "cpu"), data.exact(host, k)
        right = (i for i in range(1, 50) if np.abs(low_rank(X, k, i) / truth - 1).max() < RIGHT)
        passes = next(right, 50)
        rivals = {
            "scikit-learn, covariance_eigh": partial(array_api, X, k, "covariance_eigh"),
            "scikit-learn, randomized": partial(array_api, X, k, "randomized"),
            f"torch.pca_lowrank, {passes} rounds": partial(low_rank, X, k, passes),
            "torch.linalg.eigh": partial(covariance, X, k),
        }
        title = f"{name} tensor: {len(host):,} x {host.shape[1]:,} float32, k {k}, on {where}"
        ours = {"pca": partial(by_pca, X, k)}
        yield Race(title, target, ours, rivals, truth)
        if name == "Tall":
            yield Race(
                f"{title}, beside a bare product", 0.9, ours, {"X.T @ X": partial(bare, X)}, truth
            )


CASES = [gpu]
