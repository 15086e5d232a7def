"""OpenClaw's own Discord plugin, the bridge and a companion, all on one loopback Discord."""

import asyncio
import time
from typing import NamedTuple
from unittest.mock import patch

import pytest
import pytest_asyncio

from botcmds.core.delivery import deliver
from tests.support.bridged import bridged, with_bridge
from tests.support.discord import DiscordServer
from tests.support.discord_world import CHANNEL, FORUM, GUILD, POST, STAFF_ROLE, THREAD, USERS
from tests.support.gateway import PATIENCE
from tests.support.home import until, view_of

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False, "config": {"channels": {"telegram": None}}}

IDLE_MINUTES = {"thread": 1, "group": 300, "direct": 600}
AGENTS = ("main", "staff", "forum")


class Case(NamedTuple):
    where: str
    who: str
    key: str
    type: str


CASES = [
    Case("dm", "owner", f"agent:main:discord:direct:{USERS['owner']}", "direct"),
    Case("group", "owner", f"agent:main:discord:channel:{CHANNEL}", "group"),
    Case("thread", "owner", f"agent:main:discord:channel:{THREAD}", "thread"),
    Case("post", "owner", f"agent:forum:discord:channel:{POST}", "thread"),
    Case("group", "admin", f"agent:staff:discord:channel:{CHANNEL}", "group"),
]


class World:
    def __init__(self, gateway, server):
        self.gateway, self.server, self.replies = gateway, server, []
        self.assistant, self.companion = server.add_bot(), server.add_bot()
        self.assistant.user["username"] = "My Claw"

    def config(self):
        discord = {
            "enabled": True,
            "token": self.assistant.token,
            "dmPolicy": "allowlist",
            # OpenClaw drops anyone else's `/session`, and picks from its menu, before the bridge sees them.
            "allowFrom": [USERS["owner"], USERS["admin"]],
            "groupPolicy": "allowlist",
            "guilds": {GUILD: {"requireMention": False}},
            "streaming": {"mode": "off"},
        }
        matches = {
            "forum": {"peer": {"kind": "channel", "id": FORUM}},
            "staff": {"guildId": GUILD, "roles": [STAFF_ROLE]},
            "main": {},
        }
        resets = {name: {"mode": "idle", "idleMinutes": minutes} for name, minutes in IDLE_MINUTES.items()}
        return {
            "channels": {"telegram": None, "discord": discord},
            "agents": {"ownership": "explicit", "entries": {agent: {} for agent in AGENTS}},
            "bindings": [{"agentId": a, "match": {"channel": "discord", **m}} for a, m in matches.items()],
            "session": {"dmScope": "per-channel-peer", "resetByType": resets},
        }

    def watch(self, app):
        """Keep each reply, whose data says more than its text."""
        self.app = app

        def keep(scheduler, reply, responder):
            self.replies.append(reply)
            return deliver(scheduler, reply, responder)

        return patch("botcmds.app.deliver", keep)

    async def ask(self, bot, text, where, who):
        sent = len(bot.sent)
        await (self.server.pick if bot is self.companion else self.server.type)(bot, text, where, who)
        try:
            return await bot.sent.wait_for(since=sent, timeout=60)
        except TimeoutError:
            raise TimeoutError(f"No reply to {text!r}:\n{self.gateway.log[-4000:]}") from None

    def entry(self, key):
        return view_of(self.app.context).store(key.split(":")[1]).get(key)

    async def turn(self, case):
        """Chat with the assistant. Gives the entry in which the gateway recorded that."""
        began = int(time.time() * 1000)
        await self.ask(self.assistant, "hello", case.where, case.who)
        return await until(
            lambda: (entry := self.entry(case.key)) and entry.last_message_at >= began and entry
        )


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(gateway):
    async with DiscordServer() as server:
        gateway.extra_env["DISCORD_API_URL"] = server.api_root
        await gateway.install_plugin("discord")
        world = World(gateway, server)
        gateway.write_config(with_bridge(gateway, {}) | world.config())
        env = {"BOTCMDS_DISCORD_TOKEN": world.companion.token, "BOTCMDS_DISCORD_API_ROOT": server.api_root}
        async with bridged(gateway, **env) as app:
            for bot in (world.assistant, world.companion):
                await bot.handshakes.wait_for(timeout=PATIENCE)
            with world.watch(app):
                yield world


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.where}-{case.who}")
async def test_the_alias_works_from_the_assistants_own_menu(world, case):
    bot = world.assistant
    await until(lambda: any(command["name"] == "sess" for command in bot.commands))
    before = len(bot.sent)
    world.replies.clear()
    interaction = await world.server.pick(bot, "/sess status", case.where, case.who)
    await until(lambda: interaction.original and not interaction.thinking)
    assert world.replies, [sent.content for sent in bot.sent[before:]]
    (reply,) = world.replies
    assert (reply.data["session_key"], reply.data["type"]) == (case.key, case.type)
    (sent,) = bot.sent[before:]
    assert sent.where == case.where


async def test_any_command_may_follow_a_name_with_a_space_but_a_sentence_stays_one(world):
    mention, requests = f"<@{world.assistant.id}>", world.gateway.model.requests
    asked = len(requests)
    await world.ask(world.assistant, f"{mention} /recall zeppelin", "group", "owner")
    assert (world.replies[-1].data, len(requests)) == ({"hits": []}, asked)
    await world.ask(world.assistant, f"{mention} what is /recall for?", "group", "owner")
    assert "what is /recall for?" in requests[asked].prompt


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.where}-{case.who}")
async def test_status_describes_the_conversation_that_the_gateway_used(world, case):
    entry = await world.turn(case)
    assert (entry.raw["chatType"] == "direct") == (case.type == "direct")
    model_requests = len(world.gateway.model.requests)
    for bot in (world.assistant, world.companion):
        sent = await world.ask(bot, "/session status", case.where, case.who)
        data = world.replies[-1].data
        assert (data["session_key"], data["type"], data["state"]) == (case.key, case.type, "active")
        assert data["idle_minutes"] == IDLE_MINUTES[case.type]
        assert "resets in" in sent.content
        assert sent.where == case.where
    assert len(world.gateway.model.requests) == model_requests
    assert world.entry(case.key).last_message_at == entry.last_message_at


@pytest.mark.parametrize(("text", "who"), [("<@{bot}> /session status", "owner"), ("/sess status", "member")])
async def test_a_command_may_follow_a_mention_or_use_the_alias(world, text, who):
    world.replies.clear()
    sent = await world.ask(world.assistant, text.format(bot=world.assistant.id), "thread", who)
    assert (world.replies[0].data["type"], sent.where) == ("thread", "thread")


async def test_botcmds_leaves_the_assistants_socket_and_commands_alone(world):
    assert len(world.assistant.handshakes) == 1
    assert "status" in {command["name"] for command in world.assistant.commands}


async def test_the_gateway_resets_threads_and_posts_by_the_thread_rule(world):
    """Which rule applied shows only in when a conversation resets."""
    before = [await world.turn(case) for case in CASES]
    await asyncio.sleep(IDLE_MINUTES["thread"] * 60 + 1)
    after = [await world.turn(case) for case in CASES]
    was_reset = [new.started_at != old.started_at for old, new in zip(before, after, strict=True)]
    assert was_reset == [case.type == "thread" for case in CASES]
