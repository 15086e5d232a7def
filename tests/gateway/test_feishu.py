"""OpenClaw's own Feishu plugin, on the newest release and on the spring one."""

import asyncio

import pytest
import pytest_asyncio

from botcmds.base.times import now_ms
from botcmds.openclaw.channels import channel_named
from tests.support.feishu_world import IDLE_MINUTES, Case, Place, feishu_world, stops_a_run

pytestmark = [
    pytest.mark.gateway,
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.releases("new", "old"),
]
GATEWAY = {"start": False, "config": {"channels": {"telegram": None}}}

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


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(gateway):
    if gateway.release == "new":
        await gateway.install_plugin("feishu")
    async with feishu_world(gateway, lambda world: world.config(CASES)) as world:
        yield world


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.scope}-{case.message}")
async def test_status_describes_the_conversation_that_the_gateway_used(world, case):
    place = Place(world, case, "owner")
    key, _ = await place.turn()
    model_requests = len(world.gateway.model.requests)
    # Typed at the same time, the two would be taken for one message that both bots saw.
    for bot, typed_at in ((world.assistant, now_ms()), (world.companion, now_ms() + 10_000)):
        card = await place.ask(bot, "/sess status", time=typed_at)
        data = world.replies[-1].data
        assert (data["session_key"], data["type"], data["state"]) == (key, case.type, "active")
        assert data["idle_minutes"] == IDLE_MINUTES[case.type]
        assert "resets in" in card.text
        assert card.chat_id == (place.chat if case.scope else bot.dm("owner"))
        if "thread_id" in place.threading:
            assert card.thread_id == place.threading["thread_id"]
    assert len(world.gateway.model.requests) == model_requests


@pytest.mark.parametrize("word", ["stop", "停止", "停"])
async def test_the_words_that_are_named_stop_a_run_and_others_wait(world, word):
    view = await world.app.context.openclaw.view()
    is_named = word in channel_named("feishu").stop_words(view.traits, view.data)
    assert await stops_a_run(Place(world, CASES[0], "owner"), word, 60 if is_named else 3) == is_named


async def test_recall_gives_a_persons_own_words_and_why_knows_of_a_new(world):
    place, words = Place(world, CASES[-1], "owner"), "The spare key is under the blue flowerpot"

    async def until_told(text, expected):
        sent = len(world.assistant.sent)
        await place.say(world.assistant, text)
        await world.assistant.sent.wait_for(lambda each: expected in each.content, since=sent, timeout=90)
        return world.replies[-1].data

    await place.turn(words)
    assert [hit["text"] for hit in (await until_told("/recall flowerpot", "Found it"))["hits"]] == [words]
    await until_told("/new", "New session started")
    assert (await until_told("/sess why", "🔎"))["most_likely"] == "reset-new"
    assert not (await world.app.context.openclaw.view()).is_newer_than_gateway()


@pytest.mark.long
@pytest.mark.releases("old")
async def test_only_a_companion_can_be_asked_without_setting_off_a_due_reset(world):
    place = Place(world, CASES[1], "admin")
    key, before = await place.turn()
    await asyncio.sleep(IDLE_MINUTES["group"] * 60 + 2)
    for bot, is_reset in ((world.companion, False), (world.assistant, True)):
        card = await place.ask(bot, "/sess why", time=now_ms() + 10_000 * is_reset)
        after = (await world.app.context.openclaw.view()).store("main").get(key)
        assert (after.session_id != before.session_id) == is_reset
        assert ("a command sets it off" in card.text) == is_reset
    assert "so can asking me" in (await place.ask(world.assistant, "/sess status")).text


@pytest.mark.long
@pytest.mark.releases("new")
async def test_separating_topics_takes_the_groups_messages_out_of_a_topics_request(world):
    group, topic = (Place(world, case, "owner") for case in CASES[1:3])
    group.chat, requests = topic.chat, world.gateway.model.requests
    await group.turn("The code is kiwi")
    await topic.turn()
    assert "kiwi" in requests[-1].text
    connections = len(world.assistant.connections)
    await topic.ask(world.assistant, "/sess policy fix topics separate")
    await topic.ask(world.assistant, world.replies[-1].data["confirm"])
    await world.assistant.connections.wait_for(since=connections, timeout=90)
    key, _ = await topic.turn()
    assert ":topic:" in key
    assert "kiwi" not in requests[-1].text
    await topic.ask(world.assistant, "/sess policy undo")
    await topic.ask(world.assistant, world.replies[-1].data["confirm"])
    await world.assistant.connections.wait_for(since=connections + 1, timeout=90)
    await topic.turn()
    assert "kiwi" in requests[-1].text


@pytest.mark.long
@pytest.mark.releases("new")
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
