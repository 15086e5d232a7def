"""Sending a reply page by page, whichever endpoint takes the pages."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from http import HTTPStatus

from botcmds.base.i18n import t
from botcmds.base.reply import Reply

from .render import Message, render
from .rest import Refused

Messenger = Callable[[Message], Awaitable[str]]


async def post_all(messages: Iterable[Message], post: Messenger) -> str:
    """Returns the id of the last. A file that Discord refuses does not take its text down with it."""
    last = ""
    for message in messages:
        try:
            last = await post(message)
        except Refused as refusal:
            if not message.files or refusal.status not in (HTTPStatus.FORBIDDEN, 413):
                raise
            last = await post(replace(message, files=()))
            names = ", ".join(file.name for file in message.files)
            if refusal.status == HTTPStatus.FORBIDDEN:
                note = t("I could not attach `{names}`: I need the Attach Files permission.", names=names)
            else:
                note = t("I could not attach `{names}`: it is over Discord's upload limit.", names=names)
            await post_all(render(Reply([note])), post)
    return last
