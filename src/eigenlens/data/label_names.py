"""Numbers that label a row and measure nothing: known by their name, and checked by their values.

A pattern must match the whole name, so `years_of_school` and `class_size` are measurements.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eigenlens.data.schema import Reason
from eigenlens.data.storage import Floats

_MOST_CODES = 50
FLOAT_DIGITS = 15
_ENDS = 50  # of a wide table, only this many columns at each end can be labels


def are_whole(values: Floats) -> bool:
    return bool(np.all(values == np.round(values)))


def runs_one_way(values: Floats) -> bool:
    steps = np.diff(values)
    return len(steps) >= 4 and bool(np.all(steps > 0) or np.all(steps < 0))


def _counts_from_the_top(values: Floats) -> bool:
    return len(values) >= 10 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _counts_rows(values: Floats) -> bool:
    """1, 2, 3, ... in any order, or whole numbers that keep rising."""
    distinct = np.unique(values)
    consecutive = len(values) >= 5 and distinct[-1] - distinct[0] + 1 == len(distinct) == len(
        values
    )
    rising = len(values) >= 8 and np.all(np.diff(values) > 0)
    return are_whole(values) and bool(consecutive or rising)


def _few_codes(values: Floats) -> bool:
    count = len(np.unique(values))
    return count <= 2 or (are_whole(values) and count <= _MOST_CODES and count < len(values))


def _replicates(values: Floats) -> bool:
    """These are numbered from 1, where a 0 or 1 says Republican."""
    return _few_codes(values) and values.min() >= 1


def are_years(values: Floats) -> bool:
    return bool(np.all((values >= 1500) & (values <= 2200)))


def are_months_or_days(values: Floats) -> bool:
    """Dates written as 192607 or 19260701."""
    if not are_whole(values) or len(np.unique(values)) < 12:
        return False
    months, days = np.divmod(values, 100) if values.min() > 1e7 else (values, np.ones(1))
    years, months = np.divmod(months, 100)
    exist = 1 <= months.min() <= months.max() <= 12 and 1 <= days.min() <= days.max() <= 31
    return bool(exist and are_years(years))


def _sorted_ranks(values: Floats) -> bool:
    """1, 2, 2, 4, ..."""
    rising = len(values) >= 10 and values[0] == 1 and np.all(np.diff(values) >= 0)
    return bool(rising and values[-1] > len(values) / 2 and are_whole(values))


def _calendar(values: Floats) -> bool:
    return are_years(values) or (are_whole(values) and values.min() >= 0)


def _any(values: Floats) -> bool:
    return True


class _Rule(NamedTuple):
    reason: Reason
    pattern: str  # of the name's words in lower case, with one space between them
    fits: Callable[[Floats], bool]


_THING = (
    "sample|subject|subj|participant|patient|person|respondent|case|record|row|serial|specimen|"
    "observation|obs|run|trial|individual|animal|customer|client|household|student|"
    "muestra|amostra|campione|[eé]chantillon|individuo?|sujet|sujeto|paciente|cliente|"
    "e?studi?ante|studente"
)
_CLASS = (
    "batch|class|pclass|sex|gender|group|labels?|target|cluster|category|type|species|cultivar|"
    "site|station|plot|plate|block|treatment|condition|replicate|region|country|race|ethnicity|"
    "diagnosis|season|trt|division|district|transect|subplot|session|panell?ist|assessor|jud?ge|s[eé]ance|"
    "sex[oe]|sesso|geschlecht|grupp?[oe]|groupe|[ck]lass?e|tratami?ento|traitement|blo(c|co|que)"
)
_PLACE = "(?!delta |diff |range )(.+ )?"
_RULES = (
    _Rule(Reason.NUMBERING, f"row ?names?|({_THING})( ?(number|num|no|nr))?", are_whole),
    _Rule(Reason.NUMBERING, r"(s |sl |sr )?no|nr|number|num|index|idx|#|id .+|key", _counts_rows),
    _Rule(Reason.NUMBERING, ".+ (no|#)", _counts_rows),
    _Rule(Reason.NUMBERING, "x|v1", _counts_from_the_top),  # what a first column is called unasked
    _Rule(Reason.NUMBERING, "(overall |world |global )?(rank|ranking|place|pos)", _sorted_ranks),
    _Rule(Reason.NUMBERING, "rk|.+ nr|seq ?no|.+ serial (number|num|no)", are_whole),
    _Rule(Reason.NUMBERING, "id (?!score|total|count|diam|thick|length)[a-z]{3}.*", are_whole),
    _Rule(Reason.NUMBERING, "(reading|measurement|scan|test) (number|num|no|#)", are_whole),
    _Rule(Reason.NUMBERING, "site|station|plot|quadrat|item|unit|entry|batch", _counts_rows),
    _Rule(Reason.DATE_PART, "year|yr|model year|(year ?)?(month|week|quarter)|day|date", _calendar),
    _Rule(Reason.DATE_PART, "week ?day", _few_codes),
    _Rule(Reason.DATE_PART, "(day|week|month) of (the )?(week|month|year)", _calendar),
    _Rule(Reason.DATE_PART, "hour( of day)?|minute|doy|time ?stamp|.+ date", _calendar),
    _Rule(Reason.DATE_PART, "(?!.*per )(.+ )?(year|yr)( .+)?|yob|time", are_years),
    _Rule(Reason.DATE_PART, "yyyy|born|founded|since|from|to|a[nñ]n?o|ann[eé]e|jahr", are_years),
    _Rule(Reason.DATE_PART, "time|time ?stamp|date", runs_one_way),
    _Rule(Reason.DATE_PART, "t|trend|period", _counts_from_the_top),
    _Rule(Reason.DATE_PART, "period|time|yyyymm(dd)?", are_months_or_days),
    _Rule(Reason.COORDINATE, f"{_PLACE}(latitude|longitude|easting|northing)( dd| deg)?", _any),
    _Rule(
        Reason.COORDINATE,
        "lat|lati|latitud|lon|lng|long|longitud|utm ([xyen]|ew|ns)|[xy] ?coord(inate)?|coord [xy]",
        _any,
    ),
    _Rule(Reason.WAVELENGTH, "wave ?(length|number)s?|raman shift", _any),
    _Rule(Reason.WAVELENGTH, "nm|m z|mz|ppm|cm 1|lambda|wl", runs_one_way),
    _Rule(Reason.CODE, "zip|plz|fips|(?!.*(of|per) )(.+ )?(zip|post|postal)? ?code", are_whole),
    _Rule(Reason.CODE, "col|column", _few_codes),
    _Rule(Reason.CODE, "rep( (number|num|no|nr))?", _replicates),
    _Rule(Reason.CODE, f"({_CLASS})( (number|num|no|nr))?", _few_codes),
    _Rule(Reason.CODE, "(?!.*(of|per|in) ).+ (class|group|label|category|type|batch)", _few_codes),
)
_PATTERNS = [re.compile(rule.pattern) for rule in _RULES]
UNIT = re.compile(r"\(.*\)|\[.*\]")
_WORD_BREAK = re.compile(rf"{UNIT.pattern}|(?<=[a-z])(?=[A-Z])|[^\w#]|_")
_PARTNERS = {
    **dict.fromkeys(["lat", "lati"], ("lon", "lng", "long", "longitude")),
    **dict.fromkeys(["long", "longitud"], ("lat", "lati", "latitud", "latitude")),
    **dict.fromkeys(["col", "column"], ("row",)),
}


def words_of(name: str) -> str:
    """`SampleNumber`, `sample_number` and `Sample number (#)` all give "sample number"."""
    return " ".join(_WORD_BREAK.sub(" ", name).lower().split())


@lru_cache(4096)
def _rules_for(name: Hashable) -> tuple[_Rule, ...]:
    words = words_of(name) if isinstance(name, str) and len(name) < 60 else ""
    return tuple(
        rule for rule, each in zip(_RULES, _PATTERNS, strict=True) if each.fullmatch(words)
    )


def named_like_labels(names: list[Hashable]) -> list[Hashable]:
    """The columns whose values `label_reason` should see.

    Thousands of genes or words hold such names by chance, so their middle is not searched.
    """
    ends = names if len(names) <= 20 * _ENDS else names[:_ENDS] + names[-_ENDS:]
    found = [name for name in ends if _rules_for(name)]
    words = [words_of(str(name)) for name in found]
    # Alone, LAT is a gene and long is a jump.
    return [
        name
        for name, own in zip(found, words, strict=True)
        if own not in _PARTNERS or any(partner in words for partner in _PARTNERS[own])
    ]


def has_long_digits(cell: object) -> bool:
    """Whether a cell is a whole number with more digits than a float keeps, in type or as text."""
    if isinstance(cell, str):
        return len(cell) > FLOAT_DIGITS and cell.isascii() and cell.isdigit()
    return isinstance(cell, int) and abs(cell) >= 10**FLOAT_DIGITS


def are_barcodes(cells: Iterable[object]) -> bool:
    """Whether most cells use that many digits. Large amounts are rounded, or differ in length."""
    present = [cell for cell in cells if cell not in (None, "")]
    long = sum(has_long_digits(cell) and not str(cell).endswith("00") for cell in present)
    return long > 0.8 * len(present)


def label_reason(name: Hashable, values: Floats) -> Reason | None:
    """What kind of label a column is, if both its name and its values say so."""
    values = values[np.isfinite(values)]
    return next(
        (rule.reason for rule in _rules_for(name) if len(values) and rule.fits(values)), None
    )
