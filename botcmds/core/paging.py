"""Sending and editing a reply that takes several messages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from botcmds.base.reply import Attachment, Reply

Page = TypeVar("Page")


class PagedResponder(ABC, Generic[Page]):
    """A Responder made of a platform's calls for one message."""

    @abstractmethod
    def pages(self, reply: Reply) -> Sequence[Page]: ...

    @abstractmethod
    async def post(self, page: Page) -> str:
        """Returns the new message's id."""

    @abstractmethod
    async def patch(self, message: str, page: Page) -> None: ...

    async def attach(self, file: Attachment) -> None:
        """Override where a file is a message of its own, not part of the last page."""

    async def send(self, reply: Reply) -> str:
        """Returns the last page's id, so that an edit and its overflow read in order."""
        messages = [await self.post(page) for page in self.pages(reply)]
        for file in reply.files:
            await self.attach(file)
        return messages[-1]

    async def edit(self, message: str, reply: Reply) -> None:
        first, *overflow = self.pages(reply)
        await self.patch(message, first)
        for page in overflow:
            await self.post(page)
