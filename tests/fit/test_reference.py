"""The two worked examples as published, and the values of prcomp, psych, FactoMineR and others."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import aligned, dataset, expected

import eigenlens as el


def close(actual, wanted, tolerance=1e-8):
    """Of the rows that R's results hold, and relative where a value is above 1."""
    wanted = np.asarray(wanted, dtype=float)
    actual = np.asarray(actual, dtype=float)
    actual = actual[: len(wanted)] if wanted.ndim else actual
    assert actual.shape == wanted.shape
    known = ~np.isnan(wanted)
    assert np.max((np.abs(actual - wanted) / np.maximum(1, np.abs(wanted)))[known]) <= tolerance


def fitted(reference, k, **options):
    if reference["input"]["kind"] != "data":
        return el.pca_from_matrix(
            reference["table"], k, n_obs=reference["input"]["n_obs"], **options
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", el.EigenlensWarning)
        return el.pca(reference["table"], k, **options)


@pytest.mark.parametrize("solver", ["eigen", "svd"])
def test_the_decathlon_as_published(solver):
    fit = el.pca(dataset("decathlon"), "kaiser", exclude=["Rank", "Points"], solver=solver)
    close(fit.matrix.loc["X100m"], [1, -0.7377932, -0.3703180, -0.3146495, 0.5703453], 5e-8)
    spectrum = [3.7499727, 1.7451681, 1.5178280, 1.0322001, 0.6178387]
    close(fit.spectrum, [*spectrum, 0.4282908, 0.3259103, 0.2793827, 0.1911128, 0.1122959], 5e-8)
    close(fit.scores.std(), [1.9364846, 1.3210481, 1.2320016, 1.0159725], 5e-8)
    first = [-0.42290657, 0.39189495, 0.36926619, 0.31422571, -0.33248297]
    close(fit.eigenvectors["PC1"], [*first, -0.36995919, 0.37020078, -0.11433982], 5e-9)
    published = [[0.2727622, -0.5264068, -1.5556058, 0.10384438]]
    published += [[0.8879389, -2.0551314, -0.8249697, 1.81612193]]
    close(aligned(fit.scores.loc[["SEBRLE", "CLAY"]], published), published, 5e-8)
    assert fit.n_components == 4
    assert 0.80 < fit.variance["cumulative"].iloc[-1] < 0.81


def test_the_six_variables_as_published():
    whole, fit = el.pca_from_matrix(dataset("ff")), el.pca_from_matrix(dataset("ff"), 1)
    assert_allclose(whole.loadings @ whole.loadings.T, dataset("ff"), atol=1e-14)
    assert fit.spectrum.round(2).tolist() == [3.16, 0.82, 0.72, 0.59, 0.44, 0.26]
    assert fit.loadings["PC1"].round(3).tolist() == [0.883, 0.833, 0.770, 0.694, 0.604, 0.502]
    assert fit.communalities.round(3).tolist() == [0.780, 0.693, 0.592, 0.481, 0.365, 0.252]
    assert fit.uniquenesses.round(3).tolist() == [0.220, 0.307, 0.408, 0.519, 0.635, 0.748]
    assert fit.complexity.tolist() == pytest.approx([1] * 6)
    assert fit.variance.round(2).loc["PC1"].tolist() == [3.16, 0.53, 0.53]
    assert fit.reproduced.iloc[0].round(3).tolist() == [0.780, 0.735, 0.680, 0.613, 0.534, 0.444]
    first = [0.2200, -0.0154, -0.0498, -0.0727, -0.0838, -0.0836]
    assert fit.residuals.iloc[0].round(4).tolist() == first
    assert (round(fit.rmsr, 2), round(fit.off_diagonal_fit, 2)) == (0.09, 0.95)


@pytest.mark.parametrize("scaling", ["scaled", "unscaled"])
@pytest.mark.parametrize("name", ["decathlon", "iris", "usarrests"])
def test_prcomp(name, scaling):
    r = expected(f"prcomp_{name}_{scaling}")
    fit = fitted(r, None, scale=r["scaled"])
    close(np.sqrt(fit.eigenvalues), r["sdev"])
    close(aligned(fit.eigenvectors, r["rotation"]), r["rotation"])
    close(aligned(fit.scores[:30], r["x"]), r["x"])
    close(fit.means, r["center"])
    close(fit.scales, r["scale"] if r["scaled"] else np.ones(len(fit.variables)))


PSYCH = ["bfi_complete", "bfi_pairwise", "decathlon", "harman74"]


@pytest.mark.parametrize("name", [*PSYCH, "ff"])
def test_principal(name):
    r = expected(f"principal_{name}")
    fit, plain = fitted(r, r["nfactors"]), r["rotations"]["none"]["default"]
    close(fit.spectrum, r["values"])
    close(fit.loadings, plain["loadings"])
    close(fit.correlations, plain["Structure"])
    close(fit.score_weights, plain["weights"])
    close(fit.complexity, plain["complexity"])
    close(fit.communalities, r["communality"])
    close(fit.uniquenesses, r["uniqueness"])
    close(fit.residuals, r["residual"])
    close([fit.rmsr, fit.off_diagonal_fit], [r["rms_textbook"], r["fit.off_textbook"]])
    if r["input"]["kind"] == "data":
        close(fit.standard_scores, plain["scores"])
    if r["input"]["n_obs"]:
        tests = el.adequacy(fit)
        close([tests.sufficiency_chi2, tests.sufficiency_df], [r["STATISTIC"], r["dof"]])
        assert tests.sufficiency_p == pytest.approx(r["PVAL"], rel=1e-7, abs=1e-300)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    "method", ["varimax", "quartimax", "equamax", "promax", "oblimin", "geomin"]
)
@pytest.mark.parametrize("name", PSYCH)
def test_rotations(name, method, normalize):
    r = expected(f"principal_{name}")
    best = r["rotations"][method.replace("geomin", "geominQ")]
    best = best["optimum_kaiser" if normalize else "optimum_raw"]
    fit = fitted(r, r["nfactors"], rotate=method, kaiser_normalize=normalize)
    order = np.argsort(best["ss_loadings"])[::-1]
    close(fit.variance["variance"], np.array(best["ss_loadings"])[order], 1e-6)
    close(fit.loadings, np.array(best["loadings"])[:, order], 1e-6)
    close(fit.component_correlations, np.array(best["Phi"])[np.ix_(order, order)], 1e-6)
    pattern, phi = fit.loadings, fit.component_correlations
    close(pattern @ phi @ pattern.T, fit.reproduced)
    close(pattern @ phi, fit.correlations)
    close(np.linalg.solve(fit.matrix, fit.correlations), fit.score_weights)
    if name in ("bfi_complete", "decathlon"):
        close(fit.standard_scores.cov(), phi)
        close(fit.scores.var(), fit.variance["variance"])
        close(fit.transform(r["table"]), fit.scores)
        plain = fitted(r, r["nfactors"])
        close(fit.inverse_transform(fit.scores), plain.inverse_transform(plain.scores))


