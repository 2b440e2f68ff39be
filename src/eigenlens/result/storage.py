"""The model file: a ZIP archive of one JSON header and NumPy arrays, with no pickle and no rows."""

import io
import json
import zipfile
import zlib
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens import files
from eigenlens.errors import InputError
from eigenlens.names import quoted
from eigenlens.options import checked
from eigenlens.result.model import Model, Solver
from eigenlens.result.supplementary import Description
from eigenlens.solvers.pairs import Rest
from eigenlens.solvers.scaling import Scaling
from eigenlens.sources.roles import Roles

FORMAT, VERSION = "eigenlens-model", 1
_HEADER = "model.json"
_NUMBERS = (
    "n_rows",
    "n_effective",
    "most",
    "total",
    "from_matrix",
    "answer",
    "imputation_noise",
)
_DESCRIBED = ("correlations", "centroids", "v_test", "eta2")


def save(
    model: Model, described: Description | None, solver: Solver, path: str | PathLike[str]
) -> None:
    from eigenlens import __version__

    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "options": model.options._asdict(),
        "columns": model.roles._asdict(),
        "solver": solver._asdict(),
        "rest": model.rest and model.rest._asdict(),
        "notes": model.events,
        "supplementary": described and {"levels": described.levels, "groups": described.groups},
    } | {name: getattr(model, name) for name in _NUMBERS}
    # A root may be the standardised rows themselves, so the matrix goes in its place.
    stored = model.known_matrix is not None or model.root is not None
    arrays = model.scaling._asdict() | {
        "eigenvalues": model.eigenvalues,
        "axes": model.axes,
        "spectrum": model.known_spectrum,
        "matrix": model.matrix if stored else None,
        "rotation": model.rotation,
    }
    if described is not None:
        arrays |= {f"supplementary/{name}": getattr(described, name) for name in _DESCRIBED}
    with (
        files.atomic(files.check_output(path)) as partial,
        zipfile.ZipFile(partial, "w") as archive,
    ):
        # A ZipInfo carries a fixed date, so equal fits give equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, default=_plain, indent=1))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def _plain(value: Any) -> Any:
    """A name that JSON has no type for is kept as its text, by which it still matches."""
    if isinstance(value, range):
        return list(value)
    return (
        int(value)
        if isinstance(value, Integral)
        else float(value)
        if isinstance(value, Real)
        else str(value)
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def load(path: str | PathLike[str]) -> tuple[Model, Description | None]:
    name = quoted(str(path))
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the model {name}: {error.strerror}. Check the path."
        ) from None
    foreign = InputError(f"{name} is not an eigenlens model. Give a file made by save or --save.")
    if _HEADER.encode() not in content[:200]:
        raise foreign
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > 100 * len(content):
                raise foreign
            header = json.loads(archive.read(_HEADER))
            if not isinstance(header, dict) or header.get("format") != FORMAT:
                raise foreign
            if header["version"] > VERSION:
                raise InputError(
                    f"{name} has format version {header['version']}, and this eigenlens reads up "
                    f"to {VERSION}. Install a newer eigenlens to open it."
                )
            arrays = {
                member[:-4]: np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
                for member in archive.namelist()
                if member.endswith(".npy")
            }
        return _model(header, arrays), _description(header, arrays)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        TypeError,
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
    ):
        raise InputError(
            f"The model {name} is truncated or damaged. Copy it again, or save the fit anew."
        ) from None


def _model(header: dict[str, Any], arrays: dict[str, Any]) -> Model:
    roles = Roles(**{field: _frozen(value) for field, value in header["columns"].items()})
    model = Model(
        checked(**header["options"]),
        roles._replace(variables=list(roles.variables)),
        Scaling(*(arrays[name] for name in Scaling._fields)),
        eigenvalues=arrays["eigenvalues"],
        axes=arrays["axes"],
        route=Solver(**header["solver"]),
        rest=header["rest"] and Rest(**header["rest"]),
        events=tuple(header["notes"]),
        known_spectrum=arrays.get("spectrum"),
        known_matrix=arrays.get("matrix"),
        rotation=arrays.get("rotation"),
        **{name: header[name] for name in _NUMBERS},
    )
    p, k = len(roles.variables), model.k
    shapes = dict.fromkeys(Scaling._fields, (p,)) | {
        "axes": (p, k),
        "matrix": (p, p),
        "rotation": (k, k),
    }
    if any(arrays[name].shape != shape for name, shape in shapes.items() if name in arrays):
        raise ValueError("the arrays do not agree in shape")
    return model


def _description(header: dict[str, Any], arrays: dict[str, Any]) -> Description | None:
    if header["supplementary"] is None:
        return None
    labels: dict[str, Any] = {
        field: list(_frozen(value)) for field, value in header["supplementary"].items()
    }
    return Description(**labels, **{name: arrays[f"supplementary/{name}"] for name in _DESCRIBED})
