"""Whom OpenClaw's own DM and group rules admit."""

import json
import re
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from botcmds.base.chat import Chat, Sender, Way
from botcmds.openclaw.channels.keys import room_config
from botcmds.openclaw.channels.routing import Inbound, Peer, find_route
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, account_config, accounts_of, default_account
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.readonly import read_only
from botcmds.openclaw.view import View

_PREFIXES = {"telegram": "telegram|tg", "discord": "discord|user|pk", "feishu": "feishu|lark|user|open_id|dm"}
_ONE_PREFIX = {"telegram": r"(?:telegram|tg):", "discord": r"(?:discord|user|pk):"}
_FEISHU_PERSON = r"(?:(?:feishu|lark):)*(?:(?:user|open_id|dm):)?"
_FEISHU_ROOM = r"(?:(?:feishu|lark):)*(?:(?:chat|group|channel):)?"
_ACCESS_GROUP = "accessGroup:"

Answer = bool | None
"""None where only the gateway can tell: an entry by name, a live look-up, or a channel unknown here."""


def bare_id(entry: object, channel: str) -> str:
    """Whom an entry may mean, read generously. OpenClaw takes fewer spellings when it grants a right."""
    text = re.sub(
        rf"^(?:(?:{_PREFIXES.get(channel, re.escape(channel))}):)+", "", str(entry).strip(), flags=re.I
    )
    return re.sub(r"^<@!?(\d+)>$", r"\1", text).lower()


def listed_id(entry: object, channel: str) -> str:
    """An entry without the one prefix, or the mention's brackets, that OpenClaw removes from it."""
    text = _without(_ONE_PREFIX.get(channel, ""), entry).lower()
    return re.sub(r"^<@!?(\d+)>$", r"\1", text) if channel == "discord" else text


def _without(prefix: str, entry: object) -> str:
    return re.sub(f"^{prefix}", "", str(entry).strip(), flags=re.I)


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
    if channel == "feishu":
        return bool(
            {"*", sender.id, *sender.aliases} & {_without(_FEISHU_PERSON, entry) for entry in entries}
        )
    return _matches(channel, entries, sender)


def _matches(channel: str, entries: list[Any], sender: Sender) -> Answer:
    ids = {listed_id(entry, channel) for entry in entries}
    if "*" in entries or sender.id in ids:
        return True
    return None if channel == "discord" and not all(map(str.isdecimal, ids)) else False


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
        except (OSError, ValueError):
            continue
    return entries


def account_rules(view: View, channel: str, name: str) -> dict[str, Any]:
    """An account's settings, less what it does not inherit and cannot override."""
    root, accounts = section(view.data, "channels", channel), accounts_of(view.data, channel)
    account, own = account_config(view.data, channel, name), accounts.get(name)
    if root.get("enabled") is False:
        account["enabled"] = False
    if channel == "telegram" and len(accounts) > 1 and not view.traits.accounts_share_group_rules:
        account["groups"] = (own or {}).get("groups", {group: {} for group in section(root, "groups")})
    if own is None or channel == "feishu":
        return account
    if not view.traits.accounts_inherit_policies:
        account["groupPolicy"] = own.get("groupPolicy")
        if channel == "telegram":
            account["dmPolicy"] = own.get("dmPolicy")
    if channel == "telegram" and view.traits.root_allowlists_hold:
        if len(accounts) == 1 and not own.get("groups"):
            account["groups"] = root.get("groups")
        if "*" in items(own, "allowFrom") and any(entry != "*" for entry in items(root, "allowFrom")):
            account["allowFrom"] = [entry for entry in own["allowFrom"] if entry != "*"] or root["allowFrom"]
    return account


def dm_allowlist(account: dict[str, Any]) -> list[Any]:
    """Even an empty list hides the one under the older key."""
    return items(account, "allowFrom") if "allowFrom" in account else items(account, "dm", "allowFrom")


def _dm_rules(account: dict[str, Any]) -> tuple[str, list[Any]]:
    policy = account.get("dmPolicy") or dig(account, "dm", "policy") or "pairing"
    is_off = dig(account, "dm", "enabled") is False
    return "disabled" if is_off else policy, dm_allowlist(account)


def dm_people(view: View, channel: str, account: str) -> set[str]:
    """Everyone on the channel's DM allowlist or, while pairing counts, its pairing list. `*` is included."""
    policy, allowed = _dm_rules(account_rules(view, channel, account))
    entries = _expanded(view.data, channel, allowed)
    if policy == "pairing":
        entries += paired(view, channel, account)
    return {bare_id(entry, channel) for entry in entries}


def _room_rules(view: View, account: dict[str, Any], chat: Chat) -> tuple[dict[str, Any], dict[str, Any]]:
    if chat.channel == "feishu":
        groups = {name.lower(): block for name, block in section(account, "groups").items()}
        return room_config({"groups": groups}, replace(chat, id=chat.id.lower()))
    room, topic = room_config(account, chat)
    return room, topic if view.traits.wildcard_topics else section(room, "topics", chat.thread or "")


