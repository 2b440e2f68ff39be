"""Rows that sum up the others: totals, subtotals, and statistics under the table.

A row's label or its size makes it a suspect, which is cheap to see. Only then is the file read
once more, and the row is left out if the arithmetic agrees. Unlabelled subtotals go first.
"""

import re
from collections.abc import Callable, Iterable
from copy import copy
from typing import NamedTuple

import numpy as np

from eigenlens.data.sections import subtotal_positions
from eigenlens.io.raw import Batch

TOTAL = (
    r"(sub-?)?(total[es]?|totaal|totalt|sum|summe|(ins)?gesamt\w*|zwischensumme|toplam|"
    r"итого|всего|合[计計]|[总総][计計数])"
)
_LABELS = {
    "grand": r"grand (total|average)|gesamt(ergebnis|mittelwert)|total g[eé]n[eé]ral|total geral",
    "sum": rf"(.+ )?{TOTAL}([ :].*)?",
    "mean": r"mean|(.+ )?average|(.+ |lg)?avg|"
    r"mittelwert|moyenne|media|média|promedio|gemiddelde|平均值?",
    "deviation": r"s\.?d|st(an)?d(ard)?[. _]*(dev(iation)?)?|st[. ]*dev|stabw|écart.type",
    "least": r"min(imum)?",
    "greatest": r"max(imum)?",
    "other": r"n|count|median|range|var(iance)?|sem?|cv|rsd|iqr|q[13]|(25|50|75)%",
}
_PATTERNS = {kind: rf"(?i)^({pattern})\.?( ?\(.*\))?:?$" for kind, pattern in _LABELS.items()}
_ANY_LABEL = "|".join(f"({pattern})" for pattern in _PATTERNS.values())
_SUMMARY_LABEL = re.compile(_ANY_LABEL.replace("(?i)", ""), re.IGNORECASE)
_TOTAL_ANYWHERE = re.compile(rf"\b{TOTAL}\b")
LABEL_COLUMNS = 3  # the first columns of text, in which such a row's label may stand
_MOST_SUSPECTS = 2000  # beyond that, the label is an ordinary value of its column


def is_summary_label(text: str) -> bool:
    """Whether a row's label is one such as "Total" or "Mean"."""
    return _SUMMARY_LABEL.match(text.strip()) is not None


def mentions_total(text: str) -> bool:
    """A quick look through many labels at once."""
    text = text.lower()
    # These are far quicker to seek than the pattern.
    stems = ("tota", "sum", "gesamt", "toplam", "итого", "всего", "合", "总", "総")
    return any(stem in text for stem in stems) and _TOTAL_ANYWHERE.search(text) is not None


class _Suspect(NamedTuple):
    position: int
    label: str
    kind: str | None  # what its label calls it
    values: np.ndarray
    section: "_Statistics"  # of the ordinary rows since the last suspect


