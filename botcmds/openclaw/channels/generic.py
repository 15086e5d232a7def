"""The rules of a channel that botcmds knows nothing particular about. The other channels override them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from botcmds.base.chat import Chat, ChatType, Request, Sender
from botcmds.openclaw.channels.keys import GLOBAL_KEY, THREAD_MARK, is_room
from botcmds.openclaw.channels.routing import Inbound, Peer, Route, find_route, main_key, session_key
from botcmds.openclaw.config.accounts import (
    DEFAULT_ACCOUNT,
    account_config,
    accounts_of,
    has_plain_default,
    normal_id,
)
from botcmds.openclaw.config.load import KeyPath, items, section
from botcmds.openclaw.releases import ERAS, ReleaseTraits

Block = dict[str, Any]
"""OpenClaw's config, or a part of it."""
Answer = bool | None
"""None where only the gateway can tell: an entry by name, a live look-up, or a channel unknown here."""
Message = Mapping[str, Any]
"""What the bridge's plugin saw of a message."""
Place = tuple[str | None, str]
"""The room, or None for a DM, and the thread."""

_ACCESS_GROUP = "accessGroup:"
_KIND = re.compile(r"(?:(?:group|channel|chat|room|conversation|user|slash|dm|direct|c2c):)*", re.IGNORECASE)


class Setup(Protocol):
    """The part of a View that the rules read."""

    @property
    def data(self) -> Block: ...

    @property
    def traits(self) -> ReleaseTraits: ...


@dataclass(frozen=True)
class Derivation:
    agent: str
    keys: tuple[str, ...]
    """The likeliest first. The config cannot settle everything, so the store has the last word."""
    type: ChatType
    needs_sender: bool
    """Whether who is asking can change the key."""


class SecretFile(NamedTuple):
    path: object


class Credentials(NamedTuple):
    """An account's credentials as the config writes them, with references unresolved."""

    secrets: list[object]
    """The first that can be read counts."""
    api_root: object = ""
    app_id: object = None


