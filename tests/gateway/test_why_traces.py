"""The traces that `/session why` reads, each left by the real gateway in a group of its own."""

import asyncio
import base64
import itertools
import json
import uuid

import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender
from tests.support.assistant import assistant_does
from tests.support.home import until
from tests.support.model import Failure, ToolCall
from tests.support.telegram import USER, User, dm, general, supergroup, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]

BY_MENTION = supergroup(-100999)
MODEL = {"id": "model", "name": "Loopback", "contextWindow": 64_000, "input": ["text", "image"]}
GATEWAY = {
    "config": {
        "models": {"providers": {"loopback": {"models": [MODEL]}}},
        "channels": {"telegram": {"groups": {str(BY_MENTION.id): {"requireMention": True}}}},
    }
}
MENTION = {"entities": [{"type": "mention", "offset": 0, "length": len("@assistant_bot")}]}
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
_group_ids = itertools.count(-100_001, -1)


@pytest.fixture
def group():
    return supergroup(next(_group_ids))


@pytest_asyncio.fixture(loop_scope="module")
async def app(gateway):
    app, usual = App(gateway.env), gateway.model.answer
    yield app
    gateway.model.answer = usual
    await app.close()


def key_of(place):
    thread = f":topic:{place.topic}" if place.topic else ""
    return "agent:main:main" if place.type == "private" else f"agent:main:telegram:group:{place.id}{thread}"


async def finished(app, key):
    store = (await app.context.openclaw.view()).store("main")
    return await until(lambda: (entry := store.get(key)) and not store.is_answering(entry) and entry)


async def why(app, place):
    await finished(app, key_of(place))
    chat = Chat("telegram", str(place.id), place.type != "private", str(place.topic) if place.topic else None)
    return (await app.answer(Request("/session why", chat, Sender(str(USER.id)), role=Role.OWNER))).data


async def causes(app, place):
    return (await why(app, place))["causes"]


async def send_from_the_web(gateway, app, key, **fields):
    asked, text = len(gateway.model.requests), uuid.uuid4().hex
    await gateway.client.call(
        "chat.send", {"sessionKey": key, "message": text, "idempotencyKey": text, **fields}
    )
    await gateway.model.requests.wait_for(lambda request: text in request.prompt, since=asked)
    await finished(app, key)


async def test_a_message_without_a_mention(gateway, app):
    await gateway.turn("@assistant_bot Hello.", BY_MENTION, **MENTION)
    await asyncio.sleep(1)  # Telegram's times are whole seconds.
    bold = {"entities": [*MENTION["entities"], {"type": "bold", "offset": 19, "length": 3}]}
    await gateway.turn("@assistant_bot See the map.", BY_MENTION, **bold)
    assert await causes(app, BY_MENTION) == []

    gateway.telegram.say("We have moved to room 302.", BY_MENTION, user=User(222))
    for text in ("Where do we meet?", "Are you sure?"):
        request = (await gateway.turn(f"@assistant_bot {text}", BY_MENTION, **MENTION)).request
    assert "room 302" not in request.text
    assert await causes(app, BY_MENTION) == ["unaddressed"]


async def test_a_file_that_was_read_only_in_part(gateway, app, group):
    lines = [f"Line {number}: " + "word " * 30 for number in range(1, 401)]
    (gateway.workspace / "long.txt").write_text("\n".join(lines), encoding="utf-8")
    work = await assistant_does(gateway, ToolCall("read", {"path": "long.txt"}), chat=group)
    assert "Line 400:" not in work.results[0]
    assert await causes(app, group) == ["tool-result-cut"]

    work = await assistant_does(gateway, ToolCall("read", {"path": "long.txt", "offset": 390}), chat=group)
    assert "Line 400:" in work.results[0]
    assert await causes(app, group) == []


async def test_an_image_is_called_gone_from_the_turn_that_lacks_it(gateway, app, group):
    await gateway.turn("Hello.", group)
    image = {"type": "image", "mimeType": "image/png", "content": base64.b64encode(PIXEL).decode()}
    await send_from_the_web(gateway, app, key_of(group), attachments=[image])
    foretold, sent = [], []
    for number in range(5):
        foretold.append("image-dropped" not in await causes(app, group))
        request = (await gateway.turn(f"Question {number}.", group)).request
        sent.append("image_url" in json.dumps(request.messages))
    assert foretold == sent == [True, True, True, False, False]


async def test_a_request_that_the_model_refuses_as_too_long(gateway, app, group):
    await gateway.turn("Hello.", group)
    gateway.model.answer = lambda _: Failure(400, "This model's maximum context length is 8192 tokens.")
    await gateway.turn("And more.", group)
    assert (await why(app, group))["most_likely"] == "overflow"


async def test_an_archived_conversation_comes_back_with_a_message(gateway, app, group):
    await gateway.turn("The code is kiwi.", group)
    entry = await finished(app, key_of(group))
    change = {"key": key_of(group), "archived": True, "expectedSessionId": entry.session_id}
    await gateway.client.call("sessions.patch", change)
    data = await why(app, group)
    assert (data["causes"], data["most_likely"]) == (["archived"], None)
    assert "kiwi" in (await gateway.turn("What is the code?", group)).request.texts("user")[0]
    assert await causes(app, group) == []


async def test_a_topic_lacks_what_was_just_said_in_general(gateway, app):
    await gateway.turn("The code is kiwi.", general())
    assert "kiwi" not in (await gateway.turn("What is the code?", topic())).request.text
    assert await causes(app, topic()) == ["thread-parent"]


async def test_a_dm_hears_of_a_group_and_then_of_the_web_chat(gateway, app, group):
    await gateway.turn("Hello.")
    await gateway.turn("The code is kiwi.", group)
    assert await causes(app, dm()) == ["different-conversation"]
    await send_from_the_web(gateway, app, "agent:main:dashboard:first")
    assert "kiwi" not in (await gateway.turn("What is the code?")).request.text
    assert await causes(app, dm()) == ["other-channel"]


async def test_a_jobs_post_that_reaches_the_next_turn_is_no_cause(gateway, app, group):
    await gateway.turn("Hello.", group)
    job = {
        "name": "news",
        "schedule": {"kind": "every", "everyMs": 86_400_000},
        "sessionTarget": "isolated",
        "wakeMode": "now",
        "payload": {"kind": "agentTurn", "message": "Tell the news."},
        "delivery": {"mode": "announce", "channel": "telegram", "to": str(group.id)},
    }
    sent = len(gateway.bot.sent)
    await gateway.client.call(
        "cron.run", {"id": (await gateway.client.call("cron.add", job))["id"], "mode": "force"}
    )
    post = await gateway.bot.sent.wait_for(lambda call: call.went_to(group), since=sent)
    await asyncio.sleep(2)
    assert post.text in (await gateway.turn("What was that?", group)).request.text
    assert await causes(app, group) == []


async def test_a_sub_agent(gateway, app, group):
    await gateway.turn("The code is kiwi.", group)
    asked, spawn = len(gateway.model.requests), {"id": "sessions_spawn", "args": {"task": "Count the hens."}}
    await assistant_does(gateway, ToolCall("tool_call", spawn), chat=group)
    own = await gateway.model.requests.wait_for(
        lambda request: "Count the hens." in request.prompt, since=asked
    )
    assert "kiwi" not in own.text
    assert await causes(app, group) == ["sub-agent"]
