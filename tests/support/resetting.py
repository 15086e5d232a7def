"""A loopback gateway that answers the timeout watcher, and resets a store's entry as the real one does."""

import asyncio

from aiohttp import web

from botcmds.base.times import now_ms
from tests.support.loopback import Log, LoopbackServer


class ResettingGateway(LoopbackServer):
    def __init__(self, home, clock=now_ms):
        self.home, self.clock = home, clock
        self.resets = Log()  # (key, when it was requested)
        self.knocks = Log()
        self.is_up = True
        self.accepts_credentials = True
        self.refused_keys = set()
        self.has_active_runs = True
        self.answers = asyncio.Event()  # cleared, a reset happens but is not answered
        self.answers.set()

    async def __aenter__(self):
        await super().__aenter__()
        self.home.env["BOTCMDS_GATEWAY_URL"] = self.url.replace("http", "ws")
        return self

    @property
    def keys(self):
        return [key for key, _ in self.resets]

    def routes(self):
        return [web.get("/", self._serve)]

    async def _serve(self, request):
        self.knocks.append(self.clock())
        if not self.is_up:
            return web.Response(status=503)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        challenge = {"nonce": "n", "ts": 1}
        await socket.send_json({"type": "event", "event": "connect.challenge", "payload": challenge})
        async for message in socket:
            call = message.json()
            key = call["params"].get("key")
            answer = {"type": "res", "id": call["id"], "ok": True, "payload": {"server": {"version": "1"}}}
            if not self.accepts_credentials or key in self.refused_keys:
                answer |= {"ok": False, "error": {"code": "NO"}}
            elif call["method"] == "sessions.list":
                found = {"key": call["params"]["search"], "hasActiveRun": self.has_active_runs}
                answer["payload"] = {"sessions": [found]}
            elif call["method"] == "sessions.reset":
                now = self.clock()
                blank = {"sessionId": "s1", "updatedAt": now, "sessionStartedAt": now, "systemSent": False}
                self.home.store({key: blank}, agent=key.split(":")[1])
                self.resets.append((key, now))
                await self.answers.wait()
            await socket.send_json(answer)
        return socket
