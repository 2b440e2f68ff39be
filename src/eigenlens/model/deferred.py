"""A value that is worked out when it is first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """Call it for the value. Its inputs are then let go, and a pickle holds the value alone."""

    _value: T

    def __init__(self, compute: Callable[[], T] | None) -> None:
        self._compute = compute

    @classmethod
    def known(cls, value: T) -> "Deferred[T]":
        deferred = cls(None)
        deferred._value = value
        return deferred

    def __call__(self) -> T:
        if (compute := self._compute) is not None:
            self._value, self._compute = compute(), None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.known, (self(),)
