"""Rules, tests and limits hold their rates. `scripts/error_rates.py` runs the whole grid."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import command, dataset, script

import eigenlens as el
from eigenlens.model.retention import Rules
from eigenlens.stats import null_model
from eigenlens.stats.null_model import NullModel, count_weights, stretch_of, weight_histogram

pytest.importorskip("sklearn")
error_rates = script("error_rates")
pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")

SAMPLE = [
    "wide, gaps",
    "dropouts, weights",
    "em, column_weights",
    "impute",
    "gaps, polychoric",
    "pairwise, spearman",
    "gaps, mixed",
    "weights, clr",
    "dropouts, robust",
    "cv",
]


@pytest.mark.parametrize("name", SAMPLE)
def test_a_sample_of_the_grid(name):
    figures = error_rates.rates(name, error_rates.grid()[name], noise_tables=20, planted_tables=2)
    assert not error_rates.faults(figures)
    assert np.isfinite(figures["rule"])


def noise(rng, shape=(300, 20), gaps=0.0):
    return np.where(rng.random(shape) < gaps, np.nan, rng.standard_normal(shape))


HARD = {
    "a third missing": lambda rng: (noise(rng, gaps=0.3), {}),
    "yes or no": lambda rng: (1.0 * (rng.random((300, 20)) < 0.2), {"correlation": "polychoric"}),
    "rarely yes": lambda rng: (1.0 * (rng.random((300, 20)) < 0.04), {"correlation": "polychoric"}),
    "skewed weights": lambda rng: (noise(rng), {"weights": rng.lognormal(0, 2, 300)}),
    "hardly more rows than columns": lambda rng: (noise(rng, (24, 20)), {}),
}


@pytest.mark.parametrize("name", HARD)
def test_noise_is_seldom_called_structure(name):
    rng, found = np.random.default_rng(0), []
    for _ in range(60):
        table, options = HARD[name](rng)
        fit = el.pca(table, "auto", scores=False, **options)
        found.append([fit.model.rule_count > 0, el.adequacy(fit).bartlett_p < 0.05])
        assert np.isfinite(el.adequacy(fit).bartlett_p)
    assert np.sum(found, axis=0).max() <= 7


def test_heavy_rows_do_not_mislead_map_or_the_stick():
    rng = np.random.default_rng(0)
    fits = (el.pca(noise(rng), 1, weights=rng.lognormal(0, 2, 300)) for _ in range(20))
    assert sum(el.choose_components(fit)[["map", "broken-stick"]].max() > 0 for fit in fits) <= 3


def test_filling_from_many_components_does_not_make_them_real():
    rng = np.random.default_rng(0)
    fits = (el.pca(noise(rng, (40, 100), 0.3), 2) for _ in range(10))
    assert sum(el.choose_components(fit)["parallel"] > 0 for fit in fits) <= 1


def test_a_wide_table_shares_its_variance_among_its_rows():
    counts = el.choose_components(el.pca(noise(np.random.default_rng(0), (20, 200))))
    assert counts["broken-stick"] == 0
    assert 8 <= counts["kaiser"] <= 10


def test_the_stick_of_a_wide_table_is_vegans():
    # vegan::bstick of the Hellinger-transformed dune meadows, 20 sites by 30 species, as ratios.
    model = el.pca(noise(np.random.default_rng(0), (20, 30))).model
    stick = Rules.of(model).thresholds("broken-stick", np.zeros(3))
    assert_allclose(
        stick / stick[0], np.array([0.10379973, 0.07454174, 0.05991275]) / 0.10379973, 1e-6
    )


def test_statistics_that_do_not_hold_say_why():
    table = noise(np.random.default_rng(0), gaps=0.3)
    tests = el.adequacy(el.pca(table, 2))
    assert np.isnan(tests.sufficiency_p)
    assert all("the missing values" in note for note in tests.notes)
    assert len(tests.notes) == 2
    tests = el.adequacy(el.pca(np.exp(noise(np.random.default_rng(0))), 2, prepare="hellinger"))
    assert np.isnan(tests.bartlett_p)
    assert "'hellinger'" in tests.notes[0]


def test_few_gaps_and_mild_weights_keep_the_usual_tests():
    table = dataset("bfi")
    assert not el.adequacy(el.pca(table, 5)).notes
    assert not el.adequacy(el.pca(table.dropna(), 5, weights=np.linspace(1, 2, 2436))).notes


@pytest.mark.parametrize("name", ["dependent gaps, weights", "gaps, polychoric", "wide, impute"])
def test_the_command_gives_the_same_answers_from_a_file(name, tmp_path):
    frame, options = error_rates.grid()[name].table(np.random.default_rng(0), factors=2)
    frame.to_csv(tmp_path / "table.csv", index=False)
    flags = [word for key, value in options.items() for word in (f"--{key}", value)]
    done = command("fit", tmp_path / "table.csv", *flags, "--json", "--save", tmp_path / "model")
    assert json.loads(done.out)
    found, wanted = el.load(tmp_path / "model"), el.pca(frame, "auto", **options)
    assert_allclose(found.eigenvalues, wanted.eigenvalues, rtol=1e-7)
    assert el.choose_components(found).equals(el.choose_components(wanted))
    assert_allclose(el.adequacy(found).bartlett_chi2, el.adequacy(wanted).bartlett_chi2)


@pytest.mark.parametrize("kind", [list, iter])
def test_weights_are_counted_in_a_stream(kind, streamed):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(noise(rng)).add_prefix("v").assign(w=rng.lognormal(0, 2, 300))
    found = el.pca(kind([frame[:100], frame[100:]]), 2, weights="w")
    wanted = el.pca(frame, 2, weights="w")
    assert el.adequacy(found).bartlett_chi2 == pytest.approx(el.adequacy(wanted).bartlett_chi2)


@pytest.mark.parametrize("kind", ["even gaps", "one sparse column", "weights"])
def test_the_bound_for_large_matrices_is_a_little_above_the_draws(kind, monkeypatch):
    n, p = 1000, 100
    units = np.r_[5.0, np.ones(p - 1)] if kind == "one sparse column" else np.full(p, 1.2)
    errors = np.outer(units, units)
    parts = {"rows": n, "pair_errors": errors, "stretch": stretch_of(errors)}
    if kind == "weights":
        weights = weight_histogram(count_weights(np.random.default_rng(0).lognormal(size=n)))
        parts = {"rows": 1 / weights.power_sum(2), "weights": weights}
    drawn = NullModel(p=p, **parts).shares(1)[0]
    monkeypatch.setattr(null_model, "_BUDGET", 0)
    assert 0.99 * drawn < NullModel(p=p, **parts).shares(1)[0] < 1.25 * drawn


@pytest.mark.parametrize("scale", [True, False])
def test_map_is_not_misled_by_few_rows(scale):
    rng = np.random.default_rng(0)
    fits = (el.pca(noise(rng, (25, 22)), "map", scale=scale) for _ in range(60))
    assert sum(fit.model.rule_count > 0 for fit in fits) <= 5
