"""OpenClaw's rules on Telegram, and the queue in which it holds an update while it works on it."""

import json
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from botcmds.base.chat import Chat, ChatType, Request, Sender
from botcmds.base.links import with_addresses
from botcmds.base.rich_text import words_of_rich
from botcmds.base.spelling import fold
from botcmds.openclaw.channels.generic import (
    Answer,
    Block,
    Channel,
    Credentials,
    Message,
    Place,
    SecretFile,
    Setup,
    address_of,
    field_of,
    room_config,
    within,
    without_prefix,
)
from botcmds.openclaw.channels.keys import is_personal, topic_peer
from botcmds.openclaw.channels.routing import Inbound, Peer, Route, find_route, known_agent, session_key
from botcmds.openclaw.config.accounts import (
    DEFAULT_ACCOUNT,
    DEFAULT_AGENT,
    account_config,
    accounts_of,
    default_agent,
    normal_id,
    roster,
)
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.readonly import read_only
from botcmds.openclaw.releases import ReleaseTraits

PLACE = re.compile(r"(-?\d+)(?::(?:direct-)?topic:(\d+))?")
_SUPERGROUP = "-100"
_IN_PROGRESS = """
    select event_id, lane_key, received_at, claimed_at, payload_json from channel_ingress_events
    where queue_name = ? and status = 'claimed' order by received_at desc, event_id desc limit 100
"""


class Telegram(Channel):
    nicknames = id_prefixes = ("tg",)
    calls_threads_topics = True
    general_topic = "1"
    groups_take_latin_commands = True
    # A press that spells a built-in command makes OpenClaw drop the messages still waiting in the chat.
    pressed_session_is_safe = False
    own_policies = ("groupPolicy", "dmPolicy")

    def route_and_keys(
        self, traits: ReleaseTraits, config: Block, chat: Chat, sender: Sender, inbound: Inbound
    ) -> tuple[Route, list[str]]:
        peers = [chat.id]
        if chat.is_group and chat.thread:
            peers = [topic_peer(chat.id, chat.thread), f"{chat.id}:direct-topic:{chat.thread}"]
        route = find_route(traits, config, within(inbound, peers[0]))
        _, topic = room_config(account_config(config, self.name, chat.account), chat)
        if wanted := topic.get("agentId"):
            # A strict release takes a topic's agent at its word, listed or not.
            route = replace(
                route,
                agent=known_agent(traits, {} if traits.strict_routing else config, wanted),
                is_bound=True,
            )
        exempt = self.default_account(config) if traits.strict_routing else DEFAULT_ACCOUNT
        if not chat.is_group and not route.is_bound and chat.account != exempt:
            route = replace(route, scopes={**route.scopes, "dmScope": "per-account-channel-peer"})
        keys = [session_key(traits, route, within(inbound, peer)) for peer in peers]
        if chat.thread and not chat.is_group:
            keys = [f"{keys[0]}:thread:{chat.id}:{chat.thread}", f"{keys[0]}:thread:{chat.thread}"]
        return route, keys

    def skip_labels(self, chat: Chat, chat_type: ChatType, key: str) -> set[str]:
        if chat_type is ChatType.DIRECT:
            return {self.name, "telegram-dm" if is_personal(key) else "shared-dm"}
        return (
            {self.name, "telegram-topic"} if chat.is_group and chat_type is ChatType.THREAD else {self.name}
        )

    def default_account(self, config: Block) -> str:
        return _bound_account(config, self.name) or super().default_account(config)

    def credentials(self, config: Block, account: str, env: Mapping[str, str]) -> Credentials:
        layers = [accounts_of(config, self.name).get(account, {}), section(config, "channels", self.name)]
        secrets = [each for c in layers for each in (SecretFile(c.get("tokenFile")), c.get("botToken"))]
        return Credentials(secrets, account_config(config, self.name, account).get("apiRoot", ""))

    def account_rules(self, view: Setup, name: str) -> Block:
        root, accounts = section(view.data, "channels", self.name), accounts_of(view.data, self.name)
        account, own = super().account_rules(view, name), accounts.get(name)
        if len(accounts) > 1 and not view.traits.accounts_share_group_rules:
            account["groups"] = (own or {}).get("groups", {group: {} for group in section(root, "groups")})
        if own is not None and view.traits.root_allowlists_hold:
            if len(accounts) == 1 and not own.get("groups"):
                account["groups"] = root.get("groups")
            if "*" in items(own, "allowFrom") and any(entry != "*" for entry in items(root, "allowFrom")):
                account["allowFrom"] = [entry for entry in own["allowFrom"] if entry != "*"] or root[
                    "allowFrom"
                ]
        return account

    def listed_id(self, entry: object) -> str:
        return without_prefix("(?:telegram|tg):", entry).lower()

    def admits_to_group(self, view: Setup, account: Block, chat: Chat, sender: Sender) -> Answer:
        # Telegram's own default, an allowlist, comes before `channels.defaults.groupPolicy`.
        room, topic = self.room_rules(view, account, chat)
        own, groups = {**room, **topic}, section(account, "groups")
        # The account's policy decides which groups count. A group's own only decides who may talk in it.
        shared = account.get("groupPolicy")
        policy = own.get("groupPolicy", shared)
        needs_entry = groups or (shared != "open" and view.traits.listed_groups_only)
        if "disabled" in (shared, policy) or (needs_entry and chat.id not in groups and "*" not in groups):
            return False
        if "allowFrom" in own:
            answer = self.allows(view.data, items(own, "allowFrom"), sender)
        elif policy == "open":
            answer = True
        else:
            senders = items(account, "groupAllowFrom" if "groupAllowFrom" in account else "allowFrom")
            answer = self.allows(view.data, senders, sender) if senders else chat.id in groups
        # A second account stays out of groups until it is bound, which a chat command can also do.
        return None if answer and not self._has_agent(view, chat, topic) else answer

    def _has_agent(self, view: Setup, chat: Chat, topic: Block) -> bool:
        traits = view.traits
        first = self.default_account(view.data) if traits.strict_routing else DEFAULT_ACCOUNT
        if chat.account == first or (topic.get("agentId") and traits.strict_routing):
            return True
        group = Peer("group", chat.id)
        peers = (Peer("group", topic_peer(chat.id, chat.thread)), group) if chat.thread else (group, None)
        return find_route(traits, view.data, Inbound(self.name, chat.account, *peers)).is_bound

    def place_of(self, message: Message) -> Place:
        place = PLACE.search(address_of(message, "from", "conversationId"))
        if place is None:
            return super().place_of(message)
        return place[1] if place[1].startswith("-") else None, place[2] or field_of(message, "threadId")

    def with_details(self, request: Request, state_database: Path) -> Request:
        """A registered command is told no message id, time or quote, and no hook the sender's language."""
        if (claim := claim_of(request, state_database)) is None:
            return request
        if press := section(claim.update, "callback_query"):
            # The time that OpenClaw gives is that of the message under which the button sits.
            return replace(request, sent_at=None, quoted=None, locale=dig(press, "from", "language_code"))
        return _with_message(request, section(claim.update, "message"))

    def passes_presses(self, account: Block, chat: Chat) -> bool:
        capabilities = account.get("capabilities")
        if isinstance(capabilities, list):
            return not capabilities or "inlinebuttons" in (str(name).strip().lower() for name in capabilities)
        scope = capabilities.get("inlineButtons") if isinstance(capabilities, dict) else None
        return scope not in ("off", "dm" if chat.is_group else "group")

    def may_get_new_id(self, chat_id: str) -> bool:
        """A basic group does on becoming a supergroup."""
        return chat_id.startswith("-") and not chat_id.startswith(_SUPERGROUP)

    def may_be_new_id(self, chat_id: str) -> bool:
        return chat_id.startswith(_SUPERGROUP)


