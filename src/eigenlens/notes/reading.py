"""Notes on how a file was read: its layout, its format, and what was skipped."""

_SKIPPED = "Skipped {unit}{numbers:/s} {numbers:list} of {file}"
_TOOK_NUMBERS = "Took the numbers in {unit} {number} of {file} as column names; "

WARNINGS = {
    "skipped-under-header": _SKIPPED + ", under the header, starting with {cells:list}.",
    "skipped-table-above": (
        "Read the table at {unit} {number} of {file}, and not the {rows:count row} of numbers "
        "above it. `header_row` chooses a table by the {unit} of its names."
    ),
    "second-table": (
        "Read only the table above {unit} {number} of {file}, where another begins. "
        "`header_row={number}` reads that one."
    ),
    "numbers-under-groups": _TOOK_NUMBERS + "`header=True` reads them as data.",
    "diagonal-replaced": "Put ones on the diagonal of {file}, not its bracketed values.",
}
NOTES = {
    "rows-chosen": "Used only the {kept:,} of {of:count row} in which {condition}.",
    # Text and sheets
    "not-utf-8": (
        "Read {file} as {encoding} text; if names look wrong, pass `encoding`, such as cp1251 for "
        "Russian, gbk for Chinese or cp932 for Japanese."
    ),
    "skipped-titles": _SKIPPED + ", above the table.",
    "no-header": "{file} has no header, so its columns are named V1 to V{columns}.",
    "header-of-numbers": _TOOK_NUMBERS + "`header=False` reads them as data.",
    "names-repeat": "Columns whose names repeat were renamed {names:list}.",
    "sheet-chosen": (
        "Read the sheet {sheet:quoted} of {file}, and not {others:list}; `sheet` chooses another."
    ),
    # Formats that declare types
    "order-not-read": (
        "The order of the categories in {names:list 3} is read only with pyarrow. To fit them "
        "as ordered answers, install it, or list them in `levels`."
    ),
    "lists-spread": "Read the lists in {names:list} as one column for each position.",
    "nested-skipped": "Skipped {names:list}, whose cells are neither numbers nor text.",
    "nominal-codes": (
        "Read the codes of {names:list} as numbers, though {file} calls them nominal; "
        "`categorical` makes groups of them."
    ),
    "layer-read": "Read the layer {layer:quoted} of {file}, with all its {genes:count gene}.",
    "other-layers": "{file} also has {layers:list}, which `layer` reads.",
    "variable-genes-marked": (
        "{file} marks {genes:count gene} as highly variable, but all were read."
    ),
    # Transposing
    "axis-names-variables": "Took the numbers in {name:quoted} as the names of the variables.",
    "text-not-transposed": "Left out {names:list} before transposing, as text and not samples.",
    "columns-not-transposed": "Left out {names:list} before transposing, as asked.",
    # Correlation and covariance matrices
    "statistics-beside-matrix": "Left out {names:list} of {file}, which are not variables.",
    "skipped-outside-matrix": _SKIPPED + ", outside the matrix.",
    "diagonal-added": "Put ones on the diagonal of {file}.",
    "triangle-mirrored": "Mirrored the {triangle} triangle of {file}.",
}
