"""Turning what the plugin saw of a message into a Chat and a Request. Pure."""

import re

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.core.parser import MENTIONS
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.generic import Message, field_of

_ONLY_LOOKS = r"(?=/sess(?:ion)?(?: +(?:status|why|policy))? *$)"
MENTION = rf"(?:{MENTIONS}(?:(?:[^\s/@]+ +){{1,2}}{_ONLY_LOOKS})?)"
"""Where the assistant answers only when mentioned, a command follows its name. Also valid JavaScript.

A name with spaces cannot be told from the start of a sentence, so it counts only before a harmless command.
"""
AFTER_LONG_NAME = re.compile(r"^\s*@([^\s/／]+(?: [^\s/／]+){1,7}) +(?=[/／])")
"""Before any other, it must be the name that the platform gives the assistant. Also valid JavaScript."""


def command_line(text: str) -> str:
    return re.sub(rf"^\s*{MENTION}", "", text, flags=re.IGNORECASE)


def request_of(message: Message) -> Request:
    return Request(
        command_line(message["text"]),
        chat_of(message),
        Sender(_sender_of(message), field_of(message, "senderName")),
        event_id=field_of(message, "messageId") or None,
        sent_at=int(message["timestamp"]) if message.get("timestamp") else None,
        quoted=message.get("quoted") if channel_named(message["channel"]).quotes_are_replies else None,
        addressed=bool(message.get("registered")),
        session_key=message.get("sessionKey"),
    )


def _sender_of(message: Message) -> str:
    """WeChat's plugin names no sender: a DM's person is where it comes from, and where the reply goes."""
    origin = field_of(message, "from")
    is_person = message.get("isGroup") is False and origin == field_of(message, "conversationId")
    return field_of(message, "senderId") or (origin if is_person else "")


def chat_of(message: Message) -> Chat:
    channel = field_of(message, "channel")
    room, thread = channel_named(channel).place_of(message)
    return Chat(
        channel,
        room or _sender_of(message),
        is_group=room is not None,
        thread=thread or None,
        account=field_of(message, "accountId") or "default",
        guild=field_of(message, "guildId") or None,
        way=Way.BRIDGE,
    )