def admits(view: View, chat: Chat, sender: Sender) -> Answer:
    if chat.channel not in _PREFIXES:
        return None
    account = account_rules(view, chat.channel, chat.account)
    room, topic = _room_rules(view, account, chat)
    if any(block.get("enabled") is False for block in (account, room, topic)):
        return False
    if not chat.is_group:
        policy, allowed = _dm_rules({**account, **room, **topic})
        if policy == "disabled" or (room.get("requireTopic") is True and not chat.thread):
            return False
        answer = _allows(view.data, chat.channel, allowed, sender)
        if not answer and policy == "pairing" and "allowFrom" not in {**room, **topic}:
            return names(paired(view, chat.channel, chat.account), chat.channel, sender) or answer
        return answer
    # Telegram's and Discord's own default, an allowlist, comes before `channels.defaults.groupPolicy`.
    check = {"telegram": _telegram_group, "discord": _discord_group, "feishu": _feishu_group}[chat.channel]
    return check(view, account, chat, sender)


def _telegram_group(view: View, account: dict[str, Any], chat: Chat, sender: Sender) -> Answer:
    room, topic = _room_rules(view, account, chat)
    own, groups = {**room, **topic}, section(account, "groups")
    # The account's policy decides which groups count. A group's own only decides who may talk in it.
    shared = account.get("groupPolicy")
    policy = own.get("groupPolicy", shared)
    needs_entry = groups or (shared != "open" and view.traits.listed_groups_only)
    if "disabled" in (shared, policy) or (needs_entry and chat.id not in groups and "*" not in groups):
        return False
    if "allowFrom" in own:
        answer = _allows(view.data, "telegram", items(own, "allowFrom"), sender)
    elif policy == "open":
        answer = True
    else:
        senders = items(account, "groupAllowFrom" if "groupAllowFrom" in account else "allowFrom")
        answer = _allows(view.data, "telegram", senders, sender) if senders else chat.id in groups
    # A second account stays out of groups until it is bound, which a chat command can also do.
    return None if answer and not _has_agent(view, chat, topic) else answer


def _has_agent(view: View, chat: Chat, topic: dict[str, Any]) -> bool:
    traits = view.traits
    first = default_account(view.data, "telegram") if traits.strict_routing else DEFAULT_ACCOUNT
    if chat.account == first or (topic.get("agentId") and traits.strict_routing):
        return True
    group = Peer("group", chat.id)
    peers = (Peer("group", f"{chat.id}:topic:{chat.thread}"), group) if chat.thread else (group, None)
    return find_route(traits, view.data, Inbound("telegram", chat.account, *peers)).is_bound


def _discord_group(view: View, account: dict[str, Any], chat: Chat, sender: Sender) -> Answer:
    def pick(blocks: dict[str, Any], name: str | None) -> dict[str, Any] | None:
        # An entry by name, which may be this one's, comes before the wildcard.
        keys = (name,) if has_names(blocks) else (name, "*")
        return next((section(blocks, key) for key in keys if key in blocks and key), None)

    def has_names(blocks: dict[str, Any]) -> bool:
        return any(key != "*" and not key.isdecimal() for key in blocks)

    def refusal(blocks: dict[str, Any]) -> Answer:
        return None if has_names(blocks) else False

    guilds = section(account, "guilds")
    if account.get("groupPolicy") == "disabled":
        return False
    if chat.guild is None:
        return None
    if (guild := pick(guilds, chat.guild)) is None:
        return refusal(guilds) if guilds else account.get("groupPolicy") == "open"
    channels = section(guild, "channels")
    channel = pick(channels, chat.thread if chat.thread in channels else chat.id) if channels else {}
    if channel is None:
        return refusal(channels)
    if channel.get("enabled") is False or channel.get("allow") is False:
        return False
    users, roles = (items({**guild, **channel}, key) for key in ("users", "roles"))
    held = {"*", *sender.role_ids}
    if not (users or roles) or any(str(role).removeprefix("role:") in held for role in roles):
        return True
    answer = _matches("discord", users, sender)
    # The gateway does not tell the bridge a sender's roles.
    return None if not answer and roles and chat.way is Way.BRIDGE else answer


def _feishu_group(view: View, account: dict[str, Any], chat: Chat, sender: Sender) -> Answer:
    rooms = {_without(_FEISHU_ROOM, entry) for entry in items(account, "groupAllowFrom")}
    has_entry = chat.id.lower() in map(str.lower, section(account, "groups"))
    is_listed = bool(rooms & {"*", chat.id}) or (has_entry and view.traits.feishu_groups_admit)
    policy = account.get("groupPolicy") or dig(view.data, "channels", "defaults", "groupPolicy")
    if policy == "disabled" or (policy == "allowlist" and not is_listed):
        return False
    room, _ = _room_rules(view, account, chat)
    senders = items(room, "allowFrom") or items(account, "groupSenderAllowFrom")
    if senders and not _allows(view.data, "feishu", senders, sender):
        return False
    # The newer plugin's schema and its manifest disagree on the default.
    return True if is_listed or account.get("groupPolicy") else None
