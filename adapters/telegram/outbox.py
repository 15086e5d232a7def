"""The sending half."""

import logging
from functools import partial
from typing import Any

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, ReplyParameters
from telegram.constants import ParseMode
from telegram.error import BadRequest, ChatMigrated, Forbidden

from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Attachment, Reply
from botcmds.core.paging import PagedResponder
from botcmds.core.platforms import Check, PlatformError, Responder

from .client import Client
from .render import Message, addressed_to, render
from .updates import thread_fields

_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)

log = logging.getLogger(__name__)


class TelegramOutbox:
    def __init__(self, bot: Bot) -> None:
        self._client = Client(bot)

    def responder(self, chat: Chat, reply_to: str | None = None) -> Responder:
        return _Responder(self._client, chat, reply_to)

    async def is_admin(self, chat: Chat, sender: Sender) -> bool:
        # Unlike getChatMember, this works for a bot that is no admin itself.
        admins = await self._client.call(partial(self._client.bot.get_chat_administrators, chat.id))
        return any(str(admin.user.id) == sender.id for admin in admins)

    async def moved_to(self, chat_id: str) -> str | None:
        async def ask() -> str | None:
            try:
                await self._client.bot.get_chat_administrators(chat_id)
            except ChatMigrated as moved:
                return str(moved.new_chat_id)
            except (BadRequest, Forbidden) as error:
                log.debug("telegram: the bot is not in group %s: %s", chat_id, error)
            return None

        return await self._client.call(ask)

    async def complete(self, request: Request) -> Request:
        return request

    async def check(self) -> list[Check]:
        try:
            me = await self._client.call(self._client.bot.get_me, attempts=1)
        except PlatformError as error:
            fix = t("Check the token with @BotFather and, behind a firewall, set `proxy`.")
            return [Check(False, t("Telegram: {reason}", reason=error), fix)]
        checks = [Check(True, t("Telegram accepts the token of `@{name}`.", name=me.username))]
        if me.can_join_groups is False:
            text = t("`@{name}` cannot be added to groups.", name=me.username)
            checks.append(Check(False, text, t("Send `/setjoingroups` to @BotFather.")))
        return checks

    async def close(self) -> None:
        await self._client.aclose()


class _Responder(PagedResponder[Message]):
    def __init__(self, client: Client, chat: Chat, reply_to: str | None) -> None:
        self._client, self._chat = client, chat
        self._place: dict[str, Any] = {"chat_id": chat.id, **thread_fields(chat)}
        # A button's press has an id too, but one far too long for a message's.
        is_message = reply_to and reply_to.isdecimal() and int(reply_to) < 2**31
        if chat.is_group and reply_to and is_message:
            self._place["reply_parameters"] = ReplyParameters(int(reply_to), allow_sending_without_reply=True)

    async def send(self, reply: Reply) -> str:
        return await super().send(await self._fitted(reply))

    async def edit(self, message: str, reply: Reply) -> None:
        await super().edit(message, await self._fitted(reply))

    async def _fitted(self, reply: Reply) -> Reply:
        if self._chat.is_group and self._chat.way is Way.COMPANION:
            return addressed_to(await self._client.username(), reply)
        return reply

    def pages(self, reply: Reply) -> list[Message]:
        return render(reply)

    async def post(self, page: Message) -> str:
        sent = await self._client.call(partial(self._client.bot.send_message, **self._place, **_fields(page)))
        return str(sent.message_id)

    async def attach(self, file: Attachment) -> None:
        send = partial(self._client.bot.send_document, document=file.content, filename=file.name)
        await self._client.call(partial(send, caption=file.caption or None, **self._place))

    async def patch(self, message: str, page: Message) -> None:
        edit = partial(self._client.bot.edit_message_text, chat_id=self._chat.id, message_id=int(message))
        try:
            await self._client.call(partial(edit, **_fields(page)))
        except PlatformError as error:
            if "not modified" not in str(error):
                raise


def _fields(message: Message) -> dict[str, Any]:
    rows = [
        [InlineKeyboardButton(label, callback_data=data) for label, data in row] for row in message.keyboard
    ]
    return {
        "text": message.html,
        "parse_mode": ParseMode.HTML,
        "link_preview_options": _NO_PREVIEW,
        "reply_markup": InlineKeyboardMarkup(rows) if rows else None,
    }
