"""Every transcript that OpenClaw still keeps of a chat, read from its start a page at a time."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from io import BufferedReader, BytesIO
from typing import Any, NamedTuple

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.config.load import items, section
from botcmds.openclaw.readonly import signature
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.openclaw.stores.json_branch import lines_forwards
from botcmds.openclaw.stores.json_files import JsonStore
from botcmds.openclaw.stores.sqlite import CONTINUATIONS, SqliteStore, schema_of
from botcmds.openclaw.stores.sqlite_branch import unpack
from botcmds.openclaw.stores.transcripts import MAX_EVENT_BYTES, Ending, Event, Pointer, parse_event

PAGE = 1000
_REMEMBERED_STARTS = 8192
_ARCHIVE_ROWS = "from session_transcript_archives where session_id = ? and generation = ?"


class Shelf(Enum):
    """Where a transcript is kept."""

    FILE = auto()
    ROWS = auto()
    COLD = auto()
    ARCHIVE = auto()


@dataclass(frozen=True)
class Transcript:
    """Equal to an earlier listing of it only if its events are the same."""

    session_id: str
    generation: object
    """Changes when OpenClaw rewrites it, and not when OpenClaw adds to it."""
    end: int
    """Grows with it."""
    written_at: int = 0
    shelf: Shelf = field(default=Shelf.ROWS, compare=False)
    file: str = field(default="", compare=False)
    continues: bool = field(default=False, compare=False)
    """It carries on the conversation of the transcript before it."""
    is_sure: bool = field(default=True, compare=False)
    """False where only the timing links it to this chat."""


class Page(NamedTuple):
    events: Iterable[tuple[int, Event]]
    """With their positions, as `Store.events` gives them."""
    is_last: bool


class Library(ABC):
    """One store's transcripts. Slow, so for a thread. Raises Problem."""

    @abstractmethod
    def transcripts(self, endings: Mapping[str, Sequence[Ending]]) -> dict[str, list[Transcript]]:
        """For each key, oldest first. With a key come those of its endings that botcmds has recorded."""

    @abstractmethod
    def page(self, transcript: Transcript, start: int) -> Page:
        """The events from that position on."""


@lru_cache(maxsize=16)
def library_of(store: Store) -> Library:
    if isinstance(store, SqliteStore):
        return _SqliteLibrary(store)
    assert isinstance(store, JsonStore)
    return _JsonLibrary(store)


class _JsonLibrary(Library):
    def __init__(self, store: JsonStore) -> None:
        self._store = store
        self._began = lru_cache(_REMEMBERED_STARTS)(lambda pointer: store.began(pointer) or 0)
        self._searched: dict[str, tuple[object, list[Ending]]] = {}

    def transcripts(self, endings: Mapping[str, Sequence[Ending]]) -> dict[str, list[Transcript]]:
        entries = self._store.many(list(endings))
        return {key: list(self._of_chat(key, entry, endings[key])) for key, entry in entries}

    def _of_chat(self, key: str, entry: Entry, recorded: Sequence[Ending]) -> Iterator[Transcript]:
        family = [str(each) for each in items(entry.raw, "usageFamilySessionIds")]
        is_sure = dict.fromkeys(family, True)
        for ending in (*recorded, *self._endings(key, entry)):
            if ending.pointer:
                is_sure[ending.pointer.session_id] = ending.is_sure or is_sure.get(
                    ending.pointer.session_id, False
                )
        earlier = [Pointer(each) for each in is_sure if each != entry.session_id]
        earlier.sort(key=self._began)
        for pointer in (*earlier, self._store.current(entry)):
            path = self._store.path_of(pointer)
            if path and (stat := signature(path)):
                sure = pointer.session_id == entry.session_id or is_sure[pointer.session_id]
                yield Transcript(pointer.session_id, *stat, Shelf.FILE, path.name, is_sure=sure)

    def _endings(self, key: str, entry: Entry) -> list[Ending]:
        """The store shows a few at a time, so the oldest of them is asked for those before it."""
        mark = entry.session_id, entry.is_blank, self._store.path_of(self._store.current(entry))
        if key in self._searched and self._searched[key][0] == mark:
            return self._searched[key][1]
        found = more = self._store.endings(key, entry, [])
        while more and (oldest := more[0].pointer) and not items(entry.raw, "usageFamilySessionIds"):
            as_then = Entry(0, session_id=oldest.session_id, file=oldest.file)
            taken = {entry.session_id, *(each.pointer.session_id for each in found if each.pointer)}
            more = [
                Ending(each.at, each.pointer, is_sure=each.is_sure and more[0].is_sure)
                for each in self._store.endings(key, as_then, [])
                if each.pointer and each.pointer.session_id not in taken
            ]
            found = more + found
        self._searched[key] = mark, found
        return found

    def page(self, transcript: Transcript, start: int) -> Page:
        # The file is not held open between pages: on Windows, OpenClaw could not rename it.
        events: list[tuple[int, Event]] = []
        with self._store.open(Pointer(transcript.session_id, file=transcript.file)) as file:
            for position, line in lines_forwards(file, start):
                if event := parse_event(line):
                    events.append((position, event))
                if len(events) == PAGE:
                    return Page(events, is_last=False)
        return Page(events, is_last=True)


