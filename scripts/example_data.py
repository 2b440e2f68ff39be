"""Write the simulated tables that docs/recipes.md uses into examples/."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[1] / "examples"


def rna(rng):
    """Negative binomial counts of 400 genes, a tenth of which answer a treatment."""
    names = [f"S{j + 1}" for j in range(8)]
    treated, batch = np.arange(8) % 2, np.arange(8) // 4
    effects = rng.normal(0, [1.2, 0.6], (400, 2)) * (rng.random((400, 2)) < 0.1)
    depth = rng.lognormal(0, 0.5, 8)
    means = rng.lognormal(5, 1, (400, 1)) * np.exp(effects @ [treated, batch]) * depth
    genes = pd.Index([f"G{j + 1:03}" for j in range(400)], name="gene")
    counts = pd.DataFrame(rng.poisson(rng.gamma(100, means / 100)), genes, names)
    counts.to_csv(FOLDER / "counts.csv")
    sheet = {"treatment": np.where(treated, "drug", "control"), "batch": np.where(batch, "B", "A")}
    pd.DataFrame(sheet, pd.Index(names, name="sample")).to_csv(FOLDER / "samples.csv")


def spectra(rng):
    """Mixtures of three bands under a varying gain and offset. The last has a fourth band."""
    wavelengths = np.arange(1100, 1700, 10)
    bands = np.exp(-(((wavelengths - np.c_[[1200, 1380, 1550, 1460]]) / 40) ** 2))
    amounts = np.c_[rng.normal(1, 0.1, (44, 3)), np.arange(44) == 43] * [0.5, 0.8, 0.6, 0.1]
    values = amounts @ bands * rng.lognormal(0, 0.15, (44, 1)) + rng.normal(0.5, 0.1, (44, 1))
    values += rng.normal(0, 0.002, values.shape)
    names = pd.Index([f"lot{j + 1}" for j in range(44)], name="sample")
    table = pd.DataFrame(values.round(4), names, wavelengths)
    table[:40].to_csv(FOLDER / "spectra.csv")
    table[40:].to_csv(FOLDER / "new_spectra.csv")


def households(rng):
    """Possessions and housing that all follow one hidden wealth."""
    wealth = rng.standard_normal(150)

    def graded(labels, *cuts):
        return np.array(labels)[np.digitize(wealth + rng.normal(0, 0.8, 150), cuts)]

    table = {
        "rooms": graded([1, 2, 3, 4, 5], -1.2, -0.2, 0.8, 1.8),
        "floor": graded(["earth", "cement", "tile"], -0.5, 1),
        "water": graded(["river", "well", "piped"], -1, 0.4),
    }
    for asset, cut in {"phone": -1, "radio": -0.5, "tv": 0.2, "fridge": 0.7, "car": 1.5}.items():
        table[asset] = graded(["no", "yes"], cut)
    names = pd.Index([f"H{j + 1:03}" for j in range(150)], name="household")
    pd.DataFrame(table, names).to_csv(FOLDER / "households.csv")


def survey(rng):
    """Answers in words to four items of pride in one's work and four of strain."""
    agreement = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    days = ["no days", "some days", "most days", "every day"]
    pride, strain = rng.multivariate_normal([0, 0], [[1, -0.3], [-0.3, 1]], 160).T
    table = {"office": ["north", "south"] * 80}
    for names, trait, words in (
        (["proud", "valued", "useful", "loyal"], 2 * pride, agreement),
        (["tired", "tense", "sleepless", "rushed"], 1.5 * strain, days),
    ):
        cuts = np.linspace(-2, 2, len(words) - 1)
        for name in names:
            table[name] = np.take(words, np.digitize(trait + rng.normal(0, 1.3, 160), cuts))
    pd.DataFrame(table).to_csv(FOLDER / "survey.csv", index=False)


if __name__ == "__main__":
    for write in (rna, spectra, households, survey):
        write(np.random.default_rng(0))
