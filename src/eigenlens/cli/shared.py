"""What the commands all do: name the input, check the outputs before the work, show progress."""

import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import eigenlens as el
from eigenlens.cli.flags import Invocation
from eigenlens.cli.options import FitOptions, Outputs
from eigenlens.data.files import Files
from eigenlens.data.progress import progress_bar
from eigenlens.data.source import Progress
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import check_output, expand
from eigenlens.io.writing import SUFFIXES
from eigenlens.model.result import PCAResult
from eigenlens.options import Options

_DATA_SUFFIXES = (*SUFFIXES, ".txt", ".gz", ".xls", ".ods", ".npy", ".sav", ".dta", ".h5ad")


def files_of(call: Invocation, text: Iterable[Any], **more: Any) -> Files:
    """The files, with the columns in `text` read as typed."""
    text = [name for name in text if name is not None]
    return Files(expand(call.paths), call.options(ReadOptions, text=text, **more))


def fitted_files(call: Invocation, options: Options) -> Files:
    text = [options.id, *options.exclude]
    files = files_of(call, text, variables=options.variables, exclude=options.exclude)
    files.metadata = options.metadata
    return files


def check_outputs(inputs: Sequence[Any], outputs: Outputs, more: FitOptions | None = None) -> None:
    more = more or FitOptions()
    if outputs.standard_scores and not outputs.scores:
        raise InputError("needs-scores", "--standard-scores needs --scores and a file to write.")
    files = {
        "scores": (outputs.scores, SUFFIXES),
        "report": (outputs.report, (".html", ".htm")),
        "tables": (more.tables, (".xlsx",)),
        "save": (more.save, None),
    }
    taken = {} if outputs.figures is None else {outputs.figures.resolve(): "figures"}
    for name, (path, suffixes) in files.items():
        if path is None:
            continue
        if (other := taken.setdefault(path.resolve(), name)) != name:
            raise InputError(
                "one-path-twice",
                "`{first}` and `{second}` both name {path:quoted}. Give each its own.",
                first=other,
                second=name,
                path=str(path),
            )
        check_output(path, inputs, suffixes)
    if more.save and more.save.suffix.lower() in _DATA_SUFFIXES and more.save.exists():
        raise InputError(
            "save-over-data",
            "--save would replace {path:quoted}, which looks like data. "
            "Give the model a name of its own, such as model.eigenlens.",
            path=str(more.save),
        )
    if outputs.figures:
        _check_folder(outputs.figures)


def _check_folder(folder: Path) -> None:
    whole = folder.absolute()
    there = next(each for each in (whole, *whole.parents) if each.exists())
    if not (there.is_dir() and os.access(there, os.W_OK)):
        raise InputError(
            "folder-unwritable",
            "--figures cannot write to {folder:quoted}, as {there:quoted} is not a folder that may "
            "be written to. Choose another.",
            folder=str(folder),
            there=str(there),
        )


def write_figures(fit: PCAResult, data: Files | None, outputs: Outputs, **more: Any) -> None:
    assert outputs.figures is not None
    more |= outputs.map_options
    more["ellipses"] = None if outputs.ellipses == "none" else outputs.ellipses
    el.plot.save_figures(fit, outputs.figures, format=outputs.format, data=data, **more)


def write_report(
    fit: PCAResult, data: Files | None, outputs: Outputs, call: Invocation, **more: Any
) -> None:
    assert outputs.report is not None
    command = shlex.join(["eigenlens", *call.words])
    if not outputs.rows:
        more["rows"] = False
    el.write_report(fit, outputs.report, data, command=command, **outputs.map_options, **more)


def progress() -> AbstractContextManager[Progress | None]:
    return progress_bar() if sys.stderr.isatty() else nullcontext()


def fit_options(call: Invocation, more: FitOptions) -> Options:
    if more.no_scale and call.given["scale"] not in (None, "none"):
        raise InputError(
            "options-clash",
            "--no-scale does not combine with `scale={scale}`. Leave one out.",
            scale=call.given["scale"],
        )
    return call.options(Options, scale=False) if more.no_scale else call.options(Options)
