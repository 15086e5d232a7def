"""The plugin's JavaScript against a real botcmds. Needs Node, but no gateway."""

import asyncio
import contextlib

import pytest

from botcmds.adapters.openclaw import calls
from botcmds.app import App
from botcmds.base.reply import Reply
from botcmds.base.text import plain
from tests.support.gateway import NotInstalled
from tests.support.home import GROUP_KEY
from tests.support.plugin_host import arrival, plugin_host, turn


@pytest.fixture
async def run(home, endpoint):
    async with contextlib.AsyncExitStack() as stack:
        try:
            yield await stack.enter_async_context(plugin_host(home.context.openclaw.locations))
        except NotInstalled as reason:
            pytest.skip(str(reason))


async def test_only_a_line_that_may_be_a_command_costs_a_call(run, monkeypatch):
    asked = []
    monkeypatch.setattr(calls, "is_ours", lambda table, text: asked.append(text))
    for text in ("hello", "see /session status", "@someone hello", "", "/status"):
        assert (await run(arrival(text)))["result"] is None
    assert asked == ["/status"]


async def test_a_huge_command_gets_the_cores_refusal(run):
    result = (await run(arrival("/remember " + "\x01😀" * 300_000)))["result"]
    assert result["handled"] and "at most 4096 characters" in result["text"]


@pytest.fixture
def hung(monkeypatch):
    """Goes before `run`. Gives the turns asked about, and the event that wakes botcmds."""
    asked, awake = [], asyncio.Event()

    async def notes(app, key, chat):
        asked.append(key)
        await awake.wait()
        return "A note"

    async def hello(self, payload):
        await awake.wait()
        return {}

    monkeypatch.setattr(App, "notes_for_turn", notes)
    monkeypatch.setattr(calls.Calls, "_hello", hello)
    return asked, awake


async def test_a_hung_botcmds_holds_up_one_turn_and_is_used_again_once_it_wakes(hung, run):
    asked, awake = hung
    for _ in range(4):
        assert (await run(turn()))["result"] is None
    assert asked == [GROUP_KEY]
    awake.set()
    while (result := (await run(turn()))["result"]) is None:
        await asyncio.sleep(0.02)
    assert result == {"appendSystemContext": "A note"}


@pytest.fixture
def heard(monkeypatch):
    """Goes before `run`. Gives the messages that reached botcmds, and the keys for which it wants them."""
    messages, wanted = [], set()

    async def notes(app, key, chat):
        return "A pin"

    async def beside(app, key, chat, message):
        messages.append(message)
        await asyncio.sleep(3600 if message == "slow" else 0)
        return "Recalled"

    monkeypatch.setattr(App, "notes_for_turn", notes)
    monkeypatch.setattr(App, "notes_for_message", beside)
    monkeypatch.setattr(App, "wants_message", lambda app, key: key in wanted)
    monkeypatch.setattr(calls, "MESSAGE_NOTES_SECONDS", 0.2)
    return messages, wanted


async def test_a_message_is_sent_only_where_wanted_and_a_slow_answer_costs_nothing_else(heard, run):
    messages, wanted = heard
    pin = {"appendSystemContext": "A pin"}
    assert (await run(turn("private")))["result"] == pin
    wanted.add(GROUP_KEY)
    assert (await run(turn("slow")))["result"] == pin
    assert (await run(turn("a flush", trigger="memory")))["result"] == pin
    assert (await run(turn("quick")))["result"] == pin | {"prependContext": "Recalled"}
    assert messages == ["slow", "quick"]


def turn_of_older_release(heard, prompt):
    context = {"sessionKey": GROUP_KEY, "messageProvider": "telegram", "trigger": "user"}
    return [*([arrival(heard)[0]] if heard else []), ["before_prompt_build", {"prompt": prompt}, context]]


async def test_a_command_that_starts_a_turn_is_carried_out_whole_and_once(run, monkeypatch):
    served = []

    async def serve(app, request, responder):
        served.append(request.text)
        await responder.send(Reply([plain("Pinned")]))

    monkeypatch.setattr(App, "serve", serve)
    prompt = "Earlier: /记住 买菜\n\n/记住:买菜\n鸡蛋"
    assert "Pinned" in (await run(turn_of_older_release("/记住 买菜", prompt)))["result"]["prependContext"]
    assert (await run(turn_of_older_release(None, prompt)))["result"] is None
    await run([arrival("/session policy default")[0]])
    await run(turn_of_older_release("What is /session policy default?", "What is /session policy default?"))
    await run(turn_of_older_release("/weather", "/weather"))
    assert served == ["/记住:买菜\n鸡蛋"]
