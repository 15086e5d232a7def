"""Reading OpenClaw's SQLite files without leaving a trace in its folders."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_BUSY_SECONDS = 0.5

Signature = tuple[int, int, int, int] | None


def signature(path: Path) -> Signature:
    """Changes whenever the file does."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def wal_of(path: Path) -> Path:
    return path.with_name(path.name + "-wal")


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """A short-lived connection: one held open would block OpenClaw's migrations and repairs."""
    uri = f"{path.resolve().as_uri()}?mode=ro"
    if _is_closed_wal_database(path):
        # Even a read-only connection would create -wal and -shm files, and could not remove them.
        uri += "&immutable=1"
    with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        yield connection


def _is_closed_wal_database(path: Path) -> bool:
    if wal_of(path.resolve()).exists():
        return False
    try:
        with path.open("rb") as file:
            return file.read(19)[18:] == b"\2"
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror) from None
