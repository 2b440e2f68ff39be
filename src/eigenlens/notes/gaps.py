"""Notes on missing values, and on matrices that are estimated a pair at a time."""

_GAPS = (
    "The table has {gaps:count gap} ({share:.1%} of its cells; most in {column:quoted}, "
    "{in_column:,}). "
)
WARNINGS = {
    "gaps-pairwise": _GAPS + "Each correlation uses the rows that have both its columns. "
    "The option `missing` changes this.",
    "gaps-imputed": _GAPS
    + "They were imputed from {components:count component}. The option `missing` changes this.",
    "gaps-dropped": (
        "{dropped:count row} with gaps left out, and {fitted:,} fitted. "
        "`missing=auto` would keep them."
    ),
    "estimate-repaired": (
        "The {kind} matrix was not valid (not positive semidefinite: an eigenvalue of "
        "{lowest:.3g}), as can happen when each pair is estimated by itself. It was repaired to a "
        "nearby one that is."
    ),
}
