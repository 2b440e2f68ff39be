"""Machines and libraries that lack something: memory, a working numba, or float64."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
from support import exact, latent

import eigenlens as el
from eigenlens.data.machine import core_limit, memory_limit
from eigenlens.errors import InputError


@pytest.mark.parametrize(
    ("membership", "files", "memory", "cores"),
    [
        ("0::/", {"memory.max": "2000", "cpu.max": "150000 100000"}, 2000, 2),
        ("0::/a/7", {"a/7/memory.max": "max", "a/memory.max": "30", "cpu.max": "max 100"}, 30, 64),
        (
            "5:cpu,cpuacct:/a\n4:memory:/docker/a",
            {
                "memory/memory.limit_in_bytes": "4000",
                "cpu,cpuacct/a/cpu.cfs_quota_us": "300",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100",
            },
            4000,
            3,
        ),
        (None, {}, psutil.virtual_memory().total, 64),
    ],
    ids=["version 2", "nested", "version 1", "none"],
)
def test_a_containers_limits_are_found(membership, files, memory, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda: 64)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    if membership:
        files["proc/self/cgroup"] = membership
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (memory_limit(tmp_path), core_limit(tmp_path)) == (memory, cores)


@pytest.mark.parametrize("fault", ["disabled", "unimportable"])
def test_an_unusable_numba_leaves_the_products_to_scipy(fault, tmp_path):
    script = """
import numpy as np, eigenlens as el
from scipy import sparse
from eigenlens.linalg import fused
fused.WORTHWHILE_CELLS = 0
X = sparse.random_array((300, 40), density=0.2, rng=0, format="csr")
found = el.pca(X, 3, solver="lanczos").eigenvalues
np.testing.assert_allclose(found, el.pca(X.toarray(), 3).eigenvalues)
assert not fused.available()
"""
    if fault == "unimportable":
        (tmp_path / "numba.py").write_text("raise ImportError('Numba needs an older NumPy')")
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, env=environment)


def test_a_device_without_float64_is_refused_by_name(monkeypatch):
    xp = pytest.importorskip("array_api_strict")
    info = type(xp.__array_namespace_info__())
    X = xp.asarray(latent(50, 4).astype(np.float32))
    monkeypatch.setattr(info, "dtypes", lambda *_, **__: {"float32": xp.float32})
    with pytest.raises(InputError, match="array_api_strict array is on a device without float64"):
        el.pca(X, 2)


def test_arrays_need_no_mt_attribute(monkeypatch):
    """CuPy 13 has none."""
    xp = pytest.importorskip("array_api_strict")
    X = latent(5000, 4)
    monkeypatch.delattr(type(xp.asarray(X)), "mT")
    np.testing.assert_allclose(el.pca(xp.asarray(X)).eigenvalues, exact(X, True)[0])


def test_jax_is_right_with_float64_and_refused_without():
    jax = pytest.importorskip("jax")
    X = latent(5000, 6)
    with pytest.raises(InputError, match="jax_enable_x64"):
        el.pca(jax.numpy.asarray(X), 2)
    with jax.enable_x64(True):
        fit = el.pca(jax.numpy.asarray(X), 2)
        np.testing.assert_allclose(fit.scores, el.pca(X, 2).scores, atol=1e-10)
