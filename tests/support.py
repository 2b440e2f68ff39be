"""Reference data and generators that several test files share."""

import io
import json
import runpy
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from eigenlens.cli import main

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
DECATHLON = ROOT / "examples" / "decathlon.csv"


def command(*words):
    """Run the command in this process, for its `code`, `out` and `err`."""
    out, err = io.StringIO(), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        warnings.catch_warnings(action="default"),
        pytest.raises(SystemExit) as ended,
    ):
        main(list(map(str, words)))
    return SimpleNamespace(code=ended.value.code, out=out.getvalue(), err=err.getvalue())


def script(name):
    """The names that a file of scripts/ defines, without running it as a program."""
    return SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / f"{name}.py")))


def dataset(name):
    """A reference table, with its first column as the index where that holds names."""
    table = pd.read_csv(DECATHLON if name == "decathlon" else REFERENCE / "data" / f"{name}.csv")
    first = table.columns[0]
    return table if pd.api.types.is_numeric_dtype(table[first]) else table.set_index(first)


def expected(name):
    """R's results, and under "table" the rows and columns that it was given."""
    result = json.loads((REFERENCE / "expected" / f"{name}.json").read_text())
    table = dataset(result["input"]["file"])[result["input"]["columns"]]
    return result | {"table": table.dropna() if result["input"]["rows"] == "complete" else table}


def planted(n, eigenvalues, p=None, seed=0):
    """n centred rows whose covariance has exactly these eigenvalues, and zeros for the rest."""
    rng = np.random.default_rng(seed)
    rank = len(eigenvalues)
    noise = rng.standard_normal((n, rank))
    scores = np.linalg.qr(noise - noise.mean(axis=0)).Q
    axes = np.linalg.qr(rng.standard_normal((p or rank, rank))).Q
    return scores * np.sqrt(np.asarray(eigenvalues) * (n - 1)) @ axes.T


def aligned(actual, wanted):
    """`actual` with each column's sign matched to `wanted`."""
    actual, wanted = np.asarray(actual, dtype=float), np.asarray(wanted, dtype=float)
    return actual * np.sign(np.nansum(actual * wanted, axis=0))


def latent(n, p, rank=8, mean=5.0, seed=0):
    """Factors of falling strength, unit noise, and means near `mean`."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, rank)) / np.sqrt(np.arange(1, rank + 1))
    signal = factors @ rng.standard_normal((rank, p))
    return signal + rng.standard_normal((n, p)) + mean * rng.uniform(0.8, 1.2, p)


def exact(X, scale):
    """Eigenvalues, axes and the standardised table, by a float64 SVD."""
    Z = np.asarray(X, dtype=np.float64)
    for _ in range(2):
        Z = Z - Z.mean(axis=0)
    if scale:
        Z = Z / Z.std(axis=0, ddof=1)
    _, singular, axes = np.linalg.svd(Z, full_matrices=False)
    return singular**2 / (len(Z) - 1), axes.T, Z