class _SqliteLibrary(Library):
    def __init__(self, store: SqliteStore) -> None:
        self._store = store
        self._listed: tuple[object, dict[str, list[Transcript]]] = None, {}

    def transcripts(self, endings: Mapping[str, Sequence[Ending]]) -> dict[str, list[Transcript]]:
        now, (then, listed) = self._store.signature(), self._listed
        listed = listed if now == then else {}
        if (missing := [key for key in endings if key not in listed]) and self._store.path.exists():
            with self._store.connect() as connection:
                names = {"session_nodes", *schema_of(connection)}
                listed = listed | {key: _list(connection, names, key) for key in missing}
            self._listed = now, listed
        return {key: listed.get(key, []) for key in endings}

    def page(self, transcript: Transcript, start: int) -> Page:
        if transcript.shelf is not Shelf.ROWS:
            return Page((each for each in self._unshelved(transcript) if each[0] >= start), is_last=True)
        with self._store.connect() as connection:
            column = "event_zstd" if "event_zstd" in schema_of(connection)["transcript_events"] else "null"
            sql = f"select seq, event_json, {column} from transcript_events where session_id = ? and seq >= ?"
            rows = connection.execute(
                f"{sql} order by seq limit ?", [transcript.session_id, start, PAGE]
            ).fetchall()
        return Page(((seq, unpack(text, packed)) for seq, text, packed in rows), len(rows) < PAGE)

    def _unshelved(self, transcript: Transcript) -> Iterator[tuple[int, Event]]:
        with self._store.connect() as connection:
            if transcript.shelf is Shelf.COLD:
                sql = "select archive_blob, 1 from session_transcript_cold_archives where session_id = ?"
                row = connection.execute(sql, [transcript.session_id]).fetchone()
            else:
                sql = f"select archive_blob, encoding = 'zstd' {_ARCHIVE_ROWS}"
                row = connection.execute(sql, [transcript.session_id, transcript.generation]).fetchone()
        if row is None:
            return
        records = _records(self._cold_file(transcript.file) if row[0] is None else row[0], bool(row[1]))
        if transcript.shelf is Shelf.ARCHIVE:
            yield from enumerate(records)
            return
        for stored in (section(each, "row") for each in records if each.get("kind") == "event"):
            with suppress(KeyError, TypeError, ValueError):
                yield int(stored["seq"]), parse_event(stored["event_json"])

    def _cold_file(self, name: str) -> bytes:
        try:
            return self._store.cold_path(name).read_bytes()
        except OSError as error:
            raise _unreadable_archive(error.strerror) from None


def _list(connection: sqlite3.Connection, tables: set[str], key: str) -> list[Transcript]:
    def rows(table: str, columns: str, rest: str, value: str) -> list[Any]:
        sql = f"select {columns} from {table} where {rest}"
        return connection.execute(sql, [value]).fetchall() if table in tables else []

    node = rows("session_nodes", "current_session_id", "session_key = ? and entry_json != '{}'", key)
    if not node:
        return []
    windows = rows("session_windows", "session_id, reason, created_at", "session_key = ? order by 3", key)
    found: list[tuple[int, Transcript]] = []
    for session_id, reason, created_at in windows:
        continues, own = reason in CONTINUATIONS, "session_id = ?"
        [(generation,)] = rows("transcript_rewrite_watermarks", "generation", own, session_id) or [(None,)]
        for (name,) in rows("session_transcript_cold_archives", "archive_name", own, session_id):
            found.append((created_at, Transcript(session_id, name, 0, 0, Shelf.COLD, name, continues)))
            break
        else:
            for (last,) in rows("transcript_events", "seq", f"{own} order by seq desc limit 1", session_id):
                found.append((created_at, Transcript(session_id, generation, last, continues=continues)))
    kept, since = {each.session_id for _, each in found}, min((row[2] for row in windows), default=2**62)
    columns = "session_id, generation, reason, created_at"
    archives = rows("session_transcript_archives", columns, "session_key = ? order by 4", key)
    # Archiving to save space leaves the chat an older transcript. Deleting the chat leaves none.
    archived = {
        session_id: Transcript(session_id, generation, 0, shelf=Shelf.ARCHIVE)
        for session_id, generation, reason, created_at in archives
        if session_id not in kept and (reason == "reset" or since < created_at)
    }
    in_rows = sorted((each for _, each in found), key=lambda each: each.session_id == node[0][0])
    return [*archived.values(), *in_rows]


def _records(data: bytes, is_compressed: bool) -> Iterator[Event]:
    import zstandard

    try:
        file = (
            BufferedReader(zstandard.ZstdDecompressor().stream_reader(data))
            if is_compressed
            else BytesIO(data)
        )
        yield from (parse_event(line) for line in iter(lambda: file.readline(MAX_EVENT_BYTES), b""))
    except zstandard.ZstdError as error:
        raise _unreadable_archive(error) from None


def _unreadable_archive(reason: object) -> Problem:
    cause = t("I cannot read an archive of this chat: {reason}", reason=reason)
    return Problem(cause, t("Run `openclaw doctor`."), finding="store-unreadable")
