"""Schema inference: the role of every column, from what the user said and the first rows.

Files, frames, blocks and Dask all come through `infer_schema`.
"""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from eigenlens.data.adapters import Piece
from eigenlens.data.annotated import AnnotatedArray
from eigenlens.data.answers import find_scales, scale_notes, scale_of, scored, unscored_notes
from eigenlens.data.companions import companion_columns
from eigenlens.data.first_column import leading_label
from eigenlens.data.frames import NUMERIC, SAMPLE_ROWS, ColumnType, Frame
from eigenlens.data.label_names import has_long_digits, named_like_labels
from eigenlens.data.neighbours import (
    FEWEST_FEATURES,
    is_among_counts,
    named_like_totals,
    total_columns,
)
from eigenlens.data.role_checks import (
    aggregates_among_countries,
    guessed_roles,
    mostly_categorical,
    not_plain,
    nothing_to_fit,
    samples_in_columns,
    unused_levels,
)
from eigenlens.data.roles import (
    FirstCells,
    could_be_category,
    naming_column,
    role_of_label,
    role_of_numbers,
    role_of_text,
    schema_of,
    with_options,
)
from eigenlens.data.schema import LABEL_REASONS, AnswerScale, Column, Reading, Reason, Role, Schema
from eigenlens.data.selectors import Choices, is_name, refuse_repeated
from eigenlens.data.source import Locator
from eigenlens.data.text_columns import could_be_numbers, typed_text
from eigenlens.data.type_hints import hints_for
from eigenlens.errors import InputError
from eigenlens.names import is_identifier, is_unnamed
from eigenlens.notes import Note
from eigenlens.options import Options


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
    columns = [with_options(guess, True, choices, options) for guess in guesses]
    schema = replace(schema_of(range(width), columns), width=width)
    problems = choices.problems or nothing_to_fit(schema, options)
    problems += unused_levels(options.levels, {}, {})
    return Inference(schema, piece, [], problems)


def columns_to_sample(frame: Frame, options: Options) -> list[Hashable]:
    """The columns whose roles depend on their cells. Other numbers are simply variables."""
    names, types = frame.names(), frame.types()
    if isinstance(frame, AnnotatedArray):
        names = frame.annotations()
    labels = {*named_like_labels(names), options.id}
    labels |= {names[j] for j, cell in frame.first_integers().items() if has_long_digits(cell)}
    return [
        name
        for name, kind in zip(names, types, strict=False)
        if kind not in NUMERIC or name in labels or is_identifier(name) or is_unnamed(name)
    ]


def columns_to_fetch(empty: Frame, options: Options) -> list[Hashable]:
    """Of a frame whose rows are elsewhere, the columns whose first cells inference may look at."""
    names, sampled = empty.names(), set(columns_to_sample(empty, options))
    if named_like_totals(names) or (len(names) >= FEWEST_FEATURES and named_like_labels(names)):
        return names
    long = empty.first_integers()
    return [name for j, name in enumerate(names) if name in sampled or j in long]


