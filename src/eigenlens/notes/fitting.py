"""Notes on the matrix analysed, and on the components kept."""

WARNINGS = {
    "matrix-repaired": (
        "The matrix was not valid (not positive semidefinite: an eigenvalue of {lowest:.3g}), as "
        "its rounding can explain. It was repaired to a nearby one that is."
    ),
    "low-rank": (
        "The table's rank is {rank:,}, so {rank:,} of the {asked:,} components asked for are kept. "
        "The others have no variance."
    ),
    "not-rotated": "One component cannot be rotated, so {rotation} was not applied. Keep more.",
    "draws-left-out": "{failed:,} of {draws:,} draws could not be fitted, and were left out.",
}
NOTES = {
    "sentence": "{text}",  # from a model file of format 1, which stored its notes in English
    "constant": (
        "{names:list} {names:is/are} constant, so {names:its/their} loadings are zero, and "
        "nothing else changes."
    ),
    "copied-to-host": "The rows were copied from their device, as this fit runs on the host.",
    "robust": (
        "The robust fit set aside {aside:,} of {rows:count row}. They are still scored, and their "
        "T2 and Q show which do not belong."
    ),
    "taken-as-matrix": "The table is symmetric, so it was taken as a matrix and not as rows.",
}
