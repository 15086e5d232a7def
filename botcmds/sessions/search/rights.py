"""Who may read which of a chat's past. Finding, bringing back and autorecall all ask here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from botcmds.base.chat import Chat, Role, Sender
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core import access
from botcmds.core.call import Call
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.openclaw.channels.keys import PEER_KEY, THREAD_MARK, is_chat_key, is_personal, is_room, kind_of
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, accounts_of
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.view import View
from botcmds.sessions.audience import GROUPS, other_readers
from botcmds.sessions.reset_records import ResetCause

if TYPE_CHECKING:
    from botcmds.sessions.search.index import Speaker

_UNINTENDED = (ResetCause.DAILY, ResetCause.IDLE)


@dataclass(frozen=True)
class Reader:
    """One person, asking in one chat."""

    chat: Chat
    ids: frozenset[str]
    """Theirs, in lower case. An owner also has those of the owners on the other channels."""
    is_admin: bool = False
    is_owner: bool = False
    other_owners: frozenset[str] = frozenset()
    owns_unsigned: bool = False
    """Whether a message that names no sender must be theirs."""

    @property
    def reads_other_chats(self) -> bool:
        return self.is_owner and self.is_admin and not self.chat.is_group

    def passes(self, cause: ResetCause) -> bool:
        """Whether they read what lies behind such a reset. One of unknown cause may have been a `/new`."""
        return self.is_admin or cause in _UNINTENDED

    def reads_words_of(self, speaker: "Speaker", key: str) -> bool:
        """Where DMs share a conversation, a person has only their own words and the answers to them."""
        if is_room(key) or is_personal(key) or speaker.id.lower() in self.ids:
            return True
        return (
            self.is_owner
            and (speaker.is_owner or (self.owns_unsigned and not speaker.id))
            and speaker.id.lower() not in self.other_owners
        )

    def is_their_other_chat(self, view: View, key: str) -> bool:
        """A group, or a DM of their own. Other people's DMs are not the owner's chats."""
        if not (self.reads_other_chats and is_chat_key(key)):
            return False
        if is_personal(key) and (peer := PEER_KEY.match(key.partition(THREAD_MARK)[0])):
            linked = dig(view.data, "session", "identityLinks")
            own_names = (
                name.lower()
                for name, ids in (linked.items() if isinstance(linked, dict) else ())
                if isinstance(ids, list)
                and any(str(each).lower().rpartition(":")[2] in self.ids for each in ids)
            )
            return peer[2].lower() in (*self.ids, *own_names)
        return kind_of(key, str(dig(view.data, "session", "mainKey") or "main")) is not None


async def reader_of(call: Call) -> Reader:
    is_admin = await call.has_role(Role.ADMIN)
    return _reader(call.context, call.view, call.chat, call.request.sender, is_admin, call.is_owner)


def reader_of_turn(context: Context, view: View, chat: Chat, *, is_admin: bool = False) -> Reader:
    """For a turn in that chat, where nobody gave a command. `is_admin` stands for an admin's earlier one."""
    sender = Sender("" if chat.is_group else chat.id)
    is_owner = not chat.is_group and access.names_owner(context.settings, view, chat, sender)
    return _reader(context, view, chat, sender, is_admin, is_owner)


def require_own_conversation(conversation: Conversation) -> None:
    if conversation.is_shared and conversation.chat.is_group:
        raise Problem(
            t("This group shares its conversation with private chats, so I will not read it here."),
            t("Ask me in a DM."),
            finding="shared-conversation",
        )


def _reader(
    context: Context, view: View, chat: Chat, sender: Sender, is_admin: bool, is_owner: bool
) -> Reader:
    def owners_on(channel: str) -> set[str]:
        accounts = [DEFAULT_ACCOUNT, *accounts_of(view.data, channel)]
        return {
            each.lower() for name in accounts for each in access.owners(context.settings, view, channel, name)
        }

    ids = {each.lower() for each in (sender.id, *sender.aliases) if each}
    if not is_owner:
        return Reader(chat, frozenset(ids), is_admin)
    others = owners_on(chat.channel) - ids
    # With several owners here, nothing tells which of them an id on another channel is.
    elsewhere = [] if others else [owners_on(channel) for channel in section(view.data, "channels")]
    # Older releases name nobody in a DM. On newer ones, only the operator's console goes unnamed.
    owns_unsigned = view.traits.names_dm_senders or all(
        reader.who == GROUPS
        for agent in view.agents()
        for reader in other_readers(context.settings, view, agent, chat)
    )
    return Reader(chat, frozenset(ids.union(*elsewhere)), is_admin, True, frozenset(others), owns_unsigned)
