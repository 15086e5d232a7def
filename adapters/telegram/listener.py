"""The listening half: long polling on a companion's token.

The SDK's own poller is not used, as it deletes a webhook and fights another poller without asking.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from telegram import Update

from botcmds.base.chat import Bot
from botcmds.base.i18n import LOCALES, language, t
from botcmds.core.platforms import Host, PlatformError

from .api import Api
from .outbox import TelegramOutbox
from .updates import from_message, from_press

_POLL_SECONDS = 30
_MOST_IN_FLIGHT = 256

log = logging.getLogger(__name__)


async def listen(host: Host, bot: Bot, ready: Callable[[], None]) -> None:
    outbox = await host.outbox_of(bot)
    assert isinstance(outbox, TelegramOutbox)
    api = outbox.api
    username = (await api.call(api.bot.get_me)).username or ""
    room = asyncio.Semaphore(_MOST_IN_FLIGHT)

    async def handle(update: Update) -> None:
        try:
            await _handle(host, outbox, update, bot.account, username)
        finally:
            room.release()

    # The first poll does not wait, so that another listener is found before the menu is touched.
    offset, wait = 0, 0
    while True:
        kinds = [Update.MESSAGE, Update.CALLBACK_QUERY]
        for update in await api.call(
            partial(api.bot.get_updates, offset, timeout=wait, allowed_updates=kinds)
        ):
            offset = update.update_id + 1
            await room.acquire()
            host.spawn(handle(update))
        if not wait:
            wait = _POLL_SECONDS
            host.spawn(_set_menu(api, host))
            ready()
        await asyncio.sleep(0)  # Answers go out before the next poll does.


async def _handle(host: Host, outbox: TelegramOutbox, update: Update, account: str, username: str) -> None:
    if message := update.message:
        old, new = message.migrate_from_chat_id, message.migrate_to_chat_id
        if old or new:
            host.chat_moved("telegram", str(old or message.chat.id), str(new or message.chat.id))
        elif request := from_message(message, account, username):
            await host.serve(request, outbox.responder(request.chat, request.event_id))
    elif query := update.callback_query:
        host.spawn(_stop_spinner(outbox.api, query.id))
        if request := from_press(query, account):
            await host.serve(request, outbox.responder(request.chat))


async def _stop_spinner(api: Api, query: str) -> None:
    with suppress(PlatformError):
        await api.call(partial(api.bot.answer_callback_query, query), attempts=1)


async def _set_menu(api: Api, host: Host) -> None:
    try:
        for code, name in [(None, host.settings.language), *((name, name) for name in LOCALES)]:
            with language(name):
                menu = [(root, str(t(description))) for root, description in host.commands.roots.items()]
            await api.call(partial(api.bot.set_my_commands, menu, language_code=code))
    except PlatformError as error:
        log.warning("telegram: the command menu could not be set: %s", error)
