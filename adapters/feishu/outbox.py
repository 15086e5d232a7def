"""The sending half."""

import html
import json
import re
import uuid
from dataclasses import dataclass, replace
from io import BytesIO

from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Attachment, Reply
from botcmds.base.text import plain
from botcmds.core.paging import PagedResponder
from botcmds.core.platforms import Check, PlatformError, Responder

from .client import Client, Refusal, lark
from .events import anchor_of, chat_id_of, placed, quoted_id, words_of
from .reach import OWN_DETAILS_SCOPE, check_availability, check_contacts
from .render import render

MAX_FILE_MB = 30
MESSAGE_GONE = (230011, 230110, 231003)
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
        self.client = Client(bot)

    def responder(self, chat: Chat, reply_to: str | None = None) -> Responder:
        return _Responder(self.client, chat, reply_to)

    async def is_admin(self, chat: Chat, sender: Sender) -> bool:
        request = lark.im.v1.GetChatRequest.builder().chat_id(chat.id).user_id_type("open_id")
        group = (await self.client.call(self.client.sdk.im.v1.chat.aget, request)).data
        return (sender.own_id or sender.id) in [group.owner_id, *(group.user_manager_id_list or [])]

    async def complete(self, request: Request) -> Request:
        request = replace(
            request, text=_MENTION_TAG.sub(lambda tag: f"@{html.unescape(tag[1])}", request.text)
        )
        if not request.event_id:
            return request
        message = await self.client.message(request.event_id)
        if message.msg_type == "post":
            # OpenClaw hands rich text over as Markdown, in which `db_main` is `db\_main`.
            removed = [each.name for each in message.mentions or [] if f"@{each.name}" not in request.text]
            typed = re.search("[/／].*", words_of(message, removed) or "", re.DOTALL)
            request = replace(request, text=typed[0]) if typed else request
        parent = quoted_id(message)
        quoted = words_of(await self.client.message(parent)) if parent else None
        chat = placed(request.chat, message)
        return replace(request, chat=chat, sent_at=int(message.create_time), quoted=quoted)

    async def check(self) -> list[Check]:
        try:
            name = (await self.client.bot_info()).get("app_name", self.client.bot.app_id)
            request = lark.application.v6.ListScopeRequest.builder()
            listed = await self.client.call(self.client.sdk.application.v6.scope.alist, request)
        except PlatformError as error:
            return [Check(False, plain(error))]
        granted = {scope.scope_name for scope in listed.data.scopes or [] if scope.grant_status == 1}
        missing = [
            Check(
                False,
                t("The Feishu app has no scope for {purpose}.", purpose=t(purpose)),
                t("Add `{scope}` in the developer console and publish the app.", scope=scopes[0]),
            )
            for purpose, scopes in SCOPES.items()
            if granted.isdisjoint(scopes)
        ]
        if OWN_DETAILS_SCOPE in granted:
            availability = await check_availability(self.client)
        else:
            text = t(
                "Only those in the app's availability range can use it. To have it checked, add `{scope}`.",
                scope=OWN_DETAILS_SCOPE,
            )
            availability = Check(True, text)
        return [Check(True, t("Feishu accepts the app {name}.", name=name)), *missing, availability]

    async def check_recognition(self) -> Check:
        return await check_contacts(self.client)

    async def close(self) -> None:
        await self.client.aclose()


@dataclass
class _Responder(PagedResponder[str]):
    client: Client
    chat: Chat
    reply_to: str | None

    def pages(self, reply: Reply) -> list[str]:
        # A press on the assistant's own card would go to OpenClaw.
        return render(reply if self.chat.way is Way.COMPANION else reply.without_buttons(), self.chat)

    async def post(self, page: str, kind: str = "interactive") -> str:
        messages, anchor = self.client.sdk.im.v1.message, anchor_of(self.chat)
        body = {"msg_type": kind, "content": page, "uuid": uuid.uuid4().hex}
        for parent in filter(None, [self.reply_to, anchor]):
            request = lark.im.v1.ReplyMessageRequest.builder().message_id(parent)
            request.request_body({**body, "reply_in_thread": bool(anchor)})
            try:
                return str((await self.client.call(messages.areply, request)).data.message_id)
            except Refusal as refusal:
                if refusal.code not in MESSAGE_GONE:
                    raise
        receiver = chat_id_of(self.chat)
        request = lark.im.v1.CreateMessageRequest.builder().request_body({**body, "receive_id": receiver})
        request.receive_id_type("open_id" if receiver.startswith("ou_") else "chat_id")
        return str((await self.client.call(messages.acreate, request)).data.message_id)

    async def patch(self, message: str, page: str) -> None:
        request = lark.im.v1.PatchMessageRequest.builder().message_id(message).request_body({"content": page})
        await self.client.call(self.client.sdk.im.v1.message.apatch, request)

    async def attach(self, file: Attachment) -> None:
        if not 0 < len(file.content) <= MAX_FILE_MB * 2**20:
            text = t("Feishu takes no empty file, and none over {limit} MB.", limit=MAX_FILE_MB)
            raise PlatformError(str(text))
        body = {"file_type": "stream", "file_name": file.name, "file": BytesIO(file.content)}
        request = lark.im.v1.CreateFileRequest.builder().request_body(body)
        uploaded = await self.client.call(self.client.sdk.im.v1.file.acreate, request)
        await self.post(json.dumps({"file_key": uploaded.data.file_key}), "file")
