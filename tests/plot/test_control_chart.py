"""The control chart shows each row's T2 and Q in order, and any lasting shift."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from plot.drawn import caption, in_order, marks

import eigenlens as el


def process(n, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n, 1)) + 0.3 * rng.normal(size=(n, 5))
    return pd.DataFrame(rows, columns=["flow", "level", "speed", "heat", "pressure"])


FIT = el.pca(process(600, 0), 1)
FAULT = process(400, 1)
FAULT.loc[160:, "heat"] += 3
TIMES = pd.date_range("2024-03-05", periods=400, freq="3min")


def test_both_measures_stand_in_the_order_of_the_rows_with_their_limits():
    wanted, shift = FIT.outliers(FAULT, level=0.95), el.monitor(FIT, FAULT, level=0.95).shift
    upper = el.plot.control(FIT, FAULT, level=0.95)
    assert upper is upper.figure.axes[0]
    for ax, measure in zip(upper.figure.axes, ("t2", "q"), strict=True):
        np.testing.assert_allclose(in_order(marks(ax)), np.c_[np.arange(400), wanted[measure]])
        (limit,) = (line.get_ydata()[0] for line in ax.lines if line.is_dashed())
        assert limit == pytest.approx(wanted[f"{measure}_limit"].iloc[0])
        assert tuple(ax.patches[0].get_bbox().intervalx) == (shift.start, 399)
    assert f"began at row {shift.start}" in caption(ax) and "'heat' rose" in caption(ax)


def test_alarms_at_the_chance_rate_are_no_shift():
    lower = el.plot.control(FIT, process(1500, 2)).figure.axes[1]
    assert not lower.patches and "no lasting shift" in caption(lower)


@pytest.mark.parametrize("form", ["index", "zoned", "file"])
def test_rows_with_dates_stand_at_their_times(form, tmp_path):
    def dated(table, name):
        times = pd.date_range("2024-03-05", periods=len(table), freq="3min", name="time")
        table = table.set_axis(times.tz_localize("Asia/Tokyo") if form == "zoned" else times)
        table.to_csv(tmp_path / name)
        return tmp_path / name if form == "file" else table

    fit = el.pca(dated(process(600, 0), "normal.csv"), 1)
    lower = el.plot.control(fit, dated(FAULT, "private.csv")).figure.axes[1]
    np.testing.assert_allclose(np.sort(marks(lower)[:, 0]), date2num(TIMES), rtol=0, atol=1e-7)
    assert "began at 2024-03-05 08:00" in caption(lower) and "private" not in caption(lower)


def test_a_long_stream_is_sampled_and_its_shift_found_to_the_row():
    rows = process(240_000, 3)
    rows.loc[201_234:, "speed"] -= 3
    blocks = (rows[at : at + 20_000].to_numpy() for at in range(0, len(rows), 20_000))
    lower = el.plot.control(el.pca(process(600, 0).to_numpy(), 1), blocks).figure.axes[1]
    assert lower.patches[0].get_x() == pytest.approx(201_234, abs=1)
    assert "of 240,000 rows" in caption(lower) and len(marks(lower)) < 60_000


def test_the_chart_stays_in_the_place_of_the_axes_that_it_is_given():
    figure, (_, ax) = plt.subplots(1, 2)
    for given in (ax, figure.add_axes((0.1, 0.1, 0.3, 0.5))):
        place = given.get_position().padded(1e-9)
        assert el.plot.control(FIT, FAULT, given, caption=False) is given
        for panel in (given, figure.axes[-1]):
            assert place.count_contains(panel.get_position().corners()) == 4


def test_without_q_there_is_one_panel():
    assert len(el.plot.control(el.pca(process(600, 0), 5), FAULT).figure.axes) == 1


def test_saved_figures_have_the_chart_only_for_a_series_in_time(tmp_path):
    for name, data in (("fault", FAULT), ("plain", process(400, 2))):
        stems = [path.stem for path in el.plot.save_figures(FIT, tmp_path / name, data=data)]
        assert ("control" in stems) == (name == "fault")
