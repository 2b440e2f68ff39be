"""The estimators, as a user of scikit-learn's would use them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context, decomposition
from sklearn.datasets import load_digits
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support import exact, latent, planted

import eigenlens as el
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


@BOTH
def test_masked_cells_are_refused_as_nan_is(estimator):
    X = np.ma.array(latent(30, 4), mask=False)
    assert_allclose(estimator().fit(X).components_, estimator().fit(X.data).components_)
    X.data[3, 1], X.mask[3, 1] = 1e20, True
    with pytest.raises(ValueError, match="NaN"):
        estimator().fit(X)
    with pytest.raises(ValueError, match="NaN"):
        estimator().fit(X[10:]).transform(X)


@BOTH
def test_a_component_under_the_rounding_of_the_input_whitens_to_zero(estimator):
    X = np.random.default_rng(0).normal(0, [0.05] * 7 + [4e-9], (600, 8)).astype(np.float32)
    model, new = estimator(whiten=True).fit(X[:500]), X[500:]
    scores = model.transform(new)
    assert np.all(scores[:, -1] == 0)
    assert_allclose(model.transform(new.astype(np.float16)), scores, atol=0.01)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_minkas_count_has_no_units(unit):
    X = np.random.default_rng(0).standard_normal((200, 5))
    assert PCA("mle").fit(np.c_[X, X.sum(axis=1)] * unit).n_components_ == 5


@BOTH
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_order_of_the_rows_flips_no_sign(estimator, dtype):
    X, rng = StandardScaler().fit_transform(latent(200, 2)).astype(dtype), np.random.default_rng(0)
    for _ in range(10):
        assert np.all(estimator().fit(rng.permutation(X)).components_[:, 0] > 0)


@BOTH
def test_no_column_or_row_is_given_a_role(estimator):
    table = pd.DataFrame(latent(60, 3), columns=["a", "b", "weight"])
    table = table.assign(ID=np.arange(60), zip=np.resize([10001, 94110], 60), code=-999.0)
    table.loc["Total"] = table.sum()
    ours, theirs = estimator(3).fit(table), decomposition.PCA(3).fit(table)
    assert_allclose(ours.transform(table), theirs.transform(table), atol=1e-6)


@BOTH
@pytest.mark.parametrize("whiten", [False, True])
def test_components_may_be_cut_or_set_by_hand(estimator, whiten):
    X = latent(50, 6)
    model = estimator(4, whiten=whiten).fit(X)
    wanted = model.transform(X)[:, :2]
    model.components_ = model.components_[:2]
    assert_allclose(model.transform(X), wanted)
    assert model.inverse_transform(wanted).shape == X.shape
    assert_allclose(model.as_result().eigenvalues, model.explained_variance_[:2])

    by_hand = estimator(whiten=whiten)
    by_hand.components_, by_hand.mean_ = model.components_, model.mean_
    if whiten:
        by_hand.explained_variance_ = model.explained_variance_[:2]
    assert_allclose(by_hand.transform(X), wanted)
    with pytest.raises(ValueError, match="X has 5 features"):
        by_hand.transform(X[:, :5])


@BOTH
def test_a_pickle_knows_the_version_of_scikit_learn(estimator):
    state = estimator(2).fit(latent(20, 4)).__getstate__()
    assert state["_sklearn_version"] == sklearn.__version__
    with pytest.warns(InconsistentVersionWarning):
        estimator().__setstate__(state | {"_sklearn_version": "1.0"})


@BOTH
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("whiten", [False, True])
def test_a_pipeline_converts_to_onnx(estimator, whiten, dtype):
    to_onnx = pytest.importorskip("skl2onnx").to_onnx
    evaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator
    X = latent(50, 6).astype(dtype)
    steps = make_pipeline(StandardScaler(), estimator(3, whiten=whiten), StandardScaler()).fit(X)
    (scores,) = evaluator(to_onnx(steps, X[:1])).run(None, {"X": X})
    assert_allclose(scores, steps.transform(X), atol=1e-4)


@BOTH
@pytest.mark.parametrize(("shape", "k"), [((80, 6), 2), ((80, 6), None), ((9, 30), None)])
def test_a_fitted_estimator_becomes_a_result(estimator, shape, k):
    table = pd.DataFrame(latent(*shape)).add_prefix("x")
    model = estimator(k).fit(table)
    result, fit = model.as_result(), el.pca(table, k, scale=False, scores=False)
    assert_allclose(result.transform(table), model.transform(table)[:, : fit.n_components])
    assert_allclose(result.spectrum, fit.spectrum)
    assert_allclose(result.outliers(table)["t2_limit"], fit.outliers(table)["t2_limit"])
    assert result.variables == fit.variables
    assert "x0" in repr(result)
