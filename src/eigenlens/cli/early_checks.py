"""Names in the flags that act after a fit, checked before it, so that a slip costs no time."""

from eigenlens.cli.options import FitOptions, Outputs
from eigenlens.data.row_labels import row_names
from eigenlens.data.schema import Schema
from eigenlens.data.table import Table
from eigenlens.model.orientation import unknown_component, unknown_target
from eigenlens.options import Options


def check_names(table: Table, options: Options, more: FitOptions, outputs: Outputs) -> None:
    """Refuse what can name nothing, whatever the fit finds. The rest is checked on use."""
    if more.name or more.orient:
        _check_components(table.schema, options, more)
    for target in (more.orient or {}).values():
        if not _could_be_drawn(target, table.schema):
            raise unknown_target(target, _numbers(table.schema))
    if outputs.map_options:
        _check_maps(table, outputs)


def _check_components(schema: Schema, options: Options, more: FitOptions) -> None:
    prefix, new_names = "RC" if options.rotate else "PC", more.name or {}
    most = options.n_components
    if not isinstance(most, int):
        if schema.categories:  # their levels are not counted yet
            return
        most = len(schema.variables)
    known = [f"{prefix}{j + 1}" for j in range(most)]
    for name in new_names:
        if name not in known:
            raise unknown_component(name, known, "name")
    renamed = [new_names.get(name, name) for name in known]
    for name in more.orient or ():
        if name not in known and name not in renamed:
            raise unknown_component(name, renamed, "orient")


def _numbers(schema: Schema) -> list[str]:
    return [str(name) for name in (*schema.variables, *schema.supplementary)]


def _could_be_drawn(name: str, schema: Schema) -> bool:
    """Whether it is a column of numbers, or is written as a level of a column that has levels."""
    with_levels = (*schema.groups, *schema.categories)
    return name in _numbers(schema) or any(name.startswith(f"{each}=") for each in with_levels)


def _check_maps(table: Table, outputs: Outputs) -> None:
    # These load Matplotlib.
    from eigenlens.plot.grouping import check_columns
    from eigenlens.plot.options import places_of

    schema, top = table.schema, table.top
    check_columns(table, outputs.color, outputs.shape)
    if isinstance(outputs.arrows, list):
        unknown = [name for name in outputs.arrows if not _could_be_drawn(name, schema)]
        places_of("arrows", unknown, [*_numbers(schema), *map(str, schema.categories)], "variable")
    all_at_hand = top is not None and len(top) == table.source.n_rows
    if isinstance(outputs.labels, list) and top is not None and all_at_hand:
        names = row_names(top.others, schema.row_names)
        if names is not None:
            places_of("labels", outputs.labels, names, "row")
