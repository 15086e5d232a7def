"""The live branch in the SQLite store, which lists it in a table of its own."""

import sqlite3
import threading
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from botcmds.openclaw.stores.branch import END, Branch, Placed, Sizes, role_of
from botcmds.openclaw.stores.transcripts import MAX_EVENT_BYTES, Event, parse_event

ACTIVE = "session_transcript_active_events"
_REMEMBERED_SIZES = 32


@dataclass(frozen=True)
class _Measured:
    since: int
    last: tuple[int, int]
    """The newest event's position and time, by which a rewritten transcript is noticed."""
    sizes: Sizes


class SizeCache:
    """Lets a reading measure only the events that were added since the one before."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.by_session: dict[str, _Measured] = {}


class SqliteBranch(Branch):
    def __init__(
        self, connection: sqlite3.Connection, schema: dict[str, str], session_id: str, cache: SizeCache
    ) -> None:
        """`schema` has each table's SQL: earlier releases lack some tables and columns."""
        self._connection, self._schema, self._session_id, self._cache = connection, schema, session_id, cache
        self._packed = "e.event_zstd" if "event_zstd" in schema["transcript_events"] else "null"
        self._is_listed = ACTIVE in schema and bool(
            self._all(f"select 1 from {ACTIVE} where session_id = ?1 limit 1")
        )
        if "session_transcript_index_state" in schema:
            stale = "select 1 from session_transcript_index_state where session_id = ?1 and needs_rebuild"
            if self._all(stale):
                self._is_listed = False
                self.is_certain = self.latest("leaf") is None

    def of_type(
        self, kind: str, after: int, before: int, count: int, order: str
    ) -> list[tuple[int, int, Event]]:
        """Each with its position and the time at which it was stored."""
        sql = f"""
            select i.seq, e.created_at, e.event_json, {self._packed}
            from transcript_event_identities i cross join transcript_events e using (session_id, seq)
            where i.session_id = ?1 and i.event_type = ?2 and i.seq > ?3 and i.seq < ?4 {self._if_live()}
            order by i.seq {order} limit ?5
        """
        return [(seq, at, unpack(*data)) for seq, at, *data in self._all(sql, kind, after, before, count)]

    def latest(self, *kinds: str, before: int = END) -> Placed | None:
        found = (row for kind in kinds for row in self.of_type(kind, -1, before, 1, "desc"))
        return max(((seq, event) for seq, _, event in found), key=lambda placed: placed[0], default=None)

    def position_of(self, event_id: str, before: int) -> int | None:
        if not self._has_ids:
            return next((seq for seq, event in self.backwards(before) if event.get("id") == event_id), None)
        sql = f"""
            select seq from transcript_event_identities e
            where session_id = ?1 and event_id = ?2 and seq < ?3 {self._if_live()}
        """
        return next((seq for (seq,) in self._all(sql, event_id, before)), None)

    def backwards(self, before: int = END) -> Iterator[Placed]:
        return self._events("e.seq < ?2", "desc", before)

    def forwards(self, since: int) -> Iterator[Placed]:
        return self._events("e.seq >= ?2", "asc", since)

    def abandoned(self, since: int) -> list[range]:
        if not self._is_listed:
            return []
        [(last,)] = self._all(f"select max(active_position) from {ACTIVE} where session_id = ?1")
        [(newest,)] = self._all("select max(seq) from transcript_events where session_id = ?1")
        return list(self._gaps((-1, -1), (last + 1, newest + 1)))

    def _gaps(self, low: tuple[int, int], high: tuple[int, int]) -> Iterator[range]:
        """Between two (place on the branch, position) pairs. Where both rise alike, nothing was skipped."""
        if high[0] - low[0] >= high[1] - low[1]:
            return
        if high[0] - low[0] == 1:
            yield range(low[1] + 1, high[1])
            return
        sql = (
            f"select active_position, event_seq from {ACTIVE} where session_id = ?1 and active_position = ?2"
        )
        for middle in self._all(sql, (low[0] + high[0]) // 2):
            yield from self._gaps(low, middle)
            yield from self._gaps(middle, high)

    def copies(self) -> frozenset[str]:
        if not (self._has_ids and "session_windows" in self._schema):
            return frozenset()
        sql = """
            select other.session_id from session_windows own
            cross join session_windows other on other.session_key = own.session_key
            cross join transcript_event_identities i on i.session_id = other.session_id and i.seq = 1
            where own.session_id = ?1 and other.created_at < own.created_at and i.event_id =
                (select event_id from transcript_event_identities where session_id = ?1 and seq = 1)
        """
        return frozenset(session_id for (session_id,) in self._all(sql))

    def unlisted_leaf(self) -> Event | None:
        sql = """
            select e.event_json from transcript_event_identities i cross join transcript_events e
            using (session_id, seq) where i.session_id = ?1 and i.event_type = 'leaf'
            order by i.seq desc limit 1
        """
        return next((parse_event(text) for (text,) in self._all(sql)), None)

    def sizes(self, since: int, most: int) -> Sizes:
        with self._cache.lock:
            known = self._cache.by_session.pop(self._session_id, None)
            if (
                known
                and known.since == since
                and len(known.sizes.positions) < 2 * most
                and self._holds(*known.last)
            ):
                first, last = known.last[0] + 1, known.last
                positions, size, turns = (array("q", each) for each in known.sizes)
            else:
                first, last = since, (-1, 0)
                positions, size, turns = array("q"), array("q", [0]), array("q", [0])
            for seq, at, length, role, packed in reversed(self._measure(first, most)):
                positions.append(seq)
                size.append(size[-1] + length + 1)
                turns.append(turns[-1] + ((role_of(unpack(None, packed)) if packed else role) == "user"))
                last = seq, at
            measured = self._cache.by_session[self._session_id] = _Measured(
                since, last, Sizes(positions, size, turns)
            )
            if len(self._cache.by_session) > _REMEMBERED_SIZES:
                del self._cache.by_session[next(iter(self._cache.by_session))]
            return measured.sizes

    def _measure(self, since: int, most: int) -> list[tuple[Any, ...]]:
        has_length = "event_utf8_bytes" in self._schema["transcript_events"]
        sql = f"""
            select e.seq, e.created_at,
                coalesce({"e.event_utf8_bytes," if has_length else ""} length(cast(e.event_json as blob)), 0),
                case when json_valid(e.event_json) then json_extract(e.event_json, '$.message.role') end,
                {self._packed}
            from transcript_events e where e.session_id = ?1 and e.seq >= ?2
            {self._if_live("and context_eligible is not 0")} order by e.seq desc limit ?3
        """
        return self._all(sql, since, most)

    def _holds(self, seq: int, at: int) -> bool:
        sql = "select 1 from transcript_events e where session_id = ?1 and seq = ?2 and created_at = ?3"
        return bool(self._all(f"{sql} {self._if_live()}", seq, at))

    @cached_property
    def _has_ids(self) -> bool:
        return "event_id" in self._schema["transcript_event_identities"].partition("(")[2]

    def _events(self, condition: str, order: str, position: int) -> Iterator[Placed]:
        sql = f"""
            select e.seq, e.event_json, {self._packed} from transcript_events e
            where e.session_id = ?1 and {condition} {self._if_live()} order by e.seq {order}
        """
        for seq, text, packed in self._connection.execute(sql, (self._session_id, position)):
            yield seq, unpack(text, packed)

    def _if_live(self, also: str = "") -> str:
        listed = f"and exists (select 1 from {ACTIVE} where session_id = ?1 and event_seq = e.seq {also})"
        return listed if self._is_listed else ""

    def _all(self, sql: str, *parameters: object) -> list[Any]:
        return self._connection.execute(sql, (self._session_id, *parameters)).fetchall()


def unpack(text: str | None, packed: bytes | None) -> Event:
    if text is not None or packed is None:
        return parse_event(text or "")
    import zstandard

    try:
        return parse_event(zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_EVENT_BYTES))
    except zstandard.ZstdError:
        return {}
