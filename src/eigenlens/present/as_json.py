"""A fit as JSON: what it is, and each table of the registry but the rows'."""

import json
from typing import Any

import numpy as np

from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.model.diagnostics import diagnose
from eigenlens.model.registry import tables_of
from eigenlens.model.result import PCAResult
from eigenlens.model.retention import counts_by_rule
from eigenlens.present.retention import MAP_VARIABLES
from eigenlens.present.summary import note_texts
from eigenlens.wording import Audience


def fit_content(fit: PCAResult, bootstrap: Bootstrap | None) -> dict[str, Any]:
    model, supplementary = fit.model, fit.supplementary_tables
    content = {
        "n_rows": model.n_rows,
        "variables": fit.variables,
        "n_components": model.k,
        "components": model.names,
        "options": model.options.saved(),
        "missing": model.estimation.missing,
        "not_fitted": {str(column.name): column.phrase() for column in model.schema.unfitted},
        "notes": note_texts(fit, Audience.COMMAND),
        "note_codes": [note.code for note in fit.remarks],
        "solver": fit.solver._asdict(),
        "choose_components": counts_by_rule(model, MAP_VARIABLES),
        "total_variance": model.total,
        "means": None,  # a matrix has none
    }
    content |= {entry.name: table for entry, table in tables_of(fit)}
    if model.has_matrix:
        content |= {"rmsr": fit.rmsr, "off_diagonal_fit": fit.off_diagonal_fit}
        content["adequacy"] = diagnose(model)._asdict()
    if supplementary is not None:
        content["supplementary"] = {
            "numbers": model.schema.supplementary,
            **supplementary.to_record(),
        }
    if bootstrap is not None:
        content["bootstrap"] = bootstrap._asdict()
    return content


def as_json(content: dict[str, Any]) -> str:
    return json.dumps(_plain(content), allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    """Tables become lists. JSON has no NaN, so that becomes null."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind == "f" and np.isfinite(value).all()
        return value.tolist() if finite else _plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
