"""Measurements on the rows, each of one narrow pass, that can spare a wide one."""

from dataclasses import dataclass

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.operator import SymmetricOperator
from eigenlens.linalg.refinement import Eigenbasis, Mask
from eigenlens.linalg.rounding import VALUE_TOLERANCE

HOPELESS = 1e3  # a bound so many times the tolerance leaves no chance of passing
_SAMPLE = 8  # pairs in a spot check
_MARGIN = 2.0  # on the errors that they imply for the others


@dataclass(frozen=True, slots=True)
class Checker:
    """Checks eigenpairs of an operator that were found in `dtype`."""

    operator: SymmetricOperator
    dtype: Precision
    request: EigenRequest

    @property
    def tolerance(self) -> float:
        """Of the error that `error_bounds` bounds, relative to the eigenvalue."""
        promised = self.dtype if self.dtype is np.float32 else self.request.precision
        return min(self.request.tol, VALUE_TOLERANCE[promised])

    def accepts(self, pairs: Eigenpairs, bounds: Floats) -> bool:
        """Whether some leading pairs, with these bounds on their errors, will do as they are."""
        values, vectors, rounding = pairs.values, pairs.vectors, self.request.input_rounding
        if len(values) < self.request.count_kept(values):
            return False
        if rounding is not None and np.any(values <= rounding @ vectors**2):
            return False
        doubtful = bounds > self.tolerance * values
        if not doubtful.any():
            return True
        if not self.operator.has_factor or np.any(bounds > HOPELESS * self.tolerance * values):
            return False
        return self.spot_check(values, vectors, doubtful, bounds)

    def spot_check(self, values: Floats, vectors: Floats, doubtful: Mask, bounds: Floats) -> bool:
        """Whether the doubtful pairs are within tolerance, going by the worst few."""
        indices = np.flatnonzero(doubtful)
        sample, others = np.split(indices[np.argsort(values[indices] / bounds[indices])], [_SAMPLE])
        if not len(sample):
            return True
        # A product with a weak axis rounds far less than the matrix did, and can only add error.
        if self.dtype is np.float32:
            image, _ = self.operator.rayleigh_ritz(vectors[:, sample], self.request.precision)
            errors = np.linalg.norm(image - vectors[:, sample] * values[sample], axis=0)
        else:
            errors = np.abs(self.operator.variances(vectors[:, sample]) - values[sample])
        implied = _MARGIN * np.max(errors / bounds[sample]) * bounds[others]
        allowed = self.tolerance * values
        return bool(np.all(errors <= allowed[sample]) and np.all(implied <= allowed[others]))

    def are_null(self, basis: Eigenbasis, directions: Mask, noise: Floats) -> bool:
        """Whether many directions each hold no more variance than their `noise`.

        A random mixture of them has next to no variance only if none of them has any.
        """
        weights = self.request.generator().standard_normal((int(np.count_nonzero(directions)), 4))
        mixtures = basis.vectors[:, directions] @ (weights / np.sqrt(noise[directions])[:, None])
        products = self.operator.rayleigh_ritz(mixtures, np.float64)
        _, variances = basis.deflated(~directions, *products)
        return bool(np.trace(variances) <= np.sum(weights**2) / 4)
