"""The Dask cluster behind --scheduler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from eigenlens.errors import InputError, require

_PATIENCE = 4  # seconds


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make a cluster the default scheduler: the one at an address, or "local" worker processes."""
    distributed = require("distributed", "dask")
    if address == "local":
        # A failed task is reported once, by the command, and not by each worker's log too.
        client = distributed.Client(
            dashboard_address=None, threads_per_worker=1, silence_logs=logging.CRITICAL
        )
    else:
        try:
            client = distributed.Client(address, timeout=_PATIENCE)
        except (OSError, ValueError):
            raise InputError(
                "no-scheduler",
                "No Dask scheduler answers at {address:quoted}. Check the address, which looks "
                "like tcp://host:8786, or use --scheduler local.",
                address=address,
            ) from None
    with client:
        yield
