"""The listening half: long polling on a companion's token.

The SDK's own poller is not used, as it deletes a webhook and fights another poller without asking.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

from telegram import Update

from botcmds.base.chat import Bot
from botcmds.base.i18n import LOCALES, language, t
from botcmds.core.platforms import Host, Outbox, PlatformError

from .client import Client
from .updates import from_message, from_press

_POLL_SECONDS = 30
_MOST_IN_FLIGHT = 256

log = logging.getLogger(__name__)


async def listen(host: Host, bot: Bot, ready: Callable[[], None]) -> None:
    outbox = await host.outbox_of(bot)  # The core's, since long work outlives a connection.
    assert outbox
    async with aclosing(Client(bot)) as client:
        await _poll(host, client, outbox, bot.account, ready)


async def _poll(host: Host, client: Client, outbox: Outbox, account: str, ready: Callable[[], None]) -> None:
    username = await client.username()
    room = asyncio.Semaphore(_MOST_IN_FLIGHT)

    async def handle(update: Update) -> None:
        try:
            await _handle(host, outbox, update, account, username)
        finally:
            room.release()

    # The first poll does not wait, so that a webhook is found before the menu is touched.
    # Another poller is not: the 409 goes to the older poll, so it shows only when that one polls again.
    offset, wait = 0, 0
    while True:
        kinds = [Update.MESSAGE, Update.CALLBACK_QUERY]
        for update in await client.call(
            partial(client.bot.get_updates, offset, timeout=wait, allowed_updates=kinds)
        ):
            offset = update.update_id + 1
            if update.callback_query:
                host.spawn(_stop_spinner(client, update.callback_query.id))
            await room.acquire()
            host.spawn(handle(update))
        if not wait:
            wait = _POLL_SECONDS
            host.spawn(_set_menu(client, host))
            ready()


async def _handle(host: Host, outbox: Outbox, update: Update, account: str, username: str) -> None:
    if message := update.message:
        old, new = message.migrate_from_chat_id, message.migrate_to_chat_id
        if old or new:
            host.chat_moved("telegram", str(old or message.chat.id), str(new or message.chat.id))
        elif request := from_message(message, account, username):
            await host.serve(request, outbox.responder(request.chat, request.event_id))
    elif update.callback_query and (request := from_press(update.callback_query, account)):
        await host.serve(request, outbox.responder(request.chat))


async def _stop_spinner(client: Client, query: str) -> None:
    try:
        await client.call(partial(client.bot.answer_callback_query, query), attempts=1)
    except PlatformError as error:
        log.info("telegram: a button's press could not be acknowledged: %s", error)


async def _set_menu(client: Client, host: Host) -> None:
    try:
        for code, name in [(None, host.settings.language), *((name, name) for name in LOCALES)]:
            with language(name):
                menu = [(root, str(t(description))) for root, description in host.commands.roots.items()]
            await client.call(partial(client.bot.set_my_commands, menu, language_code=code))
    except PlatformError as error:
        log.warning("telegram: the command menu could not be set: %s", error)
