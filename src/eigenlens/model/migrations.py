"""The record of an earlier format, brought up to the current one."""

from collections import Counter
from typing import Any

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
