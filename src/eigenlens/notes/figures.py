"""Notes on figures."""

WARNINGS = {
    "stale-figures": (
        "The folder {folder} still holds {names:list}, which this fit did not draw. "
        "Remove what is out of date, or use another folder."
    ),
}
