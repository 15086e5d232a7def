"""Naming those who are given MEMORY.md, as their owner knows them."""

from contextlib import suppress

from botcmds.base.chat import Chat, Sender
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text, code, excerpt, join
from botcmds.openclaw.channels.keys import is_personal
from botcmds.openclaw.stores.labels import title_of, without_ids
from botcmds.openclaw.view import View
from botcmds.sessions.audience import ANYONE, GROUPS, Reader
from botcmds.sessions.describe import name_channel

_SHOWN = 10
_LONGEST = 40
_MESSAGES_READ = 20


def name_readers(view: View, readers: list[Reader]) -> Text:
    names = [_name(view, reader) for reader in readers[:_SHOWN]]
    return join(t(", "), [*names, f"… +{len(readers) - _SHOWN}" if len(readers) > _SHOWN else ""])


def _name(view: View, reader: Reader) -> Text:
    channel = name_channel(reader.channel)
    if reader.who == ANYONE:
        return t("anyone who writes to it on {channel}", channel=channel)
    if reader.who == GROUPS:
        return t("its groups on {channel}", channel=channel)
    with suppress(Problem):
        if name := _stored_name(view, reader):
            return t("{name} on {channel}", name=code(excerpt(name, _LONGEST)), channel=channel)
    return t("someone on {channel} whose id is `{id}`", channel=channel, id=reader.who)


def _stored_name(view: View, reader: Reader) -> str:
    derived = view.derive(view.traits, Chat(reader.channel, reader.who, False), Sender(reader.who))
    store, key = view.store(derived.agent), derived.keys[0]
    if (entry := store.get(key)) is None:
        return ""
    # A shared conversation is titled after whoever wrote last.
    if is_personal(key) and (title := title_of(entry)):
        return title
    said = store.messages(store.current(entry), _MESSAGES_READ, newest_first=True)
    return next((without_ids(each.sender_name) for each in said if each.sender_id == reader.who), "")
