"""Finding the conversation that a chat has with the assistant."""

from dataclasses import dataclass, replace

from botcmds.base.chat import Chat, ChatType, Sender
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.access import how_to_link
from botcmds.openclaw.channels.keys import agent_of, is_personal, is_room
from botcmds.openclaw.config.accounts import DEFAULT_AGENT, default_agent
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.openclaw.view import View


@dataclass(frozen=True)
class Conversation:
    chat: Chat
    key: str
    agent: str
    type: ChatType
    store: Store
    entry: Entry | None
    """None before the first message."""

    @property
    def room(self) -> Chat:
        """The chat, or its whole group where OpenClaw does not tell that group's topics apart."""
        return (
            self.chat if self.type is ChatType.THREAD else replace(self.chat, thread=None, thread_alias=None)
        )

    @property
    def is_shared(self) -> bool:
        """Whether other chats, such as the owner's DM, are this same conversation."""
        return not (is_room(self.key) if self.chat.is_group else is_personal(self.key))


async def find_conversation(
    view: View, chat: Chat, sender: Sender | None, given_key: str | None = None
) -> Conversation:
    """`given_key` is the gateway's word, which beats what the config implies."""
    sender = sender or Sender(chat.id)  # When nobody asks: a DM has its person's id.
    try:
        derived = view.derive(view.traits, chat, sender)
        keys, agent, chat_type = derived.keys, derived.agent, derived.type
        if sender.unlinked and derived.needs_sender and not given_key:
            unknown = t("I cannot tell which conversation is yours: the assistant knows you by another id.")
            raise Problem(unknown, how_to_link(chat.channel, sender), finding="unlinked")
    except Problem:
        if not given_key:
            raise
        keys, agent, chat_type = (), default_agent(view.data, strict=False) or DEFAULT_AGENT, chat.type
    if given_key:
        agent = agent_of(given_key) or agent
        keys = (given_key, *keys) if given_key in keys else (given_key,)
    store = view.store(agent)
    for key in dict.fromkeys(keys):
        if entry := await store.fetch(key):
            return Conversation(chat, key, agent, chat_type, store, entry)
    return Conversation(chat, keys[0], agent, chat_type, store, None)
