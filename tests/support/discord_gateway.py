"""One bot's side of the loopback Discord: its credentials, its gateway socket and what it sent."""

import base64
import json
from collections import deque

from aiohttp import WSMsgType

from tests.support import discord_world
from tests.support.loopback import Log

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
DAILY_SESSIONS = 1000


class Bot:
    def __init__(self, id_, world):
        self.id, self.world = id_, world
        self.token = base64.b64encode(id_.encode()).decode() + ".loopbk.not-a-real-token-at-all-000000"
        self.user = discord_world.user(id_, bot=True)
        self.application = {
            **dict.fromkeys(("name", "description", "verify_key"), "loopback"),
            "id": id_,
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": discord_world.user(discord_world.FOUNDER),
            "flags": 1 << 19,  # may read message content, as OpenClaw wants
        }
        self.commands = []
        self.calls = Log()
        self.sent = Log()
        self.handshakes = Log()
        """Each IDENTIFY or RESUME frame, once it has been answered."""
        self.faults = deque()
        """Statuses with which to answer the next messages."""
        self.sessions_left = DAILY_SESSIONS
        self.close_with = None
        """A close code with which to answer every handshake."""
        self._socket = self._transport = self._session = None
        self._events = []
        self._read = 0

    @property
    def is_connected(self):
        return self._socket is not None

    async def next_sent(self, timeout=20):
        message = await self.sent.wait_for(since=self._read, timeout=timeout)
        self._read += 1
        return message

    async def dispatch(self, name, data):
        """Events that miss the socket are replayed when the session resumes."""
        self._events.append({"op": DISPATCH, "t": name, "s": len(self._events) + 1, "d": data})
        if self._socket is not None:
            await self._socket.send_json(self._events[-1])

    def drop(self):
        self._socket = None
        self._transport.abort()

    def freeze(self):
        """Stop reading, as a dead network would."""
        self._transport.pause_reading()

    async def greet(self, frame, socket, transport, url):
        if frame["op"] == IDENTIFY:
            self.sessions_left -= 1
        if self.close_with:
            await socket.close(code=self.close_with)
        elif frame["op"] == IDENTIFY:
            self._socket, self._transport, self._events = socket, transport, []
            self._session = f"session-{self.sessions_left}"
            ready = {"v": 10, "user": self.user, "session_id": self._session, "resume_gateway_url": url}
            guilds = [{"id": discord_world.GUILD, "unavailable": True}]
            await self.dispatch("READY", ready | {"guilds": guilds, "application": self.application})
            await self.dispatch("GUILD_CREATE", self.world.guild_create())
        elif frame["d"]["session_id"] == self._session:
            for event in self._events[frame["d"]["seq"] :]:
                await socket.send_json(event)
            self._socket, self._transport = socket, transport
            await self.dispatch("RESUMED", {})
        else:
            await socket.send_json({"op": INVALID_SESSION, "d": False})
        self.handshakes.append(frame)

    def forget(self, socket):
        if self._socket is socket:
            self._socket = None


async def converse(socket, transport, bots, url):
    await socket.send_json({"op": HELLO, "d": {"heartbeat_interval": 41_250}})
    try:
        async for message in socket:
            if message.type is not WSMsgType.TEXT:
                continue
            frame = json.loads(message.data)
            if frame["op"] == HEARTBEAT:
                await socket.send_json({"op": HEARTBEAT_ACK})
            elif frame["op"] in (IDENTIFY, RESUME):
                if bot := bots.get(frame["d"]["token"].removeprefix("Bot ")):
                    await bot.greet(frame, socket, transport, url)
                else:
                    await socket.close(code=4004)
    finally:
        for bot in bots.values():
            bot.forget(socket)