@pytest.mark.parametrize("name", [*PSYCH, "ff", "iris", "usarrests"])
def test_diagnostics(name):
    r = expected(f"diagnostics_{name}")
    fit = fitted(r, 1)
    tests, counts = el.adequacy(fit), el.choose_components(fit)
    close([tests.kmo, *tests.kmo_by_variable], [r["kmo"]["overall"], *r["kmo"]["per_item"]])
    assert counts["map"] == r["map"]["keep"]
    assert counts["broken-stick"] == r["broken_stick"]["keep"]
    assert counts["kaiser"] == sum(value > 1 for value in r["eigenvalues"])
    if r["input"]["n_obs"] is None:
        assert counts.isna()["parallel"]
        assert np.isnan(tests.bartlett_p)
        assert "number of rows is unknown" in tests.notes[0]
        return
    close([tests.bartlett_chi2, tests.bartlett_df], [r["bartlett"]["chisq"], r["bartlett"]["df"]])
    assert tests.bartlett_p == pytest.approx(r["bartlett"]["p.value"], rel=1e-7, abs=1e-300)
    assert counts["parallel"] == r["parallel"]["keep_q95"] == fitted(r, "auto").n_components
    for rule, count in counts.items():
        assert fitted(r, rule).n_components == max(count, 1)


