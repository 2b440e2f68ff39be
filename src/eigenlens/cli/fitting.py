"""eigenlens fit."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import eigenlens as el
from eigenlens.cli import shared
from eigenlens.cli.cluster import connected
from eigenlens.cli.early_checks import check_names
from eigenlens.cli.flags import Invocation
from eigenlens.cli.options import FitOptions, Outputs
from eigenlens.cli.scores import scores_written, write_scores
from eigenlens.data.files import Files
from eigenlens.data.table import Table, open_table
from eigenlens.errors import InputError
from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.fit.matrices import is_matrix
from eigenlens.model.result import PCAResult
from eigenlens.names import quoted
from eigenlens.options import Options
from eigenlens.present.as_json import as_json, fit_content
from eigenlens.present.congruence import congruence_section
from eigenlens.present.document import Section
from eigenlens.present.summary import summary
from eigenlens.present.text import as_text
from eigenlens.wording import Audience

_FOR_A_MATRIX = ("n_components", "scale", "rotate", "kaiser_normalize", "exclude", "seed")
_NEED_ROWS = ("scores", "bootstrap", "color", "shape", "labels", "scheduler")


def run(call: Invocation) -> None:
    more, outputs = call.options(FitOptions), call.options(Outputs)
    options = shared.fit_options(call, more)
    data = shared.fitted_files(call, options)
    inputs = [*data.paths, *filter(None, [options.metadata])]
    shared.check_outputs(inputs, outputs, more)
    reference = None if more.align is None else el.load(more.align)
    with ExitStack() as stack:
        progress = stack.enter_context(shared.progress())
        table = None if data.options.matrix else _opened(data, options, more, stack)
        if table is None or is_matrix(table):
            fit, rows = _fit_matrix(data, options, more, call), None
        else:
            options = replace(options, progress=progress or False)
            fit, rows = _fit_table(table, options, more, outputs), data
        fit = fit if reference is None else fit.align(reference)
        fit = fit.rename(more.name or {}).orient(more.orient or {})
        bootstrap = None
        if more.bootstrap is not None:
            bootstrap = el.bootstrap(fit, rows, draws=more.bootstrap, seed=options.seed)
        if outputs.scores:
            write_scores(fit, data, outputs, progress)
    _write(fit, rows, bootstrap, more, outputs, call)
    _print(fit, bootstrap, reference, more, outputs)


def _opened(data: Files, options: Options, more: FitOptions, stack: ExitStack) -> Table:
    if more.scheduler is None:
        return open_table(data, options)
    if data.options.transpose or data.options.where or "-" in map(str, data.paths):
        raise InputError(
            "scheduler-needs-files",
            "--scheduler does not combine with --transpose, --where or standard input, as each "
            "worker reads rows from files of its own. Leave one out.",
        )
    stack.enter_context(connected(more.scheduler))
    return open_table(replace(data, on_workers=True), options)


def _fit_table(table: Table, options: Options, more: FitOptions, outputs: Outputs) -> PCAResult:
    if more.n_obs is not None:
        raise InputError(
            "n-obs-without-matrix",
            "--n-obs is for a matrix, and this is a table of rows. Add --matrix, or leave it out.",
        )
    check_names(table, options, more, outputs)
    # Scores of a streamed file would take another pass, and memory that grows with the rows.
    keywords: dict[str, Any] = {
        "scores": table.source.in_memory,
        "second_axis": bool(outputs.figures or outputs.report),
        "calibrate": bool(more.save),
    }
    return el.pca(table, **vars(options) | keywords)


def _fit_matrix(data: Files, options: Options, more: FitOptions, call: Invocation) -> PCAResult:
    default = Options()
    unfit = [name for name in _NEED_ROWS if call.given[name]]
    unfit += [
        name
        for name, value in vars(options).items()
        if value != getattr(default, name)
        and name not in (*_FOR_A_MATRIX, "id", "ddof", "missing", "solver", "tol")
    ]
    if unfit:
        raise InputError(
            "matrix-has-no-rows",
            "`{option}` does not combine with a matrix, which has no rows. Leave it out.",
            option="no_center" if unfit[0] == "center" else unfit[0],
        )
    keywords: dict[str, Any] = {name: getattr(options, name) for name in _FOR_A_MATRIX}
    return el.pca_from_matrix(data.reopened(text=()), n_obs=more.n_obs, **keywords)


def _write(
    fit: PCAResult,
    rows: Files | None,
    bootstrap: Bootstrap | None,
    more: FitOptions,
    outputs: Outputs,
    call: Invocation,
) -> None:
    if more.save:
        fit.save(more.save)
    if more.tables:
        el.write_tables(fit, more.tables, stability=bootstrap)
    if outputs.figures:
        shared.write_figures(fit, rows, outputs)
    if outputs.report:
        shared.write_report(fit, rows, outputs, call, stability=bootstrap, fitted=True)


def _print(
    fit: PCAResult,
    bootstrap: Bootstrap | None,
    reference: PCAResult | None,
    more: FitOptions,
    outputs: Outputs,
) -> None:
    written = scores_written(outputs)
    if outputs.json:
        content = fit_content(fit, bootstrap)
        if reference is not None:
            content["congruence"] = el.congruence(fit, reference)
        print(as_json(content | ({"scores_written": written} if written else {})))
        return
    sections = summary(fit, Audience.COMMAND, bootstrap)
    if reference is not None:
        sections.append(congruence_section(fit.model, reference.model, quoted(str(more.align))))
    print(as_text([*sections, Section(written, [])] if written else sections))
