"""What both commands do with their flags: name the input, check the outputs, show progress."""

import json
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from eigenlens.data.progress import progress_bar
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block, Progress
from eigenlens.data.table import Files
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import check_output, expand
from eigenlens.names import quoted

_SUFFIXES = {
    "scores": (".csv", ".tsv", ".parquet", ".xlsx"),
    "tables": (".xlsx",),
    "report": (".html", ".htm"),
    "save": None,
}


def input_of(flags: SimpleNamespace, text: Iterable[Any]) -> Files:
    """The files, with the columns in `text` read as typed."""
    names = ("sheet", "encoding", "transpose", "delimiter", "decimal", "header")
    options = ReadOptions(
        **{name: getattr(flags, name) for name in names},
        na=flags.na,
        matrix=getattr(flags, "matrix", False),
        text=tuple(str(name) for name in text if name is not None),
    )
    return Files(expand(flags.paths), options)


def for_output(data: Files, schema: Schema, path: Path) -> Files:
    """The files as they are read to be written back beside their scores."""
    columns, text = data.columns(), data.options.text
    if (
        path.suffix.lower() in (".csv", ".tsv") and schema.width is None
    ):  # every digit as it was typed
        text = tuple(set(columns) - set(map(str, schema.variables)))
    # Rows without names can be matched by their place alone, so an empty one must keep it.
    return data.reopened(text=text, keep_empty=schema.row_names not in columns)


def check_outputs(flags: SimpleNamespace, inputs: Iterable[Any]) -> None:
    """Fail before the work, not after it."""
    taken: dict[Any, str] = {}
    for name, suffixes in _SUFFIXES.items():
        if (path := getattr(flags, name, None)) is not None:
            check_output(path, list(inputs), suffixes)
            if (other := taken.setdefault(path.resolve(), name)) != name:
                raise InputError(
                    f"--{other} and --{name} both name {quoted(str(path))}. Give each its own file."
                )


def progress() -> AbstractContextManager[Progress | None]:
    return progress_bar() if sys.stderr.isatty() else nullcontext()


def load_matplotlib() -> None:
    """Import it without the lists of properties in its own help, which take half of that time."""
    artist: Any = import_module("matplotlib.artist")
    artist.kwdoc = lambda artist: ""
    artist.Artist._update_set_signature_and_docstring = lambda: None


def command_line(flags: SimpleNamespace) -> str:
    return shlex.join(["eigenlens", *flags.words])


def beside(block: Block, results: dict[str, Any]) -> Any:
    """Results for a block's rows, after its columns that were not fitted."""
    import polars as pl

    frame = pl.DataFrame(results)
    if block.others is None:
        return frame
    side = block.others.native
    taken, names = {*results, *side.columns}, {}
    for name in results.keys() & set(side.columns):
        names[name] = next(each for each in _variants(name) if each not in taken)
    return side.rename(names).hstack(frame)


def _variants(name: str) -> Iterator[str]:
    while True:
        yield (name := f"{name} (input)")


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(_plain(content), allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    """JSON has no NaN, so it becomes null."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray):
        gap: Any = None
        return (
            value if np.isfinite(value).all() else np.where(np.isfinite(value), value, gap)
        ).tolist()  # type: ignore[call-overload]
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    if hasattr(value, "to_numpy"):
        return _plain(value.to_numpy())
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
