"""The grammar of session keys."""

import re

from botcmds.base.chat import Chat, ChatType

GLOBAL_KEY = "global"
PROBE_MARKER = "botcmds-probe-"
"""In the key of each probe's conversation, where the bridge's plugin looks for it."""
THREAD_MARK = ":thread:"
PEER_KEY = re.compile(r"(agent:[^:]+:(?:[^:]+:){0,2}?(?:direct|dm|group|channel)):(.+)")
"""A key's start, up to the kind of peer, and the peer."""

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


def kind_of(key: str, main: str) -> tuple[str, ChatType] | None:
    """None for what is no chat, such as a cron job. The channel is empty if the key has none."""
    if not is_chat_key(key):
        return None
    if room := room_of(key):
        return room.channel, room.type
    peer, _, thread = key.partition(THREAD_MARK)
    chat_type, words = ChatType.THREAD if thread else ChatType.DIRECT, peer.split(":")[2:]
    if key == GLOBAL_KEY or words in ([main], ["main"]):
        return "", chat_type
    if is_personal(key):
        return "" if words[0] in ("direct", "dm") else words[0], chat_type
    return None


def room_key_for(agent: str, key: str) -> str:
    """A room's key under this agent, whoever writes."""
    return f"agent:{agent}:" + re.sub(r"^agent:[^:]+:|:sender:.*", "", key)


def topic_peer(room: str, topic: str) -> str:
    """A topic as keys and bindings name it."""
    return f"{room}:topic:{topic}"
