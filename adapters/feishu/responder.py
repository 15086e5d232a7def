"""Sending cards and files to one chat."""

import json
import uuid
from typing import Any

from botcmds.base.chat import Chat, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Attachment, Reply
from botcmds.core.paging import PagedResponder
from botcmds.core.platforms import PlatformError

from . import sdk
from .api import Api, Refusal
from .cards import render
from .place import anchor_of, chat_id_of

MAX_FILE_MB = 30
MESSAGE_GONE = (230011, 230110, 231003)


class FeishuResponder(PagedResponder[str]):
    def __init__(self, api: Api, chat: Chat, reply_to: str | None) -> None:
        self._api, self._chat, self._reply_to = api, chat, reply_to

    async def post(self, page: str) -> str:
        return await self._post("interactive", page)

    async def patch(self, message: str, page: str) -> None:
        request = sdk.PatchMessageRequest.builder().message_id(message).request_body({"content": page})
        await self._api.call(request.build())

    async def attach(self, file: Attachment) -> None:
        await self._post("file", json.dumps({"file_key": await self._upload(file)}))

    def pages(self, reply: Reply) -> list[str]:
        # A press on the assistant's own card would go to OpenClaw.
        return render(reply if self._chat.way is Way.COMPANION else reply.without_buttons(), self._chat)

    async def _post(self, kind: str, content: str) -> str:
        body = {"msg_type": kind, "content": content, "uuid": uuid.uuid4().hex}
        anchor = anchor_of(self._chat)
        for parent in filter(None, [self._reply_to, anchor]):
            request = sdk.ReplyMessageRequest.builder().message_id(parent)
            try:
                return await self._sent(request.request_body({**body, "reply_in_thread": bool(anchor)}))
            except Refusal as refusal:
                if refusal.code not in MESSAGE_GONE:
                    raise
        receiver = chat_id_of(self._chat)
        id_type = "open_id" if receiver.startswith("ou_") else "chat_id"
        request = sdk.CreateMessageRequest.builder().receive_id_type(id_type)
        return await self._sent(request.request_body({**body, "receive_id": receiver}))

    async def _sent(self, builder: Any) -> str:
        return str((await self._api.call(builder.build()))["message_id"])

    async def _upload(self, file: Attachment) -> str:
        if not 0 < len(file.content) <= MAX_FILE_MB * 2**20:
            raise PlatformError(
                str(t("Feishu takes no empty file, and none over {limit} MB.", limit=MAX_FILE_MB))
            )
        fields = {"file_type": "stream", "file_name": file.name}
        request = sdk.CreateFileRequest.builder().request_body(fields).build()
        request.files = {"file": (file.name, file.content, file.media_type)}
        return str((await self._api.call(request))["file_key"])
