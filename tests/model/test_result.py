"""The result: its labels, and what it does to new rows."""

import gc
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from support import DECATHLON, dataset, latent

import eigenlens as el

gappy = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")


@pytest.fixture
def table():
    return pd.read_csv(DECATHLON)


@pytest.fixture
def fit(table):
    return el.pca(table, 3, supplementary=["Rank", "Points"])


def with_gaps(X, share=0.1):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def test_importing_loads_no_numerics():
    code = "import sys, eigenlens; assert not {'numpy', 'pandas', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_result_cannot_be_changed(fit, table):
    before = fit.loadings.to_numpy().copy(), fit.scores.to_numpy().copy(), str(fit)
    with pytest.raises(AttributeError):
        fit.n_components = 1
    for mine in (fit.loadings, fit.scores):
        mine.iloc[0, 0] = 99
        mine["more"] = 1
    table.iloc[:, 1:-1] = 0
    table["Competition"] = "other"
    assert_array_equal(fit.loadings, before[0])
    assert_array_equal(fit.scores, before[1])
    assert str(pickle.loads(pickle.dumps(fit))) == before[2]


def test_a_result_keeps_no_reference_to_the_data():
    X = latent(50, 4)
    watcher, fit = weakref.ref(X), el.pca(pd.DataFrame(X, copy=False), supplementary=[3])
    del X
    gc.collect()
    assert watcher() is None
    assert fit.scores.shape == (50, 3)


class TestColumns:
    def test_roles_are_found_and_told(self, table):
        table = table.assign(
            sample_id=range(27), day=pd.Timestamp("2020-01-01"), wave=range(1990, 2017)
        )
        fit = el.pca(table, 2, exclude="Rank")
        assert fit.variables == [*table.columns[1:11], "Points", "wave"]
        assert fit.model.schema.row_names == "Athlete"
        assert fit.supplementary.eta2.index.tolist() == ["Competition", "day"]
        notes = " ".join(fit.notes)
        for said in ("'sample_id' is an identifier", "'Rank' is excluded", "numbers in 'wave'"):
            assert said in notes

    def test_the_frames_own_index_comes_first(self, table):
        table.index = range(100, 127)
        assert el.pca(table).scores.index.equals(table.index)

    def test_an_identifier_names_the_rows_before_a_timestamp_does(self, table):
        times = [f"2026-03-{day:02} 18:51" for day in range(1, 28)]
        table = table.assign(Athlete=times, case_id=range(100, 127), comment=None)
        fit = el.pca(table)
        assert fit.model.schema.row_names == "case_id"
        assert "'comment' is empty" in fit.notes[0]

    def test_id_picks_the_names(self, table):
        assert el.pca(DECATHLON, id="Points").scores.index.tolist() == [*map(str, table["Points"])]

    def test_an_arrays_columns_go_by_position(self):
        X = latent(30, 5)
        X[:, 4] = np.abs(X[:, 4])
        fit = el.pca(X, 2, exclude=0, supplementary=[2], weights=4)
        plain = el.pca(X[:, [1, 3]], 2, weights=X[:, 4])
        assert fit.variables == [1, 3]
        assert_allclose(fit.transform(X), plain.scores)
        assert_allclose(fit.transform(X[:, [1, 3]]), plain.scores)
        assert fit.supplementary.correlations.index.tolist() == [2]

    def test_measurements_stored_as_text_are_fitted_and_codes_are_not(self, table):
        text = table.astype({"Discus": str, "Rank": str})
        assert_allclose(el.pca(text).eigenvalues, el.pca(table, exclude="Rank").eigenvalues)

    def test_a_series_of_weights_goes_by_its_labels(self):
        table = dataset("usarrests")
        weights = table["UrbanPop"]
        in_blocks = el.pca([table[:20], table[20:]], weights=weights[::-1])
        assert_allclose(in_blocks.matrix, el.pca(table, weights=weights).matrix)
        assert_allclose(
            el.pca(table, weights=weights[::-1]).matrix, el.pca(table, weights=weights).matrix
        )

    @gappy
    @pytest.mark.parametrize("scores", [True, False])
    def test_groups_are_described_alike_however_the_rows_arrive(
        self, fit, table, scores, as_if_large
    ):
        parts = [table[:10], table[10:20].iloc[:, ::-1], table[20:]]
        for data in (parts, [pl.from_pandas(part[table.columns]) for part in parts], DECATHLON):
            other = el.pca(data, 3, supplementary=["Rank", "Points"], scores=scores)
            for ours, wanted in zip(other.supplementary, fit.supplementary, strict=True):
                assert_frame_equal(ours, wanted)

    @pytest.mark.parametrize("options", [{}, {"rotate": "oblimin", "weights": "Rank", "ddof": 0}])
    def test_groups_are_described_in_the_first_pass(self, table, options, streamed):
        once = el.pca(iter([table[:12], table[12:]]), 3, **options)
        for ours, wanted in zip(
            once.supplementary, el.pca(table, 3, **options).supplementary, strict=True
        ):
            assert_frame_equal(ours, wanted)

    def test_a_supplementary_number_with_gaps_uses_the_rows_that_it_has(self, table):
        table.loc[:5, "Points"] = np.nan
        fit = el.pca(table.set_index("Athlete"), 2, supplementary=["Rank", "Points"])
        wanted = fit.scores.corrwith(table.set_index("Athlete")["Points"])
        assert_allclose(fit.supplementary.correlations.loc["Points"], wanted)


