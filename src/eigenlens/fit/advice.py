"""Whether the first component only shows that the data needed a step of `prepare`.

The model's own numbers clear most tables. Only for the rest is a sample of the rows looked at.
"""

import numpy as np

from eigenlens.data.storage import Floats, dense_copy
from eigenlens.data.table import Table
from eigenlens.fit.first_pass import FirstPass
from eigenlens.model.model import Model
from eigenlens.notes import Note

_SAMPLE_CELLS = 200_000
_FEWEST_COLUMNS = 8  # for a row's total to be a nuisance, and not simply its size
_MANY_COLUMNS = 50
_FEWEST_COUNTED = 10  # rows, for consecutive numbers to be no accident
_FEWEST_ROWS = 30  # to speak of skew


def advice(model: Model, table: Table, first_pass: FirstPass) -> tuple[Note, ...]:
    """Notes on what to prepare, and on what not to. `table` is the prepared one."""
    return (*_steps_to_try(model, table, first_pass), *_prepared_counters(model, table))


def _prepared_counters(model: Model, table: Table) -> tuple[Note, ...]:
    """A column that numbers the rows spoils their totals, and after the steps no longer shows."""
    top = table.top
    if not model.preparation.steps or top is None or len(top) < _FEWEST_COUNTED:
        return ()
    rows = dense_copy(top.between(0, 2 * _FEWEST_COUNTED).values)
    counting = np.flatnonzero((np.diff(rows, axis=0) == 1).all(axis=0)).tolist()
    names = [top.variables[j] for j in counting]
    return (Note("consecutive-numbers", names=names),) if names else ()


def _steps_to_try(model: Model, table: Table, first_pass: FirstPass) -> tuple[Note, ...]:
    options, (means, deviations, _) = model.options, model.scaling
    if means.min() < 0 or not options.center or options.correlation != "pearson":
        return ()
    if model.preparation.categories:
        return ()
    axis, steps = model.axes[:, 0], model.preparation.steps
    normalised = any(step.needs_whole_row for step in steps)
    sized = model.p >= _FEWEST_COLUMNS and not normalised and axis.sum() > 0.8 * np.abs(axis).sum()
    # Values of zero or more have a long tail only if their deviation is near their mean, or above.
    spread = (model.n_rows or 0) >= _FEWEST_ROWS and axis**2 @ (deviations > 0.8 * means) > 0.5
    rows = _sample(model, table, first_pass) if sized or spread else None
    if rows is None or rows.min() < 0:
        return ()
    # Not by BLAS, whose threads would still be spinning while ours score the rows.
    scores = np.einsum("ij,j->i", rows - means, axis * model.scaling.multipliers)
    texts = [step.text for step in steps]
    note = _follows_totals(rows, scores, texts) if sized else None
    if note is None and spread:
        note = _skewed(rows, scores, axis, texts)
    return () if note is None else (note,)


def _sample(model: Model, table: Table, first_pass: FirstPass) -> Floats | None:
    """Complete rows from all over the table, or else from its top, without another pass."""
    if table.source.in_memory:
        block = table.source.block
    elif (sample := first_pass.sample()) is not None:
        block = sample.block(model.variables)
    elif table.top is not None:
        block = model.preparation.chain(table.top) if model.preparation.steps else table.top
    else:
        return None
    if np.any(dense_copy(block.between(0, 8).values) < 0):
        return None  # no advice is for negative values, and this spares the copy
    count = min(len(block), max(_SAMPLE_CELLS // model.p, _FEWEST_ROWS), 2000)
    block = block.only(np.arange(count) * len(block) // count)
    rows = dense_copy(block.values)
    usable = ~np.isnan(rows).any(axis=1)
    if block.weights is not None:
        usable &= block.weights > 0
    return rows[usable] if np.count_nonzero(usable) >= 4 else None


def _follows_totals(rows: Floats, scores: Floats, steps: list[str]) -> Note | None:
    totals, largest = rows.sum(axis=1), rows.max()
    # Marks in a few subjects follow their total too, but it varies little, and is the very point.
    least_variation = 0.03 if rows.shape[1] >= _MANY_COLUMNS else 0.2
    if totals.std() <= least_variation * totals.mean() or not scores.std():
        return None
    correlation = float(np.corrcoef(scores, totals)[0, 1])
    # The total of columns in different units is just the largest of them.
    if correlation < 0.85 or rows.mean(axis=0).max() > 0.4 * totals.mean():
        return None
    counts = bool(np.all(rows == np.round(rows)))
    if counts and np.mean(rows.max(axis=0) == largest) > 0.25:  # ratings, which share a ceiling
        return None
    if steps or counts:
        suggested = ["total", *(steps or ["log1p"])]
        return Note("follows-totals", correlation=correlation, steps=suggested)
    return Note("follows-intensity", correlation=correlation, steps=["total"])


def _skewed(rows: Floats, scores: Floats, axis: Floats, steps: list[str]) -> Note | None:
    """Of normal scores, the most extreme twentieth hold 28% of the variance."""
    squares = scores**2
    order = np.argsort(-squares)
    few = max(len(rows) // 20, 2)
    share = float(squares[order[:few]].sum() / (squares.sum() or 1))
    if share < 0.55 or len(rows) < _FEWEST_ROWS or np.isin(rows, (0, 1)).all():
        return None
    # A few wrong rows are another matter: without them, the columns are not skewed.
    rest = rows[order[few:]] - rows[order[few:]].mean(axis=0)
    second, third = np.mean(rest**2, axis=0), np.mean(rest**2 * rest, axis=0)
    if axis**2 @ (third > 0.8 * second**1.5) < 0.5:
        return None
    if any(step.startswith(("log", "sqrt", "hellinger")) for step in steps):
        return None
    suggested = [*steps, "log" if rows.min() > 0 else "log1p"]
    return Note("skewed", rows=few / len(rows), share=share, steps=suggested)