class _FrameInference:
    """`frame` and `types` change as columns of text prove to hold numbers or answers."""

    def __init__(
        self, frame: Frame, options: Options, locate: Locator, metadata: Collection[Hashable]
    ) -> None:
        self.frame, self.options, self.locate = frame, options, locate
        self.names, self.types = frame.names(), frame.types()
        self.place = {name: j for j, name in enumerate(self.names)}
        self.choices = Choices(self.names, options)
        if len(self.place) < len(self.names):
            refuse_repeated(self.names, among=list(filter(self._is_wanted, self.place)))
        self.joined, self.annotations = set(metadata), {*metadata, *frame.annotations()}
        self.notes: list[Note] = []
        self.problems: list[InputError] = []
        self.samples: dict[Hashable, FirstCells] = {}

    def _is_wanted(self, name: Hashable) -> bool:
        option = self.choices.option_of.get(name)
        return option != "exclude" if option else not self.options.variables

    def result(self) -> Inference:
        unread = self.choices.given_to("exclude", "id")
        if len(self.place) < len(self.names):  # unwanted columns share a name
            unread |= {name for name, count in Counter(self.names).items() if count > 1}
        self._take_samples(
            [n for n in columns_to_sample(self.frame, self.options) if n not in unread]
        )
        commas = () if self.frame.from_file else self._read_text()
        scales = self._score_answers()
        guesses = [self._guess(name, name in scales) for name in self._not_plain_numbers()]
        columns = self._with_leading_label(list(map(self._with_options, guesses)))
        columns = self._with_row_names(columns)
        if not self.options.variables:
            columns += total_columns(self.frame, self.names, columns)
            if not isinstance(self.frame, AnnotatedArray):
                columns += companion_columns(self.names, columns)
        schema = schema_of(self.names, columns)
        index_name = getattr(self.frame.index(), "name", None)
        if schema.row_names is None and index_name not in self.place:
            schema = replace(schema, row_names=index_name)  # it will be a column in a file
        if scales or commas or self.options.censored:
            schema = replace(schema, reading=Reading(scales, commas, self.options.censored))
        notes = self.notes
        if not self.options.variables:
            notes += guessed_roles(schema, self.annotations)
        notes += samples_in_columns(self.frame, schema, self.samples)
        notes += aggregates_among_countries(self.samples)
        return Inference(schema, self.frame, notes, self._all_problems(schema))

    def _not_plain_numbers(self) -> list[Hashable]:
        """The columns that may be anything but variables. A wide table has few."""
        if self.options.variables:
            return list(self.place)
        choices = self.choices
        names = {*self.samples, *choices.option_of, *choices.categorical, *self.annotations}
        names |= {self.frame.row_names} & self.place.keys()
        return sorted(names, key=self.place.__getitem__)

    def _with_options(self, guess: Column) -> Column:
        numeric = self.types[self.place[guess.name]] in NUMERIC
        return with_options(
            guess, numeric, self.choices, self.options, guess.name in self.annotations
        )

    def _take_samples(self, names: list[Hashable]) -> None:
        frame = self.frame
        top = frame.top() if names and len(frame) > SAMPLE_ROWS else frame
        for name in names:
            j = self.place[name]
            cells = [] if self.types[j] is ColumnType.OTHER else top.cells(j)
            if top is not frame and cells and cells.count(None) == len(cells):
                later = (cell for cell in frame.cells(j) if cell is not None)
                cells += islice(later, SAMPLE_ROWS)
            try:
                self.samples[name] = FirstCells(cells)
            except TypeError:  # lists or dictionaries among pandas' objects
                self.types[j], self.samples[name] = ColumnType.OTHER, FirstCells([])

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

    def _score_answers(self) -> dict[Hashable, AnswerScale]:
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
        self.problems += unused_levels(options.levels, scales, words)
        if options.correlation != "pearson":
            for name in words:
                order = self.frame.category_order(self.place[name], declared=True)
                if order and scales.get(name) not in list(map(scale_of, options.levels)):
                    scales[name] = scale_of(order)
        scores = {}
        by_words: dict[frozenset[str], InputError] = {}  # items often share a stray answer
        for name, scale in scales.items():
            scores[name], faults = scored(self.frame, self.place[name], scale, self.locate)
            for fault in faults:
                by_words.setdefault(frozenset(fault.fields["words"]), fault)
            self.types[self.place[name]] = ColumnType.NUMBER
        self.problems += by_words.values()
        if scores:
            self.frame = self.frame.with_columns(scores)
            self.notes += scale_notes(scales)
        if not options.mixed:
            self.notes += unscored_notes({n: words[n] for n in words if n not in scales})
        return scales

    def _guess(self, name: Hashable, answers: bool) -> Column:
        sample, kind = self.samples.get(name), self.types[self.place[name]]
        if name == self.frame.row_names and name is not None:
            return Column(name, Role.UNUSED, Reason.INDEX)
        if answers:
            return Column(name, Role.VARIABLE, Reason.ANSWERS)
        if sample is None:
            guess = Column(name, Role.VARIABLE, Reason.NUMBERS)
        elif kind in NUMERIC:
            guess = role_of_numbers(
                name, sample, name in self._named_like_labels, self._is_corner(name)
            )
            by_name = guess.reason in LABEL_REASONS
            if by_name and is_among_counts(self.frame.top(), self.types, self.place[name]):
                guess = Column(name, Role.VARIABLE, Reason.NUMBERS)
        elif kind is not ColumnType.OTHER:
            guess = role_of_text(name, kind, sample)
        else:
            guess = Column(name, Role.UNUSED, Reason.ASKED)
            unwanted = self.options.variables or name in self.annotations
            if name in self.choices.option_of or not unwanted:
                self.problems.append(not_plain(name))
        if guess.role is Role.VARIABLE and name in self.annotations:
            return Column(name, Role.SUPPLEMENTARY, Reason.METADATA)
        return guess

    def _with_leading_label(self, columns: list[Column]) -> list[Column]:
        if self.options.variables or isinstance(self.frame, AnnotatedArray):
            return columns
        if (found := leading_label(self.frame, self.names, columns)) is None:
            return columns
        name, reason = found
        self._take_samples([name])
        label = role_of_label(name, reason, self.samples[name])
        return sorted(
            [label, *(column for column in columns if column.name != name)],
            key=lambda column: self.place[column.name],
        )

    @cached_property
    def _named_like_labels(self) -> set[Hashable]:
        return set(named_like_labels(self.names))

    def _is_corner(self, name: Hashable) -> bool:
        """Whether a column is the first, and the next is not more unnamed numbers."""
        if self.place[name] != 0 or len(self.names) < 2:
            return False
        return not is_unnamed(self.names[1]) or self.types[1] not in NUMERIC

    def _with_row_names(self, columns: list[Column]) -> list[Column]:
        name, labelled = self.frame.row_names, self.frame.index_names_rows()
        if self.options.id is not None or labelled or not (self.samples or name):
            return columns
        if name is None or name in self.choices.option_of:
            own = [c for c in columns if c.name in self.samples and c.name not in self.joined]
            name = naming_column(own, self.samples)
        return [c._replace(role=Role.ROW_NAMES) if c.name == name else c for c in columns]

    def _all_problems(self, schema: Schema) -> list[InputError]:
        options = self.options
        problems = [*(self.choices.problems or nothing_to_fit(schema, options)), *self.problems]
        if options.mixed or options.variables or self.choices.problems or not schema.variables:
            return problems
        groups = (c.name for c in schema.unfitted if could_be_category(c))
        own = (name for name in groups if name not in self.annotations)
        categorical = [name for name in own if len(self.samples[name].counts) > 1]
        return [*problems, *mostly_categorical(categorical, schema)]
