"""OpenClaw's session stores, read-only: `sessions.json`, and the SQLite file that replaced it."""

import json
import os
import re
import sqlite3
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.readonly import Signature, database_signature, read_only, signature

_LAST_MS = 253_370_764_800_000  # The year 9999: later times cannot be shown.
_PIECE_BYTES = 256 * 1024
_TOP_LEVEL_KEY = re.compile(rb'\n  ("[^\n]*"): \{')
_CLOCK = re.compile(rb'\n    "(updatedAt|lastInteractionAt|sessionStartedAt)": (\d+)')
_REMEMBERED_ENTRIES = 128
_SEARCHES = 4


@dataclass(frozen=True)
class Entry:
    """What OpenClaw stores about one conversation. Times are in ms."""

    updated_at: int
    started_at: int | None = None
    last_interaction_at: int | None = None
    raw: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def number(self, name: str) -> int | None:
        return _number(self.raw.get(name))

    @property
    def last_message_at(self) -> int:
        """The last message, or the end of the reply to it."""
        return max(self.last_interaction_at or self.updated_at, self.number("endedAt") or 0)

    @property
    def is_blank(self) -> bool:
        """Reset, and nothing said since."""
        has_message = (self.last_interaction_at or 0) > (self.started_at or 0)
        return self.raw.get("systemSent") is False and not self.number("totalTokens") and not has_message


class Store(Hashable, Protocol):
    """Every method raises Problem if the store cannot be read."""

    path: Path

    def get(self, key: str) -> Entry | None: ...

    def stamps(self) -> dict[str, int]:
        """Every key with its `last_interaction_at`, else its `updated_at`. Safe on another thread."""

    def starts(self) -> dict[str, int | None]:
        """Every key with its `started_at`. Slower than `stamps`, and safe on another thread."""

    def signature(self) -> object:
        """Changes whenever the store does."""


