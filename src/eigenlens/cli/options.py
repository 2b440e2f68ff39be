"""The options that only the command has. Those of a fit and of reading come from the library."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from eigenlens.declarations import check_values, fraction, option, parse_pairs, whole_number


def _path(help: str, metavar: str) -> Any:
    return option(None, help, metavar, parse=Path)


def _pairs(name: str, help: str, metavar: str) -> Any:
    return option(None, help, metavar, parse=partial(parse_pairs, name), repeatable=True)


def _parse_selection(texts: tuple[str, ...]) -> bool | int | list[str]:
    if len(texts) == 1 and texts[0].isdecimal():
        return int(texts[0])
    return texts == ("all",) if texts in (("all",), ("none",)) else list(texts)


def _selection(help: str) -> Any:
    help += ": all, none, a count, or a name."
    return option(None, help, "WHICH", parse=_parse_selection, repeatable=True)


@dataclass(frozen=True)
class Outputs:
    """What `fit` and `apply` both write."""

    scores: Path | None = _path("Write each row's scores: .csv, .tsv, .parquet or .xlsx.", "FILE")
    standard_scores: bool = option(False, "Give the scores that are written unit variance.")
    report: Path | None = _path("Write a report that opens offline.", "FILE.html")
    rows: bool = option(True, "Whether the report holds anything of individual rows.")
    figures: Path | None = _path("Write the figures to a folder.", "DIR")
    format: str = option("png", "The figures' format.", "TYPE", choices=("png", "svg", "pdf"))
    ellipses: str = option(
        "rows",
        "What the ellipses bound, on the map of the rows in that folder.",
        "KIND",
        choices=("rows", "mean", "model", "none"),
    )
    color: str | None = option(None, "The column that colours the maps.", "COL")
    shape: str | None = option(None, "The column that sets the shape of the maps' marks.", "COL")
    labels: Any = _selection("Which rows the maps name")
    arrows: Any = _selection("Which variables the biplot draws")
    json: bool = option(False, "Print JSON in place of the text.")

    def __post_init__(self) -> None:
        check_values(self)

    @property
    def map_options(self) -> dict[str, Any]:
        names = ("color", "shape", "labels", "arrows")
        return {name: value for name in names if (value := getattr(self, name)) is not None}


@dataclass(frozen=True)
class FitOptions:
    """What `fit` does beyond `pca`."""

    no_scale: bool = option(False, "Keep the columns' own units, as --scale none does.")
    n_obs: int | None = option(
        None,
        "The number of rows behind a matrix.",
        "N",
        check=partial(whole_number, least=2),
        parse=int,
    )
    align: Path | None = _path(
        "Match this model's signs and order, and show the congruence.", "MODEL"
    )
    name: Any = _pairs("name", "Name a component, as in RC1=Anxiety.", "OLD=NEW")
    orient: Any = _pairs("orient", "Make a component rise with a column.", "COMPONENT=COL")
    bootstrap: int | None = option(
        None,
        "Add intervals and stability, by default from 1000 draws.",
        "[DRAWS]",
        check=partial(whole_number, least=2),
        parse=int,
    )
    tables: Path | None = _path("Write every table to a workbook.", "FILE.xlsx")
    save: Path | None = _path("Write a model file, for eigenlens apply.", "MODEL")
    scheduler: str | None = option(
        None, "Fit on a Dask cluster; local starts one on this machine.", "ADDRESS"
    )

    def __post_init__(self) -> None:
        check_values(self)


@dataclass(frozen=True)
class ApplyOptions:
    level: float = option(
        0.99, "The share of clean rows under each limit.", "P", check=fraction, parse=float
    )
    fitted: bool = option(False, "These are the rows that were fitted.")
    id: str | None = option(None, "The column that names the rows.", "COL")
    metadata: Path | None = _path("A sample sheet for these rows, joined by their names.", "FILE")
    exclude: tuple[str, ...] = option(
        (), "A column to carry along as text.", "COL", parse=tuple, repeatable=True
    )

    def __post_init__(self) -> None:
        check_values(self)
