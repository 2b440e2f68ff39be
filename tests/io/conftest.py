import itertools

import pytest

from eigenlens.io import delimited
from eigenlens.io import raw as source


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes to a new file, and gives its path."""
    folders = itertools.count()

    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / str(next(folders)) / name
        path.parent.mkdir()
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_batches(monkeypatch):
    """Makes a file of a few thousand rows take the path of one of several gigabytes."""
    monkeypatch.setattr(delimited, "CHUNK_CELLS", 2000)
    monkeypatch.setattr(source, "BATCH_CELLS", 1500)
