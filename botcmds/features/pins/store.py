"""Pins as they were typed, in botcmds' database. The registry has the last word on which are forgotten."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import NamedTuple

from botcmds.base.chat import Chat
from botcmds.base.durations import DAY
from botcmds.features.pins.pin import Pin, Target
from botcmds.features.pins.registry import Registry
from botcmds.openclaw.locations import Locations
from botcmds.storage.database import Database

REMOVED_KEPT_FOR = 30 * DAY
MAX_REMOVED = 5000
_SELECT = f"select {', '.join(Pin._fields)} from pins"
_IN_CHAT = (
    "chat != '' and channel = ?1 and chat = ?2"
    " and (thread in ('', ?3, ?4) or thread_alias != '' and thread_alias in (?3, ?4))"
)


class Choice(NamedTuple):
    """Where an owner wants the pins of their DM, and who else got MEMORY.md when they said so."""

    target: Target
    readers: list[str]


class PinStore:
    """Make one for each piece of work: it reads the registry when it is made, and again at each change."""

    def __init__(self, db: Database, locations: Locations, now: int) -> None:
        self._db, self._locations, self._now = db, locations, now
        self.registry = Registry.read(locations)

    def find(self, pin_id: int) -> Pin | None:
        return next(iter(self._select("id = ?", pin_id)), None)

    def of_chat(self, chat: Chat) -> list[Pin]:
        """Its own and, in a thread, its group's."""
        return self._live(_IN_CHAT, chat.channel, chat.id, chat.thread, chat.thread_alias)

    def in_files(self) -> list[Pin]:
        return self._live("file != ''")

    def personal(self, agent: str) -> list[Pin]:
        return self._live("is_personal and agent = ?", agent)

    def pinned_chats(self, chat_id: str | None = None) -> list[Chat]:
        """Each place that has pins of its own. A DM's id is that of the person who pinned there."""
        sql = (
            "select distinct channel, chat, chat != user, thread, thread_alias from pins"
            " where chat != '' and removed_at is null and (?1 is null or chat = ?1)"
        )
        return [
            Chat(channel, chat, bool(is_group), thread or None, thread_alias=alias or None)
            for channel, chat, is_group, thread, alias in self._db.rows(sql, chat_id)
        ]

    def removed_by(self, person: str, now: int, chat: Chat | None) -> list[Pin]:
        """What that person can still bring back: in one chat, or anywhere."""
        if chat is None:
            return self._select("removed_at >= ? and removed_by = ?", now - REMOVED_KEPT_FOR, person)
        place = (chat.channel, chat.id, chat.thread, chat.thread_alias)
        where = f"{_IN_CHAT} and removed_at >= ?5 and removed_by = ?6"
        return self._select(where, *place, now - REMOVED_KEPT_FOR, person)

    def expiring(self) -> list[Pin]:
        """With those that have expired and are yet to be forgotten."""
        return self._select("expires_at is not null and removed_at is null")

    def next_id(self) -> int:
        """Call it inside `changing`, so that nobody else takes the same."""
        in_database: int = self._db.rows("select coalesce(max(id), 0) from pins")[0][0]
        return max(in_database, self.registry.newest) + 1

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Save to the database and the registry, or to neither. Never await inside it."""
        with self._db.transaction():
            self.registry = Registry.read(self._locations)
            before = deepcopy(self.registry)
            yield
            if self.registry != before:
                self.registry.write(self._locations)

    def save(self, pins: Iterable[Pin]) -> None:
        with self.changing():
            self.put(pins)

    def put(self, pins: Iterable[Pin]) -> None:
        """Inside `changing`."""
        for pin in pins:
            self._db["pins"].insert(pin._asdict(), replace=True)
            self.registry.note(pin)

    def discard(self, pin: Pin) -> None:
        """Take back a pin that was refused."""
        self._db["pins"].delete_where("id = ?", [pin.id])

    def catch_up(self) -> None:
        """Take over what was forgotten or undone without this database, and forget what has expired."""
        behind = []
        for pin in self._select("text != ''"):
            is_forgotten = self.registry.is_forgotten(pin.id, pin.day)
            if pin.is_live and self._has_expired(pin):
                behind.append(pin.forgotten(self._now))
            elif is_forgotten is not None and is_forgotten == pin.is_live and not self._has_expired(pin):
                behind.append(pin.forgotten(self._now) if is_forgotten else pin.revived())
            elif not self.registry.knows(pin):
                behind.append(pin)
        if behind:
            self.save(behind)

    def choice(self, person: str, agent: str) -> Choice | None:
        row = self._db.row("select * from pin_choices where (person, agent) = (?, ?)", person, agent)
        return Choice(Target(row["target"]), json.loads(row["readers"])) if row else None

    def keep_choice(self, person: str, agent: str, choice: Choice) -> None:
        self._db["pin_choices"].upsert({"person": person, "agent": agent, **choice._asdict()})

    def leave_notice(self, agent: str, pins: list[Pin]) -> None:
        """The owner is yet to hear that these were put back."""
        ids = sorted({pin.id for pin in [*self.take_notice(agent), *pins]})
        self._db["pin_notices"].upsert({"agent": agent, "pin_ids": ids})

    def take_notice(self, agent: str) -> list[Pin]:
        if self._db.row("select 1 from pin_notices where agent = ?", agent) is None:
            return []
        taken = self._db.row("delete from pin_notices where agent = ? returning pin_ids", agent)
        return self._live("id in (select value from json_each(?))", taken[0]) if taken else []

    def _select(self, where: str, *parameters: object) -> list[Pin]:
        return sorted(map(Pin._make, self._db.rows(f"{_SELECT} where {where}", *parameters)))

    def _live(self, where: str, *parameters: object) -> list[Pin]:
        pins = self._select(f"{where} and removed_at is null", *parameters)
        return [
            pin for pin in pins if not (self.registry.is_forgotten(pin.id, pin.day) or self._has_expired(pin))
        ]

    def _has_expired(self, pin: Pin) -> bool:
        return pin.expires_at is not None and pin.expires_at <= self._now


def prune(db: Database, now: int) -> None:
    """Erase the text of pins that can no longer be brought back. Their ids stay taken."""
    excess = "select id from pins where removed_at is not null order by removed_at desc limit -1 offset ?"
    sql = f"select id from pins where text != '' and (removed_at < ? or id in ({excess}))"
    if ids := [row[0] for row in db.rows(sql, now - REMOVED_KEPT_FOR, MAX_REMOVED)]:
        where = "id in (select value from json_each(?))"
        db.rows(f"update pins set text = '', removed_by = '' where {where}", json.dumps(ids))
        # The write-ahead log still holds the pages as they were.
        db.rows("pragma wal_checkpoint(truncate)")