class Channel:
    nicknames: tuple[str, ...] = ()
    """What people also write for it. OpenClaw's reset rules take none of them."""
    aliases: tuple[str, ...] = ()
    """The nicknames that OpenClaw does take for it, before an owner's id."""
    local_names: tuple[str, ...] = ()
    id_name = "id"
    """What the platform calls a person's id."""
    id_prefixes: tuple[str, ...] = ()
    """What an allowlist may write before a person's id, besides the channel's name."""
    calls_threads_topics = False
    general_topic: str | None = None
    """The topic that stands for its whole group."""
    thread_key_hides_parent = False
    """A thread is keyed like a channel of its own, so only the platform can name its parent."""
    quotes_are_replies = True
    """Whether the quote that OpenClaw offers is the message that was replied to."""
    typed_session_arrives = True
    """Whether `/session`, typed in a DM, reaches the bridge."""
    groups_take_latin_commands = False
    """Whether a group that needs a mention takes a command without one only under a registered name."""
    pressed_session_is_safe = True
    """Whether a button may spell `/session`."""
    holds_messages = False
    """Whether its plugin hands a chat's messages on one at a time, so that the queue mode does nothing."""
    own_policies: tuple[str, ...] = ("groupPolicy",)
    """What an account does not inherit from its channel, on older releases."""

    def __init__(self, name: str) -> None:
        self.name = name

    # Session keys

    def derive(self, traits: ReleaseTraits, config: Block, chat: Chat, sender: Sender) -> Derivation:
        inbound = Inbound(self.name, chat.account, self.peer_of(chat), None, chat.guild, sender.role_ids)
        route, keys = self.route_and_keys(traits, config, chat, sender, inbound)
        if keys[0] == main_key(traits, route):
            # Releases differ in when they apply `mainKey` and `scope`.
            renamed = main_key(ERAS[-1], route)
            keys.append(renamed)
            if route.scopes.get("scope") == "global":
                keys.insert(0 if traits.strict_routing else len(keys), GLOBAL_KEY)
        return Derivation(route.agent, tuple(dict.fromkeys(keys)), *self.scope_of(config, chat))

    def peer_of(self, chat: Chat) -> Peer:
        room_kind = "channel" if self.name == "slack" else "group"
        return Peer(room_kind if chat.is_group else "direct", chat.id)

    def route_and_keys(
        self, traits: ReleaseTraits, config: Block, chat: Chat, sender: Sender, inbound: Inbound
    ) -> tuple[Route, list[str]]:
        route, keys = route_peers(traits, config, inbound, [chat.id])
        return route, [f"{keys[0]}{THREAD_MARK}{chat.thread}".lower()] if chat.thread else keys

    def may_be_one_topic(self, one: str, other: str) -> bool:
        """Whether OpenClaw might have keyed one topic by both of these ids."""
        return False

    def scope_of(self, config: Block, chat: Chat) -> tuple[ChatType, bool]:
        """The type that reset rules see, and whether who is asking can change the key."""
        return chat.type, not chat.is_group

    def splits_topics(self, config: Block, chat: Chat) -> bool:
        """Whether each topic of this group is a conversation of its own."""
        return self.scope_of(config, replace(chat, is_group=True, thread="topic"))[0] is ChatType.THREAD

    def uses_thread_rule(self, config: Block, group: Chat | None = None) -> bool:
        """Whether topics follow the reset rule for threads: in that group or, with none, in any."""
        return True

    def topic_setting(self, config: Block, chat: Chat, *, separate: bool) -> tuple[KeyPath, object] | None:
        """What gives each topic of this group its own conversation, or all one. None if nothing does."""
        return None

    def skip_labels(self, chat: Chat, chat_type: ChatType, key: str) -> set[str]:
        """The names by which a release's `skipped_in` may mean this conversation."""
        return {self.name}

    def stop_words(self, traits: ReleaseTraits, config: Block) -> tuple[str, ...]:
        """Some that end a run at once, when sent as a whole message."""
        return "stop", "停止"

    # Accounts

    def default_account(self, config: Block) -> str:
        accounts = accounts_of(config, self.name)
        if (
            chosen := normal_id(section(config, "channels", self.name).get("defaultAccount"), "")
        ) in accounts:
            return chosen
        return DEFAULT_ACCOUNT if has_plain_default(config, self.name) else min(accounts)

    def credentials(self, config: Block, account: str, env: Mapping[str, str]) -> Credentials | None:
        return None

    def account_rules(self, view: Setup, name: str) -> Block:
        """An account's settings, less what it does not inherit and cannot override."""
        account = account_config(view.data, self.name, name)
        if section(view.data, "channels", self.name).get("enabled") is False:
            account["enabled"] = False
        if not view.traits.accounts_inherit_policies and name in (own := accounts_of(view.data, self.name)):
            account |= {key: own[name].get(key) for key in self.own_policies}
        return account

    # Admission

    def bare_id(self, entry: object) -> str:
        """Whom an entry may mean, read generously. OpenClaw takes fewer spellings when it grants a right."""
        prefixes = "|".join(map(re.escape, (self.name, *self.id_prefixes)))
        return without_mention(without_prefix(rf"(?:(?:{prefixes})\s*:\s*)+", entry)).lower()

    def listed_id(self, entry: object) -> str:
        """An entry without what OpenClaw removes from it."""
        return str(entry).strip().lower()

    def expanded(self, config: Block, entries: list[Any]) -> list[Any]:
        """An allowlist with the members of its access groups."""
        expanded = []
        for entry in entries:
            group = section(config, "accessGroups", str(entry).removeprefix(_ACCESS_GROUP))
            if str(entry).startswith(_ACCESS_GROUP) and group.get("type") == "message.senders":
                expanded += [*items(group, "members", self.name), *items(group, "members", "*")]
            else:
                expanded.append(entry)
        return expanded

    def allows(self, config: Block, entries: list[Any], sender: Sender) -> Answer:
        return self.matches(self.expanded(config, entries), sender)

    def matches(self, entries: list[Any], sender: Sender) -> Answer:
        return "*" in entries or sender.id in map(self.listed_id, entries)

    def room_rules(self, view: Setup, account: Block, chat: Chat) -> tuple[Block, Block]:
        """The blocks of a chat and of its topic, as admission reads them."""
        room, topic = room_config(account, chat)
        return room, topic if view.traits.wildcard_topics else section(room, "topics", chat.thread or "")

    def admits_to_group(self, view: Setup, account: Block, chat: Chat, sender: Sender) -> Answer:
        return None

    # The bridge

    def place_of(self, message: Message) -> Place:
        """A DM has to be recognised, and all else is a room: a group must not see what only the owner may."""
        origin, thread = address_of(message, "from"), field_of(message, "threadId")
        is_marked = origin.startswith(("group:", "channel:", "room:"))
        is_from_sender = (
            without_kind(origin) == field_of(message, "senderId") or message["channel"] == "webchat"
        )
        is_group = message.get("isGroup", not is_from_sender)
        if not (is_group or is_marked or is_room(field_of(message, "sessionKey"))):
            return None, thread
        # Some channels name the room as the origin, others as the destination.
        room = address_of(message, "to", "conversationId") if is_from_sender or not origin else origin
        return without_kind(room), thread

    def with_details(self, request: Request, state_database: Path) -> Request:
        """Add what OpenClaw has stored about a command, and its hook leaves out."""
        return request

    def passes_presses(self, account: Block, chat: Chat) -> bool:
        """Whether OpenClaw hands on the press of a button in this chat."""
        return True

    def may_get_new_id(self, chat_id: str) -> bool:
        return False

    def may_be_new_id(self, chat_id: str) -> bool:
        """Whether this may be a group that had another id before."""
        return False


def route_peers(
    traits: ReleaseTraits, config: Block, inbound: Inbound, peers: list[str]
) -> tuple[Route, list[str]]:
    """The route of the first peer, and each peer's key on it."""
    route = find_route(traits, config, within(inbound, peers[0]))
    return route, [session_key(traits, route, within(inbound, peer)) for peer in peers]


def within(inbound: Inbound, peer: str) -> Inbound:
    if peer == inbound.peer.id:
        return inbound
    return replace(inbound, peer=Peer(inbound.peer.kind, peer), parent=inbound.peer)


def room_config(account: Block, chat: Chat) -> tuple[Block, Block]:
    """The blocks of a chat and of its topic, each falling back on `*`."""
    rooms = section(account, "groups" if chat.is_group else "direct")
    room = section(rooms, chat.id if chat.id in rooms else "*")
    topic = {**section(room, "topics", "*"), **section(room, "topics", chat.thread)} if chat.thread else {}
    return room, topic


def without_prefix(prefix: str, entry: object) -> str:
    return re.sub(f"^{prefix}", "", str(entry).strip(), flags=re.I)


def without_mention(entry: str) -> str:
    return re.sub(r"^<@!?(\d+)>$", r"\1", entry)


def without_kind(address: str) -> str:
    return _KIND.sub("", address, count=1)


def field_of(message: Message, *names: str) -> str:
    return next((str(message[name]) for name in names if message.get(name)), "")


def address_of(message: Message, *names: str) -> str:
    return field_of(message, *names).removeprefix(f"{message['channel']}:")
