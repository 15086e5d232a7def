"""The sending half."""

import html
import re
from dataclasses import replace
from typing import cast

from botcmds.base.chat import Bot, Chat, Request, Sender
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.text import plain
from botcmds.core.platforms import Check, Host, PlatformError, Responder

from . import sdk
from .api import Api
from .content import text_of
from .events import quoted_id
from .place import placed
from .responder import FeishuResponder

_MENTION_TAG = re.compile(r'<at user_id="[^"]*">([^<]*)</at>')
"""How OpenClaw writes a mention."""

# What each scope is for, then the narrowest scope that allows it, then wider ones.
SCOPES = {
    gettext_noop("sending replies"): ("im:message:send_as_bot", "im:message"),
    gettext_noop("receiving DMs"): ("im:message.p2p_msg:readonly", "im:message.p2p_msg"),
    gettext_noop("receiving mentions in groups"): (
        "im:message.group_at_msg:readonly",
        "im:message.group_at_msg",
        "im:message.group_msg",
    ),
    gettext_noop("telling who is a group's admin"): ("im:chat:readonly", "im:chat:read", "im:chat"),
    gettext_noop("sending files"): ("im:resource", "im:resource:upload"),
    gettext_noop("reading a quoted message"): ("im:message:readonly", "im:message"),
}


class FeishuOutbox:
    def __init__(self, bot: Bot) -> None:
        self.api = Api(bot)

    def responder(self, chat: Chat, reply_to: str | None = None) -> Responder:
        return FeishuResponder(self.api, chat, reply_to)

    async def is_admin(self, chat: Chat, sender: Sender) -> bool:
        request = sdk.GetChatRequest.builder().chat_id(chat.id).user_id_type("open_id")
        group = await self.api.call(request.build())
        return (sender.own_id or sender.id) in [
            group.get("owner_id"),
            *(group.get("user_manager_id_list") or []),
        ]

    async def complete(self, request: Request) -> Request:
        request = replace(
            request, text=_MENTION_TAG.sub(lambda tag: f"@{html.unescape(tag[1])}", request.text)
        )
        if not request.event_id:
            return request
        message = await self.api.message(request.event_id)
        parent = quoted_id(message)
        quoted = await self.read(parent) if parent else None
        chat = placed(request.chat, message)
        return replace(request, chat=chat, sent_at=int(message.create_time), quoted=quoted)

    async def read(self, message_id: str) -> str | None:
        message = await self.api.message(message_id)
        names = {mention.key: mention.name for mention in message.mentions or []}
        return text_of(message.msg_type, message.body.content, names) or None

    async def check(self) -> list[Check]:
        try:
            name = (await self.api.bot_info()).get("app_name", self.api.bot.app_id)
            listed = await self.api.call(sdk.ListScopeRequest.builder().build())
        except PlatformError as error:
            return [Check(False, plain(error))]
        granted = {
            scope["scope_name"] for scope in listed.get("scopes", []) if scope.get("grant_status") == 1
        }
        missing = [
            Check(
                False,
                t("The Feishu app has no scope for {purpose}.", purpose=t(purpose)),
                t("Add `{scope}` in the developer console and publish the app.", scope=scopes[0]),
            )
            for purpose, scopes in SCOPES.items()
            if granted.isdisjoint(scopes)
        ]
        return [Check(True, t("Feishu accepts the app {name}.", name=name)), *missing]

    async def close(self) -> None:
        await self.api.close()


async def shared_outbox(host: Host, bot: Bot) -> FeishuOutbox:
    """The core's, which stays open for long work that outlives a connection."""
    return cast(FeishuOutbox, await host.outbox_of(bot))
