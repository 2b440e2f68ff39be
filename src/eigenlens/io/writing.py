"""A long table to a file, a frame at a time as it is computed."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from eigenlens.io.paths import PathLike, atomic, check_output, unwritable
from eigenlens.io.spreadsheet import write_sheet
from eigenlens.names import printable

SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
# A sign, then nothing that a spreadsheet could run: -1.5e-05, -3,5, -1 234.5, -12%, -$3.
_SIGNED_NUMBER = r"^\s*[-+][$€£¥]?([0-9.,'’]|\s[0-9]{3})*([eE][-+]?[0-9]+)?\s?[%$€£¥]?\s*$"


def write_rows(path: PathLike, frames: Iterable[pl.DataFrame]) -> None:
    """Write frames with the same columns as one table, whole or not at all, a frame at a time."""
    suffix = check_output(path, suffixes=SUFFIXES).suffix.lower()
    frames = (frame.with_columns(pl.selectors.float().fill_nan(None)) for frame in frames)
    with atomic(path) as draft:
        if suffix in (".csv", ".tsv"):
            _write_text(draft, frames, "\t" if suffix == ".tsv" else ",")
            return
        # Polars cannot append to Parquet, and a sheet is slow to write only to find it too long.
        with tempfile.TemporaryDirectory(prefix=".eigenlens-", dir=draft.parent) as folder:
            parts = []
            for at, frame in enumerate(frames):
                # Compressed, it cannot be memory-mapped, and so Windows can always delete it.
                frame.write_ipc(part := Path(folder, f"{at}.arrow"), compression="lz4")
                parts.append(part)
            rows = (
                pl.scan_ipc(parts, glob=False, hive_partitioning=False) if parts else pl.LazyFrame()
            )
            if suffix == ".parquet":
                try:
                    rows.sink_parquet(draft, compression="snappy")
                except pl.exceptions.ComputeError as error:  # as Polars reports a full disk here
                    raise unwritable(path, str(error).rpartition("IO error: ")[2]) from error
            else:
                write_sheet(draft, rows, printable(path))


def _write_text(path: Path, frames: Iterable[pl.DataFrame], separator: str) -> None:
    texts = pl.selectors.by_dtype(pl.String, pl.Categorical) | pl.selectors.enum()
    with path.open("wb") as file:
        for at, frame in enumerate(frames):
            if at == 0:
                names = pl.DataFrame([frame.columns], orient="row").select(
                    _never_a_formula(pl.all())
                )
                names.write_csv(file, separator=separator, include_header=False)
            safe = frame.with_columns(_never_a_formula(texts.cast(pl.String)))
            gap = '""' if frame.width == 1 else ""  # readers pass over an empty line
            safe.write_csv(file, separator=separator, include_header=False, null_value=gap)


def _never_a_formula(text: pl.Expr) -> pl.Expr:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    live = text.str.contains(r"^\s*[-=+@]") & ~text.str.contains(_SIGNED_NUMBER)
    return pl.when(live).then(text.str.replace("^", "'")).otherwise(text).name.keep()
