"""Whether float32 is worth a try. A wrong guess costs only time, as every result is checked."""

from math import ceil

import numpy as np

from eigenlens.data.source import Source
from eigenlens.data.storage import Array, is_sparse, on_device, take_rows
from eigenlens.data.threads import blas_held
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.tiles import has_true_float32

_MIN_WORK = 2e9  # of the job, for a look at a sample to cost under a twentieth of it
_ROWS, _COLUMNS = 96, 1024


def float32_may_do(source: Source, k: int, standardised: bool) -> bool:
    if not source.in_memory:
        return True
    values = source.block.values
    n, p = values.shape
    if on_device(values):
        return has_true_float32(values)
    if is_sparse(values) or n * p * min(n, p) < _MIN_WORK:
        return True
    if isinstance(values, np.ndarray):
        values = values[:, :: ceil(p / _COLUMNS)]
    with blas_held():  # or its threads would still be spinning during the first pass
        return values.shape[1] > 4 * _COLUMNS or not _fades_too_fast(values, k, standardised)


def _fades_too_fast(values: Array, k: int, standardised: bool) -> bool:
    """Whether a few rows already show eigenvalues near the k-th that float32 would lose.

    Smooth spectra with little noise do, and this spares them a wasted pass.
    """
    n, rows = values.shape[0], min(_ROWS, values.shape[0])
    sample = take_rows(values, np.arange(rows) * n // rows).astype(np.float64)
    with np.errstate(all="ignore"):
        sample -= sample.mean(axis=0)
        lengths = np.nan_to_num(np.linalg.norm(sample, axis=0), posinf=0)
        sample = np.nan_to_num(ratio(sample, lengths if standardised else lengths.max()))
    sample = sample[:, lengths > 0]
    if sample.shape[1] < max(len(lengths) / 2, 2):
        return False  # gaps or rare values leave too little to go by
    spectrum, left = np.linalg.eigh(sample @ sample.T)
    # The last kept pair and the first discarded one, as far as the sample reaches.
    count = min(k, rows // 2, sample.shape[1] - 1)
    values, axes = spectrum[[-count, -count - 1]], left[:, [-count, -count - 1]].T @ sample
    magnitudes = ratio(axes**2 @ np.sum(sample**2, axis=0), np.sum(axes**2, axis=1))  # v'Dv
    # At these sizes the usual errors of float32, and not just its worst, would be too large.
    kept_lost = values[0] <= 1e-3 * np.sqrt(spectrum[-1] * magnitudes[0])
    return bool(kept_lost or values[1] <= 1e-3 * magnitudes[1])
