"""The model file: a ZIP archive of one JSON header and NumPy arrays, with no pickle and no rows.

A model is first turned into a record: nested mappings and lists of numbers, text and arrays. Each
array is stored as a member named by its path in the record, and all else as the header.
"""

import io
import json
import zipfile
import zlib
from hashlib import sha256
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.paths import atomic, check_output
from eigenlens.model.migrations import migrated
from eigenlens.model.model import Model
from eigenlens.model.record import Record, from_record, to_record
from eigenlens.model.supplementary import SupplementaryTables

FORMAT, VERSION = "eigenlens-model", 2
_HEADER = "model.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError, OSError),
    *(LookupError, TypeError, ValueError, AttributeError, ArithmeticError),
)


def save(
    model: Model, supplementary: SupplementaryTables | None, path: str | PathLike[str]
) -> None:
    from eigenlens import __version__

    arrays: dict[str, np.ndarray] = {}
    header: Record = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    header |= _without_arrays(to_record(model, supplementary), "", arrays)
    header["sha256"] = _digest(json.loads(json.dumps(header, default=_plain)))
    with atomic(check_output(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A ZipInfo carries a fixed date, so equal fits give equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, default=_plain, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _without_arrays(part: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """A part of a record with None in place of its arrays, which are put in `arrays` by path."""
    if isinstance(part, np.ndarray):
        arrays[path[:-1]] = part
        return None
    if isinstance(part, dict):
        return {key: _without_arrays(each, f"{path}{key}/", arrays) for key, each in part.items()}
    if isinstance(part, list) and part and isinstance(part[0], dict):
        return [_without_arrays(each, f"{path}{at}/", arrays) for at, each in enumerate(part)]
    return part


def _plain(value: Any) -> Any:
    """A name that JSON has no type for is kept as its text, by which it still matches."""
    if isinstance(value, bool | np.bool):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    return float(value) if isinstance(value, Real) else str(value)


def load(path: str | PathLike[str]) -> tuple[Model, SupplementaryTables | None]:
    name = str(path)
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            "model-unreadable",
            "Cannot read the model {name:quoted}: {reason}. Check the path.",
            name=name,
            reason=error.strerror,
        ) from None
    try:
        return from_record(migrated(_record(content, name)))
    except _DAMAGE as error:
        if isinstance(error, InputError) and error.code in ("not-a-model", "model-too-new"):
            raise
        raise InputError(
            "model-damaged",
            "The model {name:quoted} is truncated or damaged, or was edited. "
            "Copy it again, or save the fit anew.",
            name=name,
        ) from error


def _record(content: bytes, name: str) -> Record:
    foreign = InputError(
        "not-a-model",
        "{name:quoted} is not an eigenlens model. Give a file made by `fit.save//--save`.",
        name=name,
    )
    if _HEADER.encode() not in content[:200]:
        raise foreign
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > 100 * len(content):
            raise foreign
        header = json.loads(archive.read(_HEADER))
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise foreign
        if header["version"] > VERSION:
            raise InputError(
                "model-too-new",
                "{name:quoted} has format version {version}, and this eigenlens reads up to "
                "{known}. Install a newer eigenlens to open it.",
                name=name,
                version=header["version"],
                known=VERSION,
            )
        if header["version"] != 1 and header.pop("sha256") != _digest(header):
            raise ValueError("the header was changed")
        record = _hashable(header)
        for member in archive.namelist():
            if member.endswith(".npy"):
                *parents, key = member.removesuffix(".npy").split("/")
                part = record
                for step in parents:
                    part = part[int(step) if isinstance(part, tuple) else step]
                part[key] = np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
    return record


def _digest(header: Record) -> str:
    """An edited header could be valid and yet wrong, and the archive's own checksums would pass."""
    return sha256(json.dumps(header, sort_keys=True).encode()).hexdigest()


def _hashable(value: Any) -> Any:
    """With tuples for JSON's lists, since a column's name may be one."""
    if isinstance(value, dict):
        return {key: _hashable(each) for key, each in value.items()}
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
