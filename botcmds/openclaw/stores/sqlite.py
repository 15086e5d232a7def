"""Transcripts in the SQLite store, where a reset is an event and usually keeps the session id."""

from collections.abc import Generator
from itertools import pairwise
from typing import Any

from botcmds.openclaw.stores.base import Entry, SqliteStore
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
_LAST_SEQ = 2**62
_MAX_EVENT_BYTES = 4 * 1024 * 1024
_TABLES = ("session_windows", "transcript_events", "transcript_event_identities")
_CONTINUATIONS = ("compaction", "fork", "rewind", "switch", "recovery")
"""Reasons for a new session id under which the conversation goes on."""

_OF_TYPE = """
    select i.seq, e.created_at, e.event_json, {packed}
    from transcript_event_identities i cross join transcript_events e using (session_id, seq)
    where i.session_id = ?1 and i.event_type = ?2 and i.seq > max(?3, {start}) and i.seq < ?4
    order by i.seq {order} limit ?5
"""
_LAST_RESET = """coalesce((
    select max(seq) from transcript_event_identities
    where session_id = ?1 and event_type = 'reset' and seq < ?4
), -1)"""


class SqliteTranscripts:
    def __init__(self, store: SqliteStore) -> None:
        self._store = store
        sql = "select name, sql like '%event_zstd%' from sqlite_master where name in (?, ?, ?)"
        self._tables = dict(store.query(sql, *_TABLES))

    def current(self, entry: Entry) -> Pointer:
        return Pointer(str(entry.raw.get("sessionId")))

    def endings(self, key: str, entry: Entry, earlier_ids: list[str]) -> list[Ending]:
        windows = self._query(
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
        for session_id in {self.current(entry).session_id, *(window[0] for window in windows)}:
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
            packed="e.event_zstd" if self._tables.get("transcript_events") else "null",
            start=-1 if kind == "reset" else _LAST_RESET,
            order="desc" if newest_first else "asc",
        )
        return self._query(sql, pointer.session_id, kind, after, before, count)

    def _query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        is_missing = any(name in sql and name not in self._tables for name in _TABLES)
        return [] if is_missing else self._store.query(sql, *parameters)


def _unpack(text: str | None, packed: bytes | None) -> Event:
    if text is not None or packed is None:
        return parse_event(text or "")
    import zstandard

    try:
        return parse_event(zstandard.ZstdDecompressor().stream_reader(packed).read(_MAX_EVENT_BYTES))
    except zstandard.ZstdError:
        return {}
