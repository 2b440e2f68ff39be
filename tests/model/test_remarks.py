"""What a result remarks on."""

import numpy as np
import pandas as pd
import pytest
from support import DECATHLON, dataset, latent, planted

import eigenlens as el


@pytest.fixture
def table():
    return pd.read_csv(DECATHLON)


class TestNotes:
    def says(self, words, *arguments, **options):
        return any(words in note for note in el.pca(*arguments, **options).notes)

    def test_a_dominant_column(self):
        assert self.says("'Assault' holds 95.6%", dataset("usarrests"), scale=False)
        assert not self.says("holds", dataset("usarrests"))

    def test_duplicates(self, table):
        assert self.says("'Discus' and 'feet'", table.assign(feet=table["Discus"] * 3.28), 2)

    def test_rare_species_of_one_plot_are_no_duplicates(self, table):
        found = 1.0 * (table.index == 4)
        assert not self.says("duplicates", table.assign(orchid=found, sedge=2 * found), 2)

    @pytest.mark.parametrize("slip", ["decastar", "Decastar.", "\uff24ecastar"])
    @pytest.mark.parametrize("mixed", [False, True])
    def test_levels_that_differ_only_in_their_spelling(self, table, slip, mixed):
        assert not self.says("different levels", table, 2, mixed=mixed)
        table.loc[3, "Competition"] = slip
        assert self.says("In 'Competition', ", table, 2, mixed=mixed)
        assert self.says("count as different levels", table, 2, mixed=mixed, scores=False)

    def test_a_code_for_gaps(self):
        table = dataset("bfi")[:200].fillna(-99)
        with pytest.warns(el.EigenlensWarning, match=r"-99 lies far .* na=\[-99"):
            el.pca(table)

    def test_totals(self):
        table = dataset("usarrests")
        table.loc["All"] = table.sum()
        with pytest.warns(el.EigenlensWarning, match="totals .* row 'All'"):
            el.pca(table)

    def test_equal_and_close_eigenvalues(self):
        assert self.says("PC1 and PC2 are equal", planted(50, [4, 4, 1]), scale=False)
        assert self.says("PC1 and PC2 are within", planted(50, [4, 3.9, 1]), scale=False)

    def test_noise(self):
        assert self.says(
            "No component beats noise", planted(200, np.ones(6) + np.arange(6) / 99), "auto"
        )

    def test_a_borderline_choice_and_few_rows(self):
        assert self.says("borderline: PC4", dataset("decathlon").iloc[:, :10], "kaiser")
        assert self.says("only 6 rows", latent(6, 4))


def test_a_row_that_is_a_component_by_itself_is_named():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(5, 1, (30, 4)), index=list(map(str, range(30)))
    )
    assert not any("One row" in note for note in el.pca(table, 2).notes)
    table.loc["7"] *= 100
    assert any("One row, 7, holds" in note for note in el.pca(table, 2).notes)
