"""Turning what the plugin saw of a message into a Chat and a Request. Pure."""

import re
from collections.abc import Mapping
from typing import Any

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.openclaw.channels.keys import is_room

Message = Mapping[str, Any]

_ONLY_LOOKS = r"(?=/sess(?:ion)?(?: +(?:status|why|policy))? *$)"
MENTION = rf"(?:(?:<@[!&]?\w+>|@\S+)\s+(?:(?:[^\s/]+ +){{1,2}}{_ONLY_LOOKS})?)"
"""Where the assistant answers only when mentioned, a command follows its name. Also valid JavaScript.

A name with spaces cannot be told from the start of a sentence, so it counts only before a harmless command.
"""

_KIND = re.compile(r"(?:(?:group|channel|chat|room|conversation|user|slash|dm|direct):)*", re.IGNORECASE)
TELEGRAM_PLACE = re.compile(r"(-?\d+)(?::(?:direct-)?topic:(\d+))?")
_FEISHU_TOPIC = re.compile(r":feishu:group:[^:]+:topic:([^:]+)")


def command_line(text: str) -> str:
    return re.sub(rf"^\s*{MENTION}", "", text, flags=re.IGNORECASE)


def request_of(message: Message) -> Request:
    return Request(
        command_line(message["text"]),
        chat_of(message),
        Sender(_field(message, "senderId"), _field(message, "senderName")),
        event_id=_field(message, "messageId") or None,
        sent_at=int(message["timestamp"]) if message.get("timestamp") else None,
        # In a Feishu topic, OpenClaw offers the first message as the quote of every other.
        quoted=None if message["channel"] == "feishu" else message.get("quoted"),
        addressed=bool(message.get("registered")),
        session_key=message.get("sessionKey"),
    )


def chat_of(message: Message) -> Chat:
    channel = _field(message, "channel")
    room, thread = _PLACES.get(channel, _elsewhere)(message)
    return Chat(
        channel,
        room or _field(message, "senderId"),
        is_group=room is not None,
        thread=thread or None,
        account=_field(message, "accountId") or "default",
        guild=_field(message, "guildId") or None,
        way=Way.BRIDGE,
    )


def _field(message: Message, *names: str) -> str:
    return next((str(message[name]) for name in names if message.get(name)), "")


def _address(message: Message, *names: str) -> str:
    return _field(message, *names).removeprefix(f"{message['channel']}:")


def _bare(address: str) -> str:
    return _KIND.sub("", address, count=1)


# Each gives the room, or None for a DM, and the thread. Taking a group for a DM would show it what
# only the owner may see, so a DM has to be recognised and everything else is a room.


def _telegram(message: Message) -> tuple[str | None, str]:
    place = TELEGRAM_PLACE.search(_address(message, "from", "conversationId"))
    if place is None:
        return _elsewhere(message)
    return place[1] if place[1].startswith("-") else None, place[2] or _field(message, "threadId")


def _discord(message: Message) -> tuple[str | None, str]:
    here = _bare(_address(message, "from", "conversationId"))
    if here == _field(message, "senderId"):
        return None, ""
    parent = _field(message, "threadParentId")
    return (parent, here) if parent else (here, "")


def _feishu(message: Message) -> tuple[str | None, str]:
    address = _address(message, "to", "conversationId")
    if address.startswith(("user:", "ou_")):
        return None, ""
    topic = _FEISHU_TOPIC.search(_field(message, "sessionKey"))
    return _bare(address).partition(":")[0], topic[1] if topic else _field(message, "threadId")


def _elsewhere(message: Message) -> tuple[str | None, str]:
    origin, thread = _address(message, "from"), _field(message, "threadId")
    is_marked = origin.startswith(("group:", "channel:", "room:"))
    is_from_sender = _bare(origin) == _field(message, "senderId") or message["channel"] == "webchat"
    is_group = message.get("isGroup", not is_from_sender)
    if not (is_group or is_marked or is_room(_field(message, "sessionKey"))):
        return None, thread
    # Some channels name the room as the origin, others as the destination.
    room = _address(message, "to", "conversationId") if is_from_sender or not origin else origin
    return _bare(room), thread


_PLACES = {"telegram": _telegram, "discord": _discord, "feishu": _feishu}
