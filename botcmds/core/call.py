"""One command being answered: what its handler gets."""

import asyncio
import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from botcmds.base.chat import Chat, Request, Role, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.base.times import format_moment, format_zoned
from botcmds.core import access
from botcmds.core.command import Command
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.core.patience import promptly
from botcmds.core.platforms import PlatformError
from botcmds.openclaw.view import View

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Call:
    context: Context
    request: Request
    view: View
    now: int
    command: Command
    arguments: str
    """As typed. Use `spelling.fold` on what is not the user's own text."""
    found: Conversation | Problem
    """Looked up before the handler runs. A Problem counts only if the command needs the conversation."""
    confirmed: dict[str, Any] | None = None
    """What `confirm.ask` was given, when the command runs again after its confirmation."""

    @property
    def chat(self) -> Chat:
        return self.request.chat

    @property
    def who(self) -> str:
        """The sender, for people to read."""
        return self.request.sender.name or self.request.sender.id

    @property
    def conversation(self) -> Conversation:
        if isinstance(self.found, Problem):
            raise self.found
        return self.found

    @cached_property
    def is_owner(self) -> bool:
        return access.is_owner(self.context.settings, self.view, self.request)

    @property
    def is_private(self) -> bool:
        """Whether the reply may show host paths, MEMORY.md and other chats."""
        return not self.chat.is_group and self.is_owner

    @property
    def counts_as_message(self) -> bool:
        """Whether OpenClaw, before handing this command on, may have made a due reset and moved the clock."""
        return self.chat.way is Way.BRIDGE and not self.view.traits.dispatch_hook

    async def has_role(self, needed: Role) -> bool:
        if self.request.role is not None:
            return self.request.role >= needed
        if needed <= Role.MEMBER or self.is_owner:
            return True
        if needed is Role.OWNER:
            return False
        return await self._is_group_admin if self.chat.is_group else not self.conversation.is_shared

    async def require(self, needed: Role) -> None:
        if not await self.has_role(needed):
            raise access.refusal(self.view, self.request, needed)

    def when(self, moment: int) -> Text:
        return format_moment(moment, self.now, self.view.user_zone)

    def when_zoned(self, moment: int) -> Text:
        return format_zoned(moment, self.now, self.view.zone, self.view.user_zone)

    def misuse(self, *causes: Text) -> Problem:
        return Problem(*causes, t("Usage: `{usage}`", usage=self.command.usage))

    @cached_property
    def _is_group_admin(self) -> asyncio.Future[bool]:
        return asyncio.ensure_future(self._ask_platform())

    async def _ask_platform(self) -> bool:
        if access.is_named_admin(self.context.settings, self.request):
            return True
        if self.request.sender.is_admin is not None:
            return self.request.sender.is_admin
        try:
            outbox = await self.context.messenger.outbox(self.chat)
            return outbox is not None and await promptly(outbox.is_admin(self.chat, self.request.sender))
        except PlatformError as error:
            log.warning("%s: could not check who is an admin: %s", self.chat.channel, error)
            cause = t(
                "I could not check that you are an admin here, so I did nothing: {reason}", reason=error
            )
            raise Problem(cause, finding="needs-admin") from None
