"""Answers in words on an ordered scale, scored 1, 2, ..."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np

from eigenlens.data.anchors import anchored_scales, rating_of
from eigenlens.data.frames import Frame, label_of
from eigenlens.data.schema import AnswerScale
from eigenlens.data.source import Locator
from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.io.cells import GAPS
from eigenlens.notes import Note

_ENOUGH_ANSWERS = 100  # to show by themselves which steps a question offered
_FEWEST_ITEMS = 3  # with the same answers, to be taken for questions on one scale
_REFUSALS = frozenset(
    [
        *("don't know", "dont know", "do not know", "i don't know", "not applicable", "no answer"),
        *("prefer not to say", "prefer not to answer", "refused"),
    ]
)
_NON_ANSWERS = _REFUSALS.union(GAPS)


def _agreement(verb: str) -> list[list[str]]:
    """The spellings of each step from the mildest to the strongest."""
    steps = (["slightly"], ["somewhat", "tend to"], [""], ["strongly"], ["completely", "totally"])
    return [
        [form.strip() for adverb in step for form in (f"{adverb} {verb}", f"{verb} {adverb}")]
        for step in steps
    ]


_NEUTRAL = [
    *("neutral", "neither agree nor disagree", "neither agree or disagree"),
    *("neither disagree nor agree", "neither", "undecided"),
]
# Each family lists every step that one of its scales may have. A survey uses some of them.
_AGREEMENT = [*reversed(_agreement("disagree")), _NEUTRAL, *_agreement("agree")]
_FREQUENCY = [
    ["never", "none of the time"],
    ["almost never", "very rarely", "hardly ever"],
    ["rarely", "seldom", "a little of the time"],
    ["occasionally"],
    ["sometimes", "some of the time"],
    ["about half the time"],
    ["often", "fairly often", "frequently"],
    ["usually", "most of the time"],
    ["very often", "very frequently"],
    ["almost always"],
    ["always", "all of the time", "all the time"],
]
_FAMILIES = (_AGREEMENT, _FREQUENCY)
_STEPS = [{word: at for at, step in enumerate(each) for word in step} for each in _FAMILIES]
TRUTH = {"false": 0, "true": 1}  # as a frame's booleans are, so that its file gives the same fit


@lru_cache(4096)
def _plain(text: str) -> str:
    return " ".join(text.replace("’", "'").casefold().split())


def answer_of(cell: Any) -> str:
    """A cell as a scale spells it."""
    return _plain(label_of(cell) or "")


def scale_of(levels: Iterable[Any]) -> AnswerScale:
    return {answer_of(level): score for score, level in enumerate(levels, 1)}


def _is_no_answer(answer: str) -> bool:
    """As `Don't know` is, with or without its code."""
    rating = rating_of(answer)
    return answer in _NON_ANSWERS or (rating is not None and rating.words in _REFUSALS)


def _answers_among(cells: Iterable[Any]) -> set[str]:
    return {answer for answer in map(answer_of, cells) if not _is_no_answer(answer)}


def numbered_scales(columns: Mapping[Any, Collection[Any]]) -> dict[Any, AnswerScale]:
    """The scale of each column whose answers carry their numbers, given its different cells."""
    few = {name: _answers_among(cells) for name, cells in columns.items() if len(cells) <= 30}
    return anchored_scales(few, lambda words: any(words <= steps.keys() for steps in _STEPS))


def _covers(scale: AnswerScale, answers: Counter[str], slips: float | None) -> bool:
    """Whether all but a share of `slips` of the answers are on the scale. Those are then errors.

    One slip is allowed whatever the share, and none where `slips` is None.

    "never" among "former" and "current" is no scale of frequency, however often it comes.
    """
    on = [count for word, count in answers.items() if word in scale]
    off = sum(n for word, n in answers.items() if not (word in scale or _is_no_answer(word)))
    if not off:
        return bool(on)
    return slips is not None and len(on) > 1 and (off == 1 or off < slips * (sum(on) + off))


def _is_meant_for(given: AnswerScale, answers: Counter[str]) -> bool:
    """A column wholly on a usual scale is no slip from a scale of the user's with other words."""
    on_another = any(
        _covers(steps, answers, slips=None) and not given.keys() <= steps.keys() for steps in _STEPS
    )
    return _covers(given, answers, slips=None if on_another else 0.25)


