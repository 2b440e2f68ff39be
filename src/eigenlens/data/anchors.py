"""Ratings whose numbers come with words: `1 - Not at all`, `2`, `3`, `4`, `5 - Very much`."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import NamedTuple, TypeVar

from eigenlens.data.schema import AnswerScale

Name = TypeVar("Name", bound=Hashable)

_NUMBER = r"[(\[]?(?P<number>-?\d\d?)[)\]]?"
_WORDS = r"\(?(?P<words>[^\W\d_]\D+?)\)?"
_BETWEEN = r"(?: ?[-–=.:] ?| )"
_FORMS = [
    re.compile(form) for form in (_NUMBER, _NUMBER + _BETWEEN + _WORDS, _WORDS + _BETWEEN + _NUMBER)
]
_MOST_STEPS = 11


class Rating(NamedTuple):
    number: int
    words: str  # empty for a bare number


def rating_of(answer: str) -> Rating | None:
    for form in _FORMS:
        if match := form.fullmatch(answer):
            return Rating(int(match["number"]), match.groupdict().get("words", ""))
    return None


def anchored_scales(
    columns: Mapping[Name, Collection[str]], are_ordered: Callable[[set[str]], bool]
) -> dict[Name, AnswerScale]:
    """The scale of each column that holds such ratings, given its different answers.

    Words on every number may be codes, as in `1 - North`, so they count only if `are_ordered`.
    A column in which nobody chose an end takes the scale of another.
    """
    own = {name: _scale(answers, are_ordered) for name, answers in columns.items()}
    known = list({frozenset(scale): scale for scale in own.values() if scale}.values())
    scales = {}
    for name, answers in columns.items():
        covering = (scale for scale in known if answers and scale.keys() >= set(answers))
        if scale := own[name] or next(covering, None):
            scales[name] = scale
    return scales


def _scale(answers: Collection[str], are_ordered: Callable[[set[str]], bool]) -> AnswerScale | None:
    if not 3 <= len(answers) <= _MOST_STEPS:
        return None
    ratings = {answer: rating for answer in sorted(answers) if (rating := rating_of(answer))}
    numbers = {rating.number for rating in ratings.values()}
    if len(numbers) < len(answers):
        return None
    low, high = min(numbers), max(numbers)
    words = {rating.number: rating.words for rating in ratings.values() if rating.words}
    if not (low in words and high in words and low <= 1 and high - low < _MOST_STEPS):
        return None
    if len(words) == len(numbers) and not are_ordered(set(words.values())):
        return None
    scale = {answer: rating.number for answer, rating in ratings.items()}
    in_brackets = any(answer.startswith("(") for answer in answers)
    for form in ("({})", "{}") if in_brackets else ("{}",):
        scale |= {form.format(number): number for number in range(low, high + 1)}
    return scale
