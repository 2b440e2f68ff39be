"""Files by their paths, opened for whoever asks: a fit, a model, or `read`."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from eigenlens.data.file_table import FileTable
from eigenlens.data.schema import Reading, Schema
from eigenlens.data.transposing import transposed
from eigenlens.data.type_hints import Purpose, TypeHints, hints_for
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile, open_array
from eigenlens.io.formats import ARRAYS, identify, open_raw
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import Paths, expand
from eigenlens.io.raw import RawTable
from eigenlens.options import Options


def is_path(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, str | PathLike)


@dataclass
class Files:
    """One table in one or more files, and how to read them."""

    paths: Any
    options: ReadOptions
    on_workers: bool = False  # of Dask, which then read a file each
    metadata: Any = None  # a fit's sample sheet, to join whenever a model reads these rows again

    @cached_property
    def _identified(self) -> list[tuple[Path, str, str]]:
        """Each file's path, label and kind. Standard input can be asked for only once."""
        return [identify(path) for path in expand(self.paths)]

    @cached_property
    def raw(self) -> list[RawTable] | ArrayFile:
        """Each file's cells, or the one array."""
        files, options = self._identified, self.options
        for path, label, kind in files:
            if kind in ARRAYS and len(files) > 1:
                raise InputError(
                    "array-among-files",
                    "{file} is an array, which cannot be joined to other files.",
                    file=label,
                )
            if kind in ARRAYS:
                return open_array(path, label, kind, options)
        if len(files) > 1 and options.matrix:
            raise InputError(
                "several-matrices",
                "`matrix` takes one file, and {count} were named.",
                count=len(files),
            )
        tables = [open_raw(*file, options) for file in files]
        if options.transpose and not options.matrix:
            return [transposed(table, options) for table in tables]
        return tables

    def remaining(self, options: Options) -> Options:
        """A fit's options, less the selectors that chose among the columns before transposing."""
        raw = self.raw
        applied = () if isinstance(raw, ArrayFile) else raw[0].applied
        if not applied:
            return options
        variables = [each for each in options.variables if str(each) not in applied]
        exclude = [each for each in options.exclude if str(each) not in applied]
        return replace(options, variables=variables, exclude=exclude)

    def open(self, purpose: Purpose | None, watch_codes: bool = False) -> FileTable | ArrayFile:
        """The table, with its columns typed to suit a fit, a model, or neither."""
        if isinstance(purpose, Schema) and (more := self._lacking(purpose.reading)):
            return self.reopened(**more).open(purpose, watch_codes)
        raw = self.raw
        if isinstance(raw, ArrayFile):
            return raw
        hints = TypeHints() if purpose is None else hints_for(purpose, [*raw[0].head.frame.columns])
        options = self.options
        if isinstance(purpose, Schema) and purpose.categories:  # their levels must be the fit's
            fitted = set(map(str, purpose.categories))
            options = replace(options, text=tuple(n for n in options.text if n not in fitted))
        return FileTable(raw, options, hints, watch_codes)

    def _lacking(self, reading: Reading) -> dict[str, Any]:
        """The options to add, so that these files are read as a model's own were."""
        more: dict[str, Any] = {}
        if not set(reading.na) <= set(self.options.na):
            more["na"] = (*self.options.na, *reading.na)
        if reading.keep_totals and not self.options.keep_totals:
            more["keep_totals"] = True
        return more

    @cached_property
    def opened(self) -> FileTable | ArrayFile:
        return self.open(None)

    def reopened(self, **options: Any) -> "Files":
        """The same files under other options."""
        other = Files(self.paths, replace(self.options, **options), metadata=self.metadata)
        other._identified = self._identified
        if isinstance(self.raw, ArrayFile):
            other.raw = self.raw
        return other

    def columns(self) -> list[str]:
        raw = self.raw
        if not isinstance(raw, ArrayFile):
            return raw[0].head.frame.columns
        return [*(() if raw.annotations is None else raw.annotations.columns), *(raw.columns or ())]


def open_files(paths: Paths, options: ReadOptions | None = None) -> FileTable | ArrayFile:
    """Open one file, or several with the same columns, reading no more of them than it must."""
    return Files(paths, options or ReadOptions()).opened
