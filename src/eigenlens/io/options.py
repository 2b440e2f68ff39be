"""What a user can say about a file that the file does not say itself."""

from dataclasses import dataclass

from eigenlens.errors import InputError
from eigenlens.names import is_identifier, quoted

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which describes them.

    `text` names columns to keep as typed, whatever they hold. Unknown names in it are ignored.
    `keep_empty` makes a row of gaps of each row of empty cells that lies between rows of data.
    """

    sheet: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    transpose: bool = False
    matrix: bool = False
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    text: tuple[str, ...] = ()
    keep_empty: bool = False

    def keeps(self, name: str) -> bool:
        """Whether a column holds labels, to be kept as typed."""
        return not self.matrix and (name in self.text or is_identifier(name))

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITERS.get(self.delimiter, self.delimiter)
            if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
                raise InputError(
                    f"--delimiter cannot be {quoted(delimiter)}. "
                    "Give one ASCII character such as ';', or the word tab or space."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal cannot be {quoted(self.decimal)}. Choose '.' or ','.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {quoted(self.encoding)} is not known. "
                    "Give a name such as utf-8, cp1252, cp1251, shift-jis or gb18030."
                ) from None
