"""What is said of checked rows and of a lasting shift, for the terminal, figures and the report."""

from collections.abc import Sequence

from eigenlens.model.limits import Limits
from eigenlens.model.model import Model
from eigenlens.model.monitoring import Flag, Monitoring
from eigenlens.model.shifts import Move, Shift
from eigenlens.names import counted, printable, quoted
from eigenlens.present.document import Grid, Part, Section, sentences

SEVERAL = "Several variables"  # in place of a cause that alone does not explain a row
_LISTED_OF_SHIFT = 10


def flagged_sentence(flagged: int, n_rows: int, limits: Limits, empty: int = 0) -> str:
    """Without a full stop, to serve as a title too. `empty` of the rows had no values."""
    chance = limits.by_chance(n_rows - empty)
    about = f"{chance:.1f}" if chance < 10 else f"{chance:,.0f}"
    if chance < 0.05:
        about = f"{chance:.1g}"
    if limits.autocorrelated:
        about += ", or more in a time series"
    elif not limits.learned:
        about += " if the data were normal"
    return f"{flagged:,} of {counted(n_rows, 'row')} flagged; chance alone would flag about {about}"


def shift_sentences(shift: Shift | None, named: bool = True) -> list[str]:
    """When it began and what moved. Without `named`, they point to no row."""
    if shift is None:
        return ["The alarms show no lasting shift that chance could not explain."]
    length = shift.stop - shift.start
    where = f" at {_row(shift.place, shift.name)}" if named else ""
    lasted = "goes on to the last row" if shift.ongoing else f"ended after {counted(length, 'row')}"
    said = [
        f"If the rows are in time order, a lasting shift began{where} and {lasted}.",
        f"{shift.flagged:,} of its {counted(length, 'row')} are flagged.",
    ]
    if shift.start * shift.flagged < 3 * length:  # too few rows before it to have raised an alarm
        said.append("It is there from the start, so it may have begun before these rows.")
    if not shift.moved:
        return [*said, "No one variable moved much, so it is their relations that changed."]
    return [
        *said,
        f"What moved, in standard deviations (SD): {'; '.join(map(_move, shift.moved))}.",
    ]


def _move(move: Move) -> str:
    what = []
    if move.change**2 >= (move.spread**2 - 1) / 4:
        what.append(f"{'rose' if move.change > 0 else 'fell'} by {abs(move.change):,.1f} SD")
    if move.spread**2 - 1 >= max(move.change**2 / 4, 0.25):
        what.append(f"varied {move.spread:,.1f} times as widely")
    name = quoted(move.variable) if isinstance(move.variable, str) else f"variable {move.variable}"
    return f"{name} {' and '.join(what) or 'moved a little'}"


def _row(place: str, name: str | None) -> str:
    return place if name is None else f"{printable(name, 60)} ({place})"


def model_phrase(model: Model) -> str:
    return f"a model of {counted(model.k, 'component')} from {counted(model.n_rows or 0, 'row')}"


def monitoring_sections(model: Model, found: Monitoring, in_time: bool) -> list[Section]:
    """A shift comes first, since it explains most of the rows that follow."""
    limits, sections = found.limits, []
    if found.shift is not None:
        sections.append(Section("A lasting shift", [sentences(*shift_sentences(found.shift))]))
    values = f"T2 {limits.t2:.4g}, Q {limits.q:.4g}" if limits.has_q else f"T2 {limits.t2:.4g}"
    parts: list[Part] = [
        f"Checked against {model_phrase(model)}. Limits at level {limits.level:g}: {values}."
    ]
    if found.shift is None and in_time and found.n_flagged:
        parts += shift_sentences(None)
    if listed := _listed(found):
        parts.append(_grid(listed, limits))
    if found.n_flagged > len(listed):
        parts.append(f"These are {len(listed)} of the worst. --scores and --json have all.")
    title = flagged_sentence(found.n_flagged, found.n_rows, limits, found.n_empty)
    return [*sections, Section(title, parts)]


def _listed(found: Monitoring) -> list[Flag]:
    """The rows of a shift share its cause, so a few of them stand for all."""
    rows = range(0) if found.shift is None else range(found.shift.start, found.shift.stop)
    spare = [flag.row for flag in found.worst if flag.row in rows][_LISTED_OF_SHIFT:]
    return [flag for flag in found.worst if flag.row not in spare]


def _expected(flag: Flag) -> str:
    """To four digits, or six where so few would hide how far the observed value is from it."""
    close = abs(flag.observed - flag.expected) < abs(flag.expected) / 100
    return f"{flag.expected:.{6 if close or abs(flag.expected) >= 1e3 else 4}g}"


def _grid(flags: Sequence[Flag], limits: Limits) -> Grid:
    one_file = len({flag.place.rpartition(", ")[0] for flag in flags}) == 1

    def label(flag: Flag) -> str:
        place = flag.place.rpartition(", ")[2] if one_file and "(" not in flag.place else flag.place
        return place if flag.name is None else f"{place}: {flag.name}"

    def times(ratio: float) -> str:
        return f"{ratio:,.1f}x" if ratio > 1 else ""

    body = [
        [
            label(flag),
            times(flag.t2 / limits.t2),
            times(flag.q / limits.q),
            str(flag.cause) if flag.sole else f"{flag.cause} +",
            f"{flag.observed:.6g}",
            _expected(flag),
        ]
        for flag in flags
    ]
    header = ["Row", "T2/limit", "Q/limit", "Cause", "Observed", "Expected"]
    if all(flag.sole for flag in flags):
        return Grid(header, body)
    return Grid(header, body, note="+ Several variables are odd, and this one the most.")
