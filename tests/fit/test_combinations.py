"""Each pair of options and inputs works or is refused by name, as the manual's table says."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import ROOT, dataset

import eigenlens as el

TABLE = dataset("bfi").filter(regex="N|C1|C2")[:120].set_axis(range(7), axis=1)
OPTIONS = {
    "parallel": {"n_components": "parallel"},
    "cv": {"n_components": "cv"},
    "map": {"n_components": "map"},
    "share": {"n_components": 0.7},
    "unscaled": {"scale": False},
    "pareto": {"scale": "pareto"},
    "uncentred": {"center": False},
    "ddof": {"ddof": 0},
    "rotate": {"rotate": "oblimin"},
    "pairwise": {"missing": "pairwise"},
    "em": {"missing": "em"},
    "impute": {"missing": "impute"},
    "drop": {"missing": "drop"},
    "spearman": {"correlation": "spearman"},
    "polychoric": {"correlation": "polychoric"},
    "weights": {"weights": np.linspace(1, 2, 120)},
    "supplementary": {"supplementary": 0},
    "robust": {"robust": True},
    "prepare": {"prepare": "sqrt"},
    "top": {"prepare": "log1p,top:5"},
    "column_weights": {"column_weights": {1: 2, 2: 0.5}},
    "mixed": {"mixed": True, "categorical": 6},
    "svd": {"solver": "svd"},
    "lanczos": {"solver": "lanczos"},
}
INPUTS = {
    "sparse": lambda X, _: sparse.csr_array(X),
    "file": lambda X, path: pd.DataFrame(X).to_parquet(path) or path,
    "blocks": lambda X, _: np.split(X, 4),
    "iterator": lambda X, _: iter(np.split(X, 4)),
    "dask": lambda X, _: pytest.importorskip("dask.array").from_array(X, chunks=(50, -1)),
    "tensor": lambda X, _: pytest.importorskip("array_api_strict").asarray(X),
}

pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
section = (
    (ROOT / "docs" / "options.md").read_text(encoding="utf-8").partition("## What combines")[2]
)
rows = [re.findall(r"`(\w+)`", line) for line in section.splitlines() if line.startswith("| `")]
REFUSED = {frozenset([first, other]) for first, *others in rows for other in others}


def fitted(data, *names):
    return el.pca(data, **{"n_components": 2, **OPTIONS[names[0]], **OPTIONS[names[-1]]})


def test_the_table_uses_known_names():
    assert set().union(*REFUSED) <= {*OPTIONS, *INPUTS}


@pytest.mark.parametrize(
    ("first", "second"),
    [(a, b) for a, b in combinations(OPTIONS, 2) if not OPTIONS[a].keys() & OPTIONS[b].keys()],
)
def test_two_options(first, second):
    if {first, second} in REFUSED:
        with pytest.raises(ValueError, match="does not combine") as caught:
            fitted(TABLE, first, second)
        names = [next(iter(OPTIONS[each])) for each in (first, second)]
        assert all(name in str(caught.value) for name in names)
        return
    fit = fitted(TABLE, first, second)
    V = fit.eigenvectors
    assert_allclose(fit.matrix @ V, V * fit.eigenvalues, atol=1e-5)
    assert_allclose(fit.transform(TABLE).loc[fit.scores.index], fit.scores, atol=1e-9)
    assert "nan" not in str(fit)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("kind", INPUTS)
def test_an_option_on_an_input(kind, option, tmp_path, streamed):
    X = TABLE.to_numpy()
    data = INPUTS[kind](X, tmp_path / "table.parquet")
    if {kind, option} in REFUSED:
        with pytest.raises(ValueError, match=r"does not combine with (an iterator|Dask)"):
            fitted(data, option)
    elif (kind, option) == ("dask", "cv"):  # other folds, and of the complete rows
        found, wanted = fitted(data, option), fitted(X, option)
        assert_allclose(found.q2[:3], wanted.q2[:3], atol=0.05)
        assert_allclose(found.loadings.iloc[:, :2], wanted.loadings.iloc[:, :2], atol=1e-6)
    else:
        assert_allclose(fitted(data, option).loadings, fitted(X, option).loadings, atol=1e-6)
