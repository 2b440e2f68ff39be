"""Schema inference: the role of every column, from what the user said and the first rows.

Files, frames, blocks and Dask all come through `infer_schema`.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from eigenlens.data.adapters import Piece
from eigenlens.data.annotated import AnnotatedArray
from eigenlens.data.answers import find_scales, scale_notes, scale_of, scored
from eigenlens.data.frames import NUMERIC, ColumnType, Frame
from eigenlens.data.label_names import named_like_labels
from eigenlens.data.roles import Sample, naming_column, role_of_numbers, role_of_text
from eigenlens.data.schema import LABEL_REASONS, Column, Reading, Reason, Role, Scale, Schema
from eigenlens.data.selectors import Choices, is_name, refuse_repeated
from eigenlens.data.selectors import find as find
from eigenlens.data.selectors import positions as positions
from eigenlens.data.source import Locator
from eigenlens.data.text_columns import could_be_numbers, typed_text
from eigenlens.data.type_hints import hints_for
from eigenlens.errors import InputError
from eigenlens.names import is_identifier, is_unnamed, quoted
from eigenlens.notes import Note
from eigenlens.options import Options

SAMPLE_ROWS = 2000  # roles come from the first rows, so that streaming a table changes none
_ASKED_ROLES = {
    "variables": Role.VARIABLE,
    "supplementary": Role.SUPPLEMENTARY,
    "exclude": Role.EXCLUDED,
    "weights": Role.WEIGHTS,
    "id": Role.ROW_NAMES,
}
_FEATURE_COLUMN = re.compile(
    r"(?i)#?(ensembl.?)?(gene|transcript|probe(.?set)?|feature|protein|peptide|metabolite|otu|asv|"
    r"taxon)s?(.?(id|name|symbol)s?)?|id_ref"
)
_FEATURE_NAME = re.compile(r"ENS[A-Z]*[GT]\d{6,}.*|.+_at|(?i:otu|asv|gene)_?\d+")


class Inference(NamedTuple):
    schema: Schema
    typed: Piece  # the rows that were given, with numbers in place of the text that held them
    notes: list[Note]
    problems: list[InputError]  # with any, the schema is only a best guess


def infer_schema(
    piece: Piece, options: Options, locate: Locator, metadata: Collection[Hashable] = ()
) -> Inference:
    """The schema of a table, from some or all of its rows. `metadata` names the joined columns."""
    if isinstance(piece, Frame):
        return _FrameInference(piece, options, locate, metadata).result()
    width = piece.shape[1]
    names_columns = options.variables or options.exclude or options.supplementary
    plain = not (names_columns or options.categorical or options.levels or is_name(options.weights))
    if width and plain and options.id is None:
        return Inference(Schema(range(width), width), piece, [], [])
    choices = Choices(range(width), options)
    guesses = (Column(j, Role.VARIABLE, Reason.NUMBERS) for j in range(width))
    columns = [_settled(guess, True, choices, options) for guess in guesses]
    schema = replace(_schema_of(columns), width=width)
    return Inference(schema, piece, [], _problems(schema, choices, options))


def columns_to_sample(frame: Frame, options: Options) -> list[Hashable]:
    """The columns whose roles depend on their cells. Other numbers are simply variables."""
    names, types = frame.names(), frame.types()
    if isinstance(frame, AnnotatedArray):
        names = frame.annotations()
    labels = {*named_like_labels(names), options.id}
    return [
        name
        for name, kind in zip(names, types, strict=False)
        if kind not in NUMERIC or name in labels or is_identifier(name) or is_unnamed(name)
    ]


class _FrameInference:
    def __init__(
        self, frame: Frame, options: Options, locate: Locator, metadata: Collection[Hashable]
    ) -> None:
        self.frame, self.options, self.locate = frame, options, locate
        self.names, self.types = frame.names(), frame.types()
        refuse_repeated(self.names)
        self.place = {name: j for j, name in enumerate(self.names)}
        self.choices = Choices(self.names, options)
        self.joined, self.annotations = set(metadata), {*metadata, *frame.annotations()}
        self.notes: list[Note] = []
        self.problems: list[InputError] = []
        self.samples: dict[Hashable, Sample] = {}

    def result(self) -> Inference:
        unread = self.choices.given_to("exclude", "id")
        self._take_samples(
            [n for n in columns_to_sample(self.frame, self.options) if n not in unread]
        )
        commas = () if self.frame.from_file else self._read_text()
        scales = self._score_answers()
        labels = set(named_like_labels(self.names)) if self.samples else set()
        guesses = [self._guess(name, name in labels, name in scales) for name in self.names]
        columns = [
            _settled(
                guess, kind in NUMERIC, self.choices, self.options, guess.name in self.annotations
            )
            for guess, kind in zip(guesses, self.types, strict=True)
        ]
        columns = self._with_row_names(columns)
        schema = _schema_of(columns)
        index_name = getattr(self.frame.index(), "name", None)
        if schema.row_names is None and index_name not in self.place:
            schema = replace(schema, row_names=index_name)  # it will be a column in a file
        if scales or commas or self.options.censored:
            schema = replace(schema, reading=Reading(scales, commas, self.options.censored))
        self._note_labels(schema)
        self._note_transposing(schema, guesses)
        problems = [*_problems(schema, self.choices, self.options), *self.problems]
        return Inference(
            schema, self.frame, self.notes, problems or self._mostly_categorical(schema)
        )

    def _take_samples(self, names: list[Hashable]) -> None:
        frame = self.frame
        top = frame.rows(slice(SAMPLE_ROWS)) if names and len(frame) > SAMPLE_ROWS else frame
        for name in names:
            j = self.place[name]
            cells = [] if self.types[j] is ColumnType.OTHER else top.cells(j)
            if top is not frame and cells and cells.count(None) == len(cells):
                later = (cell for cell in frame.cells(j) if cell is not None)
                cells += islice(later, SAMPLE_ROWS)
            try:
                self.samples[name] = Sample(cells)
            except TypeError:  # lists or dictionaries among pandas' objects
                self.types[j], self.samples[name] = ColumnType.OTHER, Sample([])

    def _read_text(self) -> tuple[Hashable, ...]:
        """Convert the text that holds numbers. Gives the columns that have decimal commas."""
        candidates = [
            name
            for name, sample in self.samples.items()
            if self.types[self.place[name]] is ColumnType.TEXT and could_be_numbers(sample.counts)
        ]
        if not candidates:
            return ()
        hints = hints_for(self.options, self.names)
        hints = replace(
            hints, optional=hints.optional | (set(map(str, self.annotations)) - hints.asked)
        )
        typed = typed_text(
            self.frame, [self.place[name] for name in candidates], hints, self.locate
        )
        self.frame = typed.frame
        self.notes += typed.notes
        self.problems += typed.problems
        types = self.frame.types()
        converted = [name for name in candidates if types[self.place[name]] in NUMERIC]
        for name in converted:
            self.types[self.place[name]] = ColumnType.NUMBER
        self._take_samples(converted)
        return typed.decimal_commas

    def _score_answers(self) -> dict[Hashable, Scale]:
        """Convert the words on an ordered scale, in the columns that could be variables."""
        options, choices = self.options, self.choices
        words = {}
        for name, sample in self.samples.items():
            asked = choices.option_of.get(name)
            free = not (asked or options.variables or name in self.annotations)
            in_words = self.types[self.place[name]] in (ColumnType.TEXT, ColumnType.CATEGORY)
            if in_words and (free or asked == "variables") and name not in choices.categorical:
                words[name] = sample.counts
        scales = find_scales(words, options.levels) if words else {}
        if options.levels and scale_of(options.levels) not in scales.values():
            self.problems.append(_levels_unused(options, words))
        if options.correlation != "pearson":
            for name in words:
                order = self.frame.category_order(self.place[name], declared=True)
                if order and scales.get(name) != scale_of(options.levels):
                    scales[name] = scale_of(order)
        scores = {}
        for name, scale in scales.items():
            scores[name], faults = scored(self.frame, self.place[name], scale, self.locate)
            self.problems += faults
            self.types[self.place[name]] = ColumnType.NUMBER
        if scores:
            self.frame = self.frame.with_columns(scores)
            self.notes += scale_notes(scales)
        return scales

    def _guess(self, name: Hashable, named_like_label: bool, answers: bool) -> Column:
        sample, kind = self.samples.get(name), self.types[self.place[name]]
        if name == self.frame.row_names and name is not None:
            return Column(name, Role.UNUSED, Reason.INDEX)
        if answers:
            return Column(name, Role.VARIABLE, Reason.ANSWERS)
        if sample is None:
            guess = Column(name, Role.VARIABLE, Reason.NUMBERS)
        elif kind in NUMERIC:
            guess = role_of_numbers(name, sample, named_like_label)
        elif kind is not ColumnType.OTHER:
            guess = role_of_text(name, kind, sample)
        else:
            guess = Column(name, Role.UNUSED, Reason.ASKED)
            if name in self.choices.option_of or not (
                self.options.variables or name in self.annotations
            ):
                self.problems.append(_not_plain(name))
        if guess.role is Role.VARIABLE and name in self.annotations:
            return Column(name, Role.SUPPLEMENTARY, Reason.METADATA)
        return guess

    def _with_row_names(self, columns: list[Column]) -> list[Column]:
        index = self.frame.index()
        labelled = index is not None and (index.name is not None or index.dtype.kind not in "iu")
        name = self.frame.row_names
        if self.options.id is not None or labelled or not (self.samples or name):
            return columns
        if name is None or name in self.choices.option_of:
            own = [c for c in columns if c.name in self.samples and c.name not in self.joined]
            name = naming_column(own, self.samples)
        return [c._replace(role=Role.ROW_NAMES) if c.name == name else c for c in columns]

    def _note_labels(self, schema: Schema) -> None:
        labels = [c.name for c in schema.unfitted if c.reason in LABEL_REASONS]
        if (
            names := [n for n in labels if n not in self.annotations]
        ) and not self.options.variables:
            self.notes.append(Note("label-columns", names=names))

    def _note_transposing(self, schema: Schema, guesses: list[Column]) -> None:
        """Rows that are genes or wavelengths are usually the variables."""
        if not guesses or not 2 <= len(schema.variables) < len(self.frame):
            return
        first, index = guesses[0], self.frame.index()
        if index is not None and index.dtype.kind == "O":
            name, labels = index.name or "the index", index[:5].tolist()
        elif first.name in self.samples and not self.samples[first.name].repeats:
            name, labels = first.name, self.samples[first.name].cells[:5]
        else:
            return
        if first.reason is Reason.WAVELENGTH or (
            (first.role is not Role.VARIABLE or name != first.name)
            and (
                _FEATURE_COLUMN.fullmatch(str(name))
                or all(_FEATURE_NAME.fullmatch(str(x)) for x in labels)
            )
        ):
            self.notes.append(Note("samples-in-columns", name=name, first=labels[0]))

    def _mostly_categorical(self, schema: Schema) -> list[InputError]:
        if self.options.mixed or self.options.variables:
            return []
        categorical = [
            c.name
            for c in schema.unfitted
            if _could_be_category(c)
            and c.name not in self.annotations
            and len(self.samples[c.name].counts) > 1
        ]
        if len(categorical) < 3 * len(schema.variables):
            return []
        error = InputError(
            "mostly-categorical",
            "The table has {categorical:count categorical column} ({categorical:list 3}) and only "
            "{numbers:count column} of numbers ({numbers:list 3}). Fit them all with `mixed=True`, "
            "or say which to fit, as in `variables={numbers}`.",
            categorical=categorical,
            numbers=list(schema.variables),
            remedy={"mixed": True},
        )
        return [error]


def _could_be_category(column: Column) -> bool:
    """Whether `mixed` fits it. Dates and identifiers may repeat, and still measure nothing."""
    return column.role is Role.GROUP and column.reason in (Reason.TEXT, Reason.CODE)


def _settled(
    guess: Column, numeric: bool, choices: Choices, options: Options, annotation: bool = False
) -> Column:
    """A column's role, once the options have overruled the guess."""
    name, coded = guess.name, guess.name in choices.categorical
    mixed = options.mixed and not (options.variables or annotation)
    if (option := choices.option_of.get(name)) is not None:
        role = _ASKED_ROLES[option]
        if guess.reason is Reason.EMPTY and role in (Role.VARIABLE, Role.SUPPLEMENTARY):
            return guess
        if coded or not numeric:
            role = {Role.VARIABLE: Role.CATEGORY, Role.SUPPLEMENTARY: Role.GROUP}.get(role, role)
        return Column(name, role, Reason.ASKED)
    if coded:
        return Column(name, Role.CATEGORY if mixed else Role.GROUP, Reason.ASKED)
    if mixed and _could_be_category(guess):
        return guess._replace(role=Role.CATEGORY)
    if options.variables and guess.role in (Role.VARIABLE, Role.SUPPLEMENTARY) and not annotation:
        return Column(name, Role.UNUSED, Reason.ASKED)
    return guess