@pytest.mark.parametrize(
    "name",
    [
        "iris",
        *(f"decathlon{end}" for end in ("", "_unscaled", "_row_weights", "_sup", "_sup_unscaled")),
    ],
)
def test_factominer(name):
    r = expected(f"factominer_{name}")
    table, given = r["table"], r["args"]

    def at(key):
        return np.array(given[key] or [], dtype=int) - 1

    active = table.drop(table.index[at("ind.sup")])
    fit = el.pca(
        active,
        len(r["var"]["coord"][0]),
        scale=given["scale.unit"],
        ddof=0,
        weights=given["row.w"],
        supplementary=table.columns[[*at("quanti.sup"), *at("quali.sup")]],
    )
    close(fit.spectrum, np.array(r["eig"])[:, 0])
    close(fit.means, r["centre"])
    close(fit.scales, r["ecart.type"])
    for ours, key in ((fit.loadings, "coord"), (fit.correlations, "cor"), (fit.cos2, "cos2")):
        close(ours, r["var"][key])
    close(fit.contributions, r["var"]["contrib"])
    close(fit.scores, r["ind"]["coord"])
    close(fit.row_cos2, r["ind"]["cos2"])
    close(fit.row_contributions, r["ind"]["contrib"])
    if r["ind.sup"]:
        close(fit.transform(table.iloc[at("ind.sup")]), r["ind.sup"]["coord"])
    if r["quanti.sup"]:
        close(fit.supplementary.correlations, r["quanti.sup"]["cor"])
    if r["quali.sup"]:
        close(fit.supplementary.centroids, r["quali.sup"]["coord"])
        close(fit.supplementary.v_test, r["quali.sup"]["v.test"])
        close(fit.supplementary.eta2, r["quali.sup"]["eta2"])


@pytest.mark.parametrize(("kind", "tolerance"), [("spearman", 1e-8), ("polychoric", 1e-4)])
def test_ordinal_correlations(kind, tolerance):
    r = expected(f"{kind}_bfi_complete")
    fit = fitted(r, 5, correlation=kind)
    close(fit.matrix, r["rho"], tolerance)
    standardised = (r["table"] - r["table"].mean()) / r["table"].std()
    close(fit.standard_scores, standardised @ fit.score_weights)


def test_imputation():
    r = expected("impute_orange_regularized")
    fit = fitted(r, r["ncp"], missing="impute")
    close(fit.impute(r["table"]), r["completeObs"], 1e-5)
    whole = el.pca(np.array(r["completeObs"]), r["ncp"])
    close(fit.eigenvalues, whole.eigenvalues, 1e-5)
    close(fit.scores, whole.scores, 1e-5)


def test_classical_distances():
    r = expected("outliers_hbk_classic")
    found = fitted(r, 2, scale=False).outliers(r["table"], fitted=True)
    close(np.sqrt(found["t2"]), r["sd"])
    close(np.sqrt(found["q"]), r["od"])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("own_rows", [True, False])
def test_the_robust_fit_unmasks_the_fourteen(scale, own_rows):
    r = expected("outliers_hbk_hubert")
    found = fitted(r, 2, scale=scale, robust=True).outliers(r["table"], fitted=own_rows)
    assert (np.flatnonzero(found["flagged"]) + 1).tolist() == r["outlier_rows"]
