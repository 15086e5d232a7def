"""/recall on what a real gateway stores. What the assistant sees is checked against its next request."""

import pytest

from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.sessions.search import indexes
from tests.support.bridged import bridged
from tests.support.telegram import USER, dm

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False}
MAIN = "agent:main:main"
FACT = "The spare key is under the blue flowerpot"


async def hits(app, words, key=MAIN):
    person = str(USER.id)
    chat = Chat("telegram", person, False)
    request = Request(f"/recall {words}", chat, Sender(person), role=Role.OWNER, session_key=key)
    found = (await app.answer(request)).data["hits"]
    return [hit for hit in found if hit["role"] == "user" and words in hit["text"]]


async def test_a_lost_message_is_found_and_its_button_brings_it_back(gateway):
    async with bridged(gateway) as app:
        await gateway.turn(FACT)
        assert [hit["seen"] for hit in await hits(app, "flowerpot")] == [True]
        held = [each.index for each in indexes._held.values()]
        await gateway.turn("我的猫叫小花")
        assert [hit["text"] for hit in await hits(app, "小花")] == ["我的猫叫小花"]
        assert [each.index for each in indexes._held.values()] == held

        await gateway.turn("/new")
        assert FACT not in (await gateway.turn("Good morning")).request.text
        assert [(hit["seen"], hit["cause"]) for hit in await hits(app, "flowerpot")] == [(False, "reset-new")]
        found = await gateway.turn("/recall where are the spare keys", expect="flowerpot")
        since = len(gateway.bot.sent)
        gateway.telegram.press(found.reply, next(iter(found.reply.buttons)))
        await gateway.bot.sent.wait_for(
            lambda call: call.went_to(dm(USER)) and "✅" in call.text, since=since
        )
        assert [hit["seen"] for hit in await hits(app, "flowerpot")] == [True]
        assert FACT in (await gateway.turn("Where is it?")).request.text

        await gateway.turn("I like quinces")
        assert len(await hits(app, "quinces")) == 1
        history = (await gateway.client.call("chat.history", {"sessionKey": MAIN}))["messages"]
        last = [message for message in history if message["role"] == "user"][-1]
        await gateway.client.call(
            "sessions.rewind", {"sessionKey": MAIN, "entryId": last["__openclaw"]["id"]}
        )
        await gateway.turn("I like medlars")
        assert await hits(app, "quinces") == []
        assert [len(await hits(app, words)) for words in ("medlars", "morning", "flowerpot")] == [1, 1, 1]


@pytest.mark.long
@pytest.mark.releases("new", "old")
async def test_earlier_conversations_are_found_until_the_chat_is_deleted(gateway):
    key = f"agent:main:telegram:direct:{USER.id}"
    async with bridged(gateway) as app:
        for fruit in ("lychee", "durian"):
            await gateway.agent_turn(f"I bought a {fruit}", key)
            assert [hit["seen"] for hit in await hits(app, fruit, key)] == [True]
            await gateway.client.call("sessions.reset", {"key": key})
        request = await gateway.agent_turn("I bought a mango", key)
        for fruit in ("lychee", "durian"):
            assert fruit not in request.text
            assert [hit["seen"] for hit in await hits(app, fruit, key)] == [False]
        await gateway.client.call("sessions.delete", {"key": key})
        await gateway.agent_turn("Hello again", key)
        assert await hits(app, "mango", key) == []
        # The older release deletes only the latest transcript.
        kept = ["I bought a lychee"] if gateway.release == "old" else []
        assert [hit["text"] for hit in await hits(app, "lychee", key)] == kept
