"""What notices and warnings share: when a chat may be written to, in what language, and by which bot."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from botcmds.base.chat import Sender, Way
from botcmds.base.durations import MINUTE, SECOND
from botcmds.base.i18n import choose_language, language, t
from botcmds.base.reply import Button, Reply
from botcmds.base.text import Text
from botcmds.base.times import format_moment
from botcmds.core.access import names_owner
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.core.messenger import NoWayToSend
from botcmds.core.platforms import PlatformError
from botcmds.features.notify.store import Preference, find_preference
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.openclaw.view import View
from botcmds.sessions.known_chats import KnownChat

LONGEST_ANSWER = 10 * MINUTE
"""A run that hangs, or that died with the gateway, holds a notice back no longer than this."""
ANSWER_STARTS_WITHIN = 30 * SECOND
"""A command such as `/status` also sets off a due reset, and no run follows it."""
DELIVERY = 3 * SECOND
"""From the end of a run until its reply is in the chat. Older releases do not record the delivery."""
FIRST_RETRY = 5 * SECOND

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipient:
    """A chat that may be told something now."""

    context: Context
    view: View
    where: KnownChat
    now: int

    @property
    def conversation(self) -> Conversation:
        return self.where.conversation

    @property
    def preference(self) -> Preference:
        return find_preference(self.context.db, self.conversation.room)

    def when(self, moment: int) -> Text:
        return format_moment(moment, self.now, self.view.user_zone)

    async def last_said(self, pointer: Pointer | None = None) -> list[TranscriptMessage]:
        """Newest first. Without a `pointer`, in the current conversation."""
        store, entry = self.conversation.store, self.conversation.entry
        pointer = pointer or (store.current(entry) if entry else None)
        return await asyncio.to_thread(store.messages, pointer, 10, newest_first=True)

    async def awaits_answer(self, since: int) -> bool:
        """A notice invites a command, which can make OpenClaw drop a message that it has yet to answer."""
        entry = self.conversation.entry
        if entry is None or self.now >= since + LONGEST_ANSWER:
            return False
        if self.conversation.store.is_answering(entry):
            return True
        replies = (message.at or 0 for message in await self.last_said() if not message.is_user)
        end = max([entry.run_ended_at, *replies])
        return self.now < (end + DELIVERY if end >= since else since + ANSWER_STARTS_WITHIN)

    async def worded(self, word: Callable[[], Reply], pointer: Pointer | None = None) -> Reply:
        """In the language of the chat, or of the conversation that `pointer` leads to."""
        typed = next((message.text for message in await self.last_said(pointer) if message.is_user), "")
        with language(choose_language(self.where.language, typed, self.context.settings.language)):
            return word()

    def offering_resume(self, line: Text) -> Reply:
        """In a conversation that other chats share, only the owner may resume."""
        context, chat = self.context, self.conversation.chat
        if self.conversation.is_shared and (
            chat.is_group or not names_owner(context.settings, self.view, chat, Sender(chat.id))
        ):
            return Reply([line])
        if not context.bridge.is_installed(self.view):
            return Reply([then(line, t("`/session resume` can bring it back, after `botcmds install`."))])
        offer = t("`/session resume` brings it back.")
        return Reply([then(line, offer)], buttons=[Button(t("Bring it back"), "/session resume")])

    async def send(self, reply: Reply) -> bool:
        """Through the platform alone, so OpenClaw's clocks do not move. False if it is worth trying again."""
        context = self.context
        # Without the bridge, only a companion would hear the command that a notice invites.
        prefer = Way.BRIDGE if context.bridge.is_installed(self.view) else None
        try:
            await context.messenger.notify(self.conversation.room, reply, prefer)
        except NoWayToSend as error:
            log.debug("notices: one is dropped: %s", error)
        except PlatformError as error:
            log.warning("notices: one could not be sent: %s", error)
            await context.db.unlocked()  # The caller now stores when to try again.
            return False
        return True


def then(first: Text, second: Text) -> Text:
    """Chinese puts no space between sentences."""
    return t("{first} {second}", first=first, second=second)
