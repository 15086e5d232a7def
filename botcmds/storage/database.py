"""botcmds' own SQLite file."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from botcmds.base.i18n import t
from botcmds.base.reply import Problem

FILE_NAME = "botcmds.sqlite"
_SCRIPTS = sorted((Path(__file__).parent / "schema").glob("*.sql"))


class Database:
    """One connection, for the event loop's thread. Failures are `sqlite3.Error`."""

    def __init__(self, home: Path, busy_seconds: float) -> None:
        self.path = home / FILE_NAME
        self._busy_seconds = busy_seconds
        self._connection: sqlite3.Connection | None = None

    @property
    def connection(self) -> sqlite3.Connection:
        if self._connection is None:
            try:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self.path.exists():
                    self.path.touch(mode=0o600)
                self._connection = self._open()
            except OSError as error:
                raise sqlite3.OperationalError(error.strerror or str(error)) from None
        return self._connection

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return self.connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, *parameters: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def insert(self, table: str, values: Mapping[str, object], *, replace: bool = False) -> int:
        """Returns the row id. Outside a transaction it is not yet safe from a power cut."""
        verb, marks = "replace" if replace else "insert", ", ".join("?" * len(values))
        sql = f"{verb} into {table} ({', '.join(values)}) values ({marks})"
        return self.connection.execute(sql, tuple(values.values())).lastrowid or 0

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing and, if `durable`, on disk before it ends. Never await inside one."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        if durable:
            connection.execute("pragma synchronous = full")
        try:
            with connection:
                connection.execute("begin immediate")
                yield
        finally:
            if durable:
                connection.execute("pragma synchronous = normal")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=self._busy_seconds, isolation_level=None)
        try:
            applied = connection.execute("pragma user_version").fetchone()[0]
            if applied > len(_SCRIPTS):
                raise sqlite3.OperationalError("it was written by a newer botcmds")
            if applied < len(_SCRIPTS):
                self._migrate(connection)
            connection.execute("pragma synchronous = normal")
            connection.execute("pragma secure_delete = on")  # Erased pins must not stay in free pages.
        except BaseException:
            connection.close()
            raise
        connection.row_factory = sqlite3.Row
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        # sqlite-utils takes longer to import than a command takes to answer, so it loads only here.
        import sqlite_utils

        from botcmds.base.files import locked

        migrations = sqlite_utils.Migrations("botcmds")
        for script in _SCRIPTS:

            def apply(db: sqlite_utils.Database, script: Path = script) -> None:
                for statement in script.read_text(encoding="utf-8").split(";\n"):
                    db.execute(statement)

            migrations(name=script.stem)(apply)
        with locked(self.path, self.path.parent / "locks"):
            connection.execute("pragma journal_mode = wal")
            migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))
            connection.execute(f"pragma user_version = {len(_SCRIPTS)}")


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
        self._known: dict[str, Any] | None = None

    def get(self, name: str) -> str:
        if self._known is None:
            self._known = {}
            with suppress(sqlite3.Error):
                self._known = {row["name"]: row["value"] for row in self._db.rows("select * from facts")}
        return str(self._known.get(name, ""))

    def update(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if self.get(name) != value:
                self._known = {**(self._known or {}), name: value}
                with suppress(sqlite3.Error):
                    self._db.insert("facts", {"name": name, "value": value}, replace=True)