class TestNewRows:
    @pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
    def test_frames_come_back_as_they_went_in(self, fit, table, convert):
        data = convert(table)
        scores = fit.transform(data)
        assert (
            type(scores)
            is type(fit.inverse_transform(scores))
            is type(fit.impute(data))
            is type(data)
        )
        assert_allclose(np.asarray(scores["PC2"]), fit.scores["PC2"])

    def test_other_kinds(self, fit, table):
        X = table[fit.variables].to_numpy()
        assert_frame_equal(fit.transform(DECATHLON), fit.scores.set_axis(table["Athlete"]))
        assert_allclose(fit.transform(sparse.csc_array(X)), fit.scores, atol=1e-12)
        assert_allclose(np.vstack(fit.transform([X[:9], X[9:]])), fit.scores)
        assert_allclose(np.vstack(list(fit.transform(iter([X[:9], X[9:]])))), fit.scores)
        assert fit.transform(X.astype(np.float32)).dtype == np.float32
        assert fit.transform(table[:0]).shape == fit.transform(X[:0]).shape == (0, 3)

    @pytest.mark.parametrize("library", ["array_api_strict", "torch"])
    def test_tensors_stay_tensors(self, library):
        X = latent(60, 5)
        tensor = pytest.importorskip(library).asarray(X)
        fit, plain = el.pca(tensor, 2), el.pca(X, 2)
        rebuilt = fit.inverse_transform(fit.transform(tensor))
        assert type(rebuilt) is type(tensor)
        assert_allclose(np.from_dlpack(rebuilt), plain.inverse_transform(plain.scores))
        assert_frame_equal(fit.outliers(tensor, level=0.9), plain.outliers(X, level=0.9))
        holed = pytest.importorskip(library).asarray(with_gaps(X))
        assert_allclose(np.from_dlpack(fit.transform(holed)), plain.transform(with_gaps(X)))
        assert_allclose(np.from_dlpack(fit.impute(holed)), plain.impute(with_gaps(X)))
        with pytest.warns(el.EigenlensWarning):
            assert_allclose(el.pca(holed).matrix, pd.DataFrame(with_gaps(X)).corr())

    def test_low_precision_products_are_noticed(self, monkeypatch):
        torch = pytest.importorskip("torch")
        multiply = torch.Tensor.__matmul__

        def as_tf32(a, b):
            if a.dtype == torch.float32:
                a, b = (
                    (x.contiguous().view(torch.int32) & -8192).view(torch.float32) for x in (a, b)
                )
            return multiply(a, b)

        monkeypatch.setattr(torch.Tensor, "__matmul__", as_tf32)
        X = latent(5000, 80).astype(np.float32)
        fit = el.pca(torch.from_numpy(X), 3, scale=False)
        assert_allclose(fit.eigenvalues, el.pca(X, 3, scale=False).eigenvalues, rtol=1e-5)


