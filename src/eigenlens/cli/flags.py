"""The commands and their flags. Each hands them, by name, to the module that does the work."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from eigenlens import __version__


def _value(names: str, metavar: str, text: str, **more: Any) -> click.Option:
    return click.Option(names.split(), metavar=metavar, help=text, **more)


def _values(name: str, metavar: str, text: str) -> click.Option:
    return _value(name, metavar, f"{text} Repeatable.", multiple=True)


def _output(name: str, metavar: str, text: str) -> click.Option:
    return _value(name, metavar, text, type=Path)


def _switch(names: str, text: str, default: bool | None = False) -> click.Option:
    return click.Option([names], is_flag=True, default=default, help=text)


_PATHS = click.Argument(["paths"], metavar="FILE...", nargs=-1, required=True)
_ID = _value("--id", "COL", "The column that names the rows.")
_SCORES = _output("--scores", "FILE", "Write each row's scores: .csv, .tsv, .parquet or .xlsx.")
_READING = [
    _switch("--transpose", "The samples are in columns."),
    _value("--sheet", "NAME", "The sheet of a workbook."),
    _value("--encoding", "NAME", "The encoding, if not UTF-8, UTF-16 or Windows-1252."),
    _values("--na", "TEXT", "Another spelling of a gap, such as -99."),
    _value("--delimiter", "CHAR", "What separates the fields, if that is ambiguous."),
    _value("--decimal", "CHAR", "The decimal mark, if that is ambiguous."),
    _switch("--header/--no-header", "Whether the first row holds names.", None),
]
_SHOWING = [
    _value("--color", "COL", "The column that colours the maps."),
    _output("--report", "FILE.html", "Write a report that opens offline."),
    _switch("--json", "Print JSON in place of the text."),
]
_FIT = [
    _PATHS,
    _value(
        "-k --n-components",
        "N|SHARE|RULE",
        "How many components: a count, a share of the variance such as 0.9 or 90%, all, or "
        "the rule auto (the default), parallel, kaiser, broken-stick or map.",
        default="auto",
    ),
    _switch("--no-scale", "Keep the columns' own units."),
    _value("--scale", "HOW", "standard (the default), pareto or none."),
    _switch("--center/--no-center", "Take off the means, as by default.", True),
    _value("--ddof", "1|0", "Variances divide by n - ddof; by default 1.", default=1),
    _value("--rotate", "NAME", "varimax, quartimax, equamax, promax, oblimin or geomin."),
    _switch(
        "--kaiser-normalize/--no-kaiser-normalize", "Normalise to rotate, as by default.", True
    ),
    _value("--missing", "HOW", "auto, pairwise, impute, drop or raise.", default="auto"),
    _value("--correlation", "KIND", "pearson, spearman or polychoric.", default="pearson"),
    _value("--weights", "COL", "The column of the rows' relative weights."),
    _switch("--robust", "Resist outlying rows."),
    _value(
        "--bootstrap",
        "[DRAWS]",
        "Add intervals and stability, by default from 1000 draws.",
        type=int,
    ),
    _ID,
    _values("--supplementary", "COL", "Describe it, but do not fit it."),
    _values("--exclude", "COL", "Ignore it."),
    _switch("--matrix", "The file holds correlations or covariances."),
    _value("--n-obs", "N", "The number of rows behind a matrix.", type=int),
    *_READING,
    _SCORES,
    _output("--tables", "FILE.xlsx", "Write every table to a workbook."),
    _output("--figures", "DIR", "Write the figures to a folder."),
    _value("--format", "TYPE", "Of the figures: png (the default), svg or pdf.", default="png"),
    *_SHOWING,
    _output("--save", "MODEL", "Write a model file, for `eigenlens apply`."),
    _value("--scheduler", "ADDRESS", "Fit on a Dask cluster; `local` starts one on this machine."),
    _value("--solver", "NAME", "auto, eigen, svd or lanczos.", default="auto"),
    _value("--tol", "X", "The largest relative residual; by default 1e-6.", type=float),
    _value("--seed", "N", "For everything random; by default 0.", default=0),
]
_APPLY = [
    click.Argument(["model"], type=Path),
    _PATHS,
    _value("--level", "P", "The share of clean rows under each limit: 0.99.", default=0.99),
    _switch("--fitted", "These are the rows that were fitted."),
    _ID,
    _values("--exclude", "COL", "Carry it along as text."),
    *_READING,
    _SCORES,
    *_SHOWING,
]


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s", help="Print the version.")
def app() -> None:
    """Principal component analysis that is exact, fast and explained."""


@app.command(params=_FIT)
@click.pass_obj
def fit(words: list[str], **flags: Any) -> None:
    """Analyse a table, and print a summary.

    FILE is CSV, TSV, a workbook, Parquet and more. Several files or a pattern are one table, and
    - is standard input.

    \b
    Example: eigenlens fit survey.csv -k 5 --rotate oblimin --report survey.html
    """
    from eigenlens.cli.fitting import run

    run(SimpleNamespace(words=words, **flags))


@app.command(params=_APPLY)
@click.pass_obj
def apply(words: list[str], **flags: Any) -> None:
    """Score new rows with a model, and find the unusual ones.

    MODEL is a file from `fit --save`, and FILE is as for `fit`.

    \b
    Example: eigenlens apply lab.eigenlens march.csv --scores march-scores.csv
    """
    from eigenlens.cli.applying import run

    run(SimpleNamespace(words=words, **flags))
