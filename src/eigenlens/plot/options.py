"""What a user may ask of a map."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from matplotlib.colors import Colormap
from matplotlib.typing import ColorType

from eigenlens.errors import InputError
from eigenlens.names import suggestion

MOST_LABELS = 2000
_ELLIPSES = ("rows", "mean", "model")

Selection = bool | int | str | Iterable[Hashable] | None
"""Which rows or variables: None leaves it to the figure; else all, none, a count, or by name."""

Palette = str | Colormap | Sequence[ColorType] | Mapping[Any, ColorType] | None


@dataclass(frozen=True)
class MapOptions:
    """The options of `plot.scores` and `plot.biplot`, where they are described."""

    color: Any = None
    shape: Any = None
    labels: Selection = None
    arrows: Selection = None
    ellipses: str | None = None
    palette: Palette = None

    def __post_init__(self) -> None:
        if self.ellipses and self.ellipses not in _ELLIPSES:
            raise InputError(
                "bad-choice",
                "`ellipses` cannot be {given:quoted}. Give 'rows', 'mean', 'model' or None.",
                given=self.ellipses,
            )
        object.__setattr__(self, "palette", _plain_palette(self.palette))
        for option in ("labels", "arrows"):
            object.__setattr__(self, option, _count_or_names(option, getattr(self, option)))

    @property
    def need_every_row(self) -> bool:
        """Whether they speak of rows that a sample could lack."""
        vectors = (np.ndim(each) > 0 for each in (self.color, self.shape))
        return isinstance(self.labels, list) or any(vectors)


def _plain_palette(palette: Any) -> Palette:
    """A Series as a mapping, and one colour in numbers as a list of it."""
    if palette is None or isinstance(palette, str | Colormap):
        return palette
    if hasattr(palette, "items"):
        return dict(palette.items())
    is_one = not isinstance(palette, Iterable) or all(isinstance(x, Real) for x in palette)
    return [palette] if is_one else list(palette)


def _count_or_names(option: str, value: Any) -> bool | int | list[str] | None:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral) and int(value) >= 0:
        return int(value)
    if isinstance(value, Iterable):
        return [value] if isinstance(value, str) else [str(name) for name in value]
    raise InputError(
        "bad-selection",
        "`{option}` cannot be {given:quoted}. Give True, False, a count or some names.",
        option=option,
        given=value,
    )


def count_asked(selection: Selection, total: int) -> int:
    """How many of so many are meant by True, False or a count."""
    assert isinstance(selection, int)
    return total if selection is True else min(int(selection), total)


def places_of(option: str, wanted: Iterable[str], names: Sequence[str], kind: str) -> list[int]:
    """The places among the names of all that bear a wanted one."""
    wanted = dict.fromkeys(wanted)
    places = [at for at, name in enumerate(names) if name in wanted]
    found = {names[at] for at in places}
    for name in wanted:
        if name not in found:
            raise InputError(
                "unknown-name",
                "`{option}` has {name:quoted}, which names no {kind} of the figure. {advice}",
                option=option,
                name=name,
                kind=kind,
                advice=suggestion(name, names[:10_000]),
            )
    return places


def check_label_count(option: str, count: int) -> None:
    if count > MOST_LABELS:
        raise InputError(
            "too-many-labels",
            "`{option}` asks for {count:,} labels, and a figure takes at most {most:,}. "
            "Give a smaller count, or some names.",
            option=option,
            count=count,
            most=MOST_LABELS,
        )
