"""The record of an earlier format, brought up to the current one."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from eigenlens.linalg.eigenpairs import SpectrumTail
from eigenlens.model.supplementary import p_values

Record = dict[str, Any]

# Format 1 stored a column's role as the English of its summary.
_ROLES_OF_FORMAT_1 = {
    "names the rows": ("row_names", "asked"),
    "is excluded": ("excluded", "asked"),
    "weighs the rows": ("weights", "asked"),
    "is supplementary": ("supplementary", "asked"),
    "groups the rows": ("group", "asked"),
    "is text": ("unused", "text"),
    "holds dates": ("unused", "dates"),
    "is an identifier": ("unused", "identifier"),
    "is empty": ("unused", "empty"),
    "is a running index": ("unused", "index"),
    "is mostly empty": ("unused", "margin"),
}


def migrated(record: Record) -> Record:
    return _from_format_1(record) if record["version"] == 1 else record


def _from_format_1(old: Record) -> Record:
    _check_format_1(old)
    columns, missing = old["columns"], old["options"]["missing"]
    unfitted = [
        dict(zip(("name", "role", "reason"), (name, *_ROLES_OF_FORMAT_1[why]), strict=True))
        for name, why in columns["unfitted"]
    ]
    return old | {
        "schema": {name: columns[name] for name in ("variables", "width", "row_names")}
        | {"unfitted": unfitted},
        "scaling": {name: old[name] for name in ("means", "deviations", "multipliers")},
        "estimation": {
            "missing": None if missing in ("auto", "raise") else missing,
            "imputation_noise": old["imputation_noise"],
        },
        "notes": [{"code": "sentence", "fields": {"text": text}} for text in old["notes"]],
        "max_rank": old["most"],
        "rule_count": old["answer"],
        "tail": old["rest"],
        "given_names": None,
        "supplementary": old["supplementary"] and _with_p_values(old),
        **{name: old.get(name) for name in ("spectrum", "matrix", "rotation")},
    }


def _with_p_values(old: Record) -> Record:
    """Format 1 does not say how many rows have each number, so these count all the rows."""
    tables, n = old["supplementary"], old["n_effective"]
    counts = Counter(column for column, _ in tables["levels"])
    levels = [counts[group] for group in tables["groups"]]
    return tables | {"p_values": p_values(tables["correlations"], n, tables["eta2"], levels, n)}


def _check_format_1(old: Record) -> None:
    """It has no checksum, so what its header says is held against its arrays."""
    (p, k), columns, described = old["axes"].shape, old["columns"], old["supplementary"]
    rows = [old["n_rows"], old["n_effective"]]
    shares = [] if old["rest"] is None else [old["rest"][name] for name in SpectrumTail._fields]
    shares += [] if old["imputation_noise"] is None else [old["imputation_noise"]]
    groups = {name for name, why in columns["unfitted"] if why == "groups the rows"}
    numbers = [name for name, why in columns["unfitted"] if why == "is supplementary"]
    names = [*columns["variables"], *(name for name, _ in columns["unfitted"])]
    valid = [
        np.isclose(old["total"], np.sum((old["deviations"] * old["multipliers"]) ** 2), 1e-6, 0),
        type(old["most"]) is int and k <= old["most"] <= p,
        len(old.get("spectrum", range(old["most"]))) == old["most"],
        rows == [None, None]
        if None in rows
        else type(rows[0]) is int and 1 < rows[1] < rows[0] + 1,
        old["from_matrix"] is True or (old["from_matrix"] is False and None not in rows),
        old["answer"] in (None, *range(k + 1)),
        all(0 <= share <= 2 for share in shares),
        all(isinstance(note, str) for note in old["notes"]),
        isinstance(old["solver"]["residual"], float | int),
        isinstance(columns["variables"], tuple) and len(set(names)) == len(names),
        columns["width"] in (None, len(names)) and isinstance(columns["row_names"], Hashable),
        described is None
        or (
            len(described["correlations"]) == len(numbers)
            and len(set(described["levels"])) == len(described["centroids"])
            and len(described["groups"]) == len(described["eta2"])
            and {column for column, _ in described["levels"]} == set(described["groups"]) <= groups
        ),
    ]
    if not all(valid):
        raise ValueError("the header does not agree with the arrays")
