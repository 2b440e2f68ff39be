"""Categorical columns are fitted as FactoMineR's FAMD and MCA fit them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import REFERENCE, aligned

import eigenlens as el
from eigenlens.stats.category_noise import noise_shares

CARS = pd.read_csv(REFERENCE / "data" / "cars93.csv", keep_default_na=False)
TEA = pd.read_csv(REFERENCE / "data" / "tea.csv")
TEXT = ["Type", "AirBags", "DriveTrain", "Origin"]
WEIGHTS = np.resize([1, 2, 3], len(CARS))
quiet = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")


def from_r(name):
    result = json.loads((REFERENCE / "expected" / f"{name}.json").read_text())
    return {
        key: pd.DataFrame(each["values"], each["rows"]) if isinstance(each, dict) else each
        for key, each in result.items()
    }


def mixed(data, k=4, **options):
    return el.pca(data, k, mixed=True, **options)


def with_gaps(table, *columns):
    table = table.copy()
    for at, column in enumerate(columns):
        table.loc[at::7, column] = None
    return table


def level_means(table, scores, weights=1.0):
    dummies = pd.get_dummies(table[TEXT], prefix_sep="=", dtype=float).mul(weights, axis=0)
    return (dummies.T @ scores).div(dummies.sum(), axis=0)


def test_famd():
    fit, r = mixed(CARS, ddof=0), from_r("famd_cars93")
    assert_allclose(fit.eigenvalues, r["eigenvalues"])
    assert_allclose(mixed(CARS).eigenvalues, r["eigenvalues"])
    assert_allclose(fit.squared_loadings.loc[r["squared_loadings"].index], r["squared_loadings"])
    for ours, theirs in ((fit.scores[:30], "rows"), (fit.categories, "categories")):
        ours = ours if theirs == "rows" else ours.loc[r[theirs].index]
        assert_allclose(aligned(ours, r[theirs]), r[theirs], atol=1e-9)


def test_mca_is_famd_on_another_scale():
    fit, r = mixed(REFERENCE / "data" / "tea.csv", None, ddof=0), from_r("mca_tea")
    assert_allclose(fit.eigenvalues / 18, r["eigenvalues"])
    assert_allclose(fit.squared_loadings.iloc[:, :4], r["squared_loadings"])
    assert_allclose(aligned(fit.scores.iloc[:30, :4], r["rows"]) / 18**0.5, r["rows"], atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [{}, {"rotate": "varimax"}, {"rotate": "oblimin"}, {"weights": WEIGHTS}],
    ids=str,
)
def test_the_tables_describe_the_scores(options):
    fit = mixed(CARS, column_weights={"Type": 2, "Price": 3}, **options)
    weights, scores = options.get("weights", np.ones(len(CARS))), fit.scores
    means = level_means(CARS, scores, weights)
    assert_allclose(fit.categories, means.loc[fit.categories.index], atol=1e-9)
    between = means.loc["Type=" + CARS["Type"]]
    eta2 = (weights @ between.to_numpy() ** 2) / (weights @ scores.to_numpy() ** 2)
    assert_allclose(fit.squared_loadings.loc["Type"], eta2)
    assert_allclose(fit.squared_loadings.loc["Price"], fit.correlations.loc["Price"] ** 2)


def test_weights_count_as_repeated_rows():
    repeated = mixed(CARS.loc[CARS.index.repeat(WEIGHTS)])
    assert_allclose(mixed(CARS, weights=WEIGHTS).loadings, repeated.loadings, atol=1e-9)


def test_a_text_column_among_the_variables_is_fitted():
    fit = el.pca(CARS, 2, variables=["Price", "Weight", "Origin"], supplementary=["Type"])
    assert fit.variables == ["Price", "Weight", "Origin=USA", "Origin=non-USA"]
    assert "Type" in fit.supplementary.eta2.index


INPUTS = {
    "polars": lambda table, _: pl.from_pandas(table),
    "file": lambda table, path: table.to_parquet(path) or path,
    "blocks": lambda table, _: [table[at : at + 25] for at in range(0, len(table), 25)],
    "dask": lambda table, _: pytest.importorskip("dask.dataframe").from_pandas(table, 4),
}


@quiet
@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("name", ["mixed", "categorical", "gaps"])
def test_every_kind_of_input_gives_the_same(kind, name, tmp_path, streamed):
    table = {"mixed": CARS, "categorical": CARS[TEXT], "gaps": with_gaps(CARS, "Type")}[name]
    table = table.sort_values("DriveTrain", ignore_index=True)  # so that blocks lack levels
    fit, wanted = mixed(INPUTS[kind](table, tmp_path / "cars.parquet")), mixed(table)
    pd.testing.assert_frame_equal(fit.loadings, wanted.loadings, atol=1e-9)
    assert_allclose(fit.categories, wanted.categories, atol=1e-9)
    assert_allclose(np.asarray(fit.scores), wanted.scores, atol=1e-9)


def test_a_model_file_keeps_the_levels_and_the_steps(tmp_path):
    fit = mixed(CARS, prepare="log", column_weights={"Origin": 2})
    fit.save(tmp_path / "model")
    loaded = el.load(tmp_path / "model")
    assert_allclose(loaded.transform(CARS.iloc[:3, ::-1]), fit.scores[:3])
    assert_allclose(loaded.transform(CARS.iloc[5]), fit.scores.iloc[5])
    pd.testing.assert_frame_equal(loaded.categories, fit.categories)


def test_a_gap_counts_as_the_average_and_is_reported():
    table = with_gaps(CARS, "Type", "Origin")
    with pytest.warns(el.EigenlensWarning, match=r"28 missing values.*'Type'.*average"):
        fit = mixed(table, ddof=0)
    numbers = table.drop(columns=TEXT)
    parts = [(numbers - numbers.mean()) / numbers.std(ddof=0)]
    for name in TEXT:
        dummies = pd.get_dummies(table[name].dropna(), dtype=float)
        parts.append(((dummies - dummies.mean()) / dummies.mean() ** 0.5).reindex(table.index))
    singular = np.linalg.svd(pd.concat(parts, axis=1).fillna(0), compute_uv=False)
    assert_allclose(fit.eigenvalues, singular[:4] ** 2 / len(table))
    means = level_means(table, fit.scores)
    assert_allclose(fit.categories, means.loc[fit.categories.index], atol=1e-9)


@quiet
def test_gaps_may_be_dropped_or_refused():
    table = with_gaps(CARS, "Type", "Price")
    assert_allclose(mixed(table, missing="drop").loadings, mixed(table.dropna()).loadings)
    with pytest.raises(ValueError, match=r"row 0 .*column 'Type' is empty"):
        mixed(table, missing="raise")


@quiet
@pytest.mark.parametrize("missing", ["auto", "pairwise", "impute", "em"])
def test_gaps_in_the_numbers_change_little(missing):
    fit = mixed(with_gaps(CARS, "Price", "Length"), missing=missing)
    assert_allclose(fit.eigenvalues, mixed(CARS).eigenvalues, rtol=0.05)
    assert fit.total_variance == pytest.approx(15)
    assert abs(fit.scores["PC1"].corr(mixed(CARS).scores["PC1"])) > 0.995


def test_an_unseen_level_counts_as_the_average_and_is_reported():
    fit = mixed(CARS)
    with pytest.warns(el.EigenlensWarning, match=r"'Type' has the level 'Truck'"):
        scores = fit.transform(CARS[:1].assign(Type="Truck"))
    each = fit.transform(CARS.iloc[[0] * len(CARS)].assign(Type=CARS["Type"].to_numpy()))
    assert_allclose(scores.iloc[0], each.mean())
    with pytest.warns(el.EigenlensWarning, match="'Type' has missing values"):
        assert_allclose(fit.transform(CARS[:1].assign(Type=None)), scores)


def test_codes_are_levels_in_the_order_of_their_numbers():
    table = CARS.assign(code=np.resize([10, 2, 1], len(CARS)))
    fit = el.pca(table, 2, variables=["Price", "code"], categorical="code")
    assert fit.variables == ["Price", "code=1", "code=2", "code=10"]
    assert_allclose(fit.transform(table.astype({"code": float})), fit.scores)


@pytest.mark.parametrize("levels", [60, 250])
def test_very_many_levels_are_refused_by_name(levels):
    table = pd.concat([CARS] * (levels // 50), ignore_index=True)
    table["model"] = [f"m{row % levels}" for row in range(len(table))]
    with pytest.raises(ValueError, match=rf"'model' has at least {levels} levels"):
        el.pca(table, variables=["Price", "model"])


@pytest.mark.parametrize(
    "option", [{"scale": False}, {"center": False}, {"robust": True}, {"correlation": "spearman"}]
)
def test_options_that_mean_nothing_for_levels_are_refused(option):
    with pytest.raises(ValueError, match=rf"does not combine with {next(iter(option))}"):
        el.pca(CARS, 2, variables=["Price", "Type"], **option)


def test_rare_levels_that_make_a_component_get_a_note():
    table = TEA.copy()
    table.loc[:1, ["Tea", "How", "where", "price"]] = "odd"
    assert any("PC1 is mostly the rare levels" in note for note in mixed(table).notes)
    assert not any("rare" in note or "duplicates" in note for note in mixed(TEA).notes)


def test_many_levels_of_one_size_are_not_called_rare():
    codes = np.random.default_rng(0).integers(60, size=(1000, 3))
    fit = mixed(pd.DataFrame(codes).map("level {}".format), 2)
    assert not any("rare" in note for note in fit.notes)


def test_a_level_cannot_take_the_name_of_a_column():
    with pytest.raises(ValueError, match="both be named 'Origin=USA'"):
        mixed(CARS.assign(**{"Origin=USA": CARS["Price"] ** 2}))


def test_an_odd_combination_is_an_outlier():
    fit = mixed(CARS, 3)
    small = CARS[CARS["Type"] == "Small"][:1]
    found = fit.outliers(small.assign(Weight=8000))
    assert found["flagged"].item() and found["cause"].item() == "Weight"


@pytest.mark.parametrize(
    ("n", "numbers", "shares"),
    [
        (100, 2, [[0.5, 0.5]] * 5 + [[0.6, 0.3, 0.07, 0.03]] * 3),
        (700, 0, [[0.9, 0.08, 0.01, 0.01]] * 6),
    ],
)
def test_parallel_analysis_finds_components_in_about_one_table_of_noise_in_twenty(
    n, numbers, shares
):
    rng, found = np.random.default_rng(0), 0
    for seed in range(100):
        table = pd.DataFrame(rng.standard_normal((n, numbers))).add_prefix("x")
        for j, each in enumerate(shares):
            table[f"c{j}"] = pd.Categorical(rng.choice(list("abcd")[: len(each)], n, p=each))
        model = mixed(table, 1, scores=False).model
        found += model.eigenvalues[0] / model.total > noise_shares(model.preparation, n, 1, seed)[0]
    assert 1 <= found <= 10
