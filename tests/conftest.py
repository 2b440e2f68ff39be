import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy loads, for the estimators on tensors

import pytest

from eigenlens.data import frames, memory, stream
from eigenlens.linalg import plan, strips, tiles


@pytest.fixture(params=["small", "large"])
def as_if_large(request, monkeypatch):
    """Run a test twice: as it is, and with every threshold so low that it takes the large paths."""
    if request.param == "large":
        lower_thresholds(monkeypatch)


@pytest.fixture
def streamed(monkeypatch):
    lower_thresholds(monkeypatch)


def lower_thresholds(monkeypatch):
    monkeypatch.setattr(plan, "_SMALL", 0)
    monkeypatch.setattr(memory, "_THREADED_WORK", 0)
    monkeypatch.setattr(frames, "_SMALL_CELLS", 0)
    monkeypatch.setattr(stream, "SMALL_CELLS", 0)
    monkeypatch.setattr(stream, "BLOCK_CELLS", 1)
    monkeypatch.setattr(strips, "available", lambda: True)
    monkeypatch.setattr(strips, "DEPTH", 16)
    monkeypatch.setattr(strips, "_RUN", 4)
    monkeypatch.setattr(strips, "_UNPACKED", 1024)
    monkeypatch.setattr(tiles, "FEW_CELLS", 0)
    monkeypatch.setattr(tiles, "TILE_CELLS", 512)
