"""Matrices as papers print them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens.data.reading import read
from eigenlens.errors import EigenlensWarning, InputError

R = np.array([[1, 0.72, -0.3, 0.1], [0.72, 1, 0.5, 0.2], [-0.3, 0.5, 1, 0.4], [0.1, 0.2, 0.4, 1]])
FORMS = {
    "full": ",A,B,C,D\nA,1,.72,-.3,.1\nB,.72,1,.5,.2\nC,-.3,.5,1,.4\nD,.1,.2,.4,1",
    "header only": "A,B,C,D\n1,.72,-.3,.1\n.72,1,.5,.2\n-.3,.5,1,.4\n.1,.2,.4,1",
    "ragged": "v,A,B,C,D\nA,1\nB,.72,1\nC,-.3,.5,1\nD,.1,.2,.4,1",
    "blank cells": ",A,B,C,D\nA,1,,,\nB,.72,1,,\nC,-.3,.5,1,\nD,.1,.2,.4,1",
    "NA cells": ",A,B,C,D\nA,1,NA,NA,NA\nB,.72,1,NA,NA\nC,-.3,.5,1,NA\nD,.1,.2,.4,1",
    "labels only": "A 1\nB .72 1\nC -.3 .5 1\nD .1 .2 .4 1",
    "european": ";A;B;C;D\nA;1,000\nB;0,720;1,000\nC;-0,3;0,5;1\nD;0,1;0,2;0,4;1",
    "journal": "Table 2\nVariable,M,SD,1,2,3,4\n1. A,3.1,1.2,—\n2. B,4,.9,.72**,—\n"
    "3. C,2.5,1.1,−.30*,.50**,—\n4. D,3,1,.10,.20,.40*,—\n* p < .05, ** p < .01",
    "no last column": "Scale\t1\t2\t3\n1. A\t-\n2. B\t.72\t-\n3. C\t-.3\t.5\t-\n4. D\t.1\t.2\t.4",
    "statistics below": ",A,B,C,D\nA,1\nB,.72,1\nC,-.3,.5,1\nD,.1,.2,.4,1\nM,3,4,2,3\nSD,1,2,1,1",
    "no diagonal": ",A,B,C,D\nA\nB,.72\nC,-.3,.5\nD,.1,.2,.4",
    "no diagonal or header": "A\nB .72\nC -.3 .5\nD .1 .2 .4",
    "no first row": ",A,B,C\nB,.72\nC,-.3,.5\nD,.1,.2,.4",
    "as R prints": "  A B C\nB .72\nC -.3 .5\nD .1 .2 .4",
    "upper": ",A,B,C,D\nA,1,.72,-.3,.1\nB,,1,.5,.2\nC,,,1,.4\nD,,,,1",
    "upper with spaces": "A B C D\nA 1 .72 -.3 .1\nB 1 .5 .2\nC 1 .4\nD 1",
    "upper, no diagonal": ",A,B,C,D\nA,,.72,-.3,.1\nB,,,.5,.2\nC,,,,.4\nD,,,,",
    "upper, no first column": ",B,C,D\nA,.72,-.3,.1\nB,,.5,.2\nC,,,.4",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_full_square(saved, form):
    matrix = read(saved(FORMS[form]), matrix=True)
    assert_array_equal(matrix, R)
    assert list(matrix.index) == list(matrix.columns) == list("ABCD")


@pytest.mark.parametrize(
    "text",
    [
        "1\n.72 1\n-.3 .5 1\n.1 .2 .4 1",
        "1. 1\n2. .72 1\n3. -.3 .5 1\n4. .1 .2 .4 1",
        ",0,1,2,3\n0,1,.72,-.3,.1\n1,.72,1,.5,.2\n2,-.3,.5,1,.4\n3,.1,.2,.4,1",
        "1 2 3 4\n1. Trait anxiety 1\n2. Low mood .72 1\n3. Sleep -.3 .5 1\n4. Age .1 .2 .4 1",
    ],
)
def test_other_labels(saved, text):
    assert_array_equal(read(saved(text), matrix=True), R)


def test_a_diagonal_too_small_for_variances_is_absent(saved):
    assert_array_equal(read(saved(".2\n.7 .3"), matrix=True)[0:1], [[1, 0.2, 0.7]])


def test_covariances_keep_their_diagonal(saved):
    assert_array_equal(read(saved("a,.9\nb,.2,.5"), matrix=True), [[0.9, 0.2], [0.2, 0.5]])
    assert_array_equal(read(saved("1,2\n2,5"), matrix=True), [[1, 2], [2, 5]])


def test_reliabilities_on_the_diagonal(saved):
    with pytest.warns(EigenlensWarning, match="bracketed"):
        matrix = read(saved("a,(.85)\nb,.2,(.9)"), matrix=True)
    assert_array_equal(matrix, [[1, 0.2], [0.2, 1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,1\nB,.5,1\nC,ns,.2,1", "line 3: 'ns' is not a number"),
        ("A,1\nB,.5,1\nC,,.2,1", "no entry for 'A' with 'C'"),
        ("a,b\n1,3\n3,4\n5,6\n7,9", "4 rows and 2 columns"),
        pytest.param("a,b\n" + "1,3\n" * 200, "far more rows", id="long"),
        (".6\n.2 .5", "covariances, or correlations without their diagonal"),
    ],
)
def test_what_is_not_a_matrix(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text), matrix=True)
