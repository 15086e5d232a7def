"""Telling a Telegram chat which messages OpenClaw dropped because one of our commands followed them."""

import asyncio
import logging
from collections import deque
from collections.abc import Mapping
from typing import Any

from botcmds.base.chat import Chat, Request
from botcmds.base.i18n import choose_language, language, t
from botcmds.base.reply import Reply
from botcmds.base.text import Text
from botcmds.core.context import Context
from botcmds.core.languages import known_language
from botcmds.core.platforms import PlatformError
from botcmds.openclaw.channels.telegram import PLACE, Claim, claim_of
from botcmds.openclaw.channels.telegram_superseded import superseded_by

SETTLE_SECONDS = 1.0
"""OpenClaw may file a message only after it has dropped it, and a dropped command may still reach us."""
_QUOTED_CHARACTERS = 40
_MOST_QUOTED = 5
_REMEMBERED = 500

log = logging.getLogger(__name__)


class DroppedMessages:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.openclaw.locations.state_database
        self._dealt_with: deque[tuple[str, str, str | None]] = deque(maxlen=_REMEMBERED)
        """Commands that did reach us, and messages already reported."""
        self._aborted: deque[tuple[str, str]] = deque(maxlen=_REMEMBERED)

    async def note_abort(self, payload: Mapping[str, Any]) -> Mapping[str, Any]:
        """The plugin's word that a message's turn was called off, by a command of anyone's."""
        message = payload["message"]
        if place := PLACE.search(str(message.get("from"))):
            self._aborted.append((place[1], str(message.get("messageId"))))
        return {}

    def look_behind(self, command: Request) -> None:
        """Call this while OpenClaw still waits for the command's answer. The report follows on its own."""
        if command.chat.channel != "telegram":
            return
        self._dealt_with.append((command.chat.account, command.chat.id, command.event_id))
        if claim := claim_of(command, self._database):
            self._context.scheduler.spawn(self._report(command, claim))

    async def _report(self, command: Request, claim: Claim) -> None:
        await asyncio.sleep(SETTLE_SECONDS)
        chat, dropped = command.chat, []
        aborted = {message_id for chat_id, message_id in self._aborted if chat_id == chat.id}
        for message in await asyncio.to_thread(superseded_by, claim, chat, self._database, aborted):
            name = (chat.account, chat.id, str(message["message_id"]))
            if name not in self._dealt_with:
                self._dealt_with.append(name)
                dropped.append(message)
        if not dropped:
            return
        typed = " ".join([command.text, *map(_words, dropped)])
        with language(
            choose_language(known_language(self._context, command), typed, self._context.settings.language)
        ):
            reply = _notice(dropped, chat)
        try:
            await self._context.messenger.notify(chat, reply)
        except PlatformError as error:
            log.warning("A dropped message could not be reported: %s", error)


def _notice(dropped: list[dict[str, Any]], chat: Chat) -> Reply:
    lines = [t("⚠️ The assistant will not answer this:"), *map(_quoted, dropped[:_MOST_QUOTED])]
    if len(dropped) > _MOST_QUOTED:
        lines.append(t("Later messages that were also dropped: {count}", count=len(dropped) - _MOST_QUOTED))
    lines.append(t("OpenClaw drops a message that is still waiting its turn when a command follows it."))
    # In a group, OpenClaw had not yet decided whether the message was addressed to the assistant.
    lines.append(
        t("If it was for the assistant, send it again.") if chat.is_group else t("Please send it again.")
    )
    return Reply(lines)


def _words(message: dict[str, Any]) -> str:
    return " ".join((message.get("text") or message.get("caption") or "").split())


def _quoted(message: dict[str, Any]) -> Text:
    if not (words := _words(message)):
        return t("A message without text, such as a photo or a voice message")
    ending = "…" if len(words) > _QUOTED_CHARACTERS else ""
    return t("“{words}”", words=words[:_QUOTED_CHARACTERS] + ending)
