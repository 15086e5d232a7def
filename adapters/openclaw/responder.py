"""Where the answers to a bridge request go: to the platform if possible, else back to OpenClaw as text."""

import logging
from collections.abc import Callable
from dataclasses import replace

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.core.patience import promptly
from botcmds.core.platforms import PlatformError, Responder

from .render import render

log = logging.getLogger(__name__)

_THROUGH_OPENCLAW = ""
"""Stands for the id of a message that OpenClaw sent, which nobody can edit."""


class BridgeResponder:
    def __init__(
        self, platform: Responder | None, fit: Callable[[Reply], Reply], *, must_return_text: bool
    ) -> None:
        self._platform, self._fit = platform, fit
        self._must_return_text = must_return_text
        self._texts: list[str] = []
        self._is_call_open = True

    def finish_call(self) -> str:
        """The text for OpenClaw to deliver. From here on only the platform can be written to."""
        self._is_call_open = False
        return "\n\n".join(self._texts)

    async def send(self, reply: Reply) -> str:
        reply = self._fit(reply)
        if not self._is_call_open:
            if self._platform is None:
                raise PlatformError("botcmds can write on this channel only in answer to a command")
            return await self._platform.send(reply)
        if self._platform and (reply.files or not self._must_return_text):
            try:
                return await promptly(self._platform.send(reply), uploads=bool(reply.files))
            except PlatformError as error:
                log.warning("Answering through OpenClaw instead: %s", error)
        self._texts.append(render(self._as_text(reply)))
        return _THROUGH_OPENCLAW

    async def edit(self, message: str, reply: Reply) -> None:
        if self._platform and message != _THROUGH_OPENCLAW:
            await self._platform.edit(message, self._fit(reply))

    def _as_text(self, reply: Reply) -> Reply:
        lines = [*reply.lines]
        lines += [t("I cannot attach `{name}` here.", name=file.name) for file in reply.files]
        if reply.progress and self._platform is None:
            lines.append(t("I cannot write here unasked. For the result, type `/probe last` later."))
        return replace(reply, lines=lines)
