import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from support import dataset, latent

import eigenlens as el

PATTERN = (
    np.kron(np.eye(2), np.ones((4, 1))) * np.r_[0.85, 0.8, 0.8, 0.7, 0.7, 0.6, 0.6, 0.5][:, None]
)
PATTERN += 0.1 * (PATTERN == 0)
POPULATION = PATTERN @ PATTERN.T + np.diag(1 - np.sum(PATTERN**2, axis=1))


@pytest.mark.parametrize("rotate", [None, "varimax"])
def test_intervals_cover_the_truth_about_as_often_as_they_say(rotate):
    truth, rng = el.pca_from_matrix(POPULATION, 2, rotate=rotate), np.random.default_rng(0)
    loadings, eigenvalues = [], []
    for _ in range(40):
        X = rng.multivariate_normal(np.zeros(8), POPULATION, 300)
        fit = el.pca(X, 2, rotate=rotate)
        sure = el.bootstrap(fit, X, draws=200)
        true = truth.loadings * np.sign((truth.loadings * fit.loadings).sum())
        loadings.append((sure.loadings_low <= true) & (true <= sure.loadings_high))
        eigenvalues.append(truth.eigenvalues.between(sure.eigenvalues_low, sure.eigenvalues_high))
    assert 0.9 < np.mean(loadings) < 0.98
    assert np.mean(eigenvalues) > 0.87


def test_stability_tells_structure_from_noise():
    X = latent(300, 12, rank=1)
    stability = el.bootstrap(el.pca(X, 4), X, draws=100).stability
    assert stability["PC1"] > 0.99
    assert stability["PC4"] < 0.85


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"rotate": "oblimin"},
        {"missing": "drop", "weights": np.linspace(1, 9, 400)},
        {"missing": "impute", "scale": False},
        {"correlation": "polychoric", "weights": "O1"},
        {"robust": True},
    ],
)
def test_draws_go_through_the_fits_own_options(options):
    table = dataset("bfi")[:400].fillna({"O1": 3}).filter(regex="N|C|O1")
    fit = el.pca(table, 2, **options)
    sure = el.bootstrap(fit, table, draws=40, level=0.999)
    assert ((sure.loadings_low < fit.loadings) & (fit.loadings < sure.loadings_high)).all().all()
    assert (sure.loadings_high - sure.loadings_low).median().max() < 0.5


def test_draws_of_a_lower_rank_are_left_out():
    X = np.c_[latent(40, 2), np.eye(40)[0]]
    with pytest.warns(el.EigenlensWarning, match="could not be fitted"):
        assert el.bootstrap(el.pca(X, 3, rotate="promax"), X, draws=50).draws < 50


def test_it_is_seeded_and_wants_the_fitted_table():
    X = latent(40, 5)
    fit = el.pca(X, 2)
    assert_frame_equal(*(el.bootstrap(fit, X, draws=20).loadings_low for _ in range(2)))
    with pytest.raises(ValueError, match="30 rows, and the fit had 40"):
        el.bootstrap(fit, X[:30])
    with pytest.raises(ValueError, match="means are not the fit's"):
        el.bootstrap(fit, latent(40, 5, seed=1))
    with pytest.raises(ValueError, match="level must lie"):
        el.bootstrap(fit, X, level=95)
