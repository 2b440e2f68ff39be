"""Time eigenlens beside its peers, and print time, error, peak memory and ratio.

The ratio is the time of the fastest peer whose eigenvalues are within 1e-4 of exact, over ours.
"""

import argparse
import os
import platform
from importlib.metadata import version
from statistics import geometric_mean

from threadpoolctl import threadpool_info

from benchmarks import (
    cluster,
    files,
    fitting,
    gaps,
    gpu,
    planning,
    preparation,
    real,
    statistics,
    timing,
)

MODULES = (real, fitting, files, statistics, gaps, preparation, cluster, planning, gpu)
CASES = {case.__name__: case for module in MODULES for case in module.CASES}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each entrant")
    parser.add_argument("--patience", type=float, default=6, help="seconds for each entrant")
    parser.add_argument("--only", default="", help="run the races with this in their title")
    parser.add_argument("--skip", action="append", default=[], help="a peer to leave out")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    print(f"{os.cpu_count()} cores, {platform.machine()}, BLAS kernels for {', '.join(kernels)}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")))
    for name in arguments.cases or CASES:
        rows = []
        for race in CASES[name]():
            if arguments.only in race.title:
                peers = race.peers.items()
                race.peers = {k: v for k, v in peers if not any(s in k for s in arguments.skip)}
                rows.append(timing.run(race, arguments.rounds, arguments.patience))
        print(f"\n{timing.markdown(rows)}")
        if name == "real" and rows:
            means = (
                geometric_mean(row.peer_seconds / row.ours[call] for row in rows if row.peer)
                for call in rows[0].ours
            )
            print("\nGeometric means of the ratios:", ", ".join(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
