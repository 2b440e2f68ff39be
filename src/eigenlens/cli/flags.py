"""The commands and their flags. Each hands them, by name, to the module that does the work."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import typer

from eigenlens import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich would triple the time that --help takes
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _flag(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Text = str | None
Names = list[str] | None
Output = Path | None
Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, a workbook, Parquet and more. Several files or a pattern are one table, "
        "and - is standard input.",
    ),
]
Sheet = Annotated[Text, _flag("NAME", "The sheet of a workbook.")]
Encoding = Annotated[Text, _flag("NAME", "The encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Na = Annotated[Names, _flag("TEXT", "Another spelling of a gap, such as -99. Repeatable.")]
Transpose = Annotated[bool, _flag(None, "The samples are in columns.", "--transpose")]
Delimiter = Annotated[Text, _flag("CHAR", "What separates the fields, if that is ambiguous.")]
Decimal = Annotated[Text, _flag("CHAR", "The decimal mark, if that is ambiguous.")]
Header = Annotated[
    bool | None, _flag(None, "Whether the first row holds names.", "--header/--no-header")
]
Id = Annotated[Text, _flag("COL", "The column that names the rows.")]
Color = Annotated[Text, _flag("COL", "The column that colours the maps.")]
Scores = Annotated[Output, _flag("FILE", "Write each row's scores: .csv, .tsv, .parquet or .xlsx.")]
Report = Annotated[Output, _flag("FILE.html", "Write a report that opens offline.")]
Json = Annotated[bool, _flag(None, "Print JSON in place of the text.", "--json")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"eigenlens {__version__}")
        raise typer.Exit


@app.callback()
def eigenlens(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Principal component analysis that is exact, fast and explained."""


@app.command()
def fit(
    context: typer.Context,
    paths: Paths,
    n_components: Annotated[
        str,
        _flag(
            "N|SHARE|RULE",
            "How many components: a count, a share of the variance such as 0.9 or 90%, all, or "
            "the rule auto (the default), parallel, kaiser, broken-stick or map.",
            "-k",
            "--n-components",
        ),
    ] = "auto",
    no_scale: Annotated[bool, _flag(None, "Keep the columns' own units.", "--no-scale")] = False,
    scale: Annotated[Text, _flag("HOW", "standard (the default), pareto or none.")] = None,
    center: Annotated[bool, _flag(None, "Take off the means, as by default.")] = True,
    ddof: Annotated[int, _flag("1|0", "Variances divide by n - ddof; by default 1.")] = 1,
    rotate: Annotated[
        Text, _flag("NAME", "varimax, quartimax, equamax, promax, oblimin or geomin.")
    ] = None,
    kaiser_normalize: Annotated[bool, _flag(None, "Normalise to rotate, as by default.")] = True,
    missing: Annotated[str, _flag("HOW", "auto, pairwise, impute, drop or raise.")] = "auto",
    correlation: Annotated[str, _flag("KIND", "pearson, spearman or polychoric.")] = "pearson",
    weights: Annotated[Text, _flag("COL", "The column of the rows' relative weights.")] = None,
    robust: Annotated[bool, _flag(None, "Resist outlying rows.", "--robust")] = False,
    bootstrap: Annotated[
        int | None, _flag("[DRAWS]", "Add intervals and stability, by default from 1000 draws.")
    ] = None,
    id: Id = None,
    supplementary: Annotated[
        Names, _flag("COL", "Describe it, but do not fit it. Repeatable.")
    ] = None,
    exclude: Annotated[Names, _flag("COL", "Ignore it. Repeatable.")] = None,
    matrix: Annotated[
        bool, _flag(None, "The file holds correlations or covariances.", "--matrix")
    ] = False,
    n_obs: Annotated[int | None, _flag("N", "The number of rows behind a matrix.")] = None,
    transpose: Transpose = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    na: Na = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    scores: Scores = None,
    tables: Annotated[Output, _flag("FILE.xlsx", "Write every table to a workbook.")] = None,
    figures: Annotated[Output, _flag("DIR", "Write the figures to a folder.")] = None,
    format: Annotated[str, _flag("TYPE", "Of the figures: png (the default), svg or pdf.")] = "png",
    color: Color = None,
    report: Report = None,
    save: Annotated[Output, _flag("MODEL", "Write a model file, for `eigenlens apply`.")] = None,
    json: Json = False,
    scheduler: Annotated[
        Text, _flag("ADDRESS", "Fit on a Dask cluster; `local` starts one on this machine.")
    ] = None,
    solver: Annotated[str, _flag("NAME", "auto, eigen, svd or lanczos.")] = "auto",
    tol: Annotated[
        float | None, _flag("X", "The largest relative residual; by default 1e-6.")
    ] = None,
    seed: Annotated[int, _flag("N", "For everything random; by default 0.")] = 0,
) -> None:
    """Analyse a table, and print a summary.

    \b
    Example: eigenlens fit survey.csv -k 5 --rotate oblimin --report survey.html
    """
    flags = SimpleNamespace(**locals())
    from eigenlens.cli.fitting import run

    run(flags)


@app.command()
def apply(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `fit --save`.")],
    paths: Paths,
    level: Annotated[float, _flag("P", "The share of clean rows under each limit: 0.99.")] = 0.99,
    fitted: Annotated[
        bool, _flag(None, "These are the rows that were fitted.", "--fitted")
    ] = False,
    id: Id = None,
    exclude: Annotated[Names, _flag("COL", "Carry it along as text. Repeatable.")] = None,
    transpose: Transpose = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    na: Na = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    scores: Scores = None,
    color: Color = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Score new rows with a saved model, and find those that do not belong.

    \b
    Example: eigenlens apply lab.eigenlens march.csv --scores march-scores.csv
    """
    flags = SimpleNamespace(**locals())
    from eigenlens.cli.applying import run

    run(flags)
