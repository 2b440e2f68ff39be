"""One row of the benchmark: some of our calls and some peers', timed in turn in the same run."""

import gc
import os
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

BARE = "bare products"
RIGHT = 1e-4  # a peer counts where its eigenvalues are this near to exact


@dataclass
class Race:
    """Each call returns its eigenvalues, a `Measured`, or None where there is nothing to check."""

    title: str
    target: float | None
    ours: dict
    peers: dict
    truth: np.ndarray | None = None
    size: int = 0  # bytes of input
    notes: list = field(default_factory=list)
    bare: Callable | None = None  # just the matrix products that any exact method needs


@dataclass
class Measured:
    """What a call knows better than a clock around it would."""

    seconds: float
    peak: float = np.nan
    values: np.ndarray | None = None


@dataclass
class Row:
    """The best times of a race, in seconds."""

    title: str
    target: float | None
    ours: dict
    peer: str | None
    peer_seconds: float | None
    bare: float | None


def process(*command, parse=None):
    """Run a whole process, with its time and its peak resident memory."""
    # A child starts with the peak of its parent, so a small process stands between.
    watcher = (
        "import os, sys, time; start = time.perf_counter()\n"
        "_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)\n"
        "print(); print(time.perf_counter() - start, usage.ru_maxrss * 1024); sys.exit(status > 0)"
    )
    words = [sys.executable, "-S", "-c", watcher, *map(os.fspath, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    text, _, figures = done.stdout.rstrip().rpartition("\n")
    return Measured(*map(float, figures.split()), parse and np.array(parse(text)))


def _once(call):
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return result if isinstance(result, Measured) else Measured(seconds, values=result)


def _turn(call):
    """The best of a burst of calls, once the last entrant's threads have gone to sleep."""
    gc.collect()
    time.sleep(0.15)
    start, runs = time.perf_counter(), [_once(call)]
    while time.perf_counter() - start < 0.1:
        runs.append(_once(call))
    return min(runs, key=lambda run: run.seconds)


def _peak(call):
    """What NumPy and Python allocate during a call; other libraries' memory is not seen."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run(race, rounds, patience):
    """Print the race, and return its `Row`.

    Each entrant gets `rounds` turns, or as many as `patience` seconds allow.
    """
    calls = race.ours | race.peers | ({BARE: race.bare} if race.bare else {})
    runs, absent = {name: [] for name in calls}, {}
    warnings.simplefilter("ignore")
    for _ in range(rounds):
        for name, call in calls.items():
            if name not in absent and sum(each.seconds for each in runs[name]) < patience:
                try:
                    runs[name].append(_turn(call))
                except Exception as error:
                    if name in race.ours:
                        raise
                    absent[name] = f"{type(error).__name__}: {error}"[:70]
    best = {name: min(each, key=lambda run: run.seconds) for name, each in runs.items() if each}
    errors = {name: _error(each.values, race.truth) for name, each in best.items()}
    right = {
        name: best[name].seconds for name in race.peers if name in best and not errors[name] > RIGHT
    }
    target = f", target {race.target:g}x" if race.target else ""
    print(f"\n{race.title}{target}")
    for name, result in best.items():
        peak = result.peak
        if np.isnan(peak) and race.size and result.seconds < patience / 2:
            peak = _peak(calls[name])
        verdict = "not right" if errors[name] > RIGHT else ""
        if name in race.ours and right:
            ratio = min(right.values()) / result.seconds
            verdict += f"{ratio:.2f}x{' miss' if ratio < (race.target or 0) else ''}"
        error = "" if np.isnan(errors[name]) else f"error {errors[name]:.0e}"
        memory = "" if np.isnan(peak) else f"{peak / 1e6:,.0f} MB"
        print(f"  {name:<38}{result.seconds:>10.4g} s  {error:<12}{memory:>9}  {verdict}")
    for line in [*(f"{name} did not run. {why}" for name, why in absent.items()), *race.notes]:
        print(f"  {line}")
    sys.stdout.flush()
    peer = min(right, key=right.get, default=None)
    ours = {name: best[name].seconds for name in race.ours}
    bare = best[BARE].seconds if race.bare else None
    return Row(race.title, race.target, ours, peer, right.get(peer), bare)


def markdown(rows):
    """The rows as a table of docs/benchmarks.md. Times and ratios are of each of our calls."""
    lines = [
        "| Case | Ours, s | Fastest right peer, s | Ratio | Target | Bare products, s |",
        "|---|--:|---|--:|--:|--:|",
    ]
    for row in rows:
        ratios = [row.peer_seconds / each for each in row.ours.values()] if row.peer else []
        cells = [
            row.title,
            ", ".join(f"{seconds:.3g}" for seconds in row.ours.values()),
            f"{row.peer} {row.peer_seconds:.3g}" if row.peer else "",
            ", ".join(f"**{r:.2f}**" if r < (row.target or 0) else f"{r:.2f}" for r in ratios),
            f"{row.target:g}" if row.target else "",
            f"{row.bare:.3g}" if row.bare else "",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _error(values, truth):
    if values is None or truth is None:
        return np.nan
    values = np.asarray(values() if callable(values) else values, dtype=np.float64)[: len(truth)]
    return np.abs(values / truth[: len(values)] - 1).max()
