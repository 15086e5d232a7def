"""Reading OpenClaw's SQLite files without leaving a trace in its folders."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePath

_BUSY_SECONDS = 0.5
_SETTLED_NS = 100_000_000

Signature = tuple[int, int, int] | None


class _Spares:
    """Idle connections. A thread, or a task that the command began, may still ask after it has ended."""

    def __init__(self) -> None:
        self._lock, self._is_closed = threading.Lock(), False
        self._idle: dict[Path, sqlite3.Connection] = {}

    def take(self, path: Path) -> sqlite3.Connection | None:
        with self._lock:
            return self._idle.pop(path, None)

    def keep(self, path: Path, connection: sqlite3.Connection) -> bool:
        with self._lock:
            return not self._is_closed and self._idle.setdefault(path, connection) is connection

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.popitem()[1].close()


_spares: ContextVar[_Spares | None] = ContextVar("spare connections", default=None)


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


def database_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so the server of a UNC path stays in the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else f"file://{uri.removeprefix('file:')}"


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """A short-lived connection: one held open would block OpenClaw's migrations and repairs."""
    path = path.resolve()
    spares = _spares.get()
    if connection := spares.take(path) if spares else None:
        is_live = True
    else:
        # Even a read-only connection would create -wal and -shm files, and could not remove them.
        is_live = not _is_closed_wal_database(path)
        uri = f"{database_uri(path)}?mode=ro{'' if is_live else '&immutable=1'}"
        connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
    with ExitStack() as cleanup:
        cleanup.callback(connection.close)
        yield connection
        connection.rollback()
        # An immutable connection would not see a gateway that starts meanwhile.
        if spares and is_live and spares.keep(path, connection):
            cleanup.pop_all()


@contextmanager
def reusing_connections() -> Iterator[None]:
    """For one quick command. Opening a file takes most of its time, as SQLite parses the whole schema."""
    spares = _Spares()
    token = _spares.set(spares)
    try:
        yield
    finally:
        _spares.reset(token)
        spares.close()


def _is_closed_wal_database(path: Path) -> bool:
    if wal_of(path).exists():
        return False
    try:
        with path.open("rb") as file:
            return file.read(19)[18:] == b"\2"
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror) from None
