"""The options of a fit. Each is declared once, as a keyword of `pca`, a flag and their help."""

import csv
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

from eigenlens.declarations import (
    check_values,
    column_names,
    declarations,
    fraction,
    one_of,
    option,
    parse_pairs,
    whole_number,
)
from eigenlens.errors import InputError

RULES = ("auto", "parallel", "kaiser", "broken-stick", "map", "cv")


def _words(name: str, value: Any) -> tuple[Any, ...]:
    """A sequence, or one text with commas between its items."""
    if isinstance(value, str):
        return tuple(word.strip() for word in value.split(","))
    return column_names(name, value)


def _answers(text: str) -> tuple[str, ...]:
    """As a line of CSV, so an answer that holds a comma goes in double quotes."""
    return tuple(
        word.strip() for line in csv.reader([text], skipinitialspace=True) for word in line
    )


def _scales(name: str, value: Any) -> tuple[tuple[Any, ...], ...]:
    """One scale, as a text or a sequence, or a sequence of sequences."""
    items = _answers(value) if isinstance(value, str) else column_names(name, value)
    if any(isinstance(item, list | tuple) for item in items):
        return tuple(_answers(x) if isinstance(x, str) else column_names(name, x) for x in items)
    return (items,) if items else ()


def _count(name: str, value: Any) -> int | float | str:
    if isinstance(value, str) and value in RULES:
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        if isinstance(value, Integral):
            if int(value) >= 1:
                return int(value)
        elif 0 < float(value) <= 1:
            return float(value)
    raise InputError(
        "bad-count",
        "`n_components` cannot be {value:quoted}. Give a count of at least 1, a share of the "
        "variance between 0 and 1, or one of the rules {rules:list 9}.",
        value=value,
        rules=RULES,
    )


def _parse_count(text: str) -> int | float | str | None:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    return None if text.lower() == "all" else text.lower()


def _parse_scale(text: str) -> bool | str:
    scales: dict[str, bool | str] = {"standard": True, "pareto": "pareto", "none": False}
    return scales[one_of(tuple(scales), "scale", text)]


def _columns(help: str) -> Any:
    return option((), help, "COL", check=column_names, parse=tuple, repeatable=True, saved=False)


@dataclass(frozen=True)
class Options:
    """What `pca` was asked for. It is checked before any work, and never changed."""

    n_components: int | float | str | None = option(
        None,
        "How many components: a count, a share of the variance such as 0.9, `None//all` for all "
        f"that have variance, or a rule: {', '.join(RULES)}.",
        "N|SHARE|RULE",
        check=_count,
        parse=_parse_count,
    )
    _: KW_ONLY

    # Which columns
    variables: Any = _columns(
        "The columns to fit: names, patterns such as Q* and ranges such as A1:O5. It overrides "
        "every guess, and text columns named here are fitted as categories."
    )
    supplementary: Any = _columns("Columns to describe without fitting them.")
    exclude: Any = _columns("Columns to ignore.")
    categorical: Any = _columns("Columns of numbers that are codes: groups, or fitted categories.")
    id: Hashable = option(None, "The column that names the rows.", "COL", saved=False)
    weights: Any = option(
        None, "The rows' relative weights: `a vector, or //`a column's name.", "COL", saved=False
    )
    metadata: Any = option(
        None,
        "A `frame or //`file with a row for each sample, joined by the rows' names. Its columns "
        "become supplementary.",
        "FILE",
        saved=False,
    )
    mixed: bool = option(False, "Fit the categorical columns too, as FAMD and MCA do.")
    levels: Any = option(
        (),
        "Ordered answers, scored 1, 2, ...: never,sometimes,often.` Several scales go in a list of "
        "lists.//`",
        "A,B,...",
        check=_scales,
        parse=lambda texts: list(map(_answers, texts)),
        repeatable=True,
    )
    censored: str | None = option(
        None,
        "What a value under a detection limit, such as <0.5, becomes.",
        "HOW",
        choices=("half", "limit", "missing"),
    )
    as_is: bool = option(
        False,
        "The values are real: fit suspected codes for a gap, or a table of distances, as they are.",
        saved=False,
    )
    keep_totals: bool = option(
        False, "Keep the rows that look like totals of the others.", saved=False
    )

    # How they are prepared
    prepare: Any = option(
        (),
        "Steps applied in order before centring, and kept in the model: total,log1p,top:500.",
        "STEP,...",
        check=_words,
    )
    center: bool = option(True, "Take off each column's mean.")
    scale: bool | str = option(
        True,
        "Divide each column by its standard deviation (`True//standard`), by the root of that "
        "(pareto), or by nothing (`False//none`).",
        "HOW",
        check=partial(one_of, (True, False, "pareto")),
        parse=_parse_scale,
    )
    ddof: int = option(1, "Variances divide by n - ddof.", "N", choices=(1, 0), parse=int)
    column_weights: Any = option(
        None,
        "The columns' weights after scaling`: a vector, or a mapping by name//`.",
        "COL=W",
        parse=partial(parse_pairs, "column_weights"),
        repeatable=True,
        saved=False,
    )

    # How the matrix is estimated
    missing: str = option(
        "auto",
        "How missing values are treated.",
        "HOW",
        choices=("auto", "pairwise", "em", "impute", "drop", "raise"),
    )
    correlation: str = option(
        "pearson", "The kind of correlation.", "KIND", choices=("pearson", "spearman", "polychoric")
    )
    robust: bool = option(
        False, "Fit the rows that follow the majority, even if a quarter are outliers."
    )

    # What is made of it
    rotate: str | None = option(
        None,
        "The rotation.",
        "NAME",
        choices=("varimax", "quartimax", "equamax", "promax", "oblimin", "geomin"),
    )
    kaiser_normalize: bool = option(True, "Give each variable's loadings unit length to rotate.")
    scores: bool = option(True, "False skips the pass that scores the rows.", has_flag=False)
    calibrate: bool = option(
        False,
        "Learn the limits of T2 and Q from a sample of the rows, even with `scores=False`.",
        has_flag=False,
        saved=False,
    )
    second_axis: bool = option(
        False,
        "Where one component is kept, find a second for the maps, as a rule always does.",
        has_flag=False,
        saved=False,
    )

    # How it is computed
    solver: str = option("auto", "The solver.", "NAME", choices=("auto", "eigen", "svd", "lanczos"))
    tol: float | None = option(
        None,
        "The most that |Cv - λv| / λ may be: by default 1e-6, or 1e-4 for float32.",
        "X",
        check=fraction,
        parse=float,
    )
    seed: int = option(
        0, "For everything random.", "N", check=partial(whole_number, least=0), parse=int
    )
    progress: bool | Callable[[int, float | None], None] = option(
        False,
        "Show a bar on standard error, or call this with the pass's number and its share done.",
        check=lambda _, progress: progress or False,
        has_flag=False,
        saved=False,
    )

    def __post_init__(self) -> None:
        check_values(self)
        if self.rotate and self.n_components is None:
            raise InputError(
                "rotation-needs-count",
                "`rotate` needs `n_components`, since a rotation depends on how many components "
                "it turns. Give a count, or a rule as in `n_components=auto`.",
            )
        _refuse_clashes(self)
        if self.mixed:
            refuse_with_categories(self, "mixed")

    @property
    def standardised(self) -> bool:
        """Whether the matrix analysed holds correlations."""
        return self.scale is True and self.center

    def saved(self) -> dict[str, Any]:
        """The options that a model keeps. The others name or hold the user's data."""
        declared = declarations(Options).items()
        return {name: getattr(self, name) for name, (_, each) in declared if each.saved}

    def without_data(self) -> "Options":
        """With only the options that a model keeps."""
        given = {name: default for name, default in _UNSAVED if getattr(self, name) is not default}
        return replace(self, **given) if given else self


