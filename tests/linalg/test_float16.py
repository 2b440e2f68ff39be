import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens.linalg import float16

EVERY = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
FINITE = EVERY[np.isfinite(EVERY)]


def widened(values):
    out = np.empty_like(values, np.float32)
    float16.widen(values, out)
    return out


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda x: x[::-1, ::2]])
def test_every_finite_value_keeps_its_bits(layout):
    values = layout(FINITE.reshape(-1, 64))
    assert_array_equal(widened(values).view(np.uint32), values.astype(np.float32).view(np.uint32))


@pytest.mark.parametrize("odd", [np.inf, -np.inf, np.nan, -np.nan])
def test_a_value_that_is_not_finite_stays_so(odd):
    values = np.append(FINITE, np.float16(odd))
    assert_array_equal(widened(values), values.astype(np.float32))


def test_subnormal_values_survive_a_processor_that_is_set_to_flush_them():
    torch = pytest.importorskip("torch")
    expected = FINITE.astype(np.float32)
    torch.set_flush_denormal(True)
    try:
        found = widened(FINITE)
    finally:
        torch.set_flush_denormal(False)
    assert_array_equal(found, expected)
