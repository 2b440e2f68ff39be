"""A lasting shift is found where it began, and chance alarms are not taken for one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from support import command, latent

import eigenlens as el
from eigenlens.present.outliers import shift_sentences


def process(n, lag_one=0.0, seed=0, p=10):
    """Three factors over unit noise, all with this autocorrelation."""
    rng = np.random.default_rng(seed)
    steps = rng.standard_normal((n + 200, 3 + p)) * np.sqrt(1 - lag_one**2)
    series = lfilter([1], [1, -lag_one], steps, axis=0)[200:]
    return series[:, :3] @ rng.standard_normal((3, p)) + series[:, 3:]


@pytest.fixture(scope="module")
def plant():
    """A fit, and 1,000 later rows."""
    X = process(1500)
    return el.pca(X[:500], 3), X[500:]


def faulty(rows, start=600, stop=None):
    rows = rows.copy()
    rows[start:stop, 2] += 12
    return rows


@pytest.mark.parametrize("lag_one", [0, 0.9])
@pytest.mark.parametrize("learned", [True, False])
def test_a_sound_process_seldom_shows_a_shift(lag_one, learned, monkeypatch):
    monkeypatch.setattr("eigenlens.stats.limits.DRAWS", 1000)
    false = found = 0
    for seed in range(20):
        X = process(1500, lag_one, seed)
        fit = el.pca(X[:500], 3, scores=learned)
        false += el.monitor(fit, X[500:], most=0).shift is not None
        shift = el.monitor(fit, faulty(X[500:], 300), most=0).shift
        found += shift is not None and abs(shift.start - 300) <= 20
    assert false <= 1
    assert found >= 18


def test_a_shift_has_its_onset_and_its_variable(plant):
    fit, rows = plant
    shift = el.monitor(fit, faulty(rows)).shift
    assert (shift.start, shift.stop, shift.ongoing, shift.flagged) == (600, 1000, True, 400)
    (move,) = shift.moved
    assert move.variable == 2
    assert move.change == pytest.approx(12 / fit.scales[2], rel=0.05)
    assert move.spread == pytest.approx(1, abs=0.15)


def test_a_shift_that_ended_says_so(plant):
    fit, rows = plant
    shift = el.monitor(fit, faulty(rows, 200, 260)).shift
    assert (shift.start, shift.stop, shift.ongoing) == (200, 260, False)
    assert "ended after 60 rows" in shift_sentences(shift)[0]
    assert "200" not in " ".join(shift_sentences(shift, named=False))


def test_a_variable_that_varies_more_has_moved(plant):
    fit, rows = plant
    rows = rows.copy()
    rows[500:, 7] += 10 * np.random.default_rng(1).standard_normal(500)
    assert "variable 7 varied" in shift_sentences(el.monitor(fit, rows).shift)[-1]


def test_a_few_wild_rows_are_no_shift(plant):
    fit, rows = plant
    rows = faulty(rows, 300, 304)
    rows[::97] *= 50
    found = el.monitor(fit, rows)
    assert found.shift is None
    assert found.n_flagged >= 15


@pytest.mark.parametrize("kind", ["blocks", "sparse", "dask"])
def test_any_container_shows_the_same_shift(plant, kind, monkeypatch):
    monkeypatch.setattr("eigenlens.data.stream.BLOCK_CELLS", 0)
    fit, rows = plant
    rows = faulty(rows)
    given = {
        "blocks": lambda: iter(np.array_split(rows, 37)),
        "sparse": lambda: sparse.csr_array(rows),
        "dask": lambda: pytest.importorskip("dask.array").from_array(rows, chunks=(130, 10)),
    }[kind]()
    whole, parts = el.monitor(fit, rows, most=5), el.monitor(fit, given, most=5)
    assert parts.shift[:4] == whole.shift[:4]
    assert parts.shift.moved[0] == pytest.approx(whole.shift.moved[0], rel=0.02)
    assert [flag.row for flag in parts.worst] == [flag.row for flag in whole.worst]


def test_gaps_and_empty_rows_are_counted(plant):
    fit, rows = plant
    rows = faulty(rows)
    rows[::2, 2] = rows[5] = np.nan
    with pytest.warns(el.EigenlensWarning, match="500 of 1,000 rows had gaps"):
        found = el.monitor(fit, rows)
    assert found.n_empty == 1
    assert found.shift.moved[0].change == pytest.approx(12 / fit.scales[2], rel=0.05)


def test_rows_that_a_step_cannot_take_are_not_said_to_be_scored():
    rows = np.random.default_rng(0).lognormal(size=(60, 4))
    fit = el.pca(rows, 2, prepare="clr", missing="drop")
    rows[:3, 1] = np.nan
    with pytest.warns(el.EigenlensWarning) as caught:
        assert el.monitor(fit, rows).n_empty == 3
    said = " ".join(str(each.message) for each in caught)
    assert "3 rows had gaps, and so no scores: the step 'clr'" in said
    assert "were scored" not in said


def test_no_rows_and_a_wrong_id(plant):
    fit, rows = plant
    assert el.monitor(fit, rows[:0]).shift is None
    with pytest.raises(el.EigenlensError, match="not among the columns"):
        el.monitor(fit, rows, id="when")


def test_one_wrong_cell_is_a_sole_cause_and_a_wild_row_has_none():
    X = latent(502, 12, rank=2)
    X[500, 3] += 20
    X[501] += 10 * np.random.default_rng(1).standard_normal(12)
    flags = sorted(el.monitor(el.pca(X[:500], 2), X[500:]).worst)
    assert [flag.sole for flag in flags] == [True, False]


def test_apply_opens_with_the_shift(tmp_path):
    times = pd.date_range("2024-03-01", periods=1500, freq="min").astype(str)
    table = pd.DataFrame(faulty(process(1500), 1100), pd.Index(times, name="time")).add_prefix("s")
    table[:500].to_csv(tmp_path / "sound.csv")
    table[500:].to_csv(tmp_path / "later.csv")
    model, later = tmp_path / "plant.eigenlens", tmp_path / "later.csv"
    assert command("fit", tmp_path / "sound.csv", "-k", 3, "--save", model).code == 0
    text = " ".join(command("apply", model, later).out.split())
    assert text.startswith("A lasting shift")
    assert f"began at {times[1100]}" in text
    assert "'s2' rose by" in text
    shift = json.loads(command("apply", model, later, "--json").out)["shift"]
    assert (shift["start"], shift["name"], shift["ongoing"]) == (600, times[1100], True)
    assert shift["moved"][0]["variable"] == "s2"
    table[500:1100].to_csv(later)
    assert json.loads(command("apply", model, later, "--json").out)["shift"] is None


@pytest.mark.parametrize("block_rows", [5, 100])
def test_a_short_run_far_beyond_the_limits_is_a_shift_however_slow_the_process(block_rows):
    X = process(200, lag_one=0.9)
    fit, rows = el.pca(X[:140], 3), X[140:]
    rows[-8:, 2] += 100
    shift = el.monitor(fit, np.split(rows, range(block_rows, 60, block_rows))).shift
    assert (shift.start, shift.ongoing, shift.moved[0].variable) == (52, True, 2)