def _bound_account(config: dict[str, Any], channel: str) -> str | None:
    """The first account that a binding gives to the default agent."""
    if dig(config, "agents", "ownership") == "explicit" and len(roster(config)) > 1:
        return None
    for binding in items(config, "bindings"):
        match = section(binding, "match")
        if (
            match.get("channel") == channel
            and (account := normal_id(match.get("accountId"), ""))
            and binding.get("type", "route") == "route"
            and normal_id(binding.get("agentId"), DEFAULT_AGENT) == default_agent(config, strict=True)
        ):
            return account
    return None


@dataclass(frozen=True)
class Claim:
    """An update that OpenClaw is working on. Times are in ms."""

    event_id: str
    lane: str
    """Updates of one lane, a chat or a topic, are taken in turn."""
    received_at: int
    claimed_at: int
    update: dict[str, Any]


def claim_of(request: Request, database: Path) -> Claim | None:
    """The update behind a command. None on a release that keeps no queue."""
    for claim in _claims(database, request.chat.account):
        press = section(claim.update, "callback_query")
        if (
            press.get("id") == request.event_id
            if press
            else _is_behind(request, section(claim.update, "message"))
        ):
            return claim
    return None


def queue_name(account: str) -> str:
    return json.dumps(["telegram", account], separators=(",", ":"))


def is_in_thread(chat: Chat, message: dict[str, Any]) -> bool:
    return chat.thread in (None, str(message.get("message_thread_id", 1)))


def _claims(database: Path, account: str) -> list[Claim]:
    try:
        with read_only(database) as connection:
            rows = connection.execute(_IN_PROGRESS, [queue_name(account)])
            return [
                Claim(event_id, lane, received_at, claimed_at, section(json.loads(payload), "update"))
                for event_id, lane, received_at, claimed_at, payload in rows
            ]
    except (sqlite3.Error, ValueError):
        return []


def _is_behind(request: Request, message: dict[str, Any]) -> bool:
    if (str(dig(message, "chat", "id")), str(dig(message, "from", "id"))) != (
        request.chat.id,
        request.sender.id,
    ):
        return False
    if request.event_id:
        return str(message.get("message_id")) == request.event_id
    return is_in_thread(request.chat, message) and _words(message.get("text", "")) == _words(request.text)


def _words(line: str) -> tuple[str, str]:
    command, _, rest = fold(line).partition(" ")
    return command.partition("@")[0], rest


def _with_message(request: Request, message: dict[str, Any]) -> Request:
    author, answered = section(message, "from"), section(message, "reply_to_message")
    # Only an admin can write in the group's own name.
    is_anonymous_admin = request.chat.is_group and dig(message, "sender_chat", "id") == message["chat"]["id"]
    sender = replace(
        request.sender,
        name=request.sender.name or author.get("first_name", ""),
        is_admin=True if is_anonymous_admin else None,
    )
    # A registered command is given the bare words, without the addresses of its links.
    name, _, given = request.text.partition(" ")
    is_bare = given and message.get("text", "").split()[1:] == given.split()
    return replace(
        request,
        text=f"{name} {_linked(message).split(maxsplit=1)[-1]}" if is_bare else request.text,
        sender=sender,
        event_id=str(message["message_id"]),
        sent_at=message["date"] * 1000,
        locale=author.get("language_code"),
        quoted=_linked(section(message, "quote"))
        or _linked(answered)
        or words_of_rich(section(answered, "rich_message")),
    )


def _linked(message: dict[str, Any]) -> str:
    entities = message.get("entities") or message.get("caption_entities") or ()
    return with_addresses(message.get("text") or message.get("caption") or "", entities)