def find_scales(
    columns: Mapping[Hashable, Counter[Any]], levels: Sequence[Sequence[Any]]
) -> dict[Hashable, AnswerScale]:
    """The scale of each column that has one, given the count of each of its cells.

    Of several lists of `levels`, a column takes the first that holds most of its answers.
    """
    scales: dict[Hashable, AnswerScale] = {}
    given, numbered = list(map(scale_of, levels)), numbered_scales(columns)
    by_family: list[dict[Hashable, Counter[str]]] = [{} for _ in _FAMILIES]
    for name, cells in columns.items():
        answers = Counter[str]()
        for cell, count in cells.items():
            answers[answer_of(cell)] += count
        if covering := [scale for scale in given if _is_meant_for(scale, answers)]:
            held = [len(scale.keys() & answers.keys()) for scale in covering]
            scales[name] = covering[held.index(max(held))]
        elif name in numbered:
            scales[name] = numbered[name]
        elif answers.keys() & TRUTH.keys() and answers.keys() <= {*TRUTH, *_NON_ANSWERS}:
            scales[name] = TRUTH
        else:
            for steps, members in zip(_STEPS, by_family, strict=True):
                if _covers(steps, answers, slips=0.05):
                    members[name] = answers
    for family, steps, members in zip(_FAMILIES, _STEPS, by_family, strict=True):
        scales |= _family_scales(family, steps, members)
    return {name: scales[name] for name in columns if name in scales}


def _family_scales(
    family: list[list[str]], steps: AnswerScale, columns: Mapping[Hashable, Counter[str]]
) -> dict[Hashable, AnswerScale]:
    """Few answers may miss a step by chance, so such a column takes the steps of all of them."""
    seen = {name: {steps[a] for a in answers if a in steps} for name, answers in columns.items()}
    pooled = set[int]().union(*seen.values())
    if len(pooled) < 2:
        return {}
    scales: dict[Hashable, AnswerScale] = {}
    for name, answers in columns.items():
        used = pooled
        if family is _AGREEMENT:
            if answers.total() >= _ENOUGH_ANSWERS:
                used = seen[name] | (pooled & {steps["neutral"], steps["strongly agree"]})
            used = used | {len(family) - 1 - step for step in used}  # the scale is symmetric
        ordered = enumerate(sorted(used), 1)
        scales[name] = {word: score for score, step in ordered for word in family[step]}
    return scales


def steps_of(scale: AnswerScale) -> list[str]:
    """One answer for each score, in order."""
    first = {score: answer for answer, score in reversed(list(scale.items()))}
    return [first[score] for score in sorted(first)]


def scale_notes(scales: Mapping[Hashable, AnswerScale]) -> list[Note]:
    alike: dict[tuple[int, tuple[str, ...]], list[Hashable]] = {}
    for name, scale in scales.items():
        alike.setdefault((min(scale.values()), tuple(steps_of(scale))), []).append(name)
    return [
        Note("answers-scored", names=names, answers=list(steps), low=low, high=low + len(steps) - 1)
        for (low, steps), names in alike.items()
    ]


def unscored_notes(columns: Mapping[Hashable, Collection[Any]]) -> list[Note]:
    """Advice on the columns of text that share their few answers, as a questionnaire's items do."""
    alike: dict[frozenset[str], list[Hashable]] = {}
    for name, cells in columns.items():
        if len(cells) <= 30 and 3 <= len(answers := _answers_among(cells)) <= 11:
            alike.setdefault(frozenset(answers), []).append(name)
    items = {answers: names for answers, names in alike.items() if len(names) >= _FEWEST_ITEMS}
    if not items:
        return []
    names = [name for each in items.values() for name in each]
    return [
        Note("answers-unscored", names=names, first=names[0], answers=sorted(next(iter(items))))
    ]


def scored(
    frame: Frame, column: int, scale: AnswerScale, locate: Locator
) -> tuple[Floats, list[InputError]]:
    """A column's scores, with a gap for each cell off the scale, and the error for those."""
    codes, cells = frame.codes(column)
    answers = list(map(answer_of, cells))
    scores = np.array([*(scale.get(answer, np.nan) for answer in answers), np.nan])[codes]
    off = [at for at, each in enumerate(answers) if not (each in scale or _is_no_answer(each))]
    if not off:
        return scores, []
    words = [str(cells[at]) for at in off]
    order = _widened(scale, [answers[at] for at in off])
    # A misspelt answer is still an answer, and to drop those would bias the column.
    misspelt = any(get_close_matches(answers[at], list(scale), n=1, cutoff=0.75) for at in off)
    remedy: dict[str, Any] = {}
    if order:
        remedy["levels"] = [tuple(order)]
    elif frame.from_file and not misspelt:
        remedy["na"] = words
    return scores, [
        InputError(
            "answer-off-scale",
            "The column {name:quoted} holds the answers {answers:list 12}, but {where} has "
            "{word:quoted}. Correct it, "
            + ("pass `na={words}` for what is no answer, " if "na" in remedy else "")
            + "or list every answer in order with "
            + ("`levels={order}`." if order else "`levels`."),
            name=frame.names()[column],
            answers=steps_of(scale),
            where=locate(int(np.argmax(codes == off[0]))),
            word=words[0],
            words=words,
            order=order and [order],
            remedy=remedy,
        )
    ]


def _widened(scale: AnswerScale, answers: list[str]) -> list[str] | None:
    """The scale with these answers in their places, if they are steps that it lacks."""
    for steps in _STEPS:
        if {*scale, *answers} <= steps.keys():
            return sorted({*steps_of(scale), *answers}, key=steps.__getitem__)
    return None
