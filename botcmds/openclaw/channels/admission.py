"""Whom OpenClaw's own DM and group rules admit."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from botcmds.base.chat import Chat, Sender
from botcmds.openclaw.channels import CHANNELS, channel_named
from botcmds.openclaw.channels.generic import Answer
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT
from botcmds.openclaw.config.load import dig, items
from botcmds.openclaw.readonly import read_only
from botcmds.openclaw.view import View


def names(entries: Iterable[object], channel: str, sender: Sender) -> bool:
    """Whether the entries name this person. A wildcard names nobody."""
    own = {name.lower() for name in (sender.id, *sender.aliases) if name}
    return any(channel_named(channel).bare_id(entry) in own for entry in entries)


def paired(view: View, channel: str, account: str) -> list[str]:
    """Who was approved by pairing. An unreadable list approves nobody."""
    if view.traits.sqlite_pairing or view.locations.state_database.exists():
        sql = "select entry from channel_pairing_allow_entries where channel_key = ? and account_id = ?"
        try:
            with read_only(view.locations.state_database) as connection:
                entries = [row[0] for row in connection.execute(sql, (channel, account))]
        except sqlite3.Error:
            entries = []
        if entries or view.traits.sqlite_pairing:
            return entries
    stems = [f"{channel}-{account}", *([channel] if account == DEFAULT_ACCOUNT else [])]
    entries = []
    for stem in stems:
        try:
            text = (view.locations.state / "credentials" / f"{stem}-allowFrom.json").read_bytes()
            entries += map(str, items(json.loads(text), "allowFrom"))
        except (OSError, ValueError, RecursionError):
            continue
    return entries


def dm_allowlist(account: dict[str, Any]) -> list[Any]:
    """Even an empty list hides the one under the older key."""
    return items(account, "allowFrom") if "allowFrom" in account else items(account, "dm", "allowFrom")


def _dm_rules(account: dict[str, Any]) -> tuple[str, list[Any]]:
    policy = account.get("dmPolicy") or dig(account, "dm", "policy") or "pairing"
    is_off = dig(account, "dm", "enabled") is False
    return "disabled" if is_off else policy, dm_allowlist(account)


def dm_people(view: View, channel: str, account: str) -> set[str]:
    """Everyone on the channel's DM allowlist or, while pairing counts, its pairing list. `*` is included."""
    rules = channel_named(channel)
    policy, allowed = _dm_rules(rules.account_rules(view, account))
    entries = rules.expanded(view.data, allowed)
    if policy == "pairing":
        entries += paired(view, channel, account)
    return set(map(rules.bare_id, entries))


def admits(view: View, chat: Chat, sender: Sender) -> Answer:
    if (rules := CHANNELS.get(chat.channel)) is None:
        return None
    account = rules.account_rules(view, chat.account)
    room, topic = rules.room_rules(view, account, chat)
    if any(block.get("enabled") is False for block in (account, room, topic)):
        return False
    if not chat.is_group:
        policy, allowed = _dm_rules({**account, **room, **topic})
        if policy == "disabled" or (room.get("requireTopic") is True and not chat.thread):
            return False
        answer = rules.allows(view.data, allowed, sender)
        if not answer and policy == "pairing" and "allowFrom" not in {**room, **topic}:
            return names(paired(view, chat.channel, chat.account), chat.channel, sender) or answer
        return answer
    return rules.admits_to_group(view, account, chat, sender)