class TotalRows:
    """Filters the batches of one table, which `again` reads anew, by its `numbers` and `texts`."""

    def __init__(
        self,
        numbers: list[str],
        texts: list[str],
        again: Callable[[], Iterable[Batch]],
        decimal: str = ".",
    ) -> None:
        # The positions left out by each search, once it has been made.
        self._unlabelled: list[int] | None = None
        self._confirmed: list[int] | None = None
        self._again, self._decimal, self._large = again, decimal, np.empty(0)
        self._numbers, self._texts = numbers, texts[:LABEL_COLUMNS]

    @property
    def found(self) -> list[int]:
        """The positions of the rows left out. Complete after the last batch."""
        return sorted([*(self._unlabelled or ()), *(self._confirmed or ())])

    @property
    def searched(self) -> bool:
        """Whether `found` is complete already."""
        return self._confirmed is not None

    def __call__(self, batch: Batch) -> Batch:
        if not (self._numbers and batch.frame.height):
            return batch
        with np.errstate(all="ignore"):
            if self._unlabelled is None:
                self._unlabelled = subtotal_positions(batch, self._again, self._decimal)
            batch = _without(batch, self._unlabelled)
            if self._confirmed is None and batch.frame.height and self._suspects(batch).any():
                self._confirmed = self._search()
        return _without(batch, self._confirmed)

    def _suspects(self, batch: Batch) -> np.ndarray:
        columns = batch.frame[self._numbers[:8]]
        if not self._large.size:  # a total is the largest, and no small part of the first rows' sum
            values = columns.to_numpy()
            with np.errstate(all="ignore"):
                largest = np.fmax.reduce(np.abs(values))
                self._large = np.fmax(0.99 * largest, abs(np.nansum(values, 0)) / 4)
        votes = np.zeros(columns.height, np.int8)
        for column, large in zip(columns, self._large, strict=True):
            votes += np.abs(column.to_numpy()) > large
        suspects = 2 * votes > columns.width
        for name in self._texts:
            labels = batch.frame[name].alias("")
            rows = labels.str.contains(_ANY_LABEL).arg_true()
            if len(rows):  # only totals come more than once; otherwise "SD" is South Dakota
                named = labels.gather(rows)
                rows = rows.filter(named.is_unique() | named.str.contains(_PATTERNS["sum"]))
                suspects[rows.to_numpy()] = True
        return suspects

    def _search(self) -> list[int]:
        ordinary = _Statistics(len(self._numbers))
        suspects: list[_Suspect] = []
        remarks: list[int] = []  # the rows without numbers after the last suspect or sample
        last_sample, section = 0, _Statistics(len(self._numbers))
        for batch in (_without(each, self._unlabelled) for each in self._again()):
            values = batch.frame[self._numbers].to_numpy().astype(np.float64)
            positions, marked = np.asarray(batch.positions), self._suspects(batch)
            if len(suspects) + marked.sum() > _MOST_SUSPECTS:
                return []
            start, empty = 0, np.isnan(values).all(axis=1)
            for row in np.flatnonzero(marked).tolist():
                section.add(values[start:row])
                ordinary.merge(section)
                label, kind = _label_and_kind(batch.frame[name][row] for name in self._texts)
                at = int(positions[row])
                suspects.append(_Suspect(at, label, kind, values[row].copy(), section))
                start, section = row + 1, _Statistics(len(self._numbers))
            section.add(values[start:])
            last_sample = positions[~marked & ~empty].max(initial=last_sample)
            remarks = [at for at in (*remarks, *positions[empty].tolist()) if at > last_sample]
        ordinary.merge(section)
        found = _subtotals(suspects, last_sample)
        suspects = [each for each in suspects if each.position not in found]
        if foot := _foot(suspects, ordinary, last_sample):
            found += foot
        else:
            found += _grand_total(suspects, ordinary)
        end = min((at for at in found if at > last_sample), default=np.inf)
        return sorted({*found, *(at for at in remarks if at > end)})


def _without(batch: Batch, positions: list[int] | None) -> Batch:
    return batch.only(~np.isin(batch.positions, positions)) if positions else batch


