"""Numbers that stand for a missing value are noticed, and real ones are left in peace."""

import numpy as np
import pandas as pd
import pytest
from support import latent

import eigenlens as el
from eigenlens.data.gap_codes import GapCodes

RNG = np.random.default_rng(0)
MEASURED, RATINGS = latent(200, 5).round(1) + 20, RNG.integers(1, 6, (200, 5)).astype(float)


def codes_in(values, blocks=1):
    codes = GapCodes(range(values.shape[1]))
    for block in np.array_split(values.astype(float), blocks):
        codes.add(block.min(axis=0), block.max(axis=0), block.T.__getitem__)
    return [value for error in codes.problems() for value in error.fields["values"]]


def planted(values, codes, columns=3):
    values = values.copy()
    for j in range(columns):
        values[-len(codes) - j :][: len(codes), j] = codes
    return values


def test_one_large_row_may_repeat_its_own_value():
    values = MEASURED.copy()
    values[7, :2] = 88391
    assert codes_in(values) == []


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
def test_a_model_keeps_the_codes_that_its_frame_was_read_with(tmp_path):
    path = tmp_path / "coded.csv"
    pd.DataFrame(planted(MEASURED, [999]), columns=list("abcde")).to_csv(path, index=False)
    fit = el.pca(el.read(path, na=999).drop(columns="e"), 2)
    np.testing.assert_allclose(fit.transform(path), fit.scores)


def test_a_small_survey_shows_its_codes_unless_a_column_passes_through_zero():
    survey = planted(np.tile(np.arange(1.0, 6), (5, 3)).T[:12], [-1])
    assert codes_in(survey) == [-1]
    survey[0, -1] = 0
    assert codes_in(survey) == []


@pytest.mark.parametrize("blocks", [1, 7])
@pytest.mark.parametrize(
    ("values", "codes", "columns"),
    [
        (MEASURED, [-200], 2),
        (MEASURED, [32767], 2),
        (MEASURED, [-999], 1),
        (MEASURED, [9999], 1),
        (MEASURED, [-99.9], 2),
        (MEASURED, [-99.99], 2),
        (MEASURED, [999.999], 2),
        (MEASURED, [-999.25], 1),
        (RATINGS, [-1, -2, -5], 3),
        (RATINGS, [98, 99], 3),
        (RATINGS, [9], 3),
        (RATINGS - 1, [-8, -9], 3),
    ],
)
def test_codes_are_found(values, codes, columns, blocks):
    assert codes_in(planted(values, codes, columns), blocks) == codes


@pytest.mark.parametrize(
    "values",
    [
        planted(MEASURED, [-200], 1),
        planted(MEASURED, [0]),
        RNG.choice([-1, 1], (50, 6)),
        RNG.choice([-2, -1, 1, 2], (50, 6)),
        RNG.integers(-3, 4, (50, 6)),
        RNG.integers(1, 10, (50, 6)),
        RNG.choice([0, 255], (50, 6)),
        RNG.normal(5, 12, (365, 8)).round(),
        RNG.normal(3, 1.4, (30, 60)).round(),
        RNG.negative_binomial(0.1, 0.01, (30, 300)),
        RNG.negative_binomial(0.5, 1 / (1 + RNG.lognormal(2, 2.5, 20_000)), (12, 20_000)),
    ],
    ids=[
        "one slip",
        "zeros",
        "signs",
        "bipolar",
        "centred",
        "to nine",
        "pixels",
        "frost",
        "small",
        "species",
        "genes",
    ],
)
def test_real_values_are_not(values):
    assert codes_in(values) == []


def test_in_a_frame_a_code_is_a_warning():
    table = pd.DataFrame(planted(MEASURED, [-200]), columns=list("abcde"))
    with pytest.warns(el.EigenlensWarning, match="-200 lies far .* 'a', 'b' and 'c'"):
        warned = el.pca(table)
    assert el.pca(table, as_is=True).eigenvalues.equals(warned.eigenvalues)


@pytest.mark.parametrize(("cells", "found"), [(1, []), (40, [996])])
def test_a_pile_of_one_usual_code_need_not_be_as_far(cells, found):
    days = np.linspace(0, 365, 200).round()[:, None]
    days[5 : 5 + cells] = 996
    assert codes_in(days) == found


@pytest.mark.parametrize(("cells", "remedy"), [(3, "missing"), (29, "half")])
def test_the_remedy_for_censored_values_leaves_enough_to_fit(cells, remedy, tmp_path):
    frame = pd.DataFrame(MEASURED[:30].astype(str), columns=list("abcde"))
    frame.iloc[:cells, 2] = "<1"
    frame.to_csv(path := tmp_path / "assay.csv", index=False)
    with pytest.raises(el.EigenlensError) as caught:
        el.pca(path)
    assert caught.value.fields["remedy"] == {"censored": remedy}
    assert el.read(path, censored=remedy)["c"].count() >= 27


def test_a_code_stored_in_float32_is_found_and_its_remedy_works(tmp_path):
    frame = pd.DataFrame(planted(MEASURED, [-99.9]), columns=list("abcde"), dtype=np.float32)
    frame.to_parquet(path := tmp_path / "sensors.parquet")
    with pytest.raises(el.EigenlensError) as caught:
        el.pca(path)
    assert caught.value.fields["remedy"] == {"na": ["-99.9"]}
    assert el.read(path, na="-99.9").isna().sum().sum() == 3
