"""A conversation as OpenClaw stores it, in either store. tests/gateway/test_why.py checks the real ones."""

import json
import os
import sqlite3
import uuid
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from hashlib import sha256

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
create table if not exists transcript_event_identities (
    session_id text, seq integer, event_type text, event_id text, primary key (session_id, event_id));
create index if not exists events_of_type on transcript_event_identities (session_id, event_type, seq desc);
create index if not exists events_in_order on transcript_event_identities (session_id, seq);
create table if not exists session_transcript_active_events (
    session_id text, active_position integer, event_seq integer, context_eligible integer,
    primary key (session_id, active_position));
create unique index if not exists active_events on session_transcript_active_events (session_id, event_seq);
create table if not exists session_transcript_cold_archives (
    session_id text primary key, archive_name text, archive_blob blob);
"""
TABLES = {
    "event": "transcript_events",
    "identity": "transcript_event_identities",
    "active": "session_transcript_active_events",
}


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
        self.live = []  # (id, text or None) of each event on the live branch.
        self._store = home.store({})
        self.is_sqlite = self._store.suffix == ".sqlite"
        # Releases before 2026.4.25 keep one clock, and no list of earlier ids.
        self._is_early = home.env["BOTCMDS_OPENCLAW_VERSION"].startswith("2026.3.")

    @property
    def file(self):
        return self._store.with_name(f"{self.session_id}.jsonl")

    def say(self, when, *texts, user=OWNER, reply="Noted.", tokens=None):
        """Each text is a message, and gets a reply. `tokens` is the prompt's reported size."""
        at, events = moment(when), []
        usage = {"usage": {"input": tokens, "output": 2}} if tokens else {}
        for text in texts:
            asked = {"role": "user", "content": text, "__openclaw": {"senderId": user}}
            events += [asked, {"role": "assistant", "content": [{"type": "text", "text": reply}], **usage}]
        self.append(at, *({"type": "message", "message": message} for message in events))
        started = self.entry.get("sessionStartedAt", at)
        self._save(
            updatedAt=at,
            sessionStartedAt=started,
            lastInteractionAt=at,
            systemSent=True,
            totalTokens=tokens or 9,
        )
        return self

    def compact(self, when, summary="They talked.", keep=0):
        """The last `keep` messages, replies included, stay as they were written."""
        self.append(moment(when), {"type": "compaction", "summary": summary, **self._keeping(keep)})
        self._save(compactionCount=self.entry.get("compactionCount", 0) + 1, totalTokens=9)
        return self

    def rewind(self, when, text):
        """Go back to just before the latest message with that text."""
        at, earlier = moment(when), self.session_id
        del self.live[max(index for index, (_, said) in enumerate(self.live) if said == text) :]
        if self.is_sqlite:
            self.session_id = str(uuid.uuid4())
            with self._database() as connection:
                window = (self.session_id, self.key, earlier, at, at)
                connection.execute("insert into session_windows values (?, ?, ?, null, ?, ?)", window)
                for table in TABLES.values():
                    for _, *row in connection.execute(
                        f"select * from {table} where session_id = ?", [earlier]
                    ).fetchall():
                        if table != TABLES["active"] or row[0] < len(self.live):
                            connection.execute(
                                f"insert into {table} values (?{', ?' * len(row)})", (self.session_id, *row)
                            )
            self.append(at, {"type": "leaf", "targetId": self.live[-1][0] if self.live else None})
            self._save(previousSessionId=earlier)
        return self

    def freeze(self):
        """Move the transcript to cold storage, which only the SQLite store has."""
        with self._database() as connection:
            connection.row_factory, records = sqlite3.Row, []
            for kind, table in TABLES.items():
                for row in map(
                    dict,
                    connection.execute(
                        f"delete from {table} where session_id = ? returning *", [self.session_id]
                    ),
                ):
                    if packed := row.pop("event_zstd", None):
                        row["event_json"] = zstandard.decompress(packed).decode()
                    records.append(json.dumps({"kind": kind, "row": row}) + "\n")
            data = zstandard.compress("".join(records).encode())
            path = self._store.parent.with_name("sessions") / "cold" / f"{sha256(data).hexdigest()}.jsonl.zst"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            connection.execute(
                "insert into session_transcript_cold_archives values (?, ?, null)",
                (self.session_id, path.name),
            )
        return path

    def reset(self, when, reason, keep=0):
        """On the SQLite store, the last `keep` messages are carried over, as 6 are at a timed reset."""
        at, family = moment(when), self.entry.get("usageFamilySessionIds", [self.session_id])
        self.entry = {}
        if self.is_sqlite:
            self.append(at, {"type": "reset", "reason": reason, **self._keeping(keep)})
        else:
            if self.file.exists():
                self.file.rename(f"{self.file}.reset.{stamp(at).replace(':', '-')}")
            self.session_id, self._seq, self.live = str(uuid.uuid4()), 0, []
            self.entry["usageFamilySessionIds"] = [*family, self.session_id]
        self._save(updatedAt=at, sessionStartedAt=at, systemSent=False, totalTokens=0)
        return self

    def append(self, at, *events):
        rows = []
        for event in [*([] if self._seq else [{"type": "session"}]), *events]:
            event_id, place = event.get("id") or uuid.uuid4().hex[-12:], None
            links = {"id": event_id, "parentId": self.live[-1][0] if self.live else None}
            if event["type"] not in ("session", "leaf"):
                place = len(self.live)
                self.live.append((event_id, event.get("message", {}).get("content")))
            text = json.dumps({"type": event["type"]} | links | event | {"timestamp": stamp(at)})
            rows.append((self._seq, event["type"], event_id, place, text))
            self._seq += 1
        if not self.is_sqlite:
            with self.file.open("ab") as file:
                file.writelines(f"{text}\n".encode() for *_, text in rows)
            return
        with self._database() as connection:
            window = (self.session_id, self.key, at, at)
            connection.execute(
                "insert or ignore into session_windows values (?, ?, null, null, ?, ?)", window
            )
            for seq, kind, event_id, place, text in rows:
                packed = zstandard.compress(text.encode()) if len(text) > 1024 else None
                event = (self.session_id, seq, None if packed else text, at, packed)
                connection.execute("insert into transcript_events values (?, ?, ?, ?, ?)", event)
                identity = (self.session_id, seq, kind, event_id)
                connection.execute("insert into transcript_event_identities values (?, ?, ?, ?)", identity)
                if place is not None:
                    active = (self.session_id, place, seq)
                    connection.execute(
                        "insert into session_transcript_active_events values (?, ?, ?, 1)", active
                    )

    def _keeping(self, count):
        messages = [event_id for event_id, said in self.live if said is not None]
        return {"firstKeptEntryId": messages[-count:][0]} if count else {}

    @contextmanager
    def _database(self):
        with closing(sqlite3.connect(self._store)) as connection, connection:
            connection.executescript(SCHEMA)
            yield connection

    def _save(self, **changes):
        self.entry |= {"sessionId": self.session_id, **self.fields, **changes}
        unknown = ("sessionStartedAt", "lastInteractionAt", "usageFamilySessionIds") if self._is_early else ()
        self.home.store(
            {self.key: {name: value for name, value in self.entry.items() if name not in unknown}}
        )
