"""rename, orient and align, and the comparison of two fits."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from support import DECATHLON, REFERENCE, command, dataset, latent

import eigenlens as el

TABLE, BFI = dataset("decathlon"), dataset("bfi").dropna()
SIGNED = ["loadings", "correlations", "score_weights", "coefficients", "scores", "standard_scores"]


@pytest.fixture(params=[None, "varimax", "oblimin"])
def fit(request):
    return el.pca(TABLE, 3, rotate=request.param, supplementary=["Rank", "Points"])


def test_a_name_reaches_every_table_and_the_model_file(fit, tmp_path):
    first = fit.loadings.columns[0]
    named = fit.rename({first: "Ability"})
    named.save(tmp_path / "model")
    tables = [getattr(named, name) for name in SIGNED]
    tables += [named.variance.T, named.transform(TABLE), *named.supplementary]
    tables += [el.reliability(named).T, el.load(tmp_path / "model").loadings]
    tables += [el.bootstrap(named, TABLE, draws=5).loadings_low]
    assert {table.columns[0] for table in tables} == {"Ability"}
    assert first not in str(named).split()
    assert el.plot.biplot(named).get_xlabel().startswith("Ability")
    assert fit.loadings.columns[0] == first


def test_orienting_turns_one_component_in_every_table(fit, tmp_path):
    second = fit.loadings.columns[1]
    turned = fit.orient({second: fit.correlations[second].idxmin()})
    signs = [1, -1, 1]
    for name in SIGNED:
        assert_frame_equal(getattr(turned, name), getattr(fit, name) * signs)
    for name in ("correlations", "centroids", "v_test"):
        assert_allclose(
            getattr(turned.supplementary, name), getattr(fit.supplementary, name) * signs
        )
    assert_allclose(
        turned.component_correlations, fit.component_correlations * np.outer(signs, signs)
    )
    assert_frame_equal(turned.outliers(TABLE), fit.outliers(TABLE))
    turned.save(tmp_path / "model")
    assert_allclose(el.load(tmp_path / "model").transform(TABLE), turned.scores, atol=1e-12)


def test_a_target_may_be_a_supplementary_number_or_a_level(fit):
    first = fit.loadings.columns[0]
    assert fit.orient({first: "Rank"}).supplementary.correlations.loc["Rank", first] > 0
    for level in ("Decastar", "OlympicG"):
        centroids = fit.orient({first: f"Competition={level}"}).supplementary.centroids
        assert centroids.loc[("Competition", level), first] > 0


def test_the_second_axis_of_a_map_follows():
    fit = el.pca(TABLE.iloc[:, :10], "parallel").rename({"PC1": "Slow"}).orient({"Slow": "X100m"})
    assert list(fit.plane.loadings) == ["Slow", "PC2"]
    assert_allclose(fit.plane.scores["Slow"], fit.scores["Slow"])


def test_lazy_scores_turn_too():
    X = latent(300, 5)
    fit = el.pca(pytest.importorskip("dask.array").from_array(X, chunks=(100, -1)), 2)
    turned = fit.orient({"PC1": fit.loadings["PC1"].idxmin()})
    assert_allclose(turned.scores.compute(), turned.transform(X))


def test_aligning_matches_the_order_and_signs_of_another_sample():
    one, other = (el.pca(part, 5, rotate="oblimin") for part in (BFI[::2], BFI[1::2].iloc[:, ::-1]))
    one = one.orient({name: one.loadings[name].idxmin() for name in ("RC2", "RC4")})
    aligned = other.align(one)
    assert np.diag(el.congruence(aligned, one)).min() > 0.95
    assert_allclose(aligned.scores.var(), aligned.variance["variance"])
    assert_allclose(aligned.transform(BFI[1::2]), aligned.scores, atol=1e-10)


def test_fits_of_different_sizes_align():
    small, large = el.pca(BFI, 3, rotate="varimax"), el.pca(BFI, 6, rotate="varimax")
    for fit, other in ((small, large), (large, small)):
        assert_allclose(fit.align(other).communalities, fit.communalities)
    assert np.diag(el.congruence(large.align(small), small)).min() > 0.6


def test_congruence_and_alpha_are_psychs():
    """factor.congruence and alpha(check.keys = TRUE) of psych 2.6, on the complete rows of bfi."""
    halves = [el.pca(part, 2) for part in (BFI[:1000], BFI[1000:])]
    assert_allclose(
        np.abs(el.congruence(*halves)),
        [[0.993040809, 0.015959579], [0.008587665, 0.973740856]],
        atol=1e-7,
    )
    found = el.reliability(el.pca(BFI, 5, rotate="varimax"))
    alphas = {"".join(items): alpha for items, alpha in found.to_numpy()}
    wanted = {
        "A": 0.724925008,
        "C": 0.740886578,
        "E": 0.76519179,
        "N": 0.817688538,
        "O": 0.613418266,
    }
    wanted = {"".join(f"{trait}{i}" for i in range(1, 6)): x for trait, x in wanted.items()}
    assert alphas == pytest.approx(wanted, abs=1e-7)


def test_a_questionnaire_in_one_command(tmp_path):
    words = ["fit", REFERENCE / "data" / "bfi.csv", "-k", 5, "--rotate", "varimax"]
    words += ["--name", "RC1=Calm", "--orient", "Calm=E4", "--save", tmp_path / "model"]
    outputs = ["--scores", tmp_path / "s.csv", "--standard-scores", "--tables", tmp_path / "t.xlsx"]
    done = command(*words, *outputs)
    assert "Alpha" in done.out and "s.csv holds the standard scores" in done.out
    scores = pd.read_csv(tmp_path / "s.csv")
    assert scores["Calm"].corr(dataset("bfi")["N1"]) < -0.7
    assert_allclose(scores.std(), 1, atol=0.02)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert {"Reliability", "Coefficients", "Intercepts"} < set(book.sheetnames)
    again = json.loads(command(*words[:6], "--align", tmp_path / "model", "--json").out)
    assert_allclose(again["loadings"], el.load(tmp_path / "model").loadings)


def test_scores_are_a_formula(fit):
    assert_allclose(
        TABLE[fit.variables] @ fit.coefficients + fit.intercepts, fit.scores, atol=1e-10
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.rename({"RC1": "a"}), "'RC1', which is no component.*'PC1' and 'PC2'"),
        (lambda fit: fit.rename({"PC1": "PC2"}), "Two components"),
        (lambda fit: fit.rename({"PC1": ""}), "must be some text"),
        (lambda fit: fit.rename(["a", "b"]), "takes a mapping"),
        (lambda fit: fit.orient({"PC1": "Discuss"}), "Did you mean 'Discus'"),
        (lambda fit: fit.align(el.pca(BFI, 2)), "0 variables in common"),
        (lambda fit: el.congruence(fit, TABLE), "result of pca"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(el.pca(DECATHLON, 2))
