"""Whom OpenClaw's own DM and group rules admit, and whom its config names as owners."""

import json
import re
import sqlite3
from collections.abc import Iterable
from typing import Any

from botcmds.chat import Chat, Sender
from botcmds.openclaw.accounts import DEFAULT_ACCOUNT, account_config
from botcmds.openclaw.config import dig, items, section
from botcmds.openclaw.database import read_only
from botcmds.openclaw.keys import room_config
from botcmds.openclaw.view import View

_PREFIXES = {"telegram": "telegram|tg", "discord": "discord|user|pk", "feishu": "feishu|lark|user|open_id|dm"}
_ACCESS_GROUP = "accessGroup:"

Answer = bool | None
"""None where only the gateway can tell: an entry by name, a live look-up, or a channel unknown here."""


def bare_id(entry: object, channel: str) -> str:
    text = re.sub(
        rf"^(?:(?:{_PREFIXES.get(channel, re.escape(channel))}):)+", "", str(entry).strip(), flags=re.I
    )
    return re.sub(r"^<@!?(\d+)>$", r"\1", text).lower()


def names(entries: Iterable[object], channel: str, sender: Sender) -> bool:
    """Whether the entries name this person. A wildcard names nobody."""
    own = {name.lower() for name in (sender.id, *sender.aliases) if name}
    return any(bare_id(entry, channel) in own for entry in entries)


def _expanded(config: dict[str, Any], channel: str, entries: list[Any]) -> list[Any]:
    expanded = []
    for entry in entries:
        group = section(config, "accessGroups", str(entry).removeprefix(_ACCESS_GROUP))
        if str(entry).startswith(_ACCESS_GROUP) and group.get("type") == "message.senders":
            expanded += [*items(group, "members", channel), *items(group, "members", "*")]
        else:
            expanded.append(entry)
    return expanded


def _allows(config: dict[str, Any], channel: str, entries: list[Any], sender: Sender) -> Answer:
    entries = _expanded(config, channel, entries)
    if "*" in entries or names(entries, channel, sender):
        return True
    by_name = channel == "discord" and any(not bare_id(entry, channel).isdecimal() for entry in entries)
    return None if by_name else False


def paired(view: View, channel: str, account: str) -> list[str]:
    """Who was approved by pairing. An unreadable list approves nobody."""
    if view.rules.sqlite_store or view.locations.state_database.exists():
        sql = "select entry from channel_pairing_allow_entries where channel_key = ? and account_id = ?"
        try:
            with read_only(view.locations.state_database) as connection:
                entries = [row[0] for row in connection.execute(sql, (channel, account))]
        except sqlite3.Error:
            entries = []
        if entries or view.rules.sqlite_store:
            return entries
    stems = [f"{channel}-{account}", *([channel] if account == DEFAULT_ACCOUNT else [])]
    entries = []
    for stem in stems:
        try:
            text = (view.locations.state / "credentials" / f"{stem}-allowFrom.json").read_bytes()
            entries += map(str, items(json.loads(text), "allowFrom"))
        except (OSError, ValueError):
            continue
    return entries


def _dm_rules(account: dict[str, Any]) -> tuple[str, list[Any]]:
    policy = account.get("dmPolicy") or dig(account, "dm", "policy") or "pairing"
    is_off = dig(account, "dm", "enabled") is False
    return "disabled" if is_off else policy, items(account, "allowFrom") or items(account, "dm", "allowFrom")


def dm_people(view: View, channel: str, account: str) -> set[str]:
    """Everyone on the channel's DM allowlist or pairing list, `*` included."""
    _, allowed = _dm_rules(account_config(view.data, channel, account))
    entries = [*_expanded(view.data, channel, allowed), *paired(view, channel, account)]
    return {bare_id(entry, channel) for entry in entries}


def admits(view: View, chat: Chat, sender: Sender) -> Answer:
    if chat.channel not in _PREFIXES:
        return None
    config, account = view.data, account_config(view.data, chat.channel, chat.account)
    room, topic = room_config(account, chat)
    if any(block.get("enabled") is False for block in (account, room, topic)):
        return False
    if not chat.is_group:
        policy, allowed = _dm_rules({**account, **room, **topic})
        if policy == "disabled":
            return False
        answer = _allows(config, chat.channel, allowed, sender)
        if not answer and policy == "pairing":
            return names(paired(view, chat.channel, chat.account), chat.channel, sender) or answer
        return answer
    account.setdefault("groupPolicy", dig(config, "channels", "defaults", "groupPolicy") or "allowlist")
    check = {"telegram": _telegram_group, "discord": _discord_group, "feishu": _feishu_group}[chat.channel]
    return check(config, account, chat, sender)


def _telegram_group(config: dict[str, Any], account: dict[str, Any], chat: Chat, sender: Sender) -> Answer:
    room, topic = room_config(account, chat)
    own, groups = {**room, **topic}, section(account, "groups")
    policy = own.get("groupPolicy", account["groupPolicy"])
    if policy == "disabled" or (groups and chat.id not in groups and "*" not in groups):
        return False
    if "allowFrom" in own:
        return _allows(config, "telegram", items(own, "allowFrom"), sender)
    if policy == "open":
        return True
    senders = items(account, "groupAllowFrom") or items(account, "allowFrom")
    return _allows(config, "telegram", senders, sender) if senders else chat.id in groups


def _discord_group(config: dict[str, Any], account: dict[str, Any], chat: Chat, sender: Sender) -> Answer:
    def pick(blocks: dict[str, Any], name: str | None) -> dict[str, Any] | None:
        return next((section(blocks, key) for key in (name, "*") if key in blocks and key), None)

    def refusal(blocks: dict[str, Any]) -> Answer:
        return None if any(not key.isdecimal() for key in blocks) else False

    guilds = section(account, "guilds")
    if account["groupPolicy"] == "disabled":
        return False
    if chat.guild is None:
        return None
    if (guild := pick(guilds, chat.guild)) is None:
        return refusal(guilds) if guilds else account["groupPolicy"] == "open"
    channels = section(guild, "channels")
    channel = pick(channels, chat.thread if chat.thread in channels else chat.id) if channels else {}
    if channel is None:
        return refusal(channels)
    if channel.get("enabled") is False or channel.get("allow") is False:
        return False
    users, roles = (items({**guild, **channel}, key) for key in ("users", "roles"))
    if not (users or roles) or any(
        str(role).strip("<@&>").removeprefix("role:") in sender.role_ids for role in roles
    ):
        return True
    return _allows(config, "discord", users, sender)


def _feishu_group(config: dict[str, Any], account: dict[str, Any], chat: Chat, sender: Sender) -> Answer:
    rooms = {
        re.sub(r"^(?:chat|group):", "", bare_id(entry, "feishu"))
        for entry in items(account, "groupAllowFrom")
    }
    is_listed = chat.id in section(account, "groups") or bool(rooms & {"*", chat.id.lower()})
    if account["groupPolicy"] == "disabled" or (account["groupPolicy"] == "allowlist" and not is_listed):
        return False
    senders = items(room_config(account, chat)[0], "allowFrom") or items(account, "groupSenderAllowFrom")
    return _allows(config, "feishu", senders, sender) if senders else True
