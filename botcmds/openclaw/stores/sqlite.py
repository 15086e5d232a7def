"""The SQLite store of newer releases, where a reset is an event and usually keeps the session id."""

import json
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

from botcmds.base.i18n import t
from botcmds.openclaw.readonly import database_signature, read_only, signature
from botcmds.openclaw.stores.base import Entry, Store, entry_from, whole_number
from botcmds.openclaw.stores.branch import END, Branch
from botcmds.openclaw.stores.json_branch import JsonBranch
from botcmds.openclaw.stores.sqlite_branch import SizeCache, SqliteBranch
from botcmds.openclaw.stores.transcripts import (
    MAX_ENDINGS,
    MAX_EVENTS,
    Ending,
    Event,
    Pointer,
    parse_event,
    time_of,
)

_PAGE = 40
_REMEMBERED_ENTRIES = 128
_COLD = "session_transcript_cold_archives"
_ARCHIVE = f"select archive_name, archive_blob from {_COLD} where session_id = ?"
_WINDOWS = """
    select session_id, previous_session_id, reason, created_at from session_windows
    where session_key = ? order by updated_at desc limit ?
"""
CONTINUATIONS = ("compaction", "fork", "rewind", "switch", "recovery")
"""Reasons for a new session id under which the conversation goes on."""

