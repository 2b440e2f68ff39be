"""How often the limits of T2 and Q flag clean rows: the tables of docs/outliers.md.

    python scripts/limit_rates.py [normal] [options] [real] [--set module.CONSTANT=VALUE]

`--set` shows what a constant of eigenlens.stats does to the rates, as in limits.GAP_MARGIN=0.
"""

import argparse
import warnings
from importlib import import_module

import numpy as np
from sklearn import datasets

import eigenlens as el
from eigenlens.stats import limits

POPULATIONS = ("strong", "weak", "noise", "decaying", "uneven")


def draw(population, n, p, rng):
    """Three strong or weak factors, none, a decaying spectrum, or factors over unequal noise."""
    noise = rng.standard_normal((n, p))
    if population == "decaying":
        return noise / np.sqrt(np.arange(1, p + 1)) @ np.linalg.qr(rng.standard_normal((p, p))).Q
    strength = {"strong": 2, "weak": 0.3, "noise": 0, "uneven": 1}[population]
    if population == "uneven":
        noise *= rng.uniform(0.3, 2, p)
    return strength * rng.standard_normal((n, 3)) @ rng.standard_normal((3, p)) + noise


def with_gaps(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def percents(fit, rows, fitted=False):
    """Over the limit of T2, over that of Q, over either, and the count said to be by chance."""
    found = fit.outliers(rows, fitted=fitted)
    over = [(found[name] > found[f"{name}_limit"]).mean() for name in ("t2", "q")]
    chance = found.attrs["expected_by_chance"] / len(rows)
    return 100 * np.array([*over, found["flagged"].mean(), chance])


def normal():
    print("Table | Components | T2, fitted | Q, fitted | T2, new | Q, new")
    for n, p, counts, fits in (27, 10, (1, 3, 6), 40), (40, 500, (3, 8), 20), (2000, 14, (3,), 4):
        for k in counts:
            rates = []
            for population in POPULATIONS:
                each = []
                for seed in range(fits):
                    X = draw(population, n + 500, p, np.random.default_rng(seed))
                    fit = el.pca(X[:n], k, scale=bool(seed % 2), seed=seed)
                    each.append([*percents(fit, X[:n], True)[:2], *percents(fit, X[n:])[:2]])
                rates.append(np.mean(each, axis=0))
            spans = (f"{min(each):.1f}–{max(each):.1f}" for each in np.transpose(rates))
            print(f"{n} × {p}", k, *spans, sep=" | ")


def options():
    print("Table | Components | Fit | Fitted rows | New rows | New rows with gaps | Said")
    for n, p, k, gaps, chosen in (
        (60, 500, 3, 0, {}),
        (60, 500, None, 0, {}),
        (60, 500, 3, 0.2, {}),
        (60, 500, None, 0.2, {}),
        (60, 500, 3, 0, {"weights": "lognormal"}),
        (60, 500, None, 0, {"weights": "lognormal"}),
        (60, 500, 3, 0, {"robust": True}),
        (300, 20, 3, 0, {}),
        *((300, 20, k, 0.2, {"missing": how}) for how in MISSING for k in (3, None)),
        (300, 20, 3, 0, {"weights": "lognormal"}),
        (300, 20, None, 0, {"weights": "lognormal"}),
        (300, 20, 3, 0, {"robust": True}),
        (300, 20, 3, 0.1, {"robust": True}),
    ):
        rates = []
        for seed in range(16):
            rng = np.random.default_rng(seed)
            X = draw("uneven", n + 400, p, rng)
            rows, new = with_gaps(X[:n], gaps, rng), X[n:]
            weights = {"weights": rng.lognormal(size=n)} if "weights" in chosen else {}
            fit = el.pca(rows, k, **chosen | weights, seed=seed)
            own, whole = percents(fit, rows, True), percents(fit, new)
            rates.append([own[2], whole[2], percents(fit, with_gaps(new, 0.2, rng))[2], whole[3]])
        what = [f"{gaps:.0%} gaps"] if gaps else []
        what += [f"{name}={value}" for name, value in chosen.items()]
        shown = (f"{rate:.1f}" for rate in np.mean(rates, axis=0))
        print(f"{n} × {p}", k or "all", ", ".join(what) or "plain", *shown, sep=" | ")


MISSING = ("pairwise", "em", "impute")


def real():
    print("Clean rows | Components | Robust | Normal limits | Flagged | Said | Caught (normal)")
    for name, load, clean, other, counts in (
        ("Benign tumours", datasets.load_breast_cancer, 1, 0, (5, None)),
        ("Wine of cultivar 2", datasets.load_wine, 1, 0, (3,)),
        ("The digit 3", datasets.load_digits, 3, 8, (10,)),
    ):
        X, y = load(return_X_y=True)
        for k in counts:
            for robust in False, True:
                rates = []
                for seed in range(10):
                    rows = np.random.default_rng(seed).permutation(X[y == clean])
                    own, new = np.array_split(rows, 2)
                    fit, plain = (el.pca(own, k, robust=robust, scores=s) for s in (True, False))
                    caught = [percents(each, X[y == other])[2] for each in (fit, plain)]
                    rates.append([percents(plain, new)[2], *percents(fit, new)[2:], *caught])
                before, flagged, said, caught, caught_before = np.mean(rates, axis=0)
                shown = [f"{rate:.1f}" for rate in (before, flagged, said)]
                shown.append(f"{caught:.0f} ({caught_before:.0f})")
                print(name, k or "all", "yes" if robust else "no", *shown, sep=" | ")


if __name__ == "__main__":
    tables = {"normal": normal, "options": options, "real": real}
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", el.EigenlensWarning)
    limits.DRAWS = 4000  # each fit has its own seed, so the noise of few draws averages out
    for setting in arguments.set:
        path, value = setting.split("=")
        module, constant = path.split(".")
        setattr(import_module(f"eigenlens.stats.{module}"), constant, float(value))
    for table in arguments.tables:
        tables[table]()
