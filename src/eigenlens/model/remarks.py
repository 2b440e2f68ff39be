"""What a careful analyst would notice in a fit. Each note names the cause and what changes it."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from eigenlens.linalg.moments import ratio
from eigenlens.model.model import Model
from eigenlens.model.retention import chosen_rule, mean_eigenvalue, noise_line
from eigenlens.model.rows import Rows
from eigenlens.model.supplementary import SupplementaryTables
from eigenlens.names import counted, listing
from eigenlens.notes import Note

_MOST_NAMED = 3


def remarks_on(
    model: Model, rows: Rows | None, supplementary: SupplementaryTables | None
) -> tuple[Note, ...]:
    checks = (_dominance, _counters, _duplicates, _retention, _closeness, _few_rows)
    return (
        *_lone_row(model, rows),
        *_levels_spelt_alike(model, supplementary),
        *(note for check in checks for note in check(model)),
    )


def _lone_row(model: Model, rows: Rows | None) -> Iterator[Note]:
    if rows is None or model.options.robust or rows.block.weights is not None:
        return
    squares = (rows.block.values[:, 0] / np.sqrt(model.eigenvalues[0])) ** 2
    top = int(np.nanargmax(squares))
    if len(squares) >= 10 and (share := squares[top] / np.nansum(squares)) > 0.8:
        yield Note("lone-row", row=rows.called(top), share=share, component=model.axis_name(0))


def _levels_spelt_alike(model: Model, supplementary: SupplementaryTables | None) -> Iterator[Note]:
    """They are not merged, since Aa and aa may be two genotypes as well as one mistyped word."""
    levels = [(each.name, level) for each in model.preparation.categories for level in each.levels]
    spellings: dict[tuple[Hashable, str], list[str]] = defaultdict(list)
    for name, level in levels + (supplementary.levels if supplementary else []):
        if isinstance(level, str):
            words = unicodedata.normalize("NFKC", level).casefold().strip(" .").split()
            spellings[name, " ".join(words)].append(level)
    alike = {name: values for (name, _), values in spellings.items() if len(values) > 1}
    for name, values in list(alike.items())[:_MOST_NAMED]:
        yield Note("levels-spelt-alike", name=name, values=values)


def _dominance(model: Model) -> Iterator[Note]:
    variances = model.deviations**2
    top = int(np.argmax(variances))
    share = variances[top] / model.total
    if model.options.scale is not True and share > max(0.5, 1.8 / model.varying):
        yield Note("dominant-variable", name=model.variables[top], share=share)


def _counters(model: Model) -> Iterator[Note]:
    """Consecutive whole numbers give themselves away by their mean and variance."""
    n = model.n_rows
    # Among many columns of few rows, some have that mean and variance by chance.
    if model.from_matrix or n is None or n < 5 or model.p > n**2:
        return
    means, deviations, _ = model.scaling
    consecutive = np.sqrt((n * n - 1) / 12 * n / (n - model.options.ddof))
    first = means - (n - 1) / 2
    found = (np.abs(deviations / consecutive - 1) < 1e-7) & (np.abs(first - first.round()) < 1e-4)
    if 0 < np.count_nonzero(found) < model.p:  # a table of nothing else holds ranks
        yield Note(
            "consecutive-numbers",
            names=[model.variables[j] for j in np.flatnonzero(found).tolist()],
        )


def _duplicates(model: Model) -> Iterator[Note]:
    few_rows = model.max_rank < model.varying and model.max_rank < max(4, model.varying**0.5)
    if not model.has_matrix or few_rows or not model.options.center:  # few rows agree by chance
        return
    varying = np.flatnonzero(model.scaling.multipliers)
    names = [model.variables[j] for j in varying.tolist()]
    alike = np.triu(np.abs(model.correlation_matrix) > 1 - 1e-10, 1) & ~_is_rare(model)[varying]
    if model.preparation.categories:  # the two levels of a yes/no column mirror each other
        columns = model.preparation.column_of[model.scaling.multipliers > 0]
        alike &= columns != columns[:, None]
    pairs = np.argwhere(alike)
    if len(pairs):
        shown = "; ".join(listing([names[i], names[j]]) for i, j in pairs[:_MOST_NAMED])
        if len(pairs) > _MOST_NAMED:
            shown += f"; {counted(len(pairs) - _MOST_NAMED, 'more pair')}"
        yield Note("duplicate-columns", pairs=shown)


def _is_rare(model: Model) -> np.ndarray:
    """Which columns hold one value in three rows or fewer, and else zero, as rare species do.

    Those agree by chance. (Σx)² / Σx² counts such rows.
    """
    n, (means, deviations, _) = model.n_rows or 0, model.scaling
    if n < 10:
        return np.zeros(model.p, bool)
    root_mean_squares = np.hypot(means, deviations * np.sqrt(1 - model.options.ddof / n))
    rows = n * ratio(means, root_mean_squares) ** 2
    return np.isin(rows.round(6), (1, 2, 3))


def _retention(model: Model) -> Iterator[Note]:
    rule = chosen_rule(model)
    if not isinstance(rule, str):
        return
    if model.rule_count is None:
        yield Note("rule-lacks-rows" if model.from_matrix else "rule-lacks-input", rule=rule)
    elif model.rule_count == 0:
        yield Note(
            "nothing-beats-noise" if rule in ("parallel", "cv") else "nothing-passes", rule=rule
        )
    elif rule in ("parallel", "kaiser"):
        values = model.known_eigenvalues[: model.k + 1]
        mean = np.full(len(values), mean_eigenvalue(model))
        line = mean if rule == "kaiser" else noise_line(model, len(values))
        assert line is not None
        # Two standard errors of an eigenvalue are 2λ√(2/n); half of one is a near thing.
        margin = np.sqrt(0.5 / model.n_effective) if model.n_effective else 0.05
        near = [j for j in range(model.k - 1, len(line)) if abs(values[j] / line[j] - 1) < margin]
        if near:
            j = near[-1]
            other = model.k - 1 if j < model.k and model.k > 1 else model.k + 1
            yield Note(
                "borderline-count",
                component=model.axis_name(j),
                value=values[j],
                threshold=line[j],
                other=other,
            )


def _closeness(model: Model) -> Iterator[Note]:
    """North's rule: axes mix when their eigenvalues lie within a standard error, λ√(2/n)."""
    values = model.known_eigenvalues[: model.k + 1]
    gaps = 1 - values[1:] / values[:-1]
    if model.rotation is not None:  # it mixes the kept ones anyway
        gaps[: model.k - 1] = 1
    equal = gaps < (1e-4 if model.route.precision == "float32" else 1e-8)
    if equal.any():
        yield Note("equal-eigenvalues", runs=_runs(model, equal))
    error = np.sqrt(2 / model.n_effective) if model.n_effective else 0
    if (close := (~equal & (gaps < error))[:6]).any():
        both_kept = close[: model.k - 1].any()
        yield Note(
            "close-kept-eigenvalues" if both_kept else "close-eigenvalues", runs=_runs(model, close)
        )


def _runs(model: Model, joined: np.ndarray) -> str:
    """The runs of components in which each is joined to the next."""
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False)).reshape(-1, 2)
    runs = [
        f"{model.axis_name(a)} {'and' if b == a + 1 else 'to'} {model.axis_name(b)}"
        for a, b in edges
    ]
    return ", and of ".join(runs[:_MOST_NAMED]) + (", and more," if len(runs) > _MOST_NAMED else "")


def _few_rows(model: Model) -> Iterator[Note]:
    n = model.n_effective
    if n is not None and n < min(max(2 * model.varying, 10), 20):
        yield Note("few-rows", rows=round(n))
