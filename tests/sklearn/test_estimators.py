"""The estimators, as a user of scikit-learn's would use them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context, decomposition
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support import exact, latent, planted

from eigenlens.sklearn import PCA, IncrementalPCA, batches

SHARED = ["components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"]
SHARED += ["mean_", "noise_variance_", "n_components_", "n_features_in_"]
BOTH = pytest.mark.parametrize("estimator", [PCA, IncrementalPCA])


@parametrize_with_checks([PCA(), IncrementalPCA()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@BOTH
def test_feature_names_are_checked(estimator):
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("shape", "count"),
    [*(((200, 12), count) for count in (None, 3, 0.8, "mle")), ((15, 40), 4), ((15, 40), 0.5)],
)
def test_it_gives_what_scikit_learn_gives(shape, count, whiten, dtype):
    X, new = latent(*shape, rank=4).astype(dtype), latent(7, shape[1], seed=1).astype(dtype)
    ours, theirs = (
        each(count, whiten=whiten, svd_solver="full") for each in (PCA, decomposition.PCA)
    )
    tolerance = {"atol": 2e-4, "rtol": 2e-4} if dtype is np.float32 else {"atol": 1e-9}
    pairs = [(ours.fit_transform(X), theirs.fit_transform(X))]
    pairs += [(getattr(ours, name), getattr(theirs, name)) for name in [*SHARED, "n_samples_"]]
    pairs += [(ours.transform(new), scores := theirs.transform(new))]
    pairs += [(ours.inverse_transform(scores), theirs.inverse_transform(scores))]
    if not whiten:
        pairs += [(ours.score_samples(new), theirs.score_samples(new))]
        pairs += [(ours.get_precision(), theirs.get_precision())]
    for actual, wanted in pairs:
        assert_allclose(actual, wanted, strict=np.ndim(wanted) > 0, **tolerance)


@BOTH
def test_whitening_leaves_the_covariance_alone(estimator):
    X = latent(100, 5)
    assert_allclose(estimator(whiten=True).fit(X).get_covariance(), np.cov(X.T))


@BOTH
def test_a_component_of_no_variance_whitens_to_zero(estimator):
    model = estimator(whiten=True).fit(latent(8, 20))
    assert_allclose(model.components_ @ model.components_.T, np.eye(8), atol=1e-12)
    scores = model.transform(latent(5, 20, seed=1))
    assert np.all(scores[:, 7] == 0)
    assert np.abs(scores).max() < 100


@BOTH
def test_hard_inputs(estimator):
    assert_allclose(
        estimator().fit(planted(200, [9, 4, 1]) + 1e9).explained_variance_, [9, 4, 1], 1e-6
    )
    whitened = estimator(whiten=True).fit_transform(planted(300, np.logspace(0, -20, 6)))
    assert_allclose(whitened.std(axis=0, ddof=1), 1, rtol=1e-4)
    assert not estimator().fit(np.ones((4, 2))).explained_variance_.any()


@BOTH
def test_columns_named_by_years_are_matched(estimator):
    table = pd.DataFrame(latent(30, 4), columns=range(2001, 2005))
    model = estimator(2).fit(table)
    assert_allclose(model.transform(table.iloc[:, ::-1]), model.transform(table))


@pytest.mark.parametrize("count", [6, 0.9, None])
def test_sparse_input_takes_any_count(count):
    X = np.random.default_rng(0).poisson(0.4, (80, 6))
    assert_allclose(
        PCA(count).fit_transform(sparse.csr_matrix(X)), PCA(count).fit_transform(X), atol=1e-12
    )


@pytest.mark.parametrize("shape", [(300, 10), (30, 80)])
@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("held", [0, 10**6])
def test_partial_fit_is_exact(shape, size, held, monkeypatch):
    monkeypatch.setattr(batches, "BLOCK_CELLS", held)
    X = latent(*shape, mean=1e6)
    model = IncrementalPCA(3)
    for start in range(0, len(X), size):
        model.partial_fit(X[start : start + size])
        if start == 7:
            assert_allclose(model.mean_, X[: 7 + size].mean(axis=0))
            model = pickle.loads(pickle.dumps(model))
    whole = PCA(3).fit(X)
    for name in SHARED:
        assert_allclose(getattr(model, name), getattr(whole, name), atol=1e-8)
    assert_allclose(model.explained_variance_, exact(X, False)[0][:3])
    assert_allclose(model.var_, X.var(axis=0))
    assert model.n_samples_seen_ == len(X)


def test_a_refused_batch_changes_nothing():
    X = latent(40, 4)
    model = IncrementalPCA(2).fit(X[:20])
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X[20:] * np.nan)
    assert_allclose(model.partial_fit(X[20:]).components_, PCA(2).fit(X).components_)


def test_in_a_searched_pipeline_with_frames_out():
    X, y = load_digits(return_X_y=True, as_frame=True)
    steps = make_pipeline(PCA(), RidgeClassifier()).set_output(transform="pandas")
    search = GridSearchCV(steps, {"pca__n_components": [2, 20]}, cv=2).fit(X, y)
    assert search.best_params_ == {"pca__n_components": 20}
    assert search.best_estimator_[0].transform(X).columns[-1] == "pca19"


@BOTH
def test_dask_stays_lazy(estimator):
    X = latent(90, 6)
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(20, 3))
    frame = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(X).add_prefix("x"), 3)
    for data in (lazy, frame):
        assert_allclose(estimator(2).fit_transform(data).compute(), PCA(2).fit_transform(X))


def test_tensors_stay_tensors_under_array_api_dispatch():
    torch = pytest.importorskip("torch")
    X = latent(90, 6)
    with config_context(array_api_dispatch=True):
        model = PCA(2).fit(torch.from_numpy(X))
        assert isinstance(model.components_, torch.Tensor)
        assert_allclose(model.transform(torch.from_numpy(X)).numpy(), PCA(2).fit_transform(X))
