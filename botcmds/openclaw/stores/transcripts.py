"""What was said in a conversation, and where earlier ones ended. Read-only, and never a whole transcript."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from botcmds.base.times import moment_of
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.stores.envelopes import own_words

MAX_ENDINGS = 10
MAX_EVENTS = 2000
"""How far from either end a read goes, looking for words among tool calls."""
MAX_EVENT_BYTES = 8 * 1024 * 1024
"""Room for a message with a picture in it. Parsing a longer event would stop every thread."""

_METADATA = re.compile(
    r"^([^\n]*) \(untrusted[^\n)]{0,40}\):\n```json\n((?:[][{} ].*\n)+)```\n*", re.MULTILINE
)
_STARTUP = re.compile(r"(?:\[[^\n\]]*\] )?A new session was started via /new or /reset")
_STARTUP_NOTICE = re.compile("✅ New session started · model: ")
_HOUSEKEEPING = re.compile(
    r"(?:\[[^\n\]]*\] )?(?:Read HEARTBEAT\.md|\[OpenClaw heartbeat poll\]|Pre-compaction memory flush)"
    r"|(?:HEARTBEAT_OK|NO_REPLY)$"
)
RECALLED_TAG = "recalled_messages"
"""Marks what botcmds puts before a message. Older releases store that as a part of the message."""
_RECALLED = re.compile(rf"^.*\n<{RECALLED_TAG}>\n(?:\{{.*\n)+</{RECALLED_TAG}>\n\n", re.MULTILINE)

Event = dict[str, Any]


@dataclass(frozen=True)
class Pointer:
    """Where OpenClaw keeps one conversation."""

    session_id: str
    end: int | None = None
    """The reset event that closed it, where one session id spans several conversations."""
    file: str = ""
    """The name that its file had when last seen, which saves a search."""

    def is_live(self, session_id: str) -> bool:
        """Whether it leads to the conversation that is still going on under that id."""
        return self.end is None and self.session_id == session_id


@dataclass(frozen=True)
class Ending:
    at: int
    pointer: Pointer | None
    reason: str | None = None
    """In OpenClaw's own word, where it wrote one."""
    is_sure: bool = True
    """False where only the timing links the transcript to this chat."""


@dataclass(frozen=True)
class TranscriptMessage:
    position: int
    at: int | None
    is_user: bool
    text: str
    sender_id: str = ""
    sender_name: str = ""
    room: str = ""
    """The group's label, in the releases that write it into the message."""
    recalled: str = ""
    """What botcmds put before it, in the releases that store that too."""

    @property
    def is_startup(self) -> bool:
        """What older releases tell the chat after a `/new`, or send to the model in place of a bare one."""
        return (_STARTUP if self.is_user else _STARTUP_NOTICE).match(self.text) is not None

    @property
    def is_said(self) -> bool:
        """By a person."""
        return self.is_user and not self.is_startup


def parse_event(data: str | bytes) -> Event:
    """Empty for a damaged, half-written or oversized one."""
    try:
        event = json.loads(data) if len(data) <= MAX_EVENT_BYTES else None
    except (TypeError, ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def time_of(event: Event) -> int | None:
    try:
        return moment_of(datetime.fromisoformat(event["timestamp"]))
    except (KeyError, TypeError, ValueError):
        return None


def message_in(position: int, event: Event) -> TranscriptMessage | None:
    message = section(event, "message")
    role, content = message.get("role"), message.get("content")
    if role not in ("user", "assistant"):
        return None
    parts = (dig(part, "text") for part in items(message, "content") if dig(part, "type") == "text")
    text = content if isinstance(content, str) else "\n".join(part for part in parts if isinstance(part, str))
    about, recalled = section(message, "__openclaw"), ""
    if role == "user" and f"</{RECALLED_TAG}>" in text and (added := _RECALLED.search(text)):
        recalled, text = added[0], text[: added.start()] + text[added.end() :]
    if role == "user" and "(untrusted" in text:
        if (block := _METADATA.search(text)) and block[1] == "Conversation info":
            about = {**parse_event(block[2]), **about}
        text = _METADATA.sub("", text)
    text = own_words(text.strip()).strip() if role == "user" else text.strip()
    if not text or _HOUSEKEEPING.match(text):
        return None
    sender_id = about.get("senderId") or about.get("sender_id") or ""
    sender_name = about.get("senderName") or about.get("sender") or ""
    room = about.get("conversation_label") or ""
    return TranscriptMessage(
        position, time_of(event), role == "user", text, str(sender_id), str(sender_name), str(room), recalled
    )
