"""botcmds' own SQLite file."""

import asyncio
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import sqlite_utils
from sqlite_utils.db import Table

from botcmds.base.files import locked
from botcmds.base.i18n import t
from botcmds.base.reply import Problem

FILE_NAME = "botcmds.sqlite"
_OPENING_SECONDS = 1
"""A process that is closing the file shuts out even readers for a moment."""
_RETRY_SECONDS = 0.02
_SCRIPTS = sorted((Path(__file__).parent / "schema").glob("*.sql"))


class _Tables(sqlite_utils.Database):
    # The library would find out by making a table. If that met a lock, later upserts would lose their rows.
    supports_on_conflict = True


class Database:
    """One connection, for the event loop's thread, opened on first use. Failures are `sqlite3.Error`."""

    def __init__(self, home: Path, busy_seconds: float) -> None:
        """A write blocks for `busy_seconds` on another process's lock, so whoever serves chats gives 0."""
        self.path = home / FILE_NAME
        self._busy_seconds = busy_seconds
        self._owes_sync = False

    def __getitem__(self, table: str) -> Table:
        """For plain rows. Outside a transaction, a write is not yet safe from a power cut."""
        return Table(self._tables, table)

    @property
    def connection(self) -> sqlite3.Connection:
        return self._tables.conn

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return self.connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, *parameters: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def insert(self, table: str, values: Mapping[str, object], *, replace: bool = False) -> int:
        """Returns the row id."""
        return self[table].insert(dict(values), replace=replace).last_rowid or 0

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing and, if `durable`, on disk once the outermost one ends. Never await inside one."""
        connection = self.connection
        if connection.in_transaction:
            self._owes_sync |= durable
            yield
            return
        self._owes_sync = False
        connection.execute(f"pragma synchronous = {'full' if durable else 'normal'}")
        try:
            with connection:
                connection.execute("begin immediate")
                yield
        finally:
            connection.execute("pragma synchronous = normal")
        if self._owes_sync and not durable:
            # SQLite cannot be made stricter halfway through a transaction.
            with _as_database_error(), open(f"{self.path}-wal", "r+b") as journal:
                os.fsync(journal.fileno())

    async def unlocked(self, seconds: float = 2) -> None:
        """Call it before a write that matters, to wait for another process without holding up the loop."""
        for _ in range(0 if self._busy_seconds else round(seconds / _RETRY_SECONDS)):
            try:
                with self.transaction(durable=False):
                    return
            except sqlite3.Error as error:
                if "locked" not in str(error):
                    return  # The write itself will report it.
            await asyncio.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        if tables := vars(self).pop("_tables", None):
            tables.close()

    @cached_property
    def _tables(self) -> sqlite_utils.Database:
        with _as_database_error():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            wait = self._busy_seconds or _OPENING_SECONDS
            connection = sqlite3.connect(self.path, timeout=wait, isolation_level=None)
            try:
                tables = _Tables(connection, execute_plugins=False)
                self._migrate(tables)
                connection.execute(f"pragma busy_timeout = {self._busy_seconds * 1000:.0f}")
                connection.execute("pragma synchronous = normal")
                connection.execute("pragma secure_delete = on")  # Erased pins must not stay in free pages.
            except BaseException:
                connection.close()
                raise
        connection.row_factory = sqlite3.Row
        return tables

    def _migrate(self, tables: sqlite_utils.Database) -> None:
        # Every release looks at `user_version`, so as to leave a newer one's database alone.
        applied = tables.execute("pragma user_version").fetchone()[0]
        if applied > len(_SCRIPTS):
            raise sqlite3.OperationalError("it was written by a newer botcmds")
        if applied < len(_SCRIPTS):
            migrations = sqlite_utils.Migrations("botcmds")
            for script in _SCRIPTS:
                sql = script.read_text(encoding="utf-8")
                migrations(name=script.stem)(lambda db, sql=sql: db.executescript(sql))
            with locked(self.path, self.path.parent / "locks"):
                tables.enable_wal()
                migrations.apply(tables)
                tables.execute(f"pragma user_version = {len(_SCRIPTS)}")


@contextmanager
def _as_database_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror or str(error)) from None


def storage_problem(error: sqlite3.Error) -> Problem:
    return Problem(
        t("botcmds cannot use its own database: {reason}", reason=error),
        t("Check the disk, and run `botcmds doctor`."),
        finding="database-unavailable",
    )


class Facts:
    """Small things learned about the gateway. Worth keeping, but never worth failing for."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._unsaved: dict[str, str] = {}

    def get(self, name: str) -> str:
        return self._known.get(name, "")

    def update(self, values: Mapping[str, str]) -> None:
        self._unsaved |= {name: value for name, value in values.items() if self.get(name) != value}
        self._known.update(values)
        with suppress(sqlite3.Error):
            rows = [{"name": name, "value": value} for name, value in self._unsaved.items()]
            self._db["facts"].upsert_all(rows, pk="name")
            self._unsaved.clear()

    @cached_property
    def _known(self) -> dict[str, str]:
        with suppress(sqlite3.Error):
            return {row["name"]: row["value"] for row in self._db["facts"].rows}
        return {}
