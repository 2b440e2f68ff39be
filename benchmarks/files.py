"""The command as a whole process, beside a short script of pandas or Polars with scikit-learn."""

import json
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl

from benchmarks import data
from benchmarks.timing import Race, process

DECATHLON = Path(__file__).parents[1] / "examples" / "decathlon.csv"
EIGENLENS = Path(sys.executable).with_name("eigenlens")
SCRIPT = """
import {library}
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
X = {library}.{reader}({path!r}){columns}.to_numpy()
model = PCA({k}).fit(StandardScaler().fit_transform(X))
print((model.explained_variance_ * (1 - 1 / len(X))).tolist())
"""
APPLY = """
import pickle, polars
with open({model!r}, "rb") as file:
    scaler, model = pickle.load(file)
Z = scaler.transform(polars.read_csv({path!r}).to_numpy())
scores = model.transform(Z)
t2 = (scores**2 / model.explained_variance_).sum(axis=1)
q = ((Z - model.inverse_transform(scores)) ** 2).sum(axis=1)
polars.DataFrame(scores).with_columns(t2=t2, q=q).write_csv({out!r})
"""


def ours(*words):
    return partial(process, EIGENLENS, *map(str, words))


def fit(path, k, *flags, around=()):
    """The summary is timed, and the eigenvalues are then read from another run's JSON."""
    words = [*around, EIGENLENS, "fit", path, "-k", str(k), *flags]

    def values():
        return process(*words, "--json", parse=lambda text: json.loads(text)["eigenvalues"]).values

    return lambda: replace(process(*words), values=values)


def script(library, reader, path, k, columns=""):
    code = SCRIPT.format(library=library, reader=reader, path=str(path), k=k, columns=columns)
    return partial(process, sys.executable, "-c", code, parse=json.loads)


@contextmanager
def written(n, p, suffix, group=False):
    """A file of the dense workload to four decimals, and its eigenvalues."""
    X = data.dense(n, p).round(4)
    frame = pl.DataFrame(X, schema=[f"x{j}" for j in range(p)], orient="row")
    if group:
        frame = frame.with_columns(site=pl.format("site {}", pl.int_range(n) % 7))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{suffix}")
        {"csv": frame.write_csv, "parquet": frame.write_parquet, "xlsx": frame.write_excel}[suffix](
            path
        )
        yield path, data.exact(X, 10, scale=True)


def file_race(name, n, p, suffix, target, libraries=("pandas", "polars"), group=False):
    reader = {"xlsx": "read_excel"}.get(suffix, f"read_{suffix}")
    with written(n, p, suffix, group) as (path, truth):
        columns = f"[[f'x{{j}}' for j in range({p})]]" * group
        peers = {
            f"{each} with scikit-learn": script(each, reader, path, 10, columns)
            for each in libraries
        }
        title = f"{name}: {n:,} x {p:,} ({path.stat().st_size / 1e6:,.0f} MB), whole process"
        yield Race(title, target, {"eigenlens fit": fit(path, 10)}, peers, truth)


def csv():
    yield from file_race("CSV", 1_000_000, 50, "csv", 3)
    yield from file_race("CSV with a column of groups", 1_000_000, 50, "csv", 2, group=True)


def formats():
    yield from file_race("Parquet", 1_000_000, 50, "parquet", 2)
    yield from file_race("Workbook", 10_000, 50, "xlsx", 2, ["pandas"])
    yield from file_race("Wide CSV", 500, 20_000, "csv", 2, ["pandas"])


def command():
    events = ["--exclude", "Rank", "--exclude", "Points"]
    plain = ours("fit", DECATHLON, *events)
    peer = {
        "pandas with scikit-learn": script("pandas", "read_csv", DECATHLON, 4, ".iloc[:, 1:11]")
    }
    truth = data.exact(pd.read_csv(DECATHLON).iloc[:, 1:11].to_numpy(), 4, scale=True)
    calls = {"eigenlens fit": fit(DECATHLON, "auto", *events)}
    yield Race("Small CSV: 27 x 10, whole process", 2, calls, peer, truth)
    yield Race(
        "--help, beside the small run", 5, {"--help": ours("--help")}, {"eigenlens fit": plain}
    )
    with tempfile.TemporaryDirectory() as folder:
        report = ours("fit", DECATHLON, *events, "--report", Path(folder, "report.html"))
        yield Race(
            "The decathlon's report, which should take under 2 s", None, {"--report": report}, {}
        )


def apply():
    import pickle

    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    with written(1_000_000, 50, "csv") as (path, _):
        model, pickled, out = (str(path.with_name(each)) for each in ("model", "pickle", "out.csv"))
        ours("fit", path, "-k", 10, "--save", model)()
        X = pl.read_csv(path).to_numpy()
        scaler = StandardScaler().fit(X)
        Path(pickled).write_bytes(pickle.dumps((scaler, PCA(10).fit(scaler.transform(X)))))
        code = APPLY.format(model=pickled, path=str(path), out=out)
        calls = {"eigenlens apply --scores": ours("apply", model, path, "--scores", out)}
        calls["eigenlens apply"] = ours("apply", model, path)
        peer = {"Polars with scikit-learn": partial(process, sys.executable, "-c", code)}
        yield Race("apply: 1,000,000 x 50 CSV, scores with T2 and Q", 2, calls, peer)


def report():
    with written(1_000_000, 50, "parquet", group=True) as (path, _):
        page = path.with_name("report.html")
        call = ours("fit", path, "-k", 5, "--report", page)
        call()
        size = f"The report takes {page.stat().st_size / 1e6:.1f} MB, and should stay under 10."
        yield Race("A report of 1,000,000 x 50", None, {"--report": call}, {}, notes=[size])


def capped():
    """Linux only. The cap is on the data segment, as libraries reserve more addresses than that."""
    with written(1_000_000, 50, "csv") as (path, truth):
        rows = path.read_bytes().partition(b"\n")[2]
        with path.open("ab") as file:
            for _ in range(9):
                file.write(rows)
        call = fit(path, 10, around=["sh", "-c", 'ulimit -d 1000000 && exec "$@"', "sh"])
        title = f"A CSV of {path.stat().st_size / 1e9:.1f} GB under a cap of 1 GB on memory"
        yield Race(title, None, {"eigenlens fit": call}, {}, truth)


CASES = [csv, formats, command, apply, report, capped]
