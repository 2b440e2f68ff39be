"""Print pip constraints that hold each dependency of the tests at its declared lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
tested = ("sklearn", "dask", "numba", "stats-files", "h5ad", "test")
for requirement in project["dependencies"] + [each for name in tested for each in extras[name]]:
    name, _, lowest = requirement.partition(">=")
    if lowest:
        print(f"{name.partition('[')[0]}=={lowest}")
