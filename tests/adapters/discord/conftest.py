"""The adapter on the loopback Discord, in front of a core whose answers each test chooses."""

import asyncio
import contextlib

import pytest

from botcmds.adapters.discord import PLATFORM
from botcmds.app import COMMANDS
from botcmds.base.chat import Bot
from botcmds.base.reply import Reply
from botcmds.base.text import plain
from tests.support.discord import DiscordServer
from tests.support.loopback import Log


class Core:
    """Hands each request and its responder to the test. `serve` lasts until `release` is set."""

    def __init__(self):
        self.commands = COMMANDS
        self.outboxes = {}
        self.served = Log()
        self.reply = Reply([plain("done")])
        self.release = asyncio.Event()
        self.release.set()
        self._read = 0

    async def outbox_of(self, bot):
        if bot not in self.outboxes:
            self.outboxes[bot] = await PLATFORM.outbox(bot)
        return self.outboxes[bot]

    async def serve(self, request, responder):
        await self.release.wait()
        message = await responder.send(self.reply) if self.reply else None
        self.served.append((request, responder, message))

    async def next(self):
        served = await self.served.wait_for(since=self._read, timeout=20)
        self._read += 1
        return served

    @contextlib.asynccontextmanager
    async def listening(self, bot):
        ready = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(PLATFORM.listen(self, bot, lambda: ready.done() or ready.set_result(None)))
        await asyncio.wait([ready, task], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        try:
            yield task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)


@pytest.fixture
async def core():
    core = Core()
    yield core
    for outbox in core.outboxes.values():
        await outbox.close()


@pytest.fixture
async def server():
    async with DiscordServer() as server:
        yield server


@pytest.fixture
def bot(server):
    return server.add_bot()


@pytest.fixture
def credentials(server, bot):
    return Bot("discord", "default", bot.token, api_root=server.api_root)


@pytest.fixture
async def listener(core, credentials):
    async with core.listening(credentials) as task:
        yield task


@pytest.fixture
async def outbox(core, credentials):
    return await core.outbox_of(credentials)


@pytest.fixture
def defer_at_once(monkeypatch, core):
    monkeypatch.setattr("botcmds.adapters.discord.interaction.DEFER_AFTER", 0)
    core.release.clear()
