"""A wide table's scores come from its Gram matrix, and equal those of a product with its rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import latent

import eigenlens as el
from eigenlens.linalg import plan
from eigenlens.model.scoring import Projector
from eigenlens.sklearn import PCA

pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
X = latent(40, 300)
TABLES = {
    "plain": X,
    "far from zero": X + 1e6,
    "in huge units": X * 1e20,
    "in mixed units": X * np.geomspace(1, 1e-9, 300),
    "smooth": X.cumsum(axis=1).cumsum(axis=1),
    "repeated rows": np.vstack([X[:20], X[:20]]),
    "constant columns": np.hstack([X, np.ones((40, 5))]),
    "sparse": sparse.csr_array(X * (X > 7)),
}


@pytest.fixture(autouse=True)
def no_job_is_small(monkeypatch):
    monkeypatch.setattr(plan, "_SMALL", 0)


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"center": False}])
@pytest.mark.parametrize("k", [3, 0.8, None])
@pytest.mark.parametrize("name", TABLES)
def test_they_need_no_pass(name, k, options, monkeypatch):
    table = TABLES[name]
    with monkeypatch.context() as patch:
        patch.delattr(Projector, "projections")
        fit = el.pca(table, k, **options)
    expected = fit.transform(table)
    sizes = np.sqrt(fit.eigenvalues.to_numpy())
    assert_allclose(fit.scores / sizes, expected / sizes, atol=1e-6)
    scaling = fit.model.scaling
    lengths = np.sum(((table - scaling.means) * scaling.multipliers) ** 2, axis=1)
    assert_allclose(fit.row_cos2, expected**2 / lengths[:, None], atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": np.linspace(0, 2, 40)},
        {"robust": True},
        {"missing": "drop"},
        {"rotate": "oblimin"},
        {"prepare": ["snv"]},
        {"column_weights": np.linspace(1, 3, 300)},
    ],
    ids=lambda options: next(iter(options)),
)
@pytest.mark.parametrize("gaps", [False, True])
def test_every_estimator_scores_the_tables_own_rows(options, gaps):
    frame = pd.DataFrame(X.copy(), index=[f"row {i}" for i in range(40)])
    if gaps and "prepare" not in options:
        frame.iloc[5, 7] = np.nan
    fit = el.pca(frame, 3, **options)
    expected = fit.transform(frame).loc[fit.scores.index]
    assert len(expected) == 40 - (gaps and "missing" in options)
    assert_allclose(fit.scores, expected, atol=1e-9)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("k", [0, 3, 0.8, None])
@pytest.mark.parametrize("name", ["plain", "repeated rows", "sparse"])
def test_the_estimators_have_its_signs_and_its_count(name, k, whiten):
    model = PCA(k, whiten=whiten)
    assert_allclose(model.fit_transform(TABLES[name]), model.transform(TABLES[name]), atol=1e-9)
