"""The listening half."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from botcmds.base.chat import Bot
from botcmds.base.i18n import choose_language, language, t
from botcmds.base.reply import Reply
from botcmds.base.text import Text
from botcmds.core.parser import is_ours
from botcmds.core.platforms import Host, PlatformError, Responder

from . import events
from .connection import receive_events
from .identity import Identities
from .outbox import shared_outbox


async def listen(host: Host, bot: Bot, ready: Callable[[], None]) -> None:
    outbox = await shared_outbox(host, bot)
    identities = Identities(host, bot.account)
    bot_id = (await outbox.api.bot_info()).get("open_id", "")

    async def serve(incoming: events.Incoming) -> None:
        request = await identities.as_the_assistant_sees(incoming.request, incoming.union_id)
        responder = outbox.responder(request.chat, incoming.message_id)
        if incoming.quoted_id:
            with language(choose_language(None, request.text, host.settings.language)):
                try:
                    request = replace(request, quoted=await outbox.read(incoming.quoted_id))
                except PlatformError as error:
                    note = t("I could not read the quoted message. {reason}", reason=error)
                    responder = _WithNote(responder, note)
        await host.serve(request, responder)

    def on_event(event: dict[str, Any]) -> object:
        incoming = events.parse(event, bot.account, bot_id)
        if incoming and (incoming.request.addressed or is_ours(host.commands, incoming.request.text)):
            host.spawn(serve(incoming))
        return {}  # to a press: leave the card as it is

    await receive_events(outbox.api, on_event, ready)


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
