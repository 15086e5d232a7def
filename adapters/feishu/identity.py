"""Each Feishu app knows a person by a different `open_id`. OpenClaw's keys and lists use the assistant's."""

import logging
import math
import time
from contextlib import aclosing
from dataclasses import replace

from botcmds.base.chat import Bot, Request
from botcmds.core.platforms import Host, PlatformError

from .client import Client, lark

RETRY_SECONDS = 30
log = logging.getLogger(__name__)


class Identities:
    def __init__(self, host: Host, account: str) -> None:
        self._host, self._account = host, account
        self._known: dict[tuple[Bot, str], tuple[str | None, float]] = {}

    async def as_the_assistant_sees(self, request: Request, union_id: str | None) -> Request:
        """Where that cannot be learnt the sender is marked as unlinked, never guessed."""
        open_id = self._host.settings.links["feishu"].get(request.sender.id)
        if not open_id and union_id:
            open_id = await self._look_up(union_id)
        if not open_id:
            return replace(request, sender=replace(request.sender, unlinked=True))
        chat = request.chat if request.chat.is_group else replace(request.chat, id=open_id)
        return replace(request, chat=chat, sender=replace(request.sender, id=open_id))

    async def _look_up(self, union_id: str) -> str | None:
        assistant = await self._host.assistant_bot("feishu", self._account)
        if assistant is None:
            return None
        open_id, valid_until = self._known.get((assistant, union_id), (None, 0))
        if time.monotonic() >= valid_until:
            open_id = await self._ask(assistant, union_id)
            valid_until = math.inf if open_id else time.monotonic() + RETRY_SECONDS
            self._known[assistant, union_id] = open_id, valid_until
        return open_id

    async def _ask(self, assistant: Bot, union_id: str) -> str | None:
        request = lark.contact.v3.GetUserRequest.builder().user_id(union_id).user_id_type("union_id")
        try:
            async with aclosing(Client(assistant)) as client:
                user = (await client.call(client.sdk.contact.v3.user.aget, request)).data.user
        except PlatformError as error:
            log.warning("feishu: the assistant's app cannot look up a sender: %s", error)
            return None
        return user.open_id if user else None
