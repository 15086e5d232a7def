"""A real gateway's Feishu plugin, the bridge and a companion, all on one loopback Feishu."""

import asyncio
import contextlib
import re
import uuid
from typing import NamedTuple

from botcmds.adapters.network import trusted
from tests.support.bridged import bridged, with_bridge
from tests.support.feishu import FeishuServer, write_certificate
from tests.support.gateway import PATIENCE
from tests.support.home import until

IDLE_MINUTES = {"group": 1, "thread": 2, "direct": 600}
PEOPLE = ("owner", "admin", "member")


class Case(NamedTuple):
    scope: str | None
    """None for a DM."""
    message: str
    type: str


def group_of(case, person):
    return f"oc_{case.scope}_{case.message}_{person}"


class Place:
    """One case, in a chat of this person's own."""

    def __init__(self, world, case, person):
        self.world, self.person = world, person
        self.chat = group_of(case, person) if case.scope else "dm"
        topic, quoted = world.server.open_topic(self.chat), world.server.post("A fact", self.chat).id
        self.threading = {
            "plain": {},
            "in_topic": topic,
            "opens_topic": {"thread_id": topic["thread_id"]},
            "quotes": {"root_id": quoted, "parent_id": quoted},
        }[case.message]

    async def say(self, bot, text, **fields):
        await self.world.server.say(bot, text, self.chat, self.person, **self.threading, **fields)

    async def ask(self, bot, text, **fields):
        sent = len(bot.sent)
        await self.say(bot, text, **fields)
        return await bot.sent.wait_for(since=sent, timeout=90)

    async def turn(self, text="hello"):
        """Chat with the assistant. Gives the key that the gateway used, and its entry afterwards."""
        gateway = self.world.gateway
        read = len(gateway.log)
        await self.ask(self.world.assistant, text)
        await until(lambda: "dispatch complete" in gateway.log[read:])
        key = re.search(r"dispatching to agent \(session=(\S+)\)", gateway.log[read:])[1]
        return key, (await self.world.app.context.openclaw.view()).store("main").get(key)


class World:
    def __init__(self, gateway, server):
        self.gateway, self.server, self.replies = gateway, server, []
        self.assistant, self.companion = server.add_app("assistant"), server.add_app("companion")

    def config(self, cases):
        scopes = {group_of(c, p): {"groupSessionScope": c.scope} for c in cases if c.scope for p in PEOPLE}
        feishu = {
            "enabled": True,
            "appId": self.assistant.app_id,
            "appSecret": self.assistant.secret,
            "domain": self.server.url,
            "dmPolicy": "allowlist",
            "allowFrom": [self.assistant.open_id(person) for person in PEOPLE],
            "groupPolicy": "open",
            "groups": scopes,
            "streaming": {"mode": "off"} if self.gateway.release == "new" else False,
            "typingIndicator": False,
        }
        resets = {name: {"mode": "idle", "idleMinutes": minutes} for name, minutes in IDLE_MINUTES.items()}
        session = {"dmScope": "per-channel-peer", "resetByType": resets}
        commands = {"ownerAllowFrom": [f"feishu:{self.assistant.open_id('owner')}"]}
        return {"channels": {"telegram": None, "feishu": feishu}, "session": session, "commands": commands}

    def watch(self, app):
        """Keep each reply, whose data says more than its card."""
        self.app, answer = app, app.answer

        async def kept(request):
            if reply := await answer(request):
                self.replies.append(reply)
            return reply

        app.answer = kept


@contextlib.asynccontextmanager
async def feishu_world(gateway, config):
    """`config` turns the World into the gateway's config. The gateway must have its plugin already."""
    certificate = write_certificate(gateway.home / "feishu.pem")
    trusted().load_verify_locations(certificate)
    gateway.extra_env["NODE_EXTRA_CA_CERTS"] = str(certificate)
    gateway.config.setdefault("plugins", {})
    async with FeishuServer(certificate) as server:
        world = World(gateway, server)
        gateway.write_config(with_bridge(gateway, config(world)))
        async with bridged(gateway, **server.env(world.companion)) as app:
            world.watch(app)
            await server.connected(world.assistant, PATIENCE)
            await server.connected(world.companion)
            yield world


async def stops_a_run(place, word, patience):
    """Whether `word`, sent while the model is at work and given `patience` seconds, keeps its reply back."""
    gateway, assistant = place.world.gateway, place.world.assistant
    first, last = uuid.uuid4().hex, uuid.uuid4().hex
    may_finish, usual = asyncio.Event(), gateway.model.answer

    async def slowly(request):
        await may_finish.wait()
        return last if last in request.prompt else first if first in request.prompt else "Noted."

    gateway.model.answer, sent = slowly, len(assistant.sent)
    try:
        await place.say(assistant, first)
        await gateway.model.requests.wait_for(lambda request: first in request.prompt, timeout=PATIENCE)
        read = len(gateway.log)  # Not earlier: the turn before is logged as complete after its reply.
        await place.say(assistant, word)
        with contextlib.suppress(TimeoutError):
            await until(lambda: "dispatch complete" in gateway.log[read:], patience)
        may_finish.set()
        # This waits its turn, so that by its reply the first one has come if it ever will.
        await place.say(assistant, last)
        await assistant.sent.wait_for(lambda each: last in each.content, since=sent, timeout=PATIENCE)
        return not any(first in each.content for each in assistant.sent[sent:])
    finally:
        gateway.model.answer = usual
        may_finish.set()