_HAS_TABLE = "select 1 from sqlite_master where name = ?"
_STAMP = "coalesce(last_interaction_at, updated_at)"


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._known_inode: int | None = None
        self._sizes = SizeCache()
        self._last_clocks: tuple[object, list[tuple[str, int, int]]] = None, []
        # Opening the file takes most of a command's time, as SQLite parses the whole schema.
        self._remembered = lru_cache(_REMEMBERED_ENTRIES)(self._read)

    def holds_sessions(self) -> bool:
        """OpenClaw had this file before it kept sessions there, so that it exists says nothing."""
        now = signature(self.path)
        if now and self._known_inode != now[0]:
            if not self._query(_HAS_TABLE, "session_nodes"):
                return False
            self._known_inode = now[0]
        return now is not None

    def signature(self) -> object:
        return database_signature(self.path)

    def transcripts_signature(self) -> object:
        return self.signature()

    def get(self, key: str) -> Entry | None:
        return self._remembered(key, self.signature())

    def _read(self, key: str, as_of: object) -> Entry | None:
        rows = self._query("select entry_json from session_nodes where session_key = ?", key)
        # A node outlives its deleted entry as an empty object.
        if not rows or rows[0][0] == "{}":
            return None
        if not (entry := entry_from(parse_event(rows[0][0]))):
            raise self._unreadable()
        return entry

    def many(self, keys: list[str]) -> Iterable[tuple[str, Entry]]:
        sql = "select session_key, entry_json from json_each(?) join session_nodes on session_key = value"
        rows = self._query(sql, json.dumps(keys))
        return ((key, entry) for key, text in rows if (entry := entry_from(parse_event(text))))

    def stamps(self) -> dict[str, int]:
        return dict(self._query(f"select session_key, {_STAMP} from session_nodes"))

    def clocks(self) -> Sequence[tuple[str, int, int]]:
        """Kept until the store changes: a rule edit asks twice, and the starts are inside the JSON."""
        now, (then, clocks) = self.signature(), self._last_clocks
        if now != then:
            columns = f"session_key, json_extract(entry_json, '$.sessionStartedAt'), {_STAMP}"
            rows = self._query(f"select {columns} from session_nodes where json_valid(entry_json)")
            clocks = [(key, whole_number(started) or stamp, stamp) for key, started, stamp in rows]
            self._last_clocks = now, clocks
        return clocks

    def recent(self, person: str | None, count: int) -> list[tuple[int, str]]:
        sql = f"select {_STAMP}, session_key from session_nodes order by updated_at desc limit ?"
        if person is None or not self._query(_HAS_TABLE, "session_participants"):
            return self._query(sql, count)
        took_part = "select 1 from session_participants where session_key = n.session_key and actor_id = ?"
        return self._query(f"select * from ({sql}) n where exists ({took_part})", count, person)

    def deletions(self, key: str) -> list[Ending]:
        if not self._query(_HAS_TABLE, "session_transcript_archives"):
            return []
        sql = (
            "select created_at, session_id from session_transcript_archives"
            " where session_key = ? and reason = 'deleted' order by created_at desc limit ?"
        )
        return [Ending(at, Pointer(session_id)) for at, session_id in self._query(sql, key, MAX_ENDINGS)]

    def remove_leftovers(self, names: list[str]) -> None:
        """The database is the gateway's alone to write."""

    def current(self, entry: Entry) -> Pointer:
        return Pointer(entry.session_id)

    def endings(self, key: str, entry: Entry, earlier_ids: list[str]) -> list[Ending]:
        if not self.path.exists():
            return []
        with self.connect() as connection:
            schema = schema_of(connection)
            windows = (
                connection.execute(_WINDOWS, (key, MAX_ENDINGS)).fetchall()
                if "session_windows" in schema
                else []
            )
            windows.sort(key=lambda window: window[3])
            endings: list[Ending] = []
            copied: set[str] = set()
            for session_id in dict.fromkeys([entry.session_id, *(window[0] for window in reversed(windows))]):
                # A rewind copies every event to a new id, the resets too.
                if session_id not in copied and (branch := self._branch(connection, schema, session_id)):
                    copied |= branch.copies()
                    for seq, at, event in branch.of_type("reset", -1, END, MAX_ENDINGS, "desc"):
                        endings.append(
                            Ending(time_of(event) or at, Pointer(session_id, seq), event.get("reason"))
                        )
        endings += [
            Ending(created_at, Pointer(previous))
            for (previous, *_), (_, follows, reason, created_at) in pairwise(windows)
            if follows == previous and reason not in CONTINUATIONS and previous not in copied
        ]
        return sorted(endings, key=lambda ending: ending.at)[-MAX_ENDINGS:]

    def events(self, pointer: Pointer, *, newest_first: bool) -> Generator[tuple[int, Event], None, None]:
        passed = None
        for _ in range(MAX_EVENTS // _PAGE):
            page = self._rows(pointer, "message", _PAGE, newest_first=newest_first, passed=passed)
            yield from ((seq, event) for seq, _, event in page)
            if len(page) < _PAGE:
                return
            passed = page[-1][0]

    def compaction_events(self, pointer: Pointer) -> list[tuple[int, Event]]:
        rows = self._rows(pointer, "compaction", MAX_ENDINGS, newest_first=True)
        return [(time_of(event) or at, event) for _, at, event in reversed(rows)]

    @contextmanager
    def branch(self, pointer: Pointer) -> Iterator[Branch]:
        with self._open_branch(pointer.session_id) as branch:
            yield branch or JsonBranch(BytesIO())

    def _rows(
        self, pointer: Pointer, kind: str, count: int, *, newest_first: bool, passed: int | None = None
    ) -> list[tuple[int, int, Event]]:
        """Those beyond `passed`, within the one conversation."""
        with self._open_branch(pointer.session_id) as branch:
            if branch is None:
                return []
            before = END if pointer.end is None else pointer.end
            after, _ = branch.latest("reset", before=before) or (-1, {})
            if passed is not None:
                after, before = (after, passed) if newest_first else (passed, before)
            return branch.of_type(kind, after, before, count, "desc" if newest_first else "asc")

    @contextmanager
    def _open_branch(self, session_id: str) -> Iterator[SqliteBranch | None]:
        if not self.path.exists():
            yield None
            return
        with self.connect() as connection:
            connection.execute("begin")  # Every read sees the same moment.
            yield self._branch(connection, schema_of(connection), session_id)

    def _branch(
        self, connection: sqlite3.Connection, schema: dict[str, str], session_id: str
    ) -> SqliteBranch | None:
        """None on a release that lacks the tables."""
        if _COLD in schema and (cold := connection.execute(_ARCHIVE, [session_id]).fetchone()):
            from botcmds.openclaw.stores.cold import thaw

            try:
                connection = thaw(cold[1] or self.cold_path(cold[0]), session_id)
            except OSError as error:
                cause = t(
                    "It is in cold storage, and its archive cannot be read: {reason}", reason=error.strerror
                )
                raise self._unreadable(cause) from None
            schema = schema_of(connection)
        if "transcript_events" not in schema or "transcript_event_identities" not in schema:
            return None
        return SqliteBranch(connection, schema, session_id, self._sizes)

    def cold_path(self, name: str) -> Path:
        folder = self.path.parent
        return (folder.with_name("sessions") if folder.name == "agent" else folder) / "cold" / Path(name).name

    def _query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        if not self.path.exists():
            return []
        with self.connect() as connection:
            return connection.execute(sql, parameters).fetchall()

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with read_only(self.path) as connection:
                yield connection
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise self._unreadable(t("Another program has locked it. Try again in a moment.")) from None
            if str(error).startswith("no such "):
                raise self._unreadable() from None
            raise self._unreadable(t("SQLite says: {reason}", reason=error)) from None


def sqlite_path_for(store: Path) -> Path:
    """Where releases with a SQLite store keep what `store`, a `session.store` path, used to hold."""
    if store.name != "sessions.json":
        return store.with_suffix(".sqlite")
    if store.parent.name == "sessions" and store.parent.parent.parent.name == "agents":
        return store.parent.parent / "agent" / "openclaw-agent.sqlite"
    return store.with_name("openclaw-agent.sqlite")


def schema_of(connection: sqlite3.Connection) -> dict[str, str]:
    """The tables that bear on transcripts, each with its SQL."""
    listing = (
        "select name, sql from sqlite_master where type = 'table' and (name like '%transcript%' or name = ?)"
    )
    return dict(connection.execute(listing, ["session_windows"]))
