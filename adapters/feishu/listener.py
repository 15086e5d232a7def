"""The listening half."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any

from botcmds.base.chat import Bot
from botcmds.base.i18n import choose_language, language, t
from botcmds.base.reply import Reply
from botcmds.base.text import Text
from botcmds.core.parser import is_ours
from botcmds.core.platforms import Host, PlatformError, Responder

from . import events
from .client import Client, lark
from .identity import Identities

log = logging.getLogger(__name__)


async def listen(host: Host, bot: Bot, ready: Callable[[], None]) -> None:
    outbox = await host.outbox_of(bot)  # The core's, since long work outlives a connection.
    assert outbox
    identities = Identities(host, bot.account)
    bot_id: str | None = None
    asking = asyncio.Lock()

    async def serve(incoming: events.Incoming) -> None:
        request = await identities.as_the_assistant_sees(incoming.request, incoming.union_id)
        responder = outbox.responder(request.chat, incoming.message_id)
        if incoming.quoted_id:
            with language(choose_language(None, request.text, host.settings.language)):
                try:
                    async with aclosing(Client(bot)) as reader:
                        quoted = events.words_of(await reader.message(incoming.quoted_id))
                    request = replace(request, quoted=quoted)
                except PlatformError as error:
                    note = t("I could not read the quoted message. {reason}", reason=error)
                    responder = _WithNote(responder, note)
        await host.serve(request, responder)

    def take(incoming: events.Incoming | None) -> dict[str, Any]:
        """Returns at once, as the acknowledgement waits for it."""
        if incoming and (incoming.request.addressed or is_ours(host.commands, incoming.request.text)):
            host.spawn(serve(incoming))
        return {}  # To a press this says: leave the card as it is.

    async def take_once_known(event: Any) -> None:
        nonlocal bot_id
        async with asking:
            try:
                if not bot_id:
                    async with aclosing(Client(bot)) as reader:
                        bot_id = (await reader.bot_info()).get("open_id")
            except PlatformError as error:
                log.warning("feishu: cannot tell whether a message mentions the bot: %s", error)
        take(events.from_message(event, bot.account, bot_id))

    def take_message(received: Any) -> None:
        # Feishu names the bot only once the app is published, and publishing needs this connection.
        if received.event.message.mentions and not bot_id:
            host.spawn(take_once_known(received.event))
        else:
            take(events.from_message(received.event, bot.account, bot_id))

    async with aclosing(Client(bot)) as client:
        await client.log_in()
        handlers = lark.EventDispatcherHandler.builder("", "")
        handlers.register_p2_im_message_receive_v1(take_message)
        handlers.register_p2_card_action_trigger(lambda press: take(events.from_press(press, bot.account)))
        await client.receive(handlers.build(), ready)


@dataclass
class _WithNote:
    """Adds a line to the first answer."""

    responder: Responder
    note: Text | None

    async def send(self, reply: Reply) -> str:
        if self.note:
            reply, self.note = replace(reply, lines=[*reply.lines, self.note]), None
        return await self.responder.send(reply)

    async def edit(self, message: str, reply: Reply) -> None:
        await self.responder.edit(message, reply)
