"""On a real cluster of worker processes, on loopback."""

import json
import os
import socket

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from support import command, exact, latent, planted

import eigenlens as el

distributed = pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

X = latent(3000, 12, mean=1e6)
FRAME = pd.DataFrame(X).add_prefix("x").assign(site=list("abc") * 1000, w=np.linspace(0, 2, 3000))


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


@pytest.fixture
def parts(tmp_path):
    for number in range(3):
        FRAME[1000 * number :][:1000].to_parquet(tmp_path / f"part{number}.parquet", index=False)
    return tmp_path


def test_any_chunking_gives_the_answer_from_memory(client):
    lazy = da.from_array(X, chunks=((0, 1, 0, *[111] * 27, 2), 5))
    fit, plain = el.pca(lazy, 3, rotate="varimax"), el.pca(X, 3, rotate="varimax")
    assert_allclose(fit.loadings, plain.loadings, atol=1e-9)
    for name in ("scores", "standard_scores", "row_cos2", "row_contributions"):
        assert_allclose(getattr(fit, name).compute(), getattr(plain, name), atol=1e-8)
    assert_allclose(
        fit.inverse_transform(fit.scores).compute(), plain.inverse_transform(plain.scores)
    )
    assert_frame_equal(fit.outliers(lazy).compute(), plain.outliers(X), check_index_type=False)


def test_unknown_lengths_and_a_vector_of_weights(client):
    lazy, chosen = da.from_array(X, chunks=(100, -1)), X[:, 0] > X[:, 0].mean()
    fit = el.pca(lazy[lazy[:, 0] > X[:, 0].mean()], 2)
    assert_allclose(fit.scores.compute(), el.pca(X[chosen], 2).scores, atol=1e-8)
    weighted = el.pca(lazy, 2, weights=chosen)
    assert_allclose(weighted.eigenvalues, fit.eigenvalues)
    assert_allclose(weighted.row_contributions.sum(axis=0).compute(), 100)


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
@pytest.mark.parametrize("missing", ["pairwise", "drop"])
def test_a_frame_with_groups_weights_gaps_and_an_empty_partition(client, missing):
    table = FRAME.assign(x3=FRAME["x3"].where(FRAME.index % 50 > 0))
    lazy = dd.from_pandas(table, npartitions=6)
    lazy, table = lazy[lazy["w"] > 0.4], table[table["w"] > 0.4]
    options = {"weights": "w", "supplementary": "x0", "missing": missing}
    fit, plain = el.pca(lazy, 2, **options), el.pca(table, 2, **options)
    assert fit.notes == plain.notes
    assert_frame_equal(fit.scores.compute().dropna(), plain.scores, atol=1e-8)
    assert_frame_equal(fit.supplementary.v_test, plain.supplementary.v_test, atol=1e-7)
    assert_allclose(fit.impute(lazy)["x3"].compute(), plain.impute(table)["x3"])
    assert_frame_equal(fit.outliers(lazy).compute(), plain.outliers(table))


def test_a_frames_columns_get_the_roles_that_they_get_in_memory(client):
    table = FRAME[:60].assign(**{"Unnamed: 0": range(60), "ID": range(500, 560)})
    assert el.pca(dd.from_pandas(table, npartitions=20), 2).notes == el.pca(table, 2).notes


def test_ill_conditioned_and_many_variables(client):
    steep = planted(2000, np.logspace(0, -14, 8))
    fit = el.pca(da.from_array(steep, chunks=(300, -1)), scale=False)
    assert_allclose(fit.eigenvalues, exact(steep, False)[0], rtol=1e-8)
    broad = latent(200, 20_000)
    fit = el.pca(client.persist(da.from_array(broad, chunks=(50, -1))), 2)
    assert fit.solver.route == "lanczos"
    assert_allclose(fit.eigenvalues, el.pca(broad, 2).eigenvalues, rtol=1e-8)


def test_a_bad_cell_in_a_partition_is_located(client):
    bad = X.copy()
    bad[2500, 7] = np.inf
    with pytest.raises(ValueError, match=r"row 2500 .*column 7 is infinite"):
        el.pca(da.from_array(bad, chunks=(400, -1)))


def test_the_command_on_a_cluster(cluster, parts):
    flags = ["fit", parts / "*.parquet", "-k", "3", "--weights", "w", "--json"]
    here = json.loads(command(*flags).out)
    there = json.loads(command(*flags, "--scheduler", cluster.scheduler_address).out)
    assert there["n_rows"] == 3000
    assert_allclose(there["loadings"], here["loadings"], atol=1e-9)
    assert_allclose(there["supplementary"]["eta2"], here["supplementary"]["eta2"], atol=1e-9)

    FRAME[:50].assign(x4=np.inf).to_parquet(parts / "part9.parquet", index=False)
    failed = command(*flags, "--scheduler", cluster.scheduler_address)
    assert failed.code == 2
    assert "part9.parquet, row 1, column 'x4' is infinite" in failed.err


def test_the_same_bits_after_a_worker_dies_mid_fit(client, tmp_path):
    def dying_once(block, block_id=None):
        if block_id[0] == 17 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    lazy = da.from_array(X, chunks=(100, -1))
    fit = el.pca(lazy.map_blocks(dying_once, meta=X[:0]), 3)
    assert (tmp_path / "died").exists()
    assert np.array_equal(fit.loadings, el.pca(lazy, 3).loadings)


def test_local_starts_its_own_workers(parts):
    done = command("fit", parts / "*.parquet", "--scheduler", "local", "--scores", parts / "s.csv")
    assert "3,000 rows" in done.out
    assert len(pd.read_csv(parts / "s.csv")) == 3000


def test_a_scheduler_that_does_not_answer_fails_by_name(parts, monkeypatch):
    monkeypatch.setattr("eigenlens.cli.cluster._PATIENCE", 0.5)
    with socket.socket() as silent:  # ours, and never listening
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        failed = command("fit", parts / "*.parquet", "--scheduler", address)
    assert failed.code == 2
    assert f"No Dask scheduler answers at '{address}'" in failed.err


def test_what_a_worker_skips_is_warned_of(cluster, tmp_path):
    table = pd.DataFrame(latent(40, 4, mean=50)).add_prefix("x").rename("s{}".format)
    table.to_csv(tmp_path / "a.csv", index_label="name")
    table.loc["Total"] = table.sum()
    table.to_csv(tmp_path / "b.csv", index_label="name")
    done = command("fit", tmp_path / "*.csv", "--scheduler", cluster.scheduler_address)
    assert "80 rows" in done.out
    assert done.err.count("Skipped line 42 of") == 1