class _Statistics:
    """Of each column, over the rows added so far."""

    def __init__(self, width: int) -> None:
        self.rows = 0
        self.count, self.sum, self.squares = np.zeros((3, width))
        self.least, self.greatest = np.full((2, width), np.nan)

    def add(self, values: np.ndarray) -> None:
        self.rows += len(values)
        self.count = self.count + (~np.isnan(values)).sum(axis=0)
        self.sum = self.sum + np.nansum(values, axis=0)
        self.squares = self.squares + np.nansum(values**2, axis=0)
        self.least = np.fmin(self.least, np.fmin.reduce(values, initial=np.nan))
        self.greatest = np.fmax(self.greatest, np.fmax.reduce(values, initial=np.nan))

    def merge(self, other: "_Statistics") -> None:
        self.rows += other.rows
        self.count, self.sum = self.count + other.count, self.sum + other.sum
        self.squares = self.squares + other.squares
        self.least = np.fmin(self.least, other.least)
        self.greatest = np.fmax(self.greatest, other.greatest)

    def along_with(self, suspects: list[_Suspect]) -> "_Statistics":
        whole = copy(self)
        whole.add(np.reshape([each.values for each in suspects], (-1, len(self.sum))))
        return whole

    def spans(self, row: _Suspect) -> bool:
        """Whether a row could be some weighted mean of these, as a pivot table's averages are."""
        inside = np.clip(row.values, self.least, self.greatest)
        return _agree(row, np.array([inside, self.sum]), share=1)

    def confirms(self, row: _Suspect) -> bool:
        """Whether most of a row's numbers are what its label says."""
        if row.kind is None:
            beyond = (row.values > self.greatest) | (row.values < self.least)
            # The first of a dilution series is the sum of the rest too, and twice the next.
            beyond &= ~np.isclose(row.values, 2 * self.greatest, rtol=0.04)
            agrees = np.count_nonzero(beyond & np.isclose(row.values, self.sum, rtol=0.01))
            return self.rows >= 5 and int(agrees) >= max(2, 0.7 * _stated(row))
        if row.kind == "grand":
            return self.spans(row) or self.confirms(row._replace(kind="sum"))
        mean = self.sum / self.count
        squares = self.squares - self.sum * mean
        meant = {
            "sum": [self.sum, mean],  # a row of totals averages its rates
            "mean": [mean, self.sum],
            "deviation": [np.sqrt(squares / (self.count - ddof)) for ddof in (0, 1)],
            "least": [self.least],
            "greatest": [self.greatest],
        }.get(row.kind, [row.values])
        return self.rows >= 2 and _agree(row, np.array(meant), share=0.5)


def _label_and_kind(labels: Iterable[str | None]) -> tuple[str, str | None]:
    texts = list(filter(None, labels))
    found = ((t, kind) for kind, form in _PATTERNS.items() for t in texts if re.match(form, t))
    return next(found, ("", None))


def _stated(row: _Suspect) -> int:
    return int(np.count_nonzero(~np.isnan(row.values)))


def _agree(row: _Suspect, meant: np.ndarray, share: float) -> bool:
    """Whether a share of the row's numbers are among those meant, allowing for rounding."""
    rounded = np.concatenate([meant, meant.round(1), meant.round(2)])
    agrees = np.isclose(row.values, rounded, rtol=0.01, atol=0).any(axis=0)
    return bool(agrees.sum() >= max(1, share * _stated(row)))


def _subtotals(suspects: list[_Suspect], last_sample: int) -> list[int]:
    """The totals or means of the sections above them, if several are, and nearly all so named."""
    named = [each for each in suspects if each.kind in ("sum", "mean") and each.section.rows]
    # Any row may lie within its section's range. That is evidence only where the labels differ,
    # as "East Total" and "West Total" do, and every section ends in one.
    own_labels = len({each.label for each in named}) == len(named)
    may_be_means = bool(named) and own_labels and named[-1].position > last_sample
    right = [
        each
        for each in named
        if _agree(each, each.section.sum[None], share=0.7)
        or (may_be_means and each.section.spans(each))
    ]
    convincing = sum(each.section.rows > 1 for each in right) > 1 and len(right) > 0.8 * len(named)
    return [each.position for each in right] if convincing else []


def _foot(suspects: list[_Suspect], ordinary: _Statistics, last_sample: int) -> list[int]:
    """The longest run of last rows that all describe the rows above, one beyond coincidence."""
    for start in range(max(len(suspects) - 20, 0), len(suspects)):
        run = [each for each in suspects[start:] if _stated(each)]
        telling = any(each.kind in (None, "grand", "sum", "mean", "deviation") for each in run)
        if telling and suspects[start].position > last_sample:
            above = ordinary.along_with(suspects[:start])
            if all(map(above.confirms, run)):
                return [each.position for each in run]
    return []


def _grand_total(suspects: list[_Suspect], ordinary: _Statistics) -> list[int]:
    """A row that is the sum of all the others, wherever it stands."""
    if not suspects:
        return []
    top = max(suspects, key=lambda each: np.nansum(abs(each.values)))
    others = ordinary.along_with([each for each in suspects if each is not top])
    return [top.position] if others.confirms(top._replace(kind=None)) else []
