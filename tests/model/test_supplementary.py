import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import dataset, expected, latent

import eigenlens as el


def test_p_values_are_those_of_dimdesc():
    wanted = expected("factominer_decathlon_sup")["dimdesc_all"]
    fit = el.pca(dataset("decathlon")[:23], 3, supplementary=["Rank", "Points"])
    for component, described in zip(fit.loadings, wanted.values(), strict=False):
        for kind in ("quanti", "quali"):
            table = described[kind]
            p = pd.DataFrame(table["values"], table["rows"], table["cols"])["p.value"]
            found = fit.supplementary.p_values[component]
            shared = p.index.intersection(found.index)
            assert len(shared) and np.allclose(found[shared], p[shared], rtol=1e-8, atol=0)


@pytest.mark.parametrize("pieces", [1, 5])
def test_a_number_with_gaps_is_tested_on_the_rows_that_have_it(pieces, streamed):
    table = pd.DataFrame(latent(100, 5)).add_prefix("x").assign(flat=0.1)
    table["x0"] += 1e9
    table.loc[:69, "x0"] = np.nan
    blocks = [table[at : at + 100 // pieces] for at in range(0, 100, 100 // pieces)]
    fit = el.pca(blocks, 2, supplementary=["x0", "flat"], scores=False)
    wanted = stats.pearsonr(table["x0"][70:], fit.transform(table)["PC1"][70:])
    found = fit.supplementary
    assert_allclose([found.correlations["PC1"]["x0"], found.p_values["PC1"]["x0"]], wanted, 1e-5)
    assert found.correlations.loc["flat"].isna().all()


@pytest.mark.parametrize("weighted", [False, True])
def test_unrelated_columns_pass_at_the_stated_rate(weighted):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.standard_normal((200, 1000))).add_prefix("n")
    groups = pd.DataFrame(rng.choice(list("abc"), (200, 300))).add_prefix("g")
    table = pd.concat([pd.DataFrame(latent(200, 6)).add_prefix("x"), numbers, groups], axis=1)
    weights = rng.lognormal(0, 0.7, 200) if weighted else None
    fit = el.pca(table, 5, variables="x*", supplementary=["n*", "g*"], weights=weights)
    passed = fit.supplementary.p_values < 0.05
    assert 0.03 < passed.filter(regex="^n", axis=0).mean(axis=None) < 0.07
    assert 0.02 < passed.filter(regex="^g", axis=0).mean(axis=None) < 0.08


def test_chance_alone_goes_with_nothing():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((30, 206))).add_prefix("x")
    assert "Goes with" not in str(el.pca(table, 3, supplementary=list(table)[6:]))


def test_memory_is_linear_in_the_supplementary_numbers():
    X = latent(50, 4005)
    tracemalloc.start()
    found = el.pca(X, 2, supplementary=range(5, 4005)).supplementary
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.correlations.shape == (4000, 2)
    assert peak < 8 * 4000**2 / 4
