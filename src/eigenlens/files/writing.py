"""A long table to a file, a frame at a time as it is computed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from eigenlens.files.paths import PathLike, atomic, check_output
from eigenlens.names import printable

SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")


def write_rows(path: PathLike, frames: Iterable[pl.DataFrame]) -> None:
    """Write frames with the same columns as one table, whole or not at all, a frame at a time."""
    suffix = check_output(path, suffixes=SUFFIXES).suffix.lower()
    frames = (frame.with_columns(pl.selectors.float().fill_nan(None)) for frame in frames)
    with atomic(path) as draft:
        first = next(frames, pl.DataFrame())
        frames = chain([first], frames)
        if suffix == ".parquet":
            _write_parquet(draft, first, frames)
        elif suffix == ".xlsx":
            from eigenlens.files.spreadsheet import write_sheet

            write_sheet(draft, first, frames, printable(path))
        else:
            _write_text(draft, first, frames, "\t" if suffix == ".tsv" else ",")


def _write_text(
    path: Path, first: pl.DataFrame, frames: Iterable[pl.DataFrame], separator: str
) -> None:
    def inert(text: pl.Expr) -> pl.Expr:
        """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
        live = text.str.contains(r"^\s*[-=+@]") & ~text.str.contains(r"^[-+][0-9.]*$")
        return pl.when(live).then(text.str.replace("^", "'")).otherwise(text)

    names = pl.select(inert(pl.lit(pl.Series(first.columns, dtype=pl.String)))).to_series()
    texts = pl.selectors.by_dtype(pl.String, pl.Categorical) | pl.selectors.enum()
    with path.open("wb") as file:
        pl.DataFrame([pl.Series(str(at), [name]) for at, name in enumerate(names)]).write_csv(
            file, separator=separator, include_header=False
        )
        for frame in frames:
            safe = frame.with_columns(inert(texts.cast(pl.String)).name.keep())
            safe.write_csv(file, separator=separator, include_header=False)


def _write_parquet(path: Path, first: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> None:
    """Polars cannot append to a Parquet file, so it pulls the frames from a source of ours."""
    from polars.io.plugins import register_io_source

    failure: list[Exception] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from frames
        except Exception as error:  # Polars would report it as a fault of its own
            failure.append(error)

    register_io_source(source, schema=first.schema).sink_parquet(path, compression="snappy")
    if failure:
        raise failure[0]
