"""Tables with gaps: which estimator they get, and how near it comes to the complete table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from support import command, dataset, latent, script

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.fit import em
from eigenlens.stats import em as em_rounds

datasets = pytest.importorskip("sklearn.datasets")
error_rates = script("error_rates")
pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")

CANCER, WINE = datasets.load_breast_cancer().data, datasets.load_wine().data
ITEMS = dataset("bfi").dropna().to_numpy()


def at_random(whole, share, seed=0):
    return error_rates.with_gaps(whole, error_rates.random_gaps(share), seed)


def by_first_column(whole):
    return error_rates.with_gaps(whole, error_rates.dependent_gaps)


def spectra(n, p):
    """Smooth curves with a few ever weaker components, and little noise."""
    rng = np.random.default_rng(0)
    waves = np.cos(np.pi * np.arange(6)[:, None] * np.linspace(0, 1, p))
    curves = rng.standard_normal((n, 6)) * 0.2 ** np.arange(6) @ waves
    return 3 + curves + 1e-4 * rng.standard_normal((n, p))


def says(fit, words):
    return any(words in note for note in fit.notes)


class TestFilling:
    @pytest.mark.parametrize("missing", ["auto", "pairwise"])
    def test_nearly_collinear_columns_are_filled_and_scored_well(self, missing):
        table = at_random(CANCER, 0.02)
        fit = el.pca(table, missing=missing)
        errors = ((fit.impute(table) - CANCER) / CANCER.std(axis=0))[np.isnan(table)]
        assert np.sqrt(np.mean(errors**2)) < 0.5
        assert fit.scores.abs().max().max() < 1.1 * el.pca(CANCER).scores.abs().max().max()
        assert fit.standard_scores.abs().max().max() < 30

    @pytest.mark.parametrize(
        "options",
        [
            {"missing": "pairwise"},
            {"missing": "em"},
            {"missing": "impute"},
            {"missing": "pairwise", "scale": False},
            {"center": False},
            {"robust": True},
        ],
        ids=str,
    )
    @pytest.mark.parametrize("whole", [CANCER[::8], ITEMS[:60]], ids=["cancer", "items"])
    def test_no_count_of_components_does_worse_than_the_means(self, whole, options):
        table = at_random(whole, 0.15)
        for count in (None, 1, 3, 12, 24):
            fit = el.pca(table, count, **options)
            assert error_rates.filling_error(fit, table, whole) < 1.005

    @pytest.mark.parametrize("rows", [20, 28, 60])
    def test_nor_does_a_fit_of_few_complete_rows_on_new_ones(self, rows):
        new = ITEMS[1000:1400]
        fit = el.pca(ITEMS[:rows])
        assert error_rates.filling_error(fit, at_random(new, 0.15), new) < 1.04

    def test_a_robust_fit_does_not_extrapolate_from_a_wild_value(self):
        whole = latent(200, 6, rank=1)
        filled = el.pca(whole, 1, robust=True).impute(np.r_[np.nan, 1e6, whole[0, 2:]])
        assert abs(filled[0] - whole[:, 0].mean()) < 5 * whole[:, 0].std()

    @pytest.mark.parametrize("correlation", ["spearman", "polychoric"])
    def test_ordinal_scores_are_nearer_than_with_the_means(self, correlation):
        whole = (ITEMS[:150] > 4).astype(float)
        table = at_random(whole, 0.2)
        fit = el.pca(table, correlation=correlation)
        means = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
        ours, theirs = (fit.transform(each) - fit.transform(whole) for each in (table, means))
        assert np.linalg.norm(ours) < np.linalg.norm(theirs)

    def test_noise_is_filled_with_the_means(self):
        table = at_random(np.random.default_rng(0).standard_normal((30, 90)), 0.2)
        assert says(el.pca(table), "given their columns' means")

    def test_a_saved_model_fills_and_tests_alike(self, tmp_path):
        table = at_random(WINE, 0.2)
        fit = el.pca(table, 3, weights=np.arange(1.0, 179) ** 3)
        fit.save(tmp_path / "model")
        again = el.load(tmp_path / "model")
        assert_allclose(again.impute(table), fit.impute(table))
        assert el.adequacy(again).bartlett_chi2 == el.adequacy(fit).bartlett_chi2
        assert el.choose_components(again).equals(el.choose_components(fit))


class TestAuto:
    def test_few_gaps_stay_pairwise_even_if_they_are_not_random(self):
        fit = el.pca(dataset("bfi"), 5)
        assert_allclose(fit.matrix, dataset("bfi").corr())
        assert says(fit, "They are few or look random")

    def test_many_random_gaps_stay_pairwise(self):
        tables = (at_random(ITEMS[:600, :10], 0.3, seed) for seed in range(30))
        assert all(says(el.pca(table, 2, scores=False), "look random") for table in tables)

    def test_an_invalid_matrix_is_replaced_by_that_of_em(self):
        fit = el.pca(at_random(CANCER, 0.02))
        assert says(fit, "give no valid matrix")
        assert fit.n_components == 30

    @pytest.mark.parametrize(
        "whole", [WINE, spectra(200, 40), spectra(50, 120)], ids=["wine", "spectra", "wide"]
    )
    def test_gaps_that_depend_on_values_do_not_bias_the_eigenvalues(self, whole):
        found, wanted = el.pca(by_first_column(whole)), el.pca(whole)
        assert_allclose(found.eigenvalues[:3], wanted.eigenvalues[:3], rtol=0.1)

    def test_the_note_names_the_columns(self):
        frame = pd.DataFrame(latent(500, 3, rank=1), columns=["age", "income", "height"])
        frame.loc[frame["age"] > frame["age"].median(), "income"] = np.nan
        assert says(el.pca(frame), "Those in 'income' go with the values of 'age'")

    def test_gaps_at_both_extremes_are_seen_too(self):
        table = latent(2000, 3, rank=1, mean=0)
        table[np.abs(table[:, 0]) > table[:, 0].std(), 1] = np.nan
        assert says(el.pca(table), "go with the values of 0")

    @pytest.mark.parametrize(
        ("kind", "options", "advice"),
        [
            (lambda table: iter(np.array_split(table, 3)), {}, "pass a list of blocks"),
            (np.array, {"missing": "pairwise"}, 'missing="em" allows for that'),
            (np.array, {"correlation": "spearman"}, "Compare Pearson's"),
        ],
    )
    def test_where_em_does_not_run_the_bias_is_named(self, kind, options, advice, streamed):
        fit = el.pca(kind(by_first_column(WINE)), 2, **options)
        assert any("may be biased" in note and advice in note for note in fit.notes)

    def test_nor_is_it_run_unasked_on_many_variables(self, monkeypatch):
        monkeypatch.setattr(em, "_MOST_VARIABLES_UNASKED", 10)
        assert says(el.pca(by_first_column(WINE)), "would be slow")


class TestEm:
    def test_it_maximises_the_likelihood(self):
        table = by_first_column(at_random(latent(3000, 3, rank=2, mean=0), 0)).round(6)
        table[::7, 0] = table[::5, 2] = np.nan
        patterns = pd.DataFrame(table).groupby(list(np.isnan(table).T))

        def unpacked(x):
            root = np.zeros((3, 3))
            root[np.tril_indices(3)] = x[3:]
            return x[:3], root @ root.T

        def loss(x):
            means, covariance = unpacked(x)
            parts = ((~np.array(gaps), rows.to_numpy()) for gaps, rows in patterns if not all(gaps))
            return -sum(
                multivariate_normal(means[j], covariance[j][:, j]).logpdf(rows[:, j]).sum()
                for j, rows in parts
            ) / len(table)

        means, covariance = unpacked(minimize(loss, [0, 0, 0, 1, 0, 1, 0, 0, 1], tol=1e-6).x)
        fit = el.pca(table, missing="em", scale=False, ddof=0)
        assert_allclose(fit.means, means, atol=2e-4)
        assert_allclose(fit.matrix, covariance, atol=5e-4)

    def test_weights_act_as_repeats(self):
        table, counts = at_random(latent(3000, 4), 0.2), np.arange(3000) % 3
        weighted = el.pca(table, missing="em", weights=counts)
        assert_allclose(
            weighted.matrix,
            el.pca(np.repeat(table, counts, axis=0), missing="em").matrix,
            atol=1e-4,
        )

    def test_units_offsets_and_constants_change_nothing(self):
        table = at_random(WINE[:, :5], 0.2)
        changed = np.c_[table * [1e-170, 1, 1e170, 1, 1] + [0, 1e7, 0, 0, 0], np.full(178, 0.1)]
        found, wanted = (el.pca(each, missing="em").eigenvalues for each in (changed, table))
        assert_allclose(found, wanted, rtol=1e-7)

    def test_a_complete_table_gets_the_ordinary_fit(self):
        assert np.array_equal(el.pca(WINE, missing="em").eigenvalues, el.pca(WINE).eigenvalues)

    @pytest.mark.parametrize("held_cells", [0, 1 << 22])
    @pytest.mark.parametrize("kind", ["blocks", "file", "dask"])
    def test_every_source_gives_the_same(self, kind, held_cells, tmp_path, streamed, monkeypatch):
        table = by_first_column(WINE)
        wanted = el.pca(table, 3)
        monkeypatch.setattr(em, "HELD_CELLS", held_cells)
        if kind == "file":
            pd.DataFrame(table).add_prefix("v").to_parquet(data := tmp_path / "wine.parquet")
        elif kind == "dask":
            data = pytest.importorskip("dask.array").from_array(table, chunks=(60, -1))
        else:
            data = np.array_split(table, 4)
        assert_allclose(el.pca(data, 3).loadings, wanted.loadings, atol=1e-8)

    @pytest.mark.parametrize(("held_cells", "most"), [(1 << 22, 2), (0, 10)])
    def test_it_takes_few_passes(self, held_cells, most, streamed, monkeypatch):
        monkeypatch.setattr(em, "HELD_CELLS", held_cells)
        passes, blocks = set(), np.array_split(at_random(latent(2000, 10), 0.1), 3)
        el.pca(blocks, 2, missing="em", scores=False, progress=lambda at, _: passes.add(at))
        assert 2 <= len(passes) <= most

    def test_it_says_if_it_has_not_settled(self, monkeypatch):
        monkeypatch.setattr(em_rounds, "MOST_ROUNDS", 2)
        assert says(el.pca(by_first_column(WINE)), "had not settled after 2 rounds")

    def test_too_many_variables_are_refused_at_once(self):
        with pytest.raises(InputError, match="up to 1,000 variables"):
            el.pca(latent(5, 1001), missing="em")

    def test_the_command_gives_the_same_from_a_file(self, tmp_path):
        frame = pd.DataFrame(by_first_column(WINE)).add_prefix("v")
        frame.to_csv(tmp_path / "wine.csv", index=False)
        done = command("fit", tmp_path / "wine.csv", "--save", tmp_path / "model")
        found, wanted = el.load(tmp_path / "model"), el.pca(frame, "auto")
        assert "(EM)" in done.out + done.err
        assert_allclose(found.loadings, wanted.loadings, atol=1e-9)
        assert el.adequacy(found).bartlett_chi2 == pytest.approx(el.adequacy(wanted).bartlett_chi2)


class TestColumnsThatFewRowsRelate:
    def halves(self, overlap=0, shared_items=0):
        frame = pd.DataFrame(ITEMS[:400, :12].copy(), columns=list("abcdefghijkl"))
        frame.iloc[overlap:200, shared_items:6] = frame.iloc[200:, 6:] = np.nan
        return frame

    @pytest.mark.parametrize("shared_items", [0, 2])
    @pytest.mark.parametrize(
        "options",
        [
            *({"missing": missing} for missing in ("auto", "pairwise", "em", "impute")),
            {"correlation": "polychoric"},
            {"robust": True},
        ],
        ids=str,
    )
    def test_halves_never_asked_together_are_refused_by_every_method(self, options, shared_items):
        frame = self.halves(shared_items=shared_items)
        with pytest.raises(InputError, match="never seen together") as caught:
            el.pca(frame, **options)
        assert all(name in str(caught.value) for name in ("'c'", "'g'"))
        assert "missing" not in str(caught.value)
        assert el.pca(frame, 1, **options, **caught.value.fields["remedy"]).n_components == 1

    def test_so_are_those_of_a_wide_table(self):
        table = latent(20, 60)
        table[:10, :20] = table[10:, 20:] = np.nan
        with pytest.raises(InputError, match="never seen together"):
            el.pca(table, 2)

    def test_imputation_bridges_one_pair_and_names_it(self):
        frame = pd.DataFrame(ITEMS[:400, :12].copy(), columns=list("abcdefghijkl"))
        frame.iloc[:200, 0] = frame.iloc[200:, 1] = np.nan
        with pytest.raises(InputError, match=r"'a' and 'b' are never .* missing=.impute"):
            el.pca(frame, 2)
        assert says(el.pca(frame, 2, missing="impute"), "'a' and 'b' only 0")

    @pytest.mark.parametrize("missing", ["auto", "pairwise", "impute"])
    def test_pairs_that_rest_on_few_rows_are_named(self, missing):
        fit = el.pca(self.halves(overlap=4), 2, missing=missing)
        assert says(fit, "36 pairs of columns share fewer than 20 rows, and 'a' and 'g' only 4")
