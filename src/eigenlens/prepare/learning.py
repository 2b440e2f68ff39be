"""The preparation that the options ask for, learnt from the rows that are fitted."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.source import Block, T, merge_present
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.linalg.complete_rows import complete_rows
from eigenlens.notes import Note
from eigenlens.options import Options, refuse_with_categories
from eigenlens.prepare.categories import (
    Category,
    Codes,
    LevelCounts,
    codes_of,
    count_levels,
    merge_counts,
)
from eigenlens.prepare.chain import Chain
from eigenlens.prepare.column_weights import column_weights_of
from eigenlens.prepare.preparation import UNPREPARED, Preparation
from eigenlens.prepare.step import Step
from eigenlens.prepare.steps import parse_step

_LEARNING_WORK = 100  # operations a cell, roughly


def prepare(table: Table, options: Options) -> tuple[Table, Preparation]:
    """Learn the steps, the categories' levels and the weights, and apply them to the table."""
    schema = table.schema
    if not (options.prepare or schema.categories or options.column_weights is not None):
        return table, UNPREPARED
    steps = [parse_step(text) for text in options.prepare]
    _refuse_clashes(table, steps, options)
    given = options.column_weights
    weights = None if given is None else column_weights_of(given, schema)

    chain = Chain(schema.variables, (), passes_gaps=options.missing == "drop")
    for step in steps:
        learnt = step.learn(partial(_fold, table, chain, step)) if step.learns else step
        chain = replace(chain, steps=(*chain.steps, learnt))
    if weights is not None:
        weights = np.concatenate([weights[chain.positions[-1]], weights[len(schema.variables) :]])
    preparation = Preparation(chain, (), weights)
    stepped = preparation.applied(table)
    if not schema.categories:
        return stepped, preparation

    source = stepped.source
    if source.in_memory:
        codes = codes_of(source.block, schema.categories)
        counts = _counts_of(codes, source.block, options.missing)
    else:
        kernel = partial(_counts, schema.categories, options.missing)
        counts = source.fold(kernel, merge_counts, _LEARNING_WORK)
    if not counts[0].rows:
        raise _no_rows()
    preparation = replace(preparation, categories=tuple(map(Category.of, counts)))
    _refuse_repeated_names(preparation.variables)
    if source.in_memory:
        coded = preparation.coded_in_memory(stepped, codes)
    else:
        coded = preparation.applied(table, new_rows=False)
    notes = (*coded.schema_notes, *_gap_notes(preparation.categories))
    return replace(coded, schema_notes=notes), preparation


def _refuse_clashes(table: Table, steps: Sequence[Step], options: Options) -> None:
    """What depends on the table as well as the options, which have refused the rest."""
    schema = table.schema
    if schema.categories:
        refuse_with_categories(options, "variables")
    if steps and not schema.variables:
        raise InputError(
            "no-numbers-to-prepare",
            "`prepare` works on columns of numbers, and every fitted column is categorical. "
            "Leave it out.",
        )
    if table.source.rereadable:
        return
    if schema.categories:
        raise InputError(
            "categories-on-iterator",
            "Fitting categories does not combine with an iterator, as their levels must be found "
            "in a pass of their own. Pass a list of blocks, a file or a Dask frame.",
        )
    for step in steps:
        if step.learns:
            raise InputError(
                "step-on-iterator",
                "The step {step:quoted} of `prepare` does not combine with an iterator, as it "
                "learns from the rows in a pass of its own. Pass a list of blocks, or use steps "
                "that learn nothing, such as total:10000.",
                step=step.text,
            )


def _refuse_repeated_names(variables: Sequence[Hashable]) -> None:
    if repeated := [name for name, count in Counter(variables).items() if count > 1]:
        raise InputError(
            "level-named-as-column",
            "A level and another variable would both be named {names:list}. Rename the column.",
            names=repeated,
        )


def _no_rows() -> InputError:
    return InputError(
        "no-rows-to-learn-from",
        "No row is left to fit: each has no weight, or a gap under `missing=drop`. "
        "Check the weights, or exclude the emptiest columns.",
    )


def _fold(
    table: Table, chain: Chain, step: Step, kernel: Callable[[Block], T], merge: Callable[[T, T], T]
) -> T:
    on_tiles = partial(chain.fold, step, kernel, merge)
    on_blocks = partial(_on_fitted_rows, on_tiles, table.schema.categories, chain.passes_gaps)
    result = None
    if table.source.n_rows != 0:
        result = table.source.fold(on_blocks, partial(merge_present, merge), _LEARNING_WORK)
    if result is None:
        raise _no_rows()
    return result


def _on_fitted_rows(
    kernel: Callable[[Block], T], categories: Sequence[Hashable], drops_gaps: bool, block: Block
) -> T | None:
    fitted = np.ones(len(block), bool) if block.weights is None else block.weights > 0
    if drops_gaps:
        fitted &= _is_complete(block, codes_of(block, categories) if categories else [])
    return kernel(block.only(np.flatnonzero(fitted))) if fitted.any() else None


def _is_complete(block: Block, columns: Sequence[Codes]) -> NDArray[np.bool]:
    complete = np.zeros(len(block), bool)
    complete[complete_rows(block) if block.values.shape[1] else slice(None)] = True
    for column in columns:
        complete &= column.codes >= 0
    return complete


def _counts(names: Sequence[Hashable], missing: str, block: Block) -> list[LevelCounts]:
    return _counts_of(codes_of(block, names), block, missing)


def _counts_of(columns: Sequence[Codes], block: Block, missing: str) -> list[LevelCounts]:
    weights = block.weights
    if missing == "drop":
        weights = _is_complete(block, columns) * (1.0 if weights is None else weights)
    for column in columns if missing == "raise" else ():
        if (gaps := np.flatnonzero(column.codes < 0)).size:
            raise InputError(
                "category-gap",
                "The cell at {row}, column {name:quoted} is empty. Fill it, or let it count as the "
                "column's average with `missing=auto`.",
                row=block.locate(int(gaps[0])),
                name=column.name,
            )
    return [count_levels(column, weights) for column in columns]


def _gap_notes(categories: Sequence[Category]) -> tuple[Note, ...]:
    gappy = sorted((each for each in categories if each.gaps), key=lambda each: -each.gaps)
    if not gappy:
        return ()
    gaps = sum(each.gaps for each in gappy)
    return (Note("category-gaps", gaps=gaps, columns=[each.name for each in gappy]),)
