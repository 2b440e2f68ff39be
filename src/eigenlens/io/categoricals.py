"""What Polars cannot read of the categoricals in a Parquet or Arrow file, and PyArrow can."""

from collections.abc import Generator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens.errors import require


def ordered_levels(path: Path, kind: str, schema: pl.Schema) -> dict[str, list[str]]:
    """The levels of each ordered categorical, whose order Polars forgets. It needs PyArrow."""
    names = [name for name, dtype in schema.items() if dtype == pl.Categorical]
    if not names or not find_spec("pyarrow"):
        return {}
    levels: dict[str, dict[str, None]] = {}
    with closing(_batches(path, kind, names)) as batches:
        for batch in batches:
            for name in names:
                if getattr(batch[name].type, "ordered", False):
                    own = dict.fromkeys(batch[name].dictionary.to_pylist())
                    levels.setdefault(name, {}).update(own)
            if not levels:
                break
    return {name: list(own) for name, own in levels.items()}


def scan_arrow(path: Path, kind: str, categoricals: list[str]) -> pl.LazyFrame:
    """An Arrow file in which pandas saved these `categoricals`.

    Polars refuses one of intervals, and the code -1 that pandas leaves under a missing value. Such
    a file is read whole by PyArrow.
    """
    try:
        if kind != "Arrow":
            return pl.read_ipc_stream(path.read_bytes()).lazy()
        scan = pl.scan_ipc(path, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        if places := [at for at, name in enumerate(names) if name in categoricals]:
            scan.select(pl.nth(places).null_count()).collect(engine="streaming")
        return scan
    except pl.exceptions.PolarsError:
        if not categoricals:
            raise
    table = require("pyarrow", "arrow").Table.from_batches(_batches(path, kind))
    return pl.DataFrame(pl.from_arrow(table)).lazy()


def _batches(path: Path, kind: str, names: list[str] | None = None) -> Generator[Any, None, None]:
    """The file's record batches, with at least the columns named."""
    from pyarrow import ipc, parquet

    with path.open("rb") as file:
        if kind == "Parquet":
            yield from parquet.ParquetFile(file).iter_batches(columns=names, use_threads=False)
        elif kind == "Arrow":
            reader = ipc.open_file(file)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from ipc.open_stream(file)
