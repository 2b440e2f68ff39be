"""A bar on standard error for the passes over a source."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Any

from eigenlens.data.source import Progress, Source

_PATIENCE = 0.5  # seconds before a bar is worth drawing, and Rich worth importing


@contextmanager
def progress_bar() -> Iterator[Progress]:
    start, bar = monotonic(), None
    with ExitStack() as stack:

        def show(number: int, share: float | None) -> None:
            nonlocal bar
            if bar is None and monotonic() - start < _PATIENCE:
                return
            bar = bar or stack.enter_context(_bar())
            total = None if share is None else 1
            bar.update(bar.task_ids[0], description=f"Pass {number}", total=total, completed=share)

        yield show


@contextmanager
def reporting(source: Source, progress: bool | Progress) -> Iterator[None]:
    """Tell `progress` of each pass over a source, or show a bar if it is True."""
    if progress is True:
        with progress_bar() as source.progress:
            yield
    else:
        source.progress = progress or None
        yield


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn())
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    bar.add_task("", total=None)
    return bar
