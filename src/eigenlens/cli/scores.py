"""--scores: a row for each row of the input, with its scores after its other columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens.cli.options import Outputs
from eigenlens.data.files import Files
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block, Progress, mapped
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.cells import as_text, bare_numbers, gaps
from eigenlens.io.writing import write_rows
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.model.scoring import Projector
from eigenlens.names import printable


def write_scores(fit: PCAResult, data: Files, outputs: Outputs, progress: Progress | None) -> None:
    assert outputs.scores is not None
    model = fit.model
    # The rows that the fit left out keep their place, without scores.
    projector = score_projector(model, outputs, skip_gaps=model.estimation.missing == "drop")

    def scored(block: Block) -> pl.DataFrame:
        return beside(block, score_columns(model, projector, block))

    source = model.open(for_output(data, model.schema, outputs.scores)).source
    source.progress, source.passes = progress, 1
    write_rows(outputs.scores, source.each_block(scored))


def score_projector(model: Model, outputs: Outputs, skip_gaps: bool = False) -> Projector:
    weights = model.score_weights if outputs.standard_scores else model.reported(model.axes)
    return Projector(Imputer.of(model), weights, gaps="skip" if skip_gaps else "fill")


def score_columns(model: Model, projector: Projector, block: Block) -> dict[str, Any]:
    return dict(zip(model.names, mapped(projector, block).T, strict=True))


def scores_written(outputs: Outputs) -> str | None:
    """The sentence that says which scores are in the file."""
    if outputs.scores is None:
        return None
    name = printable(outputs.scores.name)
    if outputs.standard_scores:
        return f"{name} holds the standard scores, which have unit variance."
    return (
        f"{name} holds the scores, with each component's own variance. "
        "--standard-scores gives them unit variance."
    )


def for_output(data: Files, schema: Schema, path: Path) -> Files:
    """The files as they are read to be written back beside their scores."""
    columns, text = data.columns(), data.options.text
    if path.suffix.lower() in (".csv", ".tsv") and schema.width is None:
        converted = {*map(str, schema.variables), *_locally_spelt(data, schema)}
        text = tuple(set(columns) - converted)  # every digit as it was typed
    elif schema.row_names in columns and not isinstance(data.raw, ArrayFile):
        stored = data.raw[0].head.frame.schema[str(schema.row_names)]
        if not stored.is_temporal():
            text += (str(schema.row_names),)  # row 19, and not 19.0
    # Rows without names can be matched by their place alone, so an empty one must keep it.
    return data.reopened(text=text, keep_empty=schema.row_names not in columns)


def _locally_spelt(data: Files, schema: Schema) -> Iterator[str]:
    """The supplementary numbers, such as -3,5 or 12%, that other programs would read as text."""
    if isinstance(data.raw, ArrayFile):
        return
    head = data.raw[0].head.frame
    for name in set(map(str, schema.supplementary)).intersection(head.columns):
        cells = as_text(head[name]).str.strip_chars()
        if (bare_numbers(cells, ".").is_null() & ~gaps(cells)).any():
            yield name


def beside(block: Block, results: dict[str, Any]) -> pl.DataFrame:
    """Results for a block's rows, after its columns that were not fitted."""
    frame = pl.DataFrame(results)
    if block.others is None:
        return frame
    others = block.others.native
    taken, names = {*results, *others.columns}, {}
    for name in results.keys() & set(others.columns):
        names[name] = next(each for each in _variants(name) if each not in taken)
    return others.rename(names).hstack(frame)


def _variants(name: str) -> Iterator[str]:
    while True:
        yield (name := f"{name} (input)")
