"""`where` reads some of a file's rows, and gives what a file of only those would."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import command, latent

import eigenlens as el
from eigenlens.errors import InputError

TABLE = pd.DataFrame(latent(90, 4)).add_prefix("x")
TABLE = TABLE.assign(town=np.repeat(["Alt", "Neu", "Ost"], 30), batch=[1, 2] * 45)


@pytest.fixture
def path(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_values_of_a_column_are_alternatives_and_columns_must_all_match(path):
    table = el.read(path, where={"town": ["Alt", "Ost"], "batch": 2.0})
    assert_allclose(table["x0"], TABLE.query("town != 'Neu' and batch == 2")["x0"])
    assert "only the 30 of 90 rows in which 'town' is 'Alt' or 'Ost'" in table.attrs["notes"][-1]


def test_the_fit_and_its_scores_are_of_those_rows(path, as_if_large):
    scores, flags = path.with_name("s.csv"), ["--variables", "x*", "-k", 2, "--json"]
    done = command("fit", path, "--where", "town=Ost", "--scores", scores, *flags)
    wanted = el.pca(TABLE[60:], 2, variables="x*")
    assert_allclose(json.loads(done.out)["eigenvalues"], wanted.eigenvalues)
    assert_allclose(pd.read_csv(scores)[["PC1", "PC2"]], wanted.scores)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (["town=Alt", "town=neu"], "'neu' in 'town', which no row has. Choose from 'Alt', 'Neu'"),
        (["batch=one"], "'one' in 'batch'"),
        (["twon=Alt"], "Did you mean 'town'"),
        (["town"], "with = between them"),
        (["town=Alt", f"x0={TABLE['x0'][89]}"], "no row in which"),
    ],
)
def test_a_slip_is_refused(path, conditions, message):
    done = command("fit", path, *(word for each in conditions for word in ("--where", each)))
    assert done.code == 2 and message in done.err


def test_an_array_is_refused(tmp_path):
    np.save(tmp_path / "x.npy", latent(9, 3))
    with pytest.raises(InputError, match="Leave out where"):
        el.read(tmp_path / "x.npy", where={"V1": 1})
