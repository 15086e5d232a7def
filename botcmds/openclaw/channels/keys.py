"""What each channel adds to routing: a chat's possible session keys, and its reset type. Pure."""

import re
from dataclasses import dataclass, replace
from typing import Any

from botcmds.base.chat import Chat, ChatType, Sender
from botcmds.openclaw.channels.routing import (
    Inbound,
    Peer,
    Route,
    find_route,
    known_agent,
    main_key,
    session_key,
)
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, account_config, default_account
from botcmds.openclaw.config.load import section
from botcmds.openclaw.releases import ERAS, ReleaseTraits

GLOBAL_KEY = "global"
_ROOM = re.compile(
    r"agent:[^:]+:(?P<channel>[^:]+):(?:group|channel):(?P<id>.+?)"
    r"(?::(?:topic|direct-topic|thread):(?P<thread>[^:]+))?(?::sender:[^:]+)?$"
)
_CHANNEL_KINDS = {"discord": "channel", "slack": "channel"}


@dataclass(frozen=True)
class Derivation:
    agent: str
    keys: tuple[str, ...]
    """The likeliest first. The config cannot settle everything, so the store has the last word."""
    type: ChatType
    needs_sender: bool
    """Whether who is asking can change the key."""


def agent_of(key: str) -> str | None:
    match = re.match(r"agent:([^:]+):", key)
    return match[1] if match else None


def is_personal(key: str) -> bool:
    """Whether this is the key of one person's DM."""
    return re.match(r"agent:[^:]+:(?:[^:]+:){0,2}(?:direct|dm):", key) is not None and not is_room(key)


def is_room(key: str) -> bool:
    """Whether this is the key of a group, a channel or one of their threads."""
    return _ROOM.match(key) is not None


def room_of(key: str) -> Chat | None:
    """The group or thread that a key belongs to. A Discord thread passes for a channel."""
    match = _ROOM.match(key)
    return Chat(match["channel"], match["id"], True, match["thread"]) if match else None


def room_config(account: dict[str, Any], chat: Chat) -> tuple[dict[str, Any], dict[str, Any]]:
    """The blocks of a Telegram or Feishu chat and of its topic, each falling back on `*`."""
    rooms = section(account, "groups" if chat.is_group else "direct")
    room = section(rooms, chat.id if chat.id in rooms else "*")
    topic = {**section(room, "topics", "*"), **section(room, "topics", chat.thread)} if chat.thread else {}
    return room, topic


def derive(traits: ReleaseTraits, config: dict[str, Any], chat: Chat, sender: Sender) -> Derivation:
    kind = _CHANNEL_KINDS.get(chat.channel, "group") if chat.is_group else "direct"
    inbound = Inbound(chat.channel, chat.account, Peer(kind, chat.id), None, chat.guild, sender.role_ids)
    chat_type, needs_sender = chat.type, not chat.is_group
    if chat.channel == "telegram":
        route, keys = _telegram(traits, config, chat, inbound)
    else:
        peers = [chat.id]
        if chat.channel == "feishu":
            peers, chat_type, needs_sender = _feishu(config, chat, sender)
        elif chat.channel == "discord" and chat.thread:
            peers = [chat.thread]
        inbounds = [_within(inbound, peer) for peer in peers]
        route = find_route(traits, config, inbounds[0])
        keys = [session_key(traits, route, each) for each in inbounds]
        if chat.thread and chat.channel not in ("feishu", "discord"):
            keys = [f"{keys[0]}:thread:{chat.thread}".lower()]
    if keys[0] == main_key(traits, route):
        # Releases differ in when they apply `mainKey` and `scope`.
        renamed = main_key(ERAS[-1], route)
        keys.append(renamed)
        if route.scopes.get("scope") == "global":
            keys.insert(0 if traits.strict_routing else len(keys), GLOBAL_KEY)
    return Derivation(route.agent, tuple(dict.fromkeys(keys)), chat_type, needs_sender)


def _within(inbound: Inbound, peer: str) -> Inbound:
    if peer == inbound.peer.id:
        return inbound
    return replace(inbound, peer=Peer(inbound.peer.kind, peer), parent=inbound.peer)


def _telegram(
    traits: ReleaseTraits, config: dict[str, Any], chat: Chat, inbound: Inbound
) -> tuple[Route, list[str]]:
    peers = [chat.id]
    if chat.is_group and chat.thread:
        peers = [f"{chat.id}:topic:{chat.thread}", f"{chat.id}:direct-topic:{chat.thread}"]
    route = find_route(traits, config, _within(inbound, peers[0]))
    _, topic = room_config(account_config(config, "telegram", chat.account), chat)
    if wanted := topic.get("agentId"):
        # A strict release takes a topic's agent at its word, listed or not.
        route = replace(
            route, agent=known_agent(traits, {} if traits.strict_routing else config, wanted), is_bound=True
        )
    exempt = default_account(config, "telegram") if traits.strict_routing else DEFAULT_ACCOUNT
    if not chat.is_group and not route.is_bound and chat.account != exempt:
        route = replace(route, scopes={**route.scopes, "dmScope": "per-account-channel-peer"})
    keys = [session_key(traits, route, _within(inbound, peer)) for peer in peers]
    if chat.thread and not chat.is_group:
        keys = [f"{keys[0]}:thread:{chat.id}:{chat.thread}", f"{keys[0]}:thread:{chat.thread}"]
    return route, keys


def _feishu(config: dict[str, Any], chat: Chat, sender: Sender) -> tuple[list[str], ChatType, bool]:
    if not chat.is_group:
        return [chat.id], ChatType.DIRECT, True
    account = account_config(config, "feishu", chat.account)
    settings = {**account, **room_config(account, chat)[0]}
    legacy = "group_topic" if settings.get("topicSessionMode") == "enabled" else "group"
    scope = str(settings.get("groupSessionScope", legacy))
    suffix = f":sender:{sender.id}" if scope.endswith("_sender") else ""
    if chat.thread and "_topic" in scope:
        topics = filter(None, (chat.thread, chat.thread_alias))
        return [f"{chat.id}:topic:{topic}{suffix}" for topic in topics], ChatType.THREAD, bool(suffix)
    return [chat.id + suffix], ChatType.GROUP, bool(suffix)
