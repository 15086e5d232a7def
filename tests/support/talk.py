"""A conversation as OpenClaw stores it, in either store. tests/gateway/test_why.py checks the real ones."""

import json
import os
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

import zstandard

from tests.support.home import MAIN_KEY, OWNER, ms

SCHEMA = """
create table if not exists session_windows (
    session_id text primary key, session_key text, previous_session_id text, reason text,
    created_at integer, updated_at integer);
create index if not exists windows_of_key on session_windows (session_key, updated_at desc);
create table if not exists transcript_events (
    session_id text, seq integer, event_json text, created_at integer, event_zstd blob,
    primary key (session_id, seq));
create table if not exists transcript_event_identities (session_id text, seq integer, event_type text);
create index if not exists events_of_type on transcript_event_identities (session_id, event_type, seq desc);
"""


def moment(when):
    return ms(when) if isinstance(when, str) else when


def stamp(at):
    return datetime.fromtimestamp(at / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def configure(home, since=0, **config):
    """Write a config that has been in force `since` then."""
    home.configure(**config)
    os.utime(home.config_path, ns=(moment(since) * 10**6,) * 2)


async def install_bridge(home):
    written = home.config_path.stat().st_mtime_ns
    await home.app.bridge.install(home.context)
    os.utime(home.config_path, ns=(written, written))


class Talk:
    def __init__(self, home, key=MAIN_KEY, **fields):
        self.home, self.key, self.fields = home, key, fields
        self.session_id, self.entry, self._seq = str(uuid.uuid4()), {}, 0
        self._store = home.store({})
        self.is_sqlite = self._store.suffix == ".sqlite"
        # Releases before 2026.4.25 keep one clock, and no list of earlier ids.
        self._is_early = home.env["BOTCMDS_OPENCLAW_VERSION"].startswith("2026.3.")

    @property
    def file(self):
        return self._store.with_name(f"{self.session_id}.jsonl")

    def say(self, when, *texts, user=OWNER):
        """Each text is a message, and gets a reply."""
        at, events = moment(when), []
        for text in texts:
            asked = {"role": "user", "content": text, "__openclaw": {"senderId": user}}
            events += [asked, {"role": "assistant", "content": [{"type": "text", "text": "Noted."}]}]
        self.append(at, *({"type": "message", "message": message} for message in events))
        started = self.entry.get("sessionStartedAt", at)
        self._save(
            updatedAt=at, sessionStartedAt=started, lastInteractionAt=at, systemSent=True, totalTokens=9
        )
        return self

    def compact(self, when):
        self.append(moment(when), {"type": "compaction", "summary": "They talked."})
        self._save(compactionCount=self.entry.get("compactionCount", 0) + 1)
        return self

    def reset(self, when, reason):
        at, family = moment(when), self.entry.get("usageFamilySessionIds", [self.session_id])
        self.entry = {}
        if self.is_sqlite:
            self.append(at, {"type": "reset", "reason": reason})
        else:
            if self.file.exists():
                self.file.rename(f"{self.file}.reset.{stamp(at).replace(':', '-')}")
            self.session_id, self._seq = str(uuid.uuid4()), 0
            self.entry["usageFamilySessionIds"] = [*family, self.session_id]
        self._save(updatedAt=at, sessionStartedAt=at, systemSent=False, totalTokens=0)
        return self

    def append(self, at, *events):
        events = [*([] if self._seq else [{"type": "session"}]), *events]
        rows = [
            (self._seq + index, event["type"], json.dumps(event | {"timestamp": stamp(at)}))
            for index, event in enumerate(events)
        ]
        self._seq += len(rows)
        if not self.is_sqlite:
            with self.file.open("ab") as file:
                file.writelines(f"{text}\n".encode() for _, _, text in rows)
            return
        with closing(sqlite3.connect(self._store)) as connection, connection:
            connection.executescript(SCHEMA)
            window = (self.session_id, self.key, at, at)
            connection.execute(
                "insert or ignore into session_windows values (?, ?, null, null, ?, ?)", window
            )
            for seq, kind, text in rows:
                packed = zstandard.compress(text.encode()) if len(text) > 1024 else None
                event = (self.session_id, seq, None if packed else text, at, packed)
                connection.execute("insert into transcript_events values (?, ?, ?, ?, ?)", event)
                identity = (self.session_id, seq, kind)
                connection.execute("insert into transcript_event_identities values (?, ?, ?)", identity)

    def _save(self, **changes):
        self.entry |= {"sessionId": self.session_id, **self.fields, **changes}
        unknown = ("sessionStartedAt", "lastInteractionAt", "usageFamilySessionIds") if self._is_early else ()
        self.home.store(
            {self.key: {name: value for name, value in self.entry.items() if name not in unknown}}
        )
