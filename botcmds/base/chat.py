"""Who asked what, and where: the values that adapters hand to the core."""

import json
import re
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Self


class ChatType(StrEnum):
    """The three types that OpenClaw's reset rules tell apart."""

    DIRECT = "direct"
    GROUP = "group"
    THREAD = "thread"


class Role(IntEnum):
    STRANGER = 0
    MEMBER = 1
    ADMIN = 2
    OWNER = 3


class Way(StrEnum):
    """How a command reached botcmds."""

    COMPANION = "companion"
    BRIDGE = "bridge"
    SHELL = "shell"


@dataclass(frozen=True)
class Chat:
    """A place to talk, named by the ids that OpenClaw uses for it."""

    channel: str
    id: str
    """The group or channel; for a thread, its parent; for a DM, the person."""
    is_group: bool
    thread: str | None = None
    account: str = "default"
    """The assistant's account on this channel."""
    guild: str | None = None
    thread_alias: str | None = None
    """A second id that OpenClaw may have keyed this thread by."""
    way: Way = Way.SHELL
    address: str = ""
    """Whatever else the adapter needs to send here later. The core only stores it."""

    @property
    def type(self) -> ChatType:
        """As the platform sees it. OpenClaw may count a thread as its group."""
        return ChatType.THREAD if self.thread else ChatType.GROUP if self.is_group else ChatType.DIRECT

    @property
    def is_console(self) -> bool:
        """OpenClaw's web chat is no chat of its own: the operator can write into any conversation there."""
        return self.channel == "webchat"

    def dumps(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def loads(cls, stored: str) -> Self:
        fields = json.loads(stored)
        return cls(**{**fields, "way": Way(fields["way"])})


@dataclass(frozen=True)
class Sender:
    id: str
    """The id that OpenClaw sees."""
    name: str = ""
    aliases: tuple[str, ...] = ()
    """Other ids that an allowlist may name this person by."""
    role_ids: tuple[str, ...] = ()
    is_admin: bool | None = None
    """Set when the event itself tells; otherwise the platform is asked if it matters."""
    own_id: str | None = None
    """The id that the receiving bot sees, where it is not the one that OpenClaw sees."""
    unlinked: bool = False
    """`id` is only the companion's id for this person: OpenClaw's is not known."""


@dataclass(frozen=True)
class Request:
    """One typed command. A pressed button is its command, typed by whoever pressed it."""

    text: str
    chat: Chat
    sender: Sender
    event_id: str | None = None
    """The message, button press or interaction. The same on a redelivery."""
    sent_at: int | None = None
    """The platform's time for the message, in ms. Pairs one message seen by two bots."""
    locale: str | None = None
    quoted: str | None = None
    """The text of the message that this one replies to."""
    addressed: bool = False
    """Meant for botcmds alone, so that an unknown command gets help rather than silence."""
    session_key: str | None = None
    """Given by the gateway, on the bridge."""
    role: Role | None = None
    """Stands in for the access check, in the shell."""
    at: int | None = None
    """Answer as of this time, in ms."""


@dataclass(frozen=True, repr=False)
class Proxies:
    """A proxy for each scheme. Their URLs may hold a password."""

    http: str = ""
    https: str = ""
    bypassed: str = ""
    """Hosts that are reached directly, written as in `NO_PROXY`."""


@dataclass(frozen=True)
class Bot:
    """Credentials on one platform: a companion's, or the assistant's own."""

    channel: str
    account: str
    """The assistant's account that this bot is, or stands beside."""
    secret: str = field(repr=False)
    """The token, or an app's secret."""
    app_id: str = ""
    api_root: str = ""
    """Empty for the platform's own. Otherwise a URL, or a name that the adapter knows."""
    proxy: str = field(default="", repr=False)
    openclaw_proxies: Proxies = field(default=Proxies(), repr=False)
    """For the assistant's bot, where it has no `proxy`."""

    @property
    def identity(self) -> str:
        """The part that names the bot, and stays when its secret is renewed."""
        return self.app_id or re.split(r"[:.]", self.secret.removeprefix("Bot "))[0]
