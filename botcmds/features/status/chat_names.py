"""A name for a chat that its owner can recognise."""

from botcmds.base.i18n import t
from botcmds.base.text import Text, code, excerpt, join
from botcmds.core.conversation import Conversation
from botcmds.openclaw.stores.labels import title_of, without_ids
from botcmds.sessions.describe import name_channel, name_place

_LONGEST = 40
_MESSAGES_READ = 10
_WRITERS_NAMED = 2


def name_chat(conversation: Conversation) -> Text:
    """Its title, else who wrote there last, else the end of its id. Raises Problem; use a thread."""
    chat, entry, store = conversation.chat, conversation.entry, conversation.store
    if entry is None or (conversation.is_shared and not chat.is_group):
        return t("The main conversation")
    place = t("{channel} {place}", channel=name_channel(chat.channel), place=name_place(conversation))
    place = place if chat.channel else name_place(conversation)
    if title := title_of(entry):
        return t("{name} ({place})", name=_quoted(title), place=place)
    said = store.messages(store.current(entry), _MESSAGES_READ, newest_first=True)
    writers = [*dict.fromkeys(filter(None, (without_ids(message.sender_name) for message in said)))]
    if writers:
        return t(
            "{place} with {people}", place=place, people=join(t(", "), map(_quoted, writers[:_WRITERS_NAMED]))
        )
    return t("Unnamed {place} (…{digits})", place=place, digits=conversation.key[-4:])


def _quoted(name: str) -> Text:
    return code(excerpt(name, _LONGEST))
