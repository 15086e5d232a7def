"""What the assistant never had in this chat: part of MEMORY.md, or another conversation."""

from collections.abc import Iterator
from contextlib import suppress

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.features.why.causes import RECENT, Cause
from botcmds.openclaw.channels.keys import THREAD_MARK, is_room, room_of
from botcmds.openclaw.memory.files import MemoryFile, loads_memory
from botcmds.openclaw.stores.base import Store
from botcmds.sessions.feed import stores
from botcmds.sessions.memory_warnings import ask_in_private, obstacle_lines

_RECENT_KEYS = 200
_CHATS_OPENED = 5


def memory_gap(call: Call, memory: MemoryFile) -> Cause | None:
    """Sizes and reasons are for the owner's DM alone."""
    if not (length := memory.length()):
        return None
    title = t("MEMORY.md is not loaded here")
    if not loads_memory(call.view.traits, call.conversation.key, is_group=call.chat.is_group):
        line = t("This release gives MEMORY.md to private chats only.")
        return Cause("memory-not-loaded", title, [line], t("Pin it for this chat: `/remember <fact>`"))
    if memory.obstacle:
        *lines, fix = obstacle_lines(memory) if call.is_private else [ask_in_private()]
        return Cause("memory-not-loaded", title, lines, fix)
    if length <= memory.cap:
        return None
    lines, fix = [t("It is too long, so its middle never reaches the assistant.")], ask_in_private()
    if call.is_private:
        lines.append(t("It has {size} characters, and {cap} fit.", size=f"{length:,}", cap=f"{memory.cap:,}"))
        fix = t("Shorten it, or pin the fact at its top: `/remember <fact>`")
    return Cause("memory-cut", t("MEMORY.md is cut"), lines, fix)


def other_conversation(call: Call, *, was_reset: bool) -> Cause | None:
    """Only in a DM, as a group never hears of other chats, and only about the asker's own."""
    if call.chat.is_group:
        return None
    found: list[tuple[int, str]] = []
    for store in stores(call.view):
        with suppress(Problem):
            found += _own_chats(call, store)
    if not found:
        return None
    at, key = max(found)
    room = room_of(key)
    place = t("group") if room and not room.thread else t("topic")
    lines = [
        t(
            "You talked in a {place} {when}, and this chat does not share its history.",
            place=place,
            when=call.when(at),
        ),
        Text() if was_reset else t("Nothing was reset."),
    ]
    return Cause(
        "different-conversation", t("a different conversation"), lines, t("Ask there, or say it again here.")
    )


def _own_chats(call: Call, store: Store) -> Iterator[tuple[int, str]]:
    person, channel, own = call.request.sender.id, call.chat.channel, call.conversation.key
    recent = [
        (at, key)
        for at, key in store.recent(person, _RECENT_KEYS)
        if call.now - RECENT <= at <= call.now
        and key != own
        and ((f":{channel}:" in key and is_room(key)) or key.startswith(own + THREAD_MARK))
    ]
    for at, key in recent[:_CHATS_OPENED]:
        if (entry := store.get(key)) is None or entry.is_blank:
            continue
        said = store.messages(store.current(entry), 30, newest_first=True)
        writers = {message.sender_id for message in said} - {""}
        people = writers or set(filter(None, [entry.creator_id]))
        # Where OpenClaw names nobody, its chats are the owner's.
        if person in people or (not people and call.is_owner):
            yield next((m.at for m in said if m.sender_id == person and m.at), at), key
            return
