"""The options of a fit, checked once, before any work."""

from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

from eigenlens.errors import InputError
from eigenlens.names import listing, quoted

RULES = ("auto", "parallel", "kaiser", "broken-stick", "map")
CHOICES: dict[str, tuple[Any, ...]] = {
    "center": (True, False),
    "scale": (True, False, "pareto"),
    "ddof": (1, 0),
    "rotate": (None, "varimax", "quartimax", "equamax", "promax", "oblimin", "geomin"),
    "kaiser_normalize": (True, False),
    "missing": ("auto", "pairwise", "impute", "drop", "raise"),
    "correlation": ("pearson", "spearman", "polychoric"),
    "robust": (False, True),
    "scores": (True, False),
    "solver": ("auto", "eigen", "svd", "lanczos"),
}


class Options(NamedTuple):
    """What shapes the answer, apart from which columns play which role. See `pca`."""

    n_components: int | float | str | None = None
    center: bool = True
    scale: bool | str = True
    ddof: int = 1
    rotate: str | None = None
    kaiser_normalize: bool = True
    missing: str = "auto"
    correlation: str = "pearson"
    robust: bool = False
    scores: bool = True
    solver: str = "auto"
    tol: float | None = None
    seed: int = 0

    @property
    def standardised(self) -> bool:
        """Whether the matrix analysed holds correlations."""
        return self.scale is True and self.center


def checked(weighted: bool = False, **given: Any) -> Options:
    """Options with plain Python values, or an error that names the bad value or pair."""
    default = Options._field_defaults
    changed = {name: _check(name, v) for name, v in given.items() if v is not default[name]}
    options = Options(**changed)
    if options.rotate and options.n_components is None:
        raise InputError(
            "rotate needs n_components, since a rotation depends on how many components it "
            'turns. Give a count, or a rule such as "auto".'
        )
    _refuse_clashes(options, weighted)
    return options


def _check(name: str, value: Any) -> Any:
    if name == "n_components":
        return _check_count(value)
    if name == "tol":
        if isinstance(value, Real) and 0 < float(value) < 1:
            return float(value)
        raise InputError(f"tol must be a number between 0 and 1, not {quoted(value)}.")
    if name == "seed":
        return whole_number(name, value, least=0)
    valid = CHOICES[name]
    if isinstance(value, Hashable) and value in valid:
        return valid[valid.index(value)]
    choices = listing([choice for choice in valid if choice is not None], 9)
    raise InputError(f"{name} cannot be {quoted(value)}. The choices are {choices}.")


def _check_count(value: Any) -> int | float | str:
    if isinstance(value, str) and value in RULES:
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        if isinstance(value, Integral):
            if int(value) >= 1:
                return int(value)
        elif 0 < float(value) <= 1:
            return float(value)
    raise InputError(
        f"n_components cannot be {quoted(value)}. Give a count of at least 1, a share of the "
        f"variance between 0 and 1, or one of the rules {listing(RULES)}."
    )


def whole_number(name: str, value: Any, least: int) -> int:
    """An option that counts something."""
    if isinstance(value, Integral) and int(value) >= least:
        return int(value)
    raise InputError(f"{name} must be a whole number of at least {least}, not {quoted(value)}.")


def check_level(level: Any) -> None:
    """A confidence level is a probability, not a percentage."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {quoted(level)}.")


def _refuse_clashes(options: Options, weighted: bool) -> None:
    """Refuse, by name, each pair of options that has no meaning together."""
    ordinal = options.correlation != "pearson"
    parallel = options.n_components == "parallel"
    if not (ordinal or options.robust or parallel):
        return

    def given(name: str) -> str:
        return f"{name}={getattr(options, name)!r}"

    correlation, robust, missing = given("correlation"), given("robust"), given("missing")
    rule, noise = given("n_components"), "it compares correlations with those of noise"
    for clash, first, second, why in (
        (parallel and options.scale is not True, rule, given("scale"), noise),
        (parallel and not options.center, rule, given("center"), noise),
        (ordinal and options.scale is not True, correlation, given("scale"), "it has no units"),
        (ordinal and not options.center, correlation, given("center"), "it is always centred"),
        (ordinal and options.missing == "impute", correlation, missing, "it fills no levels"),
        (ordinal and options.robust, correlation, robust, "ranks already resist outliers"),
        (options.correlation == "spearman" and weighted, correlation, "weights", "ranks have none"),
        (options.robust and weighted, robust, "weights", "a robust fit weighs the rows itself"),
        (options.robust and not options.center, robust, given("center"), "it needs a centre"),
        (options.robust and options.missing == "pairwise", robust, missing, "it judges whole rows"),
    ):  # fmt: skip
        if clash:
            raise InputError(f"{first} does not combine with {second}: {why}. Leave one out.")


def as_names(columns: Any) -> tuple[Hashable, ...]:
    """Columns given as None, one name or several."""
    if columns is None:
        return ()
    columns = columns.tolist() if hasattr(columns, "tolist") else columns
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return tuple(columns) if several else (columns,)
