"""The commands. The modules that do their work are imported late, so that --help is quick."""

from pathlib import Path
from typing import Any

import click

from eigenlens import __version__
from eigenlens.cli.flags import CommandWithSections, Invocation
from eigenlens.cli.options import ApplyOptions, FitOptions, Outputs
from eigenlens.io.options import ReadOptions
from eigenlens.options import Options

_FIT = {
    "The analysis": Options,
    "Reading the file": ReadOptions,
    "More to do": FitOptions,
    "Scores, figures and the report": Outputs,
}
_APPLY = {"The check": ApplyOptions, "Reading the file": ReadOptions, "What to write": Outputs}
_files = click.argument("paths", metavar="FILE...", nargs=-1, required=True)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s", help="Print the version.")
def app() -> None:
    """Principal component analysis that is exact, fast and explained."""


@app.command(cls=CommandWithSections, sections=_FIT)
@_files
@click.pass_obj
def fit(words: list[str], paths: tuple[str, ...], **given: Any) -> None:
    """Analyse a table, and print a summary.

    FILE is CSV, TSV, a workbook, Parquet and more. Several files or a pattern are one table, and
    - is standard input.

    \b
    Example: eigenlens fit survey.csv -k 5 --rotate oblimin --report survey.html
    """
    from eigenlens.cli.fitting import run

    run(Invocation(words, paths, given))


@app.command(cls=CommandWithSections, sections=_APPLY)
@click.argument("model", type=Path)
@_files
@click.pass_obj
def apply(words: list[str], model: Path, paths: tuple[str, ...], **given: Any) -> None:
    """Score new rows with a model, and find the unusual ones.

    MODEL is a file from `fit --save`, and FILE is as for `fit`.

    \b
    Example: eigenlens apply lab.eigenlens march.csv --scores march-scores.csv
    """
    from eigenlens.cli.applying import run

    run(model, Invocation(words, paths, given))


@app.command(cls=CommandWithSections, sections=_FIT)
@_files
@click.pass_obj
def inspect(words: list[str], paths: tuple[str, ...], **given: Any) -> None:
    """Show how each column is read, without a fit.

    It gives each column's type, role, gaps and range, what was skipped, and all that would stop
    a fit. It takes the flags of `fit`, and writes no file.

    \b
    Example: eigenlens inspect survey.csv --variables 'Q*'
    """
    from eigenlens.cli.inspecting import run

    run(Invocation(words, paths, given))
