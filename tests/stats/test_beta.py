import pytest
from scipy.special import betaincinv

from eigenlens.stats.beta import beta_quantile


@pytest.mark.parametrize("b", [0.5, 1, 11, 399.5, 5e5, 5e7])
@pytest.mark.parametrize("a", [0.5, 2, 30, 500])
def test_quantiles_match_scipy(a, b):
    for level in (0.01, 0.5, 0.99, 0.999999):
        close = pytest.approx(betaincinv(a, b, level), rel=1e-9 if b < 1000 else 1e-6)
        assert beta_quantile(a, b, level) == close
