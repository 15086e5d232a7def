"""The grammar of session keys."""

import re

from botcmds.base.chat import Chat

GLOBAL_KEY = "global"
PROBE_MARKER = "botcmds-probe-"
"""In the key of each probe's conversation, where the bridge's plugin looks for it."""

_ROOM = re.compile(
    r"agent:[^:]+:(?P<channel>[^:]+):(?:group|channel):(?P<id>.+?)"
    r"(?::(?:topic|direct-topic|thread):(?P<thread>[^:]+))?(?::sender:[^:]+)?$"
)
_NOT_A_CHAT = re.compile(rf"{PROBE_MARKER}|^(?:agent:[^:]+:)?(?:cron|subagent|hook):|:heartbeat$")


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
    """The group or thread that a key belongs to. See `Channel.thread_key_hides_parent`."""
    match = _ROOM.match(key)
    return Chat(match["channel"], match["id"], True, match["thread"]) if match else None


def is_chat_key(key: str) -> bool:
    """False for probes and for OpenClaw's own jobs, which start afresh by design."""
    return _NOT_A_CHAT.search(key) is None


def topic_peer(room: str, topic: str) -> str:
    """A topic as keys and bindings name it."""
    return f"{room}:topic:{topic}"
