"""The cells of a table that are no numbers, gathered so that one message can mend them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from eigenlens.data.type_hints import TypeHints
from eigenlens.errors import InputError, SeveralInputErrors

_MOST_WORDS = 20  # different ones that are remembered for a column, and offered as gaps
_FEW_WORDS = 5
_HEADER_WORDS = 3
_MOST_LISTED = 8  # problems with words; the columns of any more are named together


def raise_problems(problems: Sequence[InputError]) -> None:
    if problems:
        raise problems[0] if len(problems) == 1 else SeveralInputErrors(problems)


@dataclass
class BadCells:
    """Some bad cells of one column."""

    where: str  # the first is
    words: dict[str, None] = field(default_factory=dict)
    count: int = 0


class CellProblems:
    """`in_file` says whether the options of `read` can be advised."""

    def __init__(self, hints: TypeHints, in_file: bool) -> None:
        self._hints, self._in_file = hints, in_file
        self.words: dict[str, BadCells] = {}
        self.censored: dict[str, BadCells] = {}
        self.marks: list[InputError] = []
        self.rows = 0  # that have been looked at

    def __bool__(self) -> bool:
        return bool(self.words or self.censored or self.marks)

    @staticmethod
    def add(
        found: dict[str, BadCells], name: str, where: str, words: Iterable[str], count: int
    ) -> None:
        """Add to `words` or to `censored`."""
        cells = found.setdefault(name, BadCells(where))
        cells.count += count
        for word in words:
            if len(cells.words) > _MOST_WORDS:
                break
            cells.words[word.strip()] = None

    def errors(self) -> list[InputError]:
        if self._in_file and (header := self._second_header()):
            return [header]  # what follows it is another table, which no option should let in
        alike: dict[frozenset[str], list[str]] = {}
        for name, cells in self.words.items():
            alike.setdefault(frozenset(cells.words), []).append(name)
        groups = list(alike.values())
        errors = [self._word_error(names) for names in groups[:_MOST_LISTED]]
        if rest := groups[_MOST_LISTED:]:
            remedy = SeveralInputErrors(list(map(self._word_error, rest))).fields["remedy"]
            errors.append(
                InputError(
                    "more-stray-words",
                    "There are also words among the numbers of {names:list}.",
                    names=[name for names in rest for name in names],
                    remedy=remedy,
                )
            )
        return [*errors, *self._censored_errors(), *self.marks[:1]]

    def _second_header(self) -> InputError | None:
        """The error for a line with a column's own name, or with many different words."""
        lines: dict[str, set[str]] = {}
        for name, cells in self.words.items():
            if (word := next(iter(cells.words))) == name:
                return InputError(
                    "repeated-header",
                    "{where} repeats the header. Delete it or, if tables were joined there, name "
                    "their files one after another.",
                    where=cells.where,
                )
            lines.setdefault(cells.where, set()).add(word)
        for where, words in lines.items():
            if sum(not word[0].isdigit() for word in words) >= _HEADER_WORDS:
                return InputError(
                    "line-of-words",
                    "{where} has {words:list} where the rest have numbers, as a remark or the "
                    "header of another table would. Delete what is not part of the table.",
                    where=where,
                    words=sorted(words),
                )
        return None

    def _word_error(self, names: list[str]) -> InputError:
        name, hints = names[0], self._hints
        first = self.words[name]
        words = list(first.words)
        as_gaps = self._in_file and len(words) <= _MOST_WORDS
        can_leave = hints.asked.isdisjoint(names)
        leaving = "exclude" if hints.for_fit else "text"
        remedy: dict[str, Any] = {}
        # "12 kg" and "5 or more" hold values, and to drop those alone would bias the fit.
        no_values = as_gaps and not any(map(str.isdigit, "".join(words)))
        if no_values and (len(words) <= _FEW_WORDS or len(names) > 1 or not can_leave):
            remedy = {"na": words}
        elif can_leave:
            remedy = {leaving: names}
        template = "The column {name:quoted} holds numbers, but {where} has {word:quoted}"
        if self._in_file:
            template = (
                "{where}: the column {name:quoted} holds numbers, but this cell is {word:quoted}"
            )
        count = sum(self.words[each].count for each in names)
        if count > 1:
            template += ". There are {count:,} such cells in {names:list}"
        advice = ["Correct it" if count == 1 else "Correct them"]
        if as_gaps:
            advice.append("pass `na={words}` for what means a missing value")
        if can_leave and len(names) <= _FEW_WORDS:
            advice.append("leave the {names:column/columns} out with `{leaving}={names}`")
        return InputError(
            "stray-word",
            f"{template}. {', or '.join(advice)}.",
            name=name,
            where=first.where,
            word=words[0],
            words=words,
            names=names,
            count=count,
            leaving=leaving,
            remedy=remedy,
        )

    def _censored_errors(self) -> list[InputError]:
        if not self.censored:
            return []
        name, first = next(iter(self.censored.items()))
        words = dict.fromkeys(word for cells in self.censored.values() for word in cells.words)
        # Where most of a column would become gaps, too few rows are left to relate it to others.
        mostly = any(2 * cells.count > self.rows for cells in self.censored.values())
        error = InputError(
            "censored-values",
            "{where}: the column {name:quoted} has {word:quoted}. In all, {count:count value} in "
            "{names:list} {count:is/are} under a detection limit, written {words:list}. Say what "
            "{count:it becomes/they become}: half the limit with `censored=half`, the limit with "
            "`censored=limit`, or {count:a gap/gaps} with `censored=missing`.",
            word=next(iter(words)),
            count=sum(cells.count for cells in self.censored.values()),
            names=list(self.censored),
            words=list(words),
            where=first.where,
            name=name,
            remedy={"censored": "half" if mostly else "missing"},
        )
        return [error]
