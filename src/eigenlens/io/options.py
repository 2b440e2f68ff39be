"""What a user can say about a file that the file does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from eigenlens.declarations import check_values, column_names, option, parse_pairs, whole_number
from eigenlens.errors import InputError
from eigenlens.names import is_identifier

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _texts(name: str, values: Any) -> tuple[str, ...]:
    return tuple(map(str, column_names(name, values)))


def _conditions(name: str, where: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(where, Mapping):
        raise InputError(
            "where-not-a-mapping",
            "`where` cannot be {value:quoted}. Give a mapping from columns to their values.",
            value=where,
        )
    return {str(column): _texts(name, values) for column, values in where.items()}


def _parse_conditions(texts: tuple[str, ...]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for text in texts:
        for column, value in parse_pairs("where", [text]).items():
            where.setdefault(column, []).append(value)
    return where


def _delimiter(name: str, value: Any) -> str:
    delimiter = _DELIMITERS.get(str(value), str(value))
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(
            "bad-delimiter",
            "`delimiter` cannot be {value:quoted}. Give one ASCII character such as ';', or the "
            "word tab or space.",
            value=value,
        )
    return delimiter


def _encoding(name: str, value: Any) -> str:
    try:
        "a".encode(value)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            "unknown-encoding",
            "`encoding` cannot be {value:quoted}. Give a name such as utf-8, cp1252, cp1251, "
            "shift-jis or gb18030.",
            value=value,
        ) from None
    return value


def _internal_names(help: str) -> Any:
    return option((), help, check=_texts, has_flag=False)


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, and those without a flag that a fit passes on to its files."""

    sheet: str | None = option(None, "The sheet of a workbook.", "NAME")
    encoding: str | None = option(
        None, "The encoding, if not UTF-8, UTF-16 or Windows-1252.", "NAME", check=_encoding
    )
    na: tuple[str, ...] = option(
        (),
        "Another spelling of a missing value, such as -99.",
        "TEXT",
        check=_texts,
        parse=tuple,
        repeatable=True,
    )
    where: Any = option(
        None,
        "Read only the rows that have this value in this column.",
        "COL=VALUE",
        check=_conditions,
        parse=_parse_conditions,
        repeatable=True,
    )
    transpose: bool = option(False, "The samples are in columns.")
    matrix: bool = option(False, "The file holds correlations or covariances.")
    delimiter: str | None = option(
        None, "What separates the fields, if that is ambiguous.", "CHAR", check=_delimiter
    )
    decimal: str | None = option(
        None, "The decimal mark, if that is ambiguous.", "CHAR", choices=(".", ",")
    )
    header: bool | None = option(None, "Whether the first row holds names.", choices=(True, False))
    text: tuple[str, ...] = _internal_names(
        "Columns to keep as typed, whatever they hold. Unknown names are ignored."
    )
    header_row: int | None = option(
        None,
        "The line, or a sheet's row, that holds the names, counted from 1.",
        "N",
        check=partial(whole_number, least=1),
        parse=int,
    )
    layer: str | None = option(None, "The layer of an .h5ad file to read in place of X.", "NAME")
    censored: str | None = option(
        None,
        "What a value under a detection limit, such as <0.5, becomes.",
        "HOW",
        choices=("half", "limit", "missing"),
    )
    keep_totals: bool = option(False, "Keep the rows that look like totals of the others.")
    keep_empty: bool = option(
        False, "Make a row of gaps of each empty row between rows of data.", has_flag=False
    )
    variables: tuple[str, ...] = _internal_names(
        "The fit's `variables`. Under `transpose`, those that match the file's columns pick them."
    )
    exclude: tuple[str, ...] = _internal_names(
        "The fit's `exclude`. Under `transpose`, those that match the file's columns drop them."
    )

    def __post_init__(self) -> None:
        check_values(self)
        if self.header_row and self.header is False:
            raise InputError(
                "options-clash",
                "`header_row` does not combine with `header=False`. Leave one out.",
                first="header_row",
                second="header",
            )
        if self.where and self.matrix:
            raise InputError(
                "options-clash",
                "`where` does not combine with `matrix`, which has no rows. Leave one out.",
                first="where",
                second="matrix",
            )

    def check_suits(self, kind: str, label: str) -> None:
        """Refuse an option that picks a part which a file of this format does not have."""
        for name, kinds, parts in (
            ("sheet", ["workbook"], "sheets"),
            ("layer", ["h5ad"], "layers"),
            ("header_row", ["text", "workbook"], "row of names"),
        ):
            if getattr(self, name) is not None and kind not in kinds:
                raise InputError(
                    "option-not-for-format",
                    "{file} is of a format that has no {parts}. Leave out `{option}`.",
                    file=label,
                    parts=parts,
                    option=name,
                )

    def keeps(self, name: str) -> bool:
        """Whether a column holds labels, to be kept as typed."""
        return not self.matrix and (name in self.text or is_identifier(name))
