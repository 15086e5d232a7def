"""Reading OpenClaw's SQLite files without leaving a trace in its folders."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_BUSY_SECONDS = 0.5
_SETTLED_NS = 100_000_000

Signature = tuple[int, int, int] | None


def signature(path: Path) -> Signature:
    """Changes whenever the file does."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


def database_signature(path: Path) -> object:
    """Equal to an earlier one only if the database has surely not changed since.

    A commit may leave the sizes as they were, so it takes a modification time that is fine-grained
    and not from this very instant. Windows delays it while the writer has the file open.
    """
    signatures = signature(path), signature(wal_of(path))
    written = max((each[2] for each in signatures if each), default=1)
    is_settled = written % 10**9 and abs(time.time_ns() - written) > _SETTLED_NS and os.name != "nt"
    return signatures if is_settled else object()


def wal_of(path: Path) -> Path:
    return path.with_name(path.name + "-wal")


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """A short-lived connection: one held open would block OpenClaw's migrations and repairs."""
    path = path.resolve()
    uri = f"{path.as_uri()}?mode=ro"
    if _is_closed_wal_database(path):
        # Even a read-only connection would create -wal and -shm files, and could not remove them.
        uri += "&immutable=1"
    with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        yield connection


def _is_closed_wal_database(path: Path) -> bool:
    if wal_of(path).exists():
        return False
    try:
        with path.open("rb") as file:
            return file.read(19)[18:] == b"\2"
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror) from None
