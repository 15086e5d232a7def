"""OpenClaw's rules on Discord."""

from collections.abc import Mapping
from typing import Any

from botcmds.base.chat import Chat, ChatType, Sender, Way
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
    route_peers,
    without_kind,
    without_mention,
    without_prefix,
)
from botcmds.openclaw.channels.keys import is_personal
from botcmds.openclaw.channels.routing import Inbound, Peer, Route
from botcmds.openclaw.config.accounts import (
    account_config,
)
from botcmds.openclaw.config.load import items, section
from botcmds.openclaw.releases import ReleaseTraits


class Discord(Channel):
    id_prefixes = ("user", "pk")
    thread_key_hides_parent = True
    # Discord's picker gives it to OpenClaw's built-in command.
    typed_session_arrives = False

    def peer_of(self, chat: Chat) -> Peer:
        return Peer("channel" if chat.is_group else "direct", chat.id)

    def route_and_keys(
        self, traits: ReleaseTraits, config: Block, chat: Chat, sender: Sender, inbound: Inbound
    ) -> tuple[Route, list[str]]:
        return route_peers(traits, config, inbound, [chat.thread or chat.id])

    def skip_labels(self, chat: Chat, chat_type: ChatType, key: str) -> set[str]:
        dm = "discord-dm" if is_personal(key) else "shared-dm"
        return {self.name, dm} if chat_type is ChatType.DIRECT else {self.name}

    def credentials(self, config: Block, account: str, env: Mapping[str, str]) -> Credentials:
        token = account_config(config, self.name, account).get("token")
        return Credentials([token], env.get("DISCORD_API_URL", ""))

    def listed_id(self, entry: object) -> str:
        return without_mention(without_prefix("(?:discord|user|pk):", entry).lower())

    def matches(self, entries: list[Any], sender: Sender) -> Answer:
        has_names = not all(self.listed_id(entry).isdecimal() for entry in entries)
        return super().matches(entries, sender) or (None if has_names else False)

    def admits_to_group(self, view: Setup, account: Block, chat: Chat, sender: Sender) -> Answer:
        # Discord's own default, an allowlist, comes before `channels.defaults.groupPolicy`.
        guilds = section(account, "guilds")
        if account.get("groupPolicy") == "disabled":
            return False
        if chat.guild is None:
            return None
        if (guild := _pick(guilds, chat.guild)) is None:
            return _refusal(guilds) if guilds else account.get("groupPolicy") == "open"
        channels = section(guild, "channels")
        channel = _pick(channels, chat.thread if chat.thread in channels else chat.id) if channels else {}
        if channel is None:
            return _refusal(channels)
        if channel.get("enabled") is False or channel.get("allow") is False:
            return False
        users, roles = (items({**guild, **channel}, key) for key in ("users", "roles"))
        held = {"*", *sender.role_ids}
        if not (users or roles) or any(str(role).removeprefix("role:") in held for role in roles):
            return True
        answer = self.matches(users, sender)
        # The gateway does not tell the bridge a sender's roles.
        return None if not answer and roles and chat.way is Way.BRIDGE else answer

    def place_of(self, message: Message) -> Place:
        here = without_kind(address_of(message, "from", "conversationId"))
        if here == field_of(message, "senderId"):
            return None, ""
        parent = field_of(message, "threadParentId")
        return (parent, here) if parent else (here, "")


def _pick(blocks: Block, name: str | None) -> Block | None:
    # An entry by name, which may be this one's, comes before the wildcard.
    keys = (name,) if _has_names(blocks) else (name, "*")
    return next((section(blocks, key) for key in keys if key in blocks and key), None)


def _has_names(blocks: Block) -> bool:
    return any(key != "*" and not key.isdecimal() for key in blocks)


def _refusal(blocks: Block) -> Answer:
    return None if _has_names(blocks) else False