def _number(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value < _LAST_MS else None


def _unreadable(cause: Text, path: Path) -> Problem:
    return Problem(
        t("I cannot read OpenClaw's record of this conversation."),
        cause,
        private=t("File: `{path}`", path=path),
        finding="store-unreadable",
    )


def _unfamiliar(path: Path) -> Problem:
    return _unreadable(
        t("Its format is not one that I know. Run `openclaw doctor`, or update botcmds."), path
    )


def _entry(raw: object, path: Path) -> Entry:
    if not isinstance(raw, dict) or (updated_at := _number(raw.get("updatedAt"))) is None:
        raise _unfamiliar(path)
    return Entry(updated_at, _number(raw.get("sessionStartedAt")), _number(raw.get("lastInteractionAt")), raw)


def _has_known_layout(file: BinaryIO) -> bool:
    """As OpenClaw writes it, a large file's keys can be found without parsing what lies between them."""
    if file.seek(0, os.SEEK_END) <= _PIECE_BYTES:
        return False
    file.seek(-3, os.SEEK_END)
    end = file.read()
    file.seek(0)
    return file.read(5) == b'{\n  "' and end.endswith((b"\n}", b"\n}\n"))


def _search(file: BinaryIO, key: str) -> slice | None:
    """In pieces, which is several times faster than holding the whole file."""
    opening, at = b"\n  %b: {" % json.dumps(key).encode(), file.seek(0)
    while piece := file.read(_PIECE_BYTES + len(opening)):
        if (found := piece.find(opening)) >= 0:
            start = file.seek(at + found + len(opening) - 1)
            while (line := file.readline()) and not line.startswith(b"  }"):
                pass
            return slice(start, file.tell())
        at = file.seek(at + _PIECE_BYTES)
    return None


class JsonStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._signature: Signature = None
        self._entries: dict[str, Any] = {}
        """Each a parsed entry or, in a large file, the slice of it that holds one."""
        self._is_whole = True

    def get(self, key: str) -> Entry | None:
        try:
            raw = self._find(key)
            if isinstance(raw, slice):
                with self.path.open("rb") as file:
                    file.seek(raw.start)
                    text = file.read(raw.stop - raw.start).decode("utf-8", "replace")
                if signature(self.path) != self._signature:
                    return self.get(key)
                raw, _ = json.JSONDecoder().raw_decode(text)
        except (OSError, ValueError) as error:
            raise self._failure(error) from None
        return None if raw is None else _entry(raw, self.path)

    def stamps(self) -> dict[str, int]:
        return {
            key: _number(dig(raw, "lastInteractionAt")) or _number(dig(raw, "updatedAt")) or 0
            for key, raw in self._clocks()
        }

    def starts(self) -> dict[str, int | None]:
        return {key: _number(dig(raw, "sessionStartedAt")) for key, raw in self._clocks()}

    def signature(self) -> object:
        return signature(self.path)

    def _clocks(self) -> Iterator[tuple[str, Any]]:
        try:
            data = self.path.read_bytes()
            entries = self._index(data)
        except FileNotFoundError:
            return
        except (OSError, ValueError) as error:
            raise self._failure(error) from None
        for key, raw in entries.items():
            if isinstance(raw, slice):
                raw = {name.decode(): int(value) for name, value in _CLOCK.findall(data, raw.start, raw.stop)}
            yield key, raw

    def _find(self, key: str) -> Any:
        """The file changes with every message, so it is indexed only once several keys are wanted."""
        if (now := signature(self.path)) != self._signature:
            self._signature, self._entries, self._is_whole = now, {}, now is None
        if not self._is_whole and key not in self._entries:
            with self.path.open("rb") as file:
                if _has_known_layout(file) and len(self._entries) < _SEARCHES and key.isascii():
                    self._entries[key] = _search(file, key)
                else:
                    file.seek(0)
                    self._entries, self._is_whole = self._index(file.read()), True
        return self._entries.get(key)

    def _index(self, data: bytes) -> dict[str, Any]:
        if _has_known_layout(BytesIO(data)):
            marks = list(_TOP_LEVEL_KEY.finditer(data))
            keys = json.loads(b"[" + b",".join(mark[1] for mark in marks) + b"]")
            starts = [*(mark.end() - 1 for mark in marks), len(data)]
            return {key: slice(*span) for key, span in zip(keys, pairwise(starts), strict=True)}
        entries = json.loads(data.decode("utf-8-sig", "replace"))
        if not isinstance(entries, dict) or not all(isinstance(e, dict | None) for e in entries.values()):
            raise _unfamiliar(self.path)
        return entries

    def _failure(self, error: Exception) -> Problem:
        if isinstance(error, OSError):
            return _unreadable(t("The system says: {reason}", reason=error.strerror), self.path)
        return _unreadable(t("It is half-written or damaged. Try again in a moment."), self.path)


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._known_at: int | None = None
        # Opening the file takes most of a command's time, as SQLite parses the whole schema.
        self._remembered = lru_cache(_REMEMBERED_ENTRIES)(self._read)

    def holds_sessions(self) -> bool:
        """The file is older than its use for sessions, so that it exists says nothing."""
        now = signature(self.path)
        if now and self._known_at != now[0]:
            if not self.query("select 1 from sqlite_master where name = 'session_nodes'"):
                return False
            self._known_at = now[0]
        return now is not None

    def get(self, key: str) -> Entry | None:
        return self._remembered(key, self.signature())

    def _read(self, key: str, as_of: object) -> Entry | None:
        rows = self.query("select entry_json from session_nodes where session_key = ?", key)
        if not rows:
            return None
        try:
            raw = json.loads(rows[0][0])
        except (TypeError, ValueError):
            raise _unfamiliar(self.path) from None
        # A node outlives its deleted entry as an empty object.
        return None if raw == {} else _entry(raw, self.path)

    def stamps(self) -> dict[str, int]:
        return dict(
            self.query("select session_key, coalesce(last_interaction_at, updated_at) from session_nodes")
        )

    def starts(self) -> dict[str, int | None]:
        started = "json_extract(entry_json, '$.sessionStartedAt')"
        rows = self.query(f"select session_key, {started} from session_nodes where json_valid(entry_json)")
        return {key: _number(value) for key, value in rows}

    def signature(self) -> object:
        return database_signature(self.path)

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        if not self.path.exists():
            return []
        try:
            with read_only(self.path) as connection:
                return connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise _unreadable(
                    t("Another program has locked it. Try again in a moment."), self.path
                ) from None
            if str(error).startswith("no such "):
                raise _unfamiliar(self.path) from None
            raise _unreadable(t("SQLite says: {reason}", reason=error), self.path) from None


def sqlite_path_for(store: Path) -> Path:
    """Where releases with a SQLite store keep what `store`, a `session.store` path, used to hold."""
    if store.name != "sessions.json":
        return store.with_suffix(".sqlite")
    if store.parent.name == "sessions" and store.parent.parent.parent.name == "agents":
        return store.parent.parent / "agent" / "openclaw-agent.sqlite"
    return store.with_name("openclaw-agent.sqlite")
