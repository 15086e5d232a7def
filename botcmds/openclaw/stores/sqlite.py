"""The SQLite store of newer releases, where a reset is an event and usually keeps the session id."""

import json
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from botcmds.base.i18n import t
from botcmds.openclaw.readonly import database_signature, read_only, signature
from botcmds.openclaw.stores.base import Entry, Store, entry_from, whole_number
from botcmds.openclaw.stores.transcripts import (
    MAX_ENDINGS,
    MAX_EVENT_BYTES,
    MAX_EVENTS,
    Ending,
    Event,
    Pointer,
    parse_event,
    time_of,
)

_PAGE = 40
_LAST_SEQ = 2**62
_REMEMBERED_ENTRIES = 128
_TABLES = ("session_windows", "transcript_events", "transcript_event_identities")
_CONTINUATIONS = ("compaction", "fork", "rewind", "switch", "recovery")
"""Reasons for a new session id under which the conversation goes on."""

_HAS_TABLE = "select 1 from sqlite_master where name = ?"
_STAMP = "coalesce(last_interaction_at, updated_at)"
_OF_TYPE = """
    select i.seq, e.created_at, e.event_json, e.event_zstd
    from transcript_event_identities i cross join transcript_events e using (session_id, seq)
    where i.session_id = ?1 and i.event_type = ?2 and i.seq > max(?3, {start}) and i.seq < ?4
    order by i.seq {order} limit ?5
"""
_LAST_RESET = """coalesce((
    select max(seq) from transcript_event_identities
    where session_id = ?1 and event_type = 'reset' and seq < ?4
), -1)"""


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._known_inode: int | None = None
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

    def recent(self, person: str, count: int) -> list[tuple[int, str]]:
        sql = f"select {_STAMP}, session_key from session_nodes order by updated_at desc limit ?"
        if not self._query(_HAS_TABLE, "session_participants"):
            return self._query(sql, count)
        took_part = "select 1 from session_participants where session_key = n.session_key and actor_id = ?"
        return self._query(f"select * from ({sql}) n where exists ({took_part})", count, person)

    def remove_leftovers(self, names: list[str]) -> None:
        """The database is the gateway's alone to write."""

    def current(self, entry: Entry) -> Pointer:
        return Pointer(entry.session_id)

    def endings(self, key: str, entry: Entry, earlier_ids: list[str]) -> list[Ending]:
        windows = self._query_transcripts(
            "select session_id, previous_session_id, reason, created_at from session_windows"
            " where session_key = ? order by updated_at desc limit ?",
            key,
            MAX_ENDINGS,
        )
        windows.sort(key=lambda window: window[3])
        endings = [
            Ending(created_at, Pointer(previous))
            for (previous, *_), (_, follows, reason, created_at) in pairwise(windows)
            if follows == previous and reason not in _CONTINUATIONS
        ]
        for session_id in {entry.session_id, *(window[0] for window in windows)}:
            for seq, at, event in self._of_type(Pointer(session_id), "reset", MAX_ENDINGS):
                endings.append(Ending(at, Pointer(session_id, seq), event.get("reason")))
        return sorted(endings, key=lambda ending: ending.at)[-MAX_ENDINGS:]

    def events(self, pointer: Pointer, *, newest_first: bool) -> Generator[tuple[int, Event], None, None]:
        passed = None
        for _ in range(MAX_EVENTS // _PAGE):
            page = self._rows(pointer, "message", _PAGE, newest_first=newest_first, passed=passed)
            yield from ((seq, _unpack(text, packed)) for seq, _, text, packed in page)
            if len(page) < _PAGE:
                return
            passed = page[-1][0]

    def compaction_events(self, pointer: Pointer) -> list[tuple[int, Event]]:
        return [(at, event) for _, at, event in reversed(self._of_type(pointer, "compaction", MAX_ENDINGS))]

    def _of_type(self, pointer: Pointer, kind: str, count: int) -> list[tuple[int, int, Event]]:
        rows = self._rows(pointer, kind, count, newest_first=True)
        events = ((seq, created_at, _unpack(text, packed)) for seq, created_at, text, packed in rows)
        return [(seq, time_of(event) or created_at, event) for seq, created_at, event in events]

    def _rows(
        self, pointer: Pointer, kind: str, count: int, *, newest_first: bool, passed: int | None = None
    ) -> list[tuple[Any, ...]]:
        """Those beyond `passed` and, unless they are resets, within the one conversation."""
        after, before = -1, _LAST_SEQ if pointer.end is None else pointer.end
        if passed is not None:
            after, before = (after, passed) if newest_first else (passed, before)
        sql = _OF_TYPE.format(
            start=-1 if kind == "reset" else _LAST_RESET,
            order="desc" if newest_first else "asc",
        )
        return self._query_transcripts(sql, pointer.session_id, kind, after, before, count)

    def _query_transcripts(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Earlier releases lack some of these tables, and compress no events."""
        if not self.path.exists():
            return []
        with self._connect() as connection:
            listing = "select name, sql like '%event_zstd%' from sqlite_master where name in (?, ?, ?)"
            tables = dict(connection.execute(listing, _TABLES))
            if any(name in sql and name not in tables for name in _TABLES):
                return []
            if not tables.get("transcript_events"):
                sql = sql.replace("e.event_zstd", "null")
            return connection.execute(sql, parameters).fetchall()

    def _query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        if not self.path.exists():
            return []
        with self._connect() as connection:
            return connection.execute(sql, parameters).fetchall()

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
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


def _unpack(text: str | None, packed: bytes | None) -> Event:
    if text is not None or packed is None:
        return parse_event(text or "")
    import zstandard

    try:
        return parse_event(zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_EVENT_BYTES))
    except zstandard.ZstdError:
        return {}
