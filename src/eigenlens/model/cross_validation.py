"""What a cross-validation found."""

from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Floats


class CrossValidation(NamedTuple):
    """Q² for 0, 1, 2, ... components, and its standard error over the folds."""

    q2: Floats
    standard_error: Floats

    @property
    def n_components(self) -> int:
        """The fewest components within a standard error of the best."""
        best = int(np.argmax(self.q2))
        return int(np.argmax(self.q2 >= self.q2[best] - self.standard_error[best]))
