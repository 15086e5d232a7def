"""Whose turn it is, where the gateway names a session key but no sender."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from botcmds.base.chat import Chat, ChatType, Sender
from botcmds.base.reply import Problem
from botcmds.core.settings import Settings
from botcmds.openclaw.channels.keys import is_personal, is_room, room_key_for
from botcmds.openclaw.config.load import dig, items
from botcmds.openclaw.view import View
from botcmds.sessions.audience import accounts, is_same_person, open_chats


def only_person_at(settings: Settings, view: View, key: str, dms: Iterable[Chat]) -> Chat | None:
    """The first of these DMs whose person is the only one who can talk under that key."""
    for dm in dms:
        if _talks_under(view, dm, key) and (is_personal(key) or not _has_company(settings, view, dm, key)):
            return dm
    return None


def keys_of(view: View, chat: Chat) -> Iterator[tuple[str, Chat]]:
    """Each key under which this chat may talk to an agent, with the place that the key stands for."""
    for account in accounts(view, chat.channel):
        with suppress(Problem):
            placed = replace(chat, account=account)
            derived = view.derive(view.traits, placed, Sender(chat.id))
            if derived.type is not ChatType.THREAD:
                placed = replace(placed, thread=None, thread_alias=None)
            for key in derived.keys:
                if is_room(key):
                    # A room is the same place whichever agent answers there, and whoever writes.
                    yield from ((room_key_for(agent, key), placed) for agent in view.agents())
                else:
                    yield key, placed


def groups_share_main(view: View) -> bool:
    """Whether a group may talk under the main key, so that a turn of unknown origin may be a group's."""
    scopes = (dig(each, "session", "groupScope") for each in (view.data, *items(view.data, "bindings")))
    return "main" in scopes


def _talks_under(view: View, chat: Chat, key: str) -> bool:
    return any(key == each for each, _ in keys_of(view, chat))


def _has_company(settings: Settings, view: View, dm: Chat, key: str) -> bool:
    others = (
        chat for chat in open_chats(view) if not (chat.is_group or is_same_person(settings, view, dm, chat))
    )
    return groups_share_main(view) or any(_talks_under(view, other, key) for other in others)
