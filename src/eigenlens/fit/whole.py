"""The routes that need all the rows at once: imputation, ranks and levels, and the robust fit."""

from dataclasses import replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.estimation import Estimation
from eigenlens.fit.keep import kept
from eigenlens.names import counted
from eigenlens.result.model import Model
from eigenlens.solvers.measure import moments_of, refuse_infinity
from eigenlens.solvers.scaling import Scaling
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.source import Block, Source
from eigenlens.sources.storage import Floats, is_sparse, materialised, on_device, to_host
from eigenlens.sources.stream import HELD_CELLS


def imputed(fit: Estimation, source: Source) -> Model:
    block, gaps = _dense(fit, source)
    block, noise, k = _filled(fit, block, block.weights)
    _note_imputed(fit, block, gaps, k)
    model = fit.pearson(_in_place_of(source, block))
    # With that noise, filling from the model gives the cells that were fitted.
    same = fit.options.n_components == k < model.most
    return replace(model, imputation_noise=noise) if same else model


def ordinal(fit: Estimation, source: Source) -> Model:
    from eigenlens.stats.ordinal import spearman
    from eigenlens.stats.polychoric import polychoric

    block, gaps = _dense(fit, source)
    source = _in_place_of(source, block)
    moments = moments_of(source, np.float64, cross=bool(gaps.any()), pairwise=True)
    if fit.options.correlation == "spearman":
        return fit.of_moments(moments, source.precision, lambda: spearman(block.values))
    return fit.of_moments(
        moments, source.precision, lambda: polychoric(block.values, block.variables, block.weights)
    )


def robust(fit: Estimation, source: Source) -> Model:
    from eigenlens.stats.robust import regular_rows

    options = fit.options
    block, gaps = _dense(fit, source)
    k = options.n_components if isinstance(options.n_components, int) else None
    filled, weights = block, None
    for _ in range(2 if gaps.any() else 1):  # the second round imputes without the outliers
        if gaps.any():
            filled, _, used = _filled(fit, block, weights)
        keep, consistency = regular_rows(
            filled.values, k, scale=options.scale, seed=options.seed, given=block.values
        )
        weights = keep.astype(np.float64)
    if gaps.any():
        _note_imputed(fit, block, gaps, used)
    fit.events.append(
        f"The robust fit set aside {len(keep) - keep.sum():,} of {counted(len(keep), 'row')}. "
        "They are still scored, and their T2 and Q show which do not belong."
    )
    model = fit.pearson(_in_place_of(source, replace(filled, weights=weights)))
    return _inflated(model, consistency)


def _dense(fit: Estimation, source: Source) -> tuple[Block, Floats]:
    """The rows as one float64 array, and each column's count of gaps."""
    assert isinstance(source, MemorySource)
    block = source.block
    if is_sparse(block.values) and source.n_rows * source.n_columns > HELD_CELLS:
        raise InputError(
            "Robust, ordinal and imputing fits do not combine with a sparse matrix of over "
            f"{HELD_CELLS:,} cells, as they need it dense. Leave the option out, or fill the gaps."
        )
    if on_device(block.values):
        fit.events.append("The rows were copied from their device, as this fit runs on the host.")
    checks.check_rows(source.n_rows, " without gaps")
    fit.check_count(source.n_rows)
    block = replace(
        block, values=np.ascontiguousarray(to_host(materialised(block.values)), np.float64)
    )
    if np.isfinite(block.values).all():
        return block, np.zeros(source.n_columns, int)
    refuse_infinity(block)
    if fit.options.missing == "raise":
        moments_of(MemorySource(block), np.float64, cross=False)  # which names the cell
    gaps = np.count_nonzero(np.isnan(block.values), axis=0)
    checks.check_cells(len(block) - gaps, block.variables)
    return block, gaps


def _in_place_of(original: Source, block: Block) -> MemorySource:
    source = MemorySource(block)
    source.progress = original.progress
    source.precision = original.precision  # the float64 copy is no finer than what it copies
    source.uniform = False
    return source


def _filled(fit: Estimation, block: Block, weights: Floats | None) -> tuple[Block, float, int]:
    """The block with its gaps imputed, the noise, and the count of components that did it."""
    from eigenlens.stats.imputation import impute

    options, values = fit.options, block.values
    k = options.n_components
    if not isinstance(k, int):  # then a first fit, with the means in the gaps, decides
        rough = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
        first = Estimation(options._replace(n_components=k or "auto", rotate=None), fit.roles)
        k = kept(first.pearson(MemorySource(replace(block, values=rough, weights=weights)))).k
    values, noise = impute(values, k, center=options.center, scale=options.scale, weights=weights)
    return replace(block, values=values), noise, k


def _note_imputed(fit: Estimation, block: Block, gaps: Floats, k: int) -> None:
    how = f"They were imputed from {counted(k, 'component')}."
    fit.events.append(checks.gap_note(gaps, len(block), block.variables, how))
    fit.options = fit.options._replace(missing="impute")


def _inflated(model: Model, factor: float) -> Model:
    """The model of the same rows with their covariance times a factor."""
    means, deviations, multipliers = model.scaling
    power = {True: 1, "pareto": 0.5, False: 0}[model.options.scale]
    gain = factor ** (1 - power)

    def times(array: Floats | None, by: float = gain) -> Floats | None:
        return None if array is None else array * by

    return replace(
        model,
        scaling=Scaling(means, deviations * factor**0.5, multipliers * factor ** (-power / 2)),
        eigenvalues=model.eigenvalues * gain,
        total=model.total * gain,
        known_spectrum=times(model.known_spectrum),
        known_matrix=times(model.known_matrix),
        root=times(model.root, gain**0.5),
    )
