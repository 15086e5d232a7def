"""The job that puts pins back after MEMORY.md was rewritten, and tells the owner once."""

import asyncio
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from botcmds.chat import Chat
from botcmds.i18n import language
from botcmds.openclaw.memory import find_memory
from botcmds.openclaw.view import View
from botcmds.pins import ledger
from botcmds.pins.memory_file import sync
from botcmds.pins.pin import Pin
from botcmds.pins.wording import rewrite_notice
from botcmds.platforms import PlatformError
from botcmds.reply import Problem, Reply

if TYPE_CHECKING:
    from botcmds.app import App

LOOK_EVERY_SECONDS = 1.0
RETRY_AFTER_LOOKS = 30

log = logging.getLogger(__name__)


async def keep_pins(app: "App") -> None:
    keeper = Keeper(app)
    while True:
        await keeper.look()
        await asyncio.sleep(LOOK_EVERY_SECONDS)


class Keeper:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._stable: dict[str, tuple[object, int]] = {}
        """Each agent's file as last seen, and for how many looks it has been so."""
        self._failures: dict[str, str] = {}

    async def look(self) -> None:
        """Check each file that changed and then stayed the same, so not one that is being written."""
        if not (agents := ledger.agents_with_files(self._app.db)):
            return
        try:
            view = await self._app.openclaw.fresh_view()
        except Problem:
            return  # Commands and `doctor` report a broken config.
        for agent in agents:
            signature = _signature(find_memory(view, agent).path)
            before, looks = self._stable.get(agent, (None, 0))
            looks = looks + 1 if signature == before else 0
            self._stable[agent] = signature, looks
            if looks == 1 or (agent in self._failures and looks % RETRY_AFTER_LOOKS == 1):
                await self._mend(view, agent)

    async def _mend(self, view: View, agent: str) -> None:
        db, memory = self._app.db, find_memory(view, agent)
        if not memory.path.parent.is_dir():
            return  # The agent was deleted, or its disk is not mounted.
        try:
            async with ledger.changing_pins(db):
                sheet, _ = await sync(db, memory, agent)
        except Problem as problem:
            if self._failures.get(agent) != str(problem):
                log.warning("pins: %s", problem)
            self._failures[agent] = str(problem)
            return
        self._failures.pop(agent, None)
        if sheet.has_put_back:
            log.info("pins: %s was rewritten; the lost pins are back", memory.path)
            await self._tell_owner(agent, [*sheet.pins.values()])

    async def _tell_owner(self, agent: str, pins: list[Pin]) -> None:
        """If this fails the notice stays, for their next pin command."""
        known = [pin for pin in pins if pin.owner_chat]
        latest = max(known, key=lambda pin: (not pin.chat, pin.id), default=None)
        if latest is None or not ledger.take_notice(self._app.db, agent):
            return
        try:
            with language(latest.language):
                await self._app.post.send(Chat.loads(latest.owner_chat), Reply([rewrite_notice()]))
        except (PlatformError, Problem) as error:
            log.info("pins: the owner will be told at their next pin command: %s", error)
            ledger.leave_notice(self._app.db, agent)


def _signature(path: Path) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return path, path.parent.is_dir()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
