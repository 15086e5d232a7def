import os
import sqlite3
from contextlib import closing
from contextvars import copy_context
from pathlib import PureWindowsPath

import pytest

from botcmds.openclaw.readonly import database_uri, read_only, reusing_connections


def count(path):
    with read_only(path) as connection:
        connection.execute("begin")
        return connection, connection.execute("select count(*) from rows").fetchone()[0]


@pytest.mark.parametrize("is_gateway_running", [True, False])
def test_a_reused_connection_sees_new_writes_and_ends_with_its_command(tmp_path, is_gateway_running):
    path = tmp_path / "store.sqlite"
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("pragma journal_mode = wal; create table rows (value)")
        if not is_gateway_running:
            writer.close()
        with reusing_connections():
            first, before = count(path)
            with closing(sqlite3.connect(path, isolation_level=None)) as other:
                other.execute("insert into rows values (1)")
            second, after = count(path)
            left_behind = copy_context()
        late, _ = left_behind.run(count, path)
    assert (before, after, first is second) == (0, 1, is_gateway_running)
    for connection in (first, second, late):
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            connection.execute("select 1")


@pytest.mark.skipif(os.name == "nt", reason="Only elsewhere does a UNC path name a local file")
def test_sqlite_opens_a_unc_path(tmp_path):
    path = tmp_path / "家 #1.sqlite"
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("pragma user_version = 7")
    with closing(sqlite3.connect(database_uri(PureWindowsPath(f"/{path}")) + "?mode=ro", uri=True)) as reader:
        assert reader.execute("pragma user_version").fetchone() == (7,)
    assert database_uri(PureWindowsPath("C:/a b")) == "file:///C:/a%20b"
