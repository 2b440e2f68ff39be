"""Names as labels: short, safe and distinct."""

from xml.etree import ElementTree

import numpy as np
import pytest

from eigenlens.names import listing, natural_key, printable, shortened


@pytest.mark.parametrize("width", [8, 12, 24, 32])
def test_shortened_labels_stay_distinct(width):
    rng = np.random.default_rng(0)
    for separator in (" ", "_", ""):
        words = rng.choice(["treated", "control"], (300, 9), p=[0.85, 0.15])
        names = [separator.join(each[: rng.integers(1, 10)]) for each in words]
        labels = shortened(names, width)
        assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))
        assert max(map(len, labels)) <= width


def test_a_label_shows_where_its_name_differs():
    names = [
        f"How {verb} is each of these to you in a restaurant? - {item} - Selected Choice"
        for verb in ("important", "noticeable")
        for item in ("Price", "Noise")
    ]
    for name, label in zip(names, shortened(names, 32), strict=True):
        assert label.startswith(name[:8]) and name.split(" - ")[1] in label
    doses = [f"Patients who were given {dose} mg twice a day for a week" for dose in (100, 150)]
    assert shortened(doses, 16) == ["…100 mg twice a…", "…150 mg twice a…"]


def test_names_in_a_message_stay_distinct():
    names = [f"{'x' * 50}{middle}{'y' * 50}" for middle in "ab"]
    first, second = listing(names).split(" and ")
    assert first != second and len(first) <= 62


def test_short_names_are_unchanged_but_for_line_breaks():
    assert shortened(["a", 7, "a", "body\nmass"], 12) == ["a", "7", "a", "body mass"]


def test_any_name_is_valid_in_xml():
    every = "".join(map(chr, range(0x10000))).replace("<", "").replace("&", "")
    assert ElementTree.fromstring(f"<a>{printable(every)}</a>").text.endswith(r"\ufffe\uffff")


@pytest.mark.parametrize(
    "names",
    [
        ["day 5", "day 10", "Day 11", "week 1"],
        ["0.25 mg", "0.5 mg", "2 mg", "10 mg"],
        ["-20", "-4", "4", "37"],
        ["S-1", "S-2", "S-10"],
        ["1.2.3", "1.10.1"],
        ["18-24", "25-34", "100+", "unknown"],
    ],
)
def test_names_sort_by_the_numbers_in_them(names):
    assert sorted(set(names), key=natural_key) == names