@gappy
class TestGaps:
    @pytest.mark.parametrize("scale", [True, False])
    @pytest.mark.parametrize("kind", [np.array, sparse.csr_array, lambda X: iter(np.split(X, 10))])
    def test_pairwise_uses_each_pairs_own_rows(self, kind, scale, as_if_large):
        X = latent(200, 6, mean=1e6)
        X[60:] = with_gaps(X[60:])
        X[180:, 2] = np.nan
        frame = pd.DataFrame(X - 1e6)
        fit = el.pca(kind(X), 2, scale=scale)
        assert_allclose(fit.matrix, frame.corr() if scale else frame.cov(), rtol=1e-9)
        assert fit.n_rows == 200

    def test_pairwise_with_weights(self):
        X, w = with_gaps(latent(80, 3)), np.random.default_rng(0).uniform(0, 2, 80)
        both = ~np.isnan(X[:, :2]).any(axis=1)
        wanted = np.cov(X[both, :2].T, aweights=w[both])[0, 1]
        assert el.pca(X, weights=w, scale=False).matrix.iloc[0, 1] == pytest.approx(wanted)

    @pytest.mark.parametrize("shape", [(200, 6), (20, 30)])
    @pytest.mark.parametrize("kind", [pd.DataFrame, lambda X: np.split(X, 10)])
    def test_drop(self, kind, shape, as_if_large):
        X = with_gaps(latent(*shape), 0.02)
        complete = pd.DataFrame(X).dropna()
        fit = el.pca(kind(X), 2, missing="drop")
        assert_frame_equal(fit.scores, el.pca(complete, 2).scores)
        assert fit.notes[0].startswith(f"{len(X) - len(complete)} rows with gaps left out")

    def test_auto_imputes_a_wide_table(self):
        X = with_gaps(latent(20, 60, rank=2))
        fit = el.pca(X, 2)
        assert "imputed from 2 components" in fit.notes[0]
        assert_allclose(fit.scores, el.pca(fit.impute(X), 2).scores, atol=1e-5)

    def test_with_all_components_a_gap_gets_its_regression(self):
        X = latent(100, 4)
        design = np.c_[np.ones(100), X[:, 1:]]
        wanted = design @ np.linalg.lstsq(design, X[:, 0])[0]
        filled = el.pca(X).impute(np.c_[np.full(100, np.nan), X[:, 1:]])
        assert_allclose(filled[:, 0], wanted)
        assert_array_equal(filled[:, 1:], X[:, 1:])

    def test_rows_are_scored_from_what_they_have(self, as_if_large):
        X = with_gaps(latent(300, 8))
        X[5] = np.nan
        fit = el.pca(X, 3)
        assert fit.scores.isna().any(axis=1).tolist() == [row == 5 for row in range(300)]
        assert_allclose(fit.scores.drop(5), np.delete(fit.transform(fit.impute(X)), 5, axis=0))
        assert not fit.outliers(X)["flagged"][5]

    def test_impute_keeps_a_sparse_matrix_sparse(self):
        X = with_gaps(np.maximum(latent(50, 6, mean=0), 0))
        fit = el.pca(X, 2, exclude=0)
        assert_allclose(fit.impute(sparse.coo_array(X)).toarray(), fit.impute(X))

    def test_impute_keeps_the_rest_of_a_frame(self, fit, table):
        holed = table.copy()
        holed.loc[3, "Discus"] = np.nan
        filled = fit.impute(holed)
        assert_frame_equal(filled.drop(3), table.drop(3))
        assert abs(filled.loc[3, "Discus"] - table.loc[3, "Discus"]) < 2 * table["Discus"].std()
        assert np.isnan(holed.loc[3, "Discus"])


def test_jottings_beside_a_table_are_not_fitted():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((30, 3)), columns=["a", "b", ""])
    table.iloc[3:, 2] = np.nan
    assert list(el.pca(table).variables) == ["a", "b"]
