"""From a solver's eigenpairs to a model: how many components stay, and how they are rotated."""

from dataclasses import replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.files import Change
from eigenlens.names import counted
from eigenlens.options import Options
from eigenlens.result.choice import map_count, resolved, rule_of
from eigenlens.result.model import Model, variances
from eigenlens.solvers.finish import signs
from eigenlens.solvers.ladder import TOLERANCE
from eigenlens.solvers.pairs import Wanted
from eigenlens.solvers.plan import COMPLETE
from eigenlens.sources.storage import Precision


def planned_count(options: Options, p: int) -> int | None:
    """How many components the solver must find, if that is known beforehand."""
    choice = options.n_components
    if choice == "map" and p > COMPLETE:
        raise InputError(
            f"n_components='map' needs the whole matrix, which is kept for up to {COMPLETE:,} "
            f"variables, and there are {p:,}. Use 'parallel', or a count."
        )
    return p if choice in (None, "map") else choice if isinstance(choice, int) else None


def check_count(options: Options, most: int, why: str) -> None:
    count = options.n_components
    if isinstance(count, int) and count > most:
        raise InputError(
            f"n_components is {count:,}, but {why} give at most {counted(most, 'component')}. "
            f"Ask for {most:,} or fewer."
        )


def wanted_by(
    options: Options,
    n: float | None,
    p: int,
    most: int,
    total: float,
    precision: Precision,
    least: int,
) -> Wanted:
    choice, tol = resolved(options, n), options.tol or TOLERANCE[precision]
    if choice is None or choice == "map":
        return Wanted(most, total, tol, options.seed)
    if isinstance(choice, int):
        return Wanted(most, total, tol, options.seed, least, choice)
    return Wanted(most, total, tol, options.seed, least, None, rule_of(choice, n, p, options.seed))


def kept(found: Model) -> Model:
    """The model with the components that its options keep, rotated."""
    options = found.options
    choice = resolved(options, found.n_effective)
    if choice is None:
        return found
    if isinstance(choice, int):
        model = found.leading(choice)
        if model.k < choice:
            note = Change(
                f"The table's rank is {model.k:,}, so {model.k:,} of the {choice:,} components "
                "asked for are kept. The others have no variance."
            )
            model = replace(model, events=(*model.events, note))
    else:
        answer = _answer(found, choice)
        model = replace(found.leading(max(answer or 1, 1)), answer=answer)
    return _rotated(model) if options.rotate else model


def _answer(found: Model, choice: float | str) -> int | None:
    if choice == "map":
        return map_count(found.correlation_matrix)
    if choice == "parallel" and found.n_effective is None:
        return None
    rule = rule_of(choice, found.n_effective, found.varying, found.options.seed)
    values = found.eigenvalues if found.known_spectrum is None else found.known_spectrum
    return min(rule(values / found.total), found.k)


def _rotated(model: Model) -> Model:
    options = model.options
    if model.k == 1:
        note = f"One component cannot be rotated, so {options.rotate} was not applied. Keep more."
        return replace(model, events=(*model.events, Change(note)))
    from eigenlens.stats.rotation import rotate

    loadings = model.unrotated
    rotation = rotate(
        loadings, str(options.rotate), normalize=options.kaiser_normalize, seed=options.seed
    )
    pattern = loadings @ rotation
    # Equal variances go by where their loadings lie, so that rounding cannot change the order.
    shares = variances(model.eigenvalues, rotation) / model.total
    order = np.lexsort((np.arange(model.p) @ pattern**2, -shares.round(8)))
    return replace(model, rotation=np.ascontiguousarray((rotation * signs(pattern))[:, order]))
