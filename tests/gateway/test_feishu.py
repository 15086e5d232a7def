"""OpenClaw's own Feishu plugin, the bridge and a companion, all on one loopback Feishu."""

import asyncio
import re
from typing import NamedTuple

import pytest
import pytest_asyncio

from botcmds.adapters.network import trusted
from botcmds.base.times import now_ms
from tests.support.bridged import bridged, with_bridge
from tests.support.feishu import FeishuServer, write_certificate
from tests.support.gateway import PATIENCE
from tests.support.home import until

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False, "config": {"channels": {"telegram": None}}}

IDLE_MINUTES = {"group": 1, "thread": 2, "direct": 600}
PEOPLE = ("owner", "admin", "member")


class Case(NamedTuple):
    scope: str | None
    """None for a DM."""
    message: str
    type: str


CASES = [
    Case(None, "plain", "direct"),
    Case("group", "plain", "group"),
    Case("group", "in_topic", "group"),
    Case("group_sender", "plain", "group"),
    Case("group_topic", "plain", "group"),
    Case("group_topic", "in_topic", "thread"),
    Case("group_topic", "opens_topic", "thread"),
    Case("group_topic", "quotes", "thread"),
    Case("group_topic_sender", "in_topic", "thread"),
]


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

    async def ask(self, bot, text, **fields):
        sent = len(bot.sent)
        await self.world.server.say(bot, text, self.chat, self.person, **self.threading, **fields)
        return await bot.sent.wait_for(since=sent, timeout=90)

    async def turn(self):
        """Chat with the assistant. Gives the key that the gateway used, and its entry afterwards."""
        gateway = self.world.gateway
        read = len(gateway.log)
        await self.ask(self.world.assistant, "hello")
        await until(lambda: "dispatch complete" in gateway.log[read:])
        key = re.search(r"dispatching to agent \(session=(\S+)\)", gateway.log[read:])[1]
        return key, (await self.world.app.context.openclaw.view()).store("main").get(key)


class World:
    def __init__(self, gateway, server):
        self.gateway, self.server, self.replies = gateway, server, []
        self.assistant, self.companion = server.add_app("assistant"), server.add_app("companion")

    def config(self):
        scopes = {group_of(c, p): {"groupSessionScope": c.scope} for c in CASES if c.scope for p in PEOPLE}
        feishu = {
            "enabled": True,
            "appId": self.assistant.app_id,
            "appSecret": self.assistant.secret,
            "domain": self.server.url,
            "dmPolicy": "allowlist",
            "allowFrom": [self.assistant.open_id(person) for person in PEOPLE],
            "groupPolicy": "open",
            "groups": scopes,
            "streaming": {"mode": "off"},
            "typingIndicator": False,
        }
        resets = {name: {"mode": "idle", "idleMinutes": minutes} for name, minutes in IDLE_MINUTES.items()}
        session = {"dmScope": "per-channel-peer", "resetByType": resets}
        return {"channels": {"telegram": None, "feishu": feishu}, "session": session}

    def watch(self, app):
        """Keep each reply, whose data says more than its card."""
        self.app, answer = app, app.answer

        async def kept(request):
            if reply := await answer(request):
                self.replies.append(reply)
            return reply

        app.answer = kept


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(gateway, tmp_path_factory):
    certificate = write_certificate(tmp_path_factory.mktemp("tls") / "feishu.pem")
    trusted().load_verify_locations(certificate)
    await gateway.install_plugin("feishu")
    gateway.extra_env["NODE_EXTRA_CA_CERTS"] = str(certificate)
    async with FeishuServer(certificate) as server:
        world = World(gateway, server)
        gateway.write_config(with_bridge(gateway, world.config()))
        async with bridged(gateway, **server.env(world.companion)) as app:
            world.watch(app)
            await server.connected(world.assistant, PATIENCE)
            await server.connected(world.companion)
            yield world


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.scope}-{case.message}")
async def test_status_describes_the_conversation_that_the_gateway_used(world, case):
    place = Place(world, case, "owner")
    key, _ = await place.turn()
    model_requests = len(world.gateway.model.requests)
    # Typed at the same time, the two would be taken for one message that both bots saw.
    for bot, typed_at in ((world.assistant, now_ms()), (world.companion, now_ms() + 10_000)):
        card = await place.ask(bot, "/session status", time=typed_at)
        data = world.replies[-1].data
        assert (data["session_key"], data["type"], data["state"]) == (key, case.type, "active")
        assert data["idle_minutes"] == IDLE_MINUTES[case.type]
        assert "resets in" in card.text
        assert card.chat_id == (place.chat if case.scope else bot.dm("owner"))
        if "thread_id" in place.threading:
            assert card.thread_id == place.threading["thread_id"]
    assert len(world.gateway.model.requests) == model_requests


async def test_the_gateway_resets_each_case_by_the_rule_of_that_type(world):
    """Which rule applied shows only in when it resets: one copy idles for one minute, another for two."""
    pairs = [(case, minutes, person) for minutes, person in ((1, "admin"), (2, "member")) for case in CASES]
    places = [Place(world, case, person) for case, _, person in pairs]
    entries = [(await place.turn())[1] for place in places]
    was_reset = {}
    for (case, minutes, _), place, before in zip(pairs, places, entries, strict=True):
        await asyncio.sleep((before.last_message_at - now_ms()) / 1000 + minutes * 60 + 1)
        _, after = await place.turn()
        was_reset[case, minutes] = after.started_at != before.started_at
    assert was_reset == {(case, minutes): IDLE_MINUTES[case.type] <= minutes for case, minutes, _ in pairs}
