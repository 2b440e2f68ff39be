"""eigenlens fit."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from eigenlens.cli import exports, shared
from eigenlens.data.inference import find
from eigenlens.data.memory import MemorySource
from eigenlens.data.table import Files, Table, open_table
from eigenlens.errors import InputError
from eigenlens.fit.from_matrix import pca_from_matrix
from eigenlens.fit.matrices import is_matrix
from eigenlens.fit.pipeline import pca
from eigenlens.io.spreadsheet import write_workbook
from eigenlens.model.result import PCAResult
from eigenlens.names import listing, quoted
from eigenlens.options import Options, declarations, whole_number
from eigenlens.present.document import as_text

_SCALES = {"standard": True, "pareto": "pareto", "none": False}
_DATA_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".gz",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".npy",
    ".sav",
    ".dta",
    ".h5ad",
)
_FORMATS = ("png", "svg", "pdf")
_NEED_ROWS = ("scores", "bootstrap", "weights", "robust", "supplementary", "color", "scheduler")


def run(flags: SimpleNamespace) -> None:
    options = _options(flags)
    data = shared.input_of(flags, [flags.id, *flags.exclude])
    _check_flags(flags, data)
    with ExitStack() as stack:
        progress = stack.enter_context(shared.progress())
        table = None if flags.matrix else _opened(flags, options, data, stack)
        if table is None or is_matrix(table):
            fit, rows = _of_matrix(flags, options, data, table is not None), None
        else:
            table.source.progress = progress
            fit, rows = _of_table(flags, options, table), data
        sure = None
        if flags.bootstrap is not None:
            from eigenlens.fit.bootstrap import bootstrap

            sure = bootstrap(fit, rows, draws=flags.bootstrap, seed=options.seed)
        if flags.scores:
            exports.write_scores(fit, data, flags.scores, progress)
    _write(flags, fit, rows, sure)
    if flags.json:
        shared.print_json(exports.as_json(fit, sure))
    else:
        print(as_text([*fit._summary, *exports.stability_sections(fit, sure)]))


def _options(flags: SimpleNamespace) -> Options:
    if flags.scale not in (None, *_SCALES):
        raise InputError(
            f"--scale cannot be {quoted(flags.scale)}. The choices are {listing(list(_SCALES))}."
        )
    if flags.no_scale and flags.scale not in (None, "none"):
        raise InputError(f"--no-scale does not combine with --scale {flags.scale}. Leave one out.")
    given = {
        name: getattr(flags, name)
        for name in declarations(Options)
        if hasattr(flags, name) and name != "scores"
    }
    given["scale"] = False if flags.no_scale else _SCALES[flags.scale or "standard"]
    given["n_components"] = _count(flags.n_components)
    return Options(**given)


def _count(text: str) -> int | float | str | None:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    return None if text.lower() == "all" else text.lower()


def _check_flags(flags: SimpleNamespace, data: Files) -> None:
    shared.check_outputs(flags, data.paths)
    if flags.format not in _FORMATS:
        raise InputError(f"--format cannot be {quoted(flags.format)}. Choose {listing(_FORMATS)}.")
    if flags.bootstrap is not None:
        whole_number("--bootstrap", flags.bootstrap, least=2)
    if flags.n_obs is not None:
        whole_number("--n-obs", flags.n_obs, least=2)
    if flags.save and flags.save.suffix.lower() in _DATA_SUFFIXES and flags.save.exists():
        raise InputError(
            f"--save would replace {quoted(str(flags.save))}, which looks like data. "
            "Give the model a name of its own, such as model.eigenlens."
        )
    if flags.figures:
        folder: Path = flags.figures.absolute()
        there = next(each for each in (folder, *folder.parents) if each.exists())
        if not (there.is_dir() and os.access(there, os.W_OK)):
            raise InputError(
                f"--figures cannot write to {quoted(str(flags.figures))}, as {quoted(str(there))} "
                "is not a folder that may be written to. Choose another."
            )


def _opened(flags: SimpleNamespace, options: Options, data: Files, stack: ExitStack) -> Table:
    if flags.scheduler and not flags.transpose and "-" not in flags.paths:
        from eigenlens.cli.cluster import connected

        stack.enter_context(connected(flags.scheduler))
        data = replace(data, on_workers=True)
    elif flags.scheduler:
        raise InputError(
            "--scheduler does not combine with --transpose or standard input, as each worker "
            "reads rows from files of its own. Leave one out."
        )
    return open_table(data, options)


def _of_table(flags: SimpleNamespace, options: Options, table: Table) -> PCAResult:
    if flags.n_obs is not None:
        raise InputError(
            "--n-obs is for a matrix, and this is a table of rows. Add --matrix, or leave it out."
        )
    if flags.color:
        find(
            flags.color,
            [*table.schema.variables, *(c.name for c in table.schema.unfitted)],
            "--color",
        )
    maps = bool(flags.figures or flags.report)
    # Scores of a streamed file would take another pass, and memory that grows with the rows.
    scores = isinstance(table.source, MemorySource)
    return pca(
        table,
        **vars(
            replace(
                options, scores=scores, second_axis=maps, progress=table.source.progress or False
            )
        ),
    )


def _of_matrix(flags: SimpleNamespace, options: Options, data: Files, found: bool) -> PCAResult:
    given = [name for name in _NEED_ROWS if getattr(flags, name)]
    given += ["correlation"] * (options.correlation != "pearson") + ["no-center"] * (
        not flags.center
    )
    if given:
        raise InputError(
            f"--{given[0]} does not combine with a matrix, which has no rows. Leave it out."
        )
    return pca_from_matrix(
        data.reopened(text=()),
        options.n_components,
        n_obs=flags.n_obs,
        scale=options.scale,
        rotate=options.rotate,
        kaiser_normalize=options.kaiser_normalize,
        exclude=options.exclude,
        seed=options.seed,
    )


def _write(flags: SimpleNamespace, fit: PCAResult, rows: Files | None, sure: Any) -> None:
    if flags.save:
        fit.save(flags.save)
    if flags.tables:
        write_workbook(flags.tables, exports.sheets(fit, sure))
    if flags.figures or flags.report:
        shared.load_matplotlib()
    if flags.figures:
        from eigenlens.plot import save_figures

        save_figures(fit, flags.figures, format=flags.format, color=flags.color, data=rows)
    if flags.report:
        from eigenlens.report import write_report

        command = shared.command_line(flags)
        write_report(
            fit, flags.report, rows, color=flags.color, command=command, stability=sure, fitted=True
        )
