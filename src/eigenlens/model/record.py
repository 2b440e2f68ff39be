"""A model as the record that its file holds, and back. `docs/model-format.md` lists the keys."""

from typing import Any

import numpy as np

from eigenlens.data.schema import Schema
from eigenlens.linalg.eigenpairs import SpectrumTail
from eigenlens.linalg.scaling import Scaling
from eigenlens.model.cross_validation import CrossValidation
from eigenlens.model.deferred import Deferred
from eigenlens.model.estimation import Estimation
from eigenlens.model.model import Model, Solver
from eigenlens.model.supplementary import SupplementaryTables
from eigenlens.notes import Note
from eigenlens.options import Options
from eigenlens.prepare.preparation import Preparation
from eigenlens.stats.tails import Calibration

Record = dict[str, Any]

# The model's fields that are stored as they are, and those that are named tuples or None.
_PLAIN = (
    *("n_rows", "n_effective", "max_rank", "total", "from_matrix", "rule_count", "given_names"),
    *("eigenvalues", "axes", "rotation"),
)
_TUPLES: dict[str, Any] = {
    "scaling": Scaling,
    "estimation": Estimation,
    "tail": SpectrumTail,
    "calibration": Calibration,
    "cross_validation": CrossValidation,
}


def to_record(model: Model, supplementary: SupplementaryTables | None) -> Record:
    # An R factor may be the standardised rows themselves, so the matrix goes in its place.
    has_matrix = model.known_matrix is not None or model.r_factor is not None
    parts = {name: getattr(model, name) for name in _TUPLES}
    return {
        "options": model.options.saved(),
        "schema": model.schema.to_record(),
        "preparation": model.preparation.to_record() if model.preparation.variables else None,
        "solver": model.solver._asdict(),
        "notes": [{"code": note.code, "fields": note.fields} for note in model.notes],
        "level_means": model.level_means,
        "spectrum": model.known_spectrum,
        "matrix": model.matrix if has_matrix else None,
        "supplementary": None if supplementary is None else supplementary.to_record(),
        **{name: getattr(model, name) for name in _PLAIN},
        **{name: None if part is None else part._asdict() for name, part in parts.items()},
    }


def from_record(record: Record) -> tuple[Model, SupplementaryTables | None]:
    """Any error from here means that the record is damaged."""
    parts: Record = {
        name: record.get(name) and kind(**record[name]) for name, kind in _TUPLES.items()
    }
    calibration = parts.pop("calibration")
    schema = Schema.from_record(record["schema"])
    model = Model(
        options=Options(**record["options"]),
        schema=schema,
        preparation=Preparation.from_record(record.get("preparation"), schema),
        calibrator=calibration and Deferred.known(calibration),
        route=Solver(**record["solver"]),
        notes=tuple(Note(note["code"], **note["fields"]) for note in record["notes"]),
        known_spectrum=record["spectrum"],
        level_means=record.get("level_means"),
        known_matrix=record["matrix"],
        **{name: record[name] for name in _PLAIN},
        **parts,
    )
    p, k = len(model.variables), model.k
    shapes: list[tuple[Any, Any]] = [(each, (p,)) for each in model.scaling]
    shapes += [(model.axes, (p, k)), (model.known_matrix, (p, p)), (model.rotation, (k, k))]
    shapes += [(model.level_means, (len(model.preparation.level_labels), k))]
    shapes += calibration.shapes() if calibration else []
    if any(array is not None and array.shape != shape for array, shape in shapes):
        raise ValueError("the arrays do not agree in shape")
    arrays = [*model.scaling, model.eigenvalues, model.axes]
    if model.eigenvalues.ndim != 1 or not all(np.isfinite(each).all() for each in arrays):
        raise ValueError("an array is not valid")
    supplementary = record["supplementary"]
    return model, None if supplementary is None else SupplementaryTables.from_record(supplementary)
