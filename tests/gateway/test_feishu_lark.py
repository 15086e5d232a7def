"""`@larksuite/openclaw-lark` in place of OpenClaw's Feishu plugin, on a release that it loads on."""

import asyncio

import pytest
import pytest_asyncio

from botcmds.base.chat import Chat, Sender
from botcmds.base.times import now_ms
from botcmds.openclaw.channels.admission import admits
from tests.support.feishu_world import Case, Place, feishu_world, group_of, stops_a_run
from tests.support.gateway import merged
from tests.support.home import until

pytestmark = [
    pytest.mark.gateway,
    pytest.mark.long,
    pytest.mark.releases("old"),
    pytest.mark.asyncio(loop_scope="module"),
]
GATEWAY = {"start": False, "config": {"channels": {"telegram": None}}}

CASES = [
    Case(None, "plain", "direct"),
    Case("ordinary", "plain", "group"),
    Case("ordinary", "quotes", "group"),
    Case("topics", "in_topic", "thread"),
]
TOPIC_OF_ORDINARY_GROUP = Case("ordinary", "in_topic", "thread")


def config(world):
    cases = [*CASES, TOPIC_OF_ORDINARY_GROUP]
    world.server.topic_groups.add(group_of(CASES[-1], "owner"))
    usual = world.config(cases)
    groups = {name: {"groupSessionScope": None} for name in usual["channels"]["feishu"]["groups"]}
    feishu = {
        "groups": groups,
        "streaming": False,
        "typingIndicator": None,
        "threadSession": True,
        "groupPolicy": "allowlist",
        "groupAllowFrom": [world.assistant.open_id(person) for person in ("owner", "admin")],
    }
    return merged(
        usual, {"channels": {"feishu": feishu}, "plugins": {"entries": {"feishu": {"enabled": False}}}}
    )


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(gateway):
    await gateway.install_plugin("feishu", "@larksuite/openclaw-lark@2026.3.15")
    async with feishu_world(gateway, config) as world:
        yield world


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.scope}-{case.message}")
async def test_status_describes_the_conversation_that_the_gateway_used(world, case):
    place = Place(world, case, "owner")
    key, _ = await place.turn()
    for bot, typed_at in ((world.assistant, now_ms()), (world.companion, now_ms() + 10_000)):
        await place.ask(bot, "/sess status", time=typed_at)
        data = world.replies[-1].data
        assert (data["session_key"], data["type"], data["state"]) == (key, case.type, "active")


@pytest.mark.parametrize(
    ("chat", "person"), [("listed", "admin"), ("listed", "member"), ("oc_other", "admin")]
)
async def test_groups_lists_the_chats_and_group_allow_from_the_senders(world, chat, person):
    chat, read = group_of(CASES[1], person) if chat == "listed" else chat, len(world.gateway.log)
    await world.server.say(world.assistant, "hello", chat, person)
    outcomes = ("dispatch complete", "not allowed in group", "blocked by group-level policy")
    await until(lambda: any(outcome in world.gateway.log[read:] for outcome in outcomes))
    view, sender = await world.app.context.openclaw.view(), Sender(world.assistant.open_id(person))
    assert admits(view, Chat("feishu", chat, True), sender) == (outcomes[0] in world.gateway.log[read:])


@pytest.mark.parametrize(("word", "stops"), [("stop", True), ("停止", True), ("停", False)])
async def test_which_words_stop_a_run(world, word, stops):
    assert await stops_a_run(Place(world, CASES[0], "owner"), word, 30 if stops else 3) == stops


async def test_a_topic_that_shares_its_groups_conversation_still_follows_the_thread_rule(world):
    place = Place(world, TOPIC_OF_ORDINARY_GROUP, "owner")
    key, before = await place.turn()
    await asyncio.sleep(62)  # Past the group's limit, and within the thread's.
    _, after = await place.turn()
    assert ":thread:" not in key
    assert after.started_at == before.started_at