def _schema_of(columns: list[Column]) -> Schema:
    unfitted = tuple(c for c in columns if c.role not in (Role.VARIABLE, Role.CATEGORY))
    return Schema(
        [column.name for column in columns if column.role is Role.VARIABLE],
        row_names=next((column.name for column in unfitted if column.role is Role.ROW_NAMES), None),
        unfitted=unfitted,
        categories=tuple(column.name for column in columns if column.role is Role.CATEGORY),
    )


def _problems(schema: Schema, choices: Choices, options: Options) -> list[InputError]:
    if schema.width is not None and options.levels:
        return [*choices.problems, _levels_unused(options, {})]
    if choices.problems or schema.variables or schema.categories:
        return choices.problems
    could_mix = not options.variables and sum(map(_could_be_category, schema.unfitted)) > 1
    advice = "PCA needs numbers in columns, with one row for each observation."
    if could_mix:
        advice = "Fit its categorical columns with `mixed=True`, or name some with `variables`."
    error = InputError(
        "no-variables",
        "No column of numbers is left to fit{roles}. " + advice,
        roles="".join(f"; {quoted(each.name)} {each.phrase()}" for each in schema.unfitted[:5]),
        remedy={"mixed": True} if could_mix else {},
    )
    return [error]


def _levels_unused(options: Options, words: dict) -> InputError:
    wanted = scale_of(options.levels)
    nearest = max(
        words, key=lambda n: sum(str(c).casefold() in wanted for c in words[n]), default=None
    )
    return InputError(
        "levels-unused",
        "No column holds the answers that `levels` lists, {levels:list 9}. "
        + (
            "Leave it out."
            if nearest is None
            else "List them all: {name:quoted} has {cells:list 9}."
        ),
        levels=list(options.levels),
        name=nearest,
        cells=list(map(str, words.get(nearest, ()))),
    )


def _not_plain(name: Hashable) -> InputError:
    return InputError(
        "not-plain-cells",
        "Column {name:quoted} holds lists, objects or complex numbers. Spread it over columns of "
        "real numbers, or leave it out with `exclude={name}`.",
        name=name,
        remedy={"exclude": [name]},
    )
