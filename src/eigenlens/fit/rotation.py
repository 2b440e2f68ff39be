"""The kept components, rotated as the options ask, then signed and sorted."""

from dataclasses import replace

import numpy as np

from eigenlens.linalg.signs import signs
from eigenlens.model.model import Model
from eigenlens.notes import Note
from eigenlens.stats import rotation


def rotate(model: Model) -> Model:
    options = model.options
    if options.rotate is None:
        return model
    if model.k == 1:
        return model.noting(Note("not-rotated", rotation=options.rotate))
    matrix = rotation.rotate(
        model.unrotated, options.rotate, normalize=options.kaiser_normalize, seed=options.seed
    )
    pattern = model.unrotated @ matrix
    # Equal variances go by where their loadings lie, so that rounding cannot change the order.
    shares = rotation.rotated_variances(model.eigenvalues, matrix) / model.total
    order = np.lexsort((np.arange(model.p) @ pattern**2, -shares.round(8)))
    return replace(model, rotation=np.ascontiguousarray((matrix * signs(pattern))[:, order]))