_UNSAVED = [
    (name, default) for name, (default, each) in declarations(Options).items() if not each.saved
]


def _refuse_clashes(options: Options) -> None:
    """Refuse, by name, each pair of options that has no meaning together."""
    ordinal, robust = options.correlation != "pearson", options.robust
    parallel = options.n_components == "parallel"
    unscaled, uncentred = options.scale is not True, not options.center
    weighted, missing = options.weights is not None, options.missing
    for clash, first, second, why in (
        (parallel and unscaled, "n_components", "scale", "it compares correlations with noise's"),
        (parallel and uncentred, "n_components", "center", "it compares correlations with noise's"),
        (ordinal and unscaled, "correlation", "scale", "it has no units"),
        (ordinal and uncentred, "correlation", "center", "it is always centred"),
        (ordinal and missing == "impute", "correlation", "missing", "it fills no levels"),
        (ordinal and missing == "em", "correlation", "missing", "EM is for Pearson's correlations"),
        (ordinal and robust, "correlation", "robust", "ranks already resist outliers"),
        (
            options.correlation == "spearman" and weighted,
            "correlation",
            "weights",
            "ranks have none",
        ),
        (robust and weighted, "robust", "weights", "a robust fit weighs the rows itself"),
        (robust and uncentred, "robust", "center", "it needs a centre"),
        (robust and missing in ("pairwise", "em"), "robust", "missing", "it judges whole rows"),
    ):
        if clash:
            raise clash_of(options, first, second, why)


def refuse_with_categories(options: Options, asked_by: str) -> None:
    """Refuse what means nothing for fitted categories, which `mixed` or `variables` asked for."""
    for clash, other, why in (
        (options.scale is not True, "scale", "categories are weighed against standardised numbers"),
        (not options.center, "center", "categories are always centred"),
        (options.correlation != "pearson", "correlation", "the levels of a category have no order"),
        (options.robust, "robust", "it would take the rows of every small level for outliers"),
    ):
        if clash:
            raise clash_of(options, asked_by, other, why)


def clash_of(options: Options, first: str, second: str, why: str) -> InputError:
    """The error for two options that do not combine. A value is shown unless it is data."""
    values: Mapping[str, Any] = options.saved()
    return InputError(
        "options-clash",
        ("`{first}={first_value}`" if first in values else "`{first}`")
        + " does not combine with "
        + ("`{second}={second_value}`" if second in values else "`{second}`")
        + ": {why}. Leave one out.",
        first=first,
        second=second,
        first_value=values.get(first),
        second_value=values.get(second),
        why=why,
    )
