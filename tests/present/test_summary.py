"""The summary that a result prints."""

import numpy as np
import pandas as pd
import pytest
from support import DECATHLON, dataset, latent

import eigenlens as el


@pytest.fixture
def fit():
    return el.pca(pd.read_csv(DECATHLON), 3, supplementary=["Rank", "Points"])


class TestSummary:
    @pytest.mark.parametrize("shape", [(40, 1), (2, 2), (300, 200), (30, 3000)])
    @pytest.mark.parametrize("scale", [True, False])
    def test_it_stays_small(self, shape, scale):
        names = [f"a very long name of a variable, 測定値 number {j}" for j in range(shape[1])]
        lines = str(
            el.pca(pd.DataFrame(latent(*shape) * 1e5, columns=names), scale=scale)
        ).splitlines()
        assert len(lines) < 110
        assert max(len(line) + 3 * line.count("測定値") for line in lines) <= 80

    def test_it_tells_the_story_in_order(self, fit):
        text = " ".join(str(fit).split())
        parts = [
            "27 rows and 10 variables, standardised",
            "3 components kept",
            "Kaiser 4",
            "3.7500",
        ]
        parts += ["X100m -0.819", "SS loadings", "RMSR", "Points (r = 0.95)", "Karpov", "Notes"]
        places = [text.index(part) for part in parts]
        assert places == sorted(places)

    def test_small_numbers_keep_their_exponents(self):
        assert (
            "3.75e-04"
            in str(
                el.pca(
                    dataset("decathlon").iloc[:, :10].pipe(lambda t: t / t.std() / 100), scale=False
                )
            ).partition("SS loadings")[2]
        )

    def test_names_stay_text(self):
        names = ["<script>x</script>", "\x1b[31mred\n", "$a$"]
        fit = el.pca(pd.DataFrame(latent(20, 3), columns=names))
        assert "\x1b" not in str(fit)
        assert "<script>" not in fit._repr_html_()
        assert "&lt;script&gt;" in fit._repr_html_()


def test_items_of_one_question_keep_what_tells_them_apart():
    items = ["price", "speed of delivery", "staff"]
    names = [f"How satisfied are you with the {item} (1 = not at all, 5 = very)" for item in items]
    X = np.random.default_rng(0).standard_normal((30, 4))
    text = str(el.pca(pd.DataFrame(X, columns=[*names, "Total\nspent"]), 2))
    assert all(
        label in text for label in ["…price (1", "…speed of delivery", "…staff (1", "Total spent"]
    )
