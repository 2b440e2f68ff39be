import json
import random
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from support import REFERENCE, dataset, latent

import eigenlens as el

TABLE = dataset("decathlon")


@pytest.fixture
def path(tmp_path):
    el.pca(TABLE, 3, supplementary=["Rank", "Points"]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (TABLE, {"rotate": "oblimin", "supplementary": "Points", "weights": "Rank"}),
        (TABLE, {"robust": True, "scale": "pareto", "ddof": 0}),
        (TABLE.iloc[:, :4].set_axis([2001, 2.5, ("a", 1), "é"], axis=1), {"scale": False}),
        (latent(10, 50), {"exclude": [4]}),
        (latent(1100, 1020).astype(np.float32), {"solver": "lanczos"}),
    ],
)
def test_a_loaded_model_gives_the_same_bits(data, options, tmp_path):
    fit = el.pca(data, 3, **options)
    fit.save(tmp_path / "model")
    loaded = el.load(tmp_path / "model")
    assert np.array_equal(loaded.transform(data), fit.transform(data))
    assert_frame_equal(loaded.outliers(data), fit.outliers(data), check_exact=True)
    assert_frame_equal(loaded.loadings, fit.loadings, check_exact=True)
    assert_frame_equal(loaded.supplementary.v_test, fit.supplementary.v_test, check_exact=True)
    assert (loaded.notes, loaded.solver, loaded.variables) == (fit.notes, fit.solver, fit.variables)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


def test_a_fit_of_a_matrix_is_kept(tmp_path):
    fit = el.pca_from_matrix(dataset("harman74"), "auto", n_obs=145, rotate="varimax")
    fit.save(tmp_path / "model")
    assert str(el.load(tmp_path / "model")) == str(fit)


def test_the_file_holds_no_rows(path):
    assert b"SEBRLE" not in path.read_bytes()
    with np.load(path) as arrays:
        assert all(27 not in arrays[name].shape for name in arrays if name != "model.json")
    with pytest.raises(el.EigenlensError, match="holds no rows"):
        _ = el.load(path).scores


def test_version_1_opens_for_good():
    """The fixture is never to be made again."""
    loaded = el.load(REFERENCE / "version-1.eigenlens")
    fit = el.pca(TABLE, 4, rotate="oblimin", supplementary=["Rank", "Points"])
    assert_allclose(loaded.eigenvalues, [3.7499727, 1.7451681, 1.5178280, 1.0322001], rtol=1e-7)
    assert_allclose(loaded.transform(TABLE), fit.scores, atol=1e-6)
    assert_frame_equal(*(each.outliers(TABLE, fitted=True) for each in (loaded, fit)))
    assert_frame_equal(loaded.supplementary.eta2, fit.supplementary.eta2, atol=1e-6)


def test_a_damaged_file_is_refused(path):
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(b"axes.npy") + 200] ^= 1
    for content in (whole[:100], whole[: len(whole) // 2], whole[:-5], flipped):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated or damaged"):
            el.load(path)


def test_a_foreign_or_missing_file_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    (tmp_path / "empty").touch()
    for name in ("other.npz", "empty"):
        with pytest.raises(ValueError, match="not an eigenlens model"):
            el.load(tmp_path / name)
    with pytest.raises(ValueError, match="No such file"):
        el.load(tmp_path / "absent")


def test_a_newer_file_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "eigenlens-model", "version": 3}))
    with pytest.raises(ValueError, match=r"version 3.*newer eigenlens"):
        el.load(tmp_path / "model")


def places(part, path=()):
    """The path of every value in a header."""
    children = (
        part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
    )
    return [path, *(each for key in children for each in places(part[key], (*path, key)))]


def with_header_edited(source, target, pick, value):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        part = header = json.loads(old.read("model.json"))
        *parents, key = pick(places(header)[1:])
        for step in parents:
            part = part[step]
        if value is ...:
            del part[key]
        else:
            part[key] = value
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))


EDITS = [..., None, True, -1, 0, 3, 1e300, float("nan"), "", "word", [], [1], [[]], {}, {"a": 1}]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
def test_an_edited_header_is_refused_or_works(version, path, tmp_path):
    source, rng = REFERENCE / "version-1.eigenlens" if version == 1 else path, random.Random(0)
    refused = 0
    for _ in range(100):
        with_header_edited(source, tmp_path / "edited", rng.choice, rng.choice(EDITS))
        try:
            fit = el.load(tmp_path / "edited")
            str(fit), fit.supplementary, el.adequacy(fit), fit.save(tmp_path / "again")
            assert np.isfinite(fit.transform(TABLE)).all(axis=None)
        except el.EigenlensError:
            refused += 1
    assert refused > (50 if version == 1 else 90)
