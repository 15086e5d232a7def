"""OpenClaw's rules on Feishu and Lark."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from botcmds.base.chat import Chat, ChatType, Sender
from botcmds.openclaw.channels import feishu_lark as lark
from botcmds.openclaw.channels.generic import (
    Answer,
    Block,
    Channel,
    Credentials,
    Message,
    Place,
    Setup,
    address_of,
    field_of,
    room_config,
    route_peers,
    without_kind,
    without_prefix,
)
from botcmds.openclaw.channels.keys import THREAD_MARK, room_of, topic_peer
from botcmds.openclaw.channels.routing import Inbound, Route
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, account_config, account_path, accounts_of
from botcmds.openclaw.config.load import KeyPath, dig, items, section
from botcmds.openclaw.releases import ReleaseTraits

_PERSON = r"(?:(?:feishu|lark):)*(?:(?:user|open_id|dm):)?"
_ROOM = r"(?:(?:feishu|lark):)*(?:(?:chat|group|channel):)?"


class Feishu(Channel):
    nicknames = aliases = ("lark",)
    local_names = ("飞书",)
    id_name = "open_id"
    id_prefixes = ("lark", "user", "open_id", "dm")
    calls_threads_topics = True
    # In a topic, OpenClaw offers the first message as the quote of every other.
    quotes_are_replies = False
    holds_messages = True
    own_policies = ()

    def route_and_keys(
        self, traits: ReleaseTraits, config: Block, chat: Chat, sender: Sender, inbound: Inbound
    ) -> tuple[Route, list[str]]:
        if lark.is_in_use(config):
            route, keys = route_peers(traits, config, inbound, [chat.id])
            topic = lark.topic_of(chat) if self.splits_topics(config, chat) else None
            return route, [f"{keys[0]}{THREAD_MARK}{topic}".lower()] if topic else keys
        chat_type, is_per_sender = self.scope_of(config, chat)
        suffix = f":sender:{sender.id}" if chat.is_group and is_per_sender else ""
        peers = [chat.id]
        if chat_type is ChatType.THREAD:
            peers = [topic_peer(chat.id, topic) for topic in (chat.thread, chat.thread_alias) if topic]
        return route_peers(traits, config, inbound, [peer + suffix for peer in peers])

    def may_be_one_topic(self, one: str, other: str) -> bool:
        """A topic has an id of its own, and that of its first message."""
        return one.startswith("omt_") != other.startswith("omt_")

    def scope_of(self, config: Block, chat: Chat) -> tuple[ChatType, bool]:
        if not chat.is_group:
            return ChatType.DIRECT, True
        if lark.is_in_use(config):
            return ChatType.THREAD if lark.topic_of(chat) else ChatType.GROUP, False
        account = account_config(config, self.name, chat.account)
        settings = {**account, **room_config(account, chat)[0]}
        legacy = "group_topic" if settings.get("topicSessionMode") == "enabled" else "group"
        scope = str(settings.get("groupSessionScope", legacy))
        return chat.type if "_topic" in scope else ChatType.GROUP, scope.endswith("_sender")

    def splits_topics(self, config: Block, chat: Chat) -> bool:
        if lark.is_in_use(config):
            return lark.account_rules(config, chat.account).get("threadSession") is True
        return super().splits_topics(config, chat)

    def uses_thread_rule(self, config: Block, group: Chat | None = None) -> bool:
        groups = [
            Chat(self.name, room, True, account=account)
            for account in accounts_of(config, self.name) or [DEFAULT_ACCOUNT]
            for room in ("*", *section(account_config(config, self.name, account), "groups"))
        ]
        return lark.is_in_use(config) or any(
            self.splits_topics(config, each) for each in ([group] if group else groups)
        )

    def stop_words(self, traits: ReleaseTraits, config: Block) -> tuple[str, ...]:
        return super().stop_words(traits, config) if traits.feishu_stops or lark.is_in_use(config) else ()

    def topic_setting(self, config: Block, chat: Chat, *, separate: bool) -> tuple[KeyPath, object] | None:
        if not chat.is_group:
            return None
        account = account_path(config, self.name, chat.account)
        if lark.is_in_use(config):
            return (*account, "threadSession"), separate
        is_per_sender = self.scope_of(config, chat)[1]
        scope = ("group_topic" if separate else "group") + ("_sender" if is_per_sender else "")
        holder = account if "groups" in section(config, *account) else ("channels", self.name)
        rooms = section(config, *holder, "groups")
        # A new entry in `groups` would admit the group, and hide what `*` says of it.
        if chat.id in rooms:
            return (*holder, "groups", chat.id, "groupSessionScope"), scope
        if "groupSessionScope" in section(rooms, "*"):
            return (*holder, "groups", "*", "groupSessionScope"), scope
        return (*account, "groupSessionScope"), scope

    def credentials(self, config: Block, account: str, env: Mapping[str, str]) -> Credentials:
        merged = account_config(config, self.name, account)
        return Credentials([merged.get("appSecret")], merged.get("domain", ""), merged.get("appId"))

    def account_rules(self, view: Setup, name: str) -> Block:
        rules = super().account_rules(view, name)
        if lark.is_in_use(view.data):
            return lark.account_rules(view.data, name) | {"enabled": rules.get("enabled")}
        return rules

    def allows(self, config: Block, entries: list[Any], sender: Sender) -> Answer:
        return (
            lark.lists(entries, sender) if lark.is_in_use(config) else super().allows(config, entries, sender)
        )

    def matches(self, entries: list[Any], sender: Sender) -> Answer:
        return any(without_prefix(_PERSON, entry) in ("*", sender.id, *sender.aliases) for entry in entries)

    def room_rules(self, view: Setup, account: Block, chat: Chat) -> tuple[Block, Block]:
        groups = {name.lower(): block for name, block in section(account, "groups").items()}
        return room_config({"groups": groups}, replace(chat, id=chat.id.lower()))

    def admits_to_group(self, view: Setup, account: Block, chat: Chat, sender: Sender) -> Answer:
        if lark.is_in_use(view.data):
            return lark.admits_to_group(account, chat, sender)
        rooms = {without_prefix(_ROOM, entry) for entry in items(account, "groupAllowFrom")}
        has_entry = chat.id.lower() in map(str.lower, section(account, "groups"))
        is_listed = bool(rooms & {"*", chat.id}) or (has_entry and view.traits.feishu_groups_admit)
        policy = account.get("groupPolicy") or dig(view.data, "channels", "defaults", "groupPolicy")
        if policy == "disabled" or (policy == "allowlist" and not is_listed):
            return False
        room, _ = self.room_rules(view, account, chat)
        senders = items(room, "allowFrom") or items(account, "groupSenderAllowFrom")
        if senders and not self.allows(view.data, senders, sender):
            return False
        # The newer plugin's schema and its manifest disagree on the default.
        return True if is_listed or account.get("groupPolicy") else None

    def place_of(self, message: Message) -> Place:
        address = address_of(message, "to", "conversationId")
        if address.startswith(("user:", "ou_")):
            return None, ""
        keyed = room_of(field_of(message, "sessionKey"))
        topic = keyed.thread if keyed and keyed.channel == self.name else None
        return without_kind(address).partition(":")[0], topic or field_of(message, "threadId")
