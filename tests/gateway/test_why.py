"""Each way in which the real gateway forgets, explained and undone."""

import asyncio
import json
import re
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.base.durations import HOUR
from botcmds.base.times import moment_of
from tests.support import telegram
from tests.support.bridged import bridged, install_bridge
from tests.support.gateway import PATIENCE, merged
from tests.support.home import until
from tests.support.model import Failure
from tests.support.talk import stamp

pytestmark = [
    pytest.mark.gateway,
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.releases("new", "old"),
]

FAR_FROM_NOW = (datetime.now(UTC).hour + 12) % 24
RULES = {
    "direct": {"mode": "idle", "idleMinutes": 120},
    "group": {"mode": "idle", "idleMinutes": 180},
    "thread": {"mode": "daily", "atHour": FAR_FROM_NOW},
}
MODELS = [
    {"id": name, "name": name, "contextWindow": 200_000, "maxTokens": 4096} for name in ("model", "other")
]
GATEWAY = {
    "start": False,
    "env": {"TZ": "UTC"},
    "config": {
        "session": {"dmScope": "per-channel-peer", "resetByType": RULES},
        "models": {"providers": {"loopback": {"models": MODELS}}},
        "agents": {"defaults": {"compaction": {"mode": "default", "keepRecentTokens": 10}}},
    },
}
A_NIGHT = 25 * HOUR
FACT = "KIWI-4711"
DM = Chat("telegram", "111", False)
TOPIC = Chat("telegram", "-100777", True, "42")
IDLE, UNWATCHED, NEW, TIMEOUT, COMPACTED, REWOUND, SWITCHED = (
    Chat("telegram", f"-{n}", True) for n in range(1, 8)
)


def key_of(chat):
    topic = f":topic:{chat.thread}" if chat.thread else ""
    return f"agent:main:telegram:{'group' if chat.is_group else 'direct'}:{chat.id}{topic}"


async def talk(gateway, chat, text):
    """A turn by the inbound path: on Telegram or, on the release that cannot reach ours, over `chat.send`."""
    if gateway.release == "new":
        place = telegram.topic() if chat.thread else telegram.group(int(chat.id)) if chat.is_group else None
        return (await gateway.turn(text, place)).request
    message = {"sessionKey": key_of(chat), "message": text, "idempotencyKey": uuid.uuid4().hex}
    asked = len(gateway.model.requests)
    async with asyncio.timeout(PATIENCE):
        # Sent again under the same key, it only reports how the run is doing.
        while (await gateway.client.call("chat.send", message))["status"] in ("started", "in_flight"):
            await asyncio.sleep(0.2)
    return gateway.model.requests[asked]


async def ask(app, chat, text):
    return await app.answer(Request(text, chat, Sender("111", "Ann"), role=Role.OWNER))


def notices(*bots):
    return [call for bot in bots for call in bot.sent if call.text.startswith("🔄")]


def move_back(gateway):
    """Make the stopped gateway's conversations a night older. It does the resetting itself."""
    agent = gateway.state_dir / "agents" / "main"
    if gateway.release == "new":
        with closing(sqlite3.connect(agent / "agent" / "openclaw-agent.sqlite")) as store, store:
            for key, entry in store.execute("select session_key, entry_json from session_nodes").fetchall():
                store.execute(
                    "update session_nodes set entry_json = ?1, updated_at = updated_at - ?2,"
                    " last_interaction_at = last_interaction_at - ?2 where session_key = ?3",
                    (earlier(entry), A_NIGHT, key),
                )
        return
    for path in (agent / "sessions").glob("*.json*"):
        path.write_text(earlier(path.read_text(encoding="utf-8")), encoding="utf-8")


def earlier(text):
    def stamped(match):
        return stamp(moment_of(datetime.fromisoformat(match[0])) - A_NIGHT)

    clocks = r'("(?:updated|sessionStarted|lastInteraction)At": ?)(\d+)'
    text = re.sub(clocks, lambda match: f"{match[1]}{int(match[2]) - A_NIGHT}", text)
    return re.sub(r'(?<="timestamp":")[^"]+Z', stamped, text)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def today(gateway):
    await install_bridge(gateway)
    for text in (f"The door code is {FACT}.", *(f"Small talk {n}." for n in range(12))):
        await talk(gateway, DM if gateway.release == "new" else IDLE, text)
    for chat in (TOPIC, UNWATCHED):
        await talk(gateway, chat, "Good night.")
    await gateway.stop()
    move_back(gateway)
    await gateway.start()
    return gateway


async def test_a_reset_from_before_botcmds_ran_is_found_in_the_store(today):
    await talk(today, UNWATCHED, "Good morning.")
    app = App(today.env)
    try:
        reply = await ask(app, UNWATCHED, "/session why")
    finally:
        await app.close()
    assert reply.data["causes"] == ["reset-idle"]
    assert "after 3 h idle, from session.resetByType.group.idleMinutes" in str(reply)


async def test_an_idle_reset_is_announced_once_explained_and_undone(today):
    is_new = today.release == "new"
    chat, companion = DM if is_new else IDLE, today.telegram.add_bot()
    env = {"BOTCMDS_TELEGRAM_TOKEN": companion.token}

    async def command(app, text):
        return (await today.turn(text)).reply.text if is_new else str(await ask(app, chat, text))

    async with bridged(today, **env) as app:
        if not is_new:
            today.telegram.say("Hello.", telegram.group(int(chat.id)))
            await ask(app, chat, "/session notify on")
        asked = len(today.model.requests)
        await talk(today, chat, "What was the door code?")
        forgetful = await today.model.requests.wait_for(since=asked)
        assert FACT not in forgetful.text
        await until(lambda: notices(today.bot, companion))
        if is_new:
            await today.bot.sent.wait_for(lambda call: call.text == f"Reply {asked + 1}.")
    async with bridged(today, **env) as app:
        why = await command(app, "/session why")
        assert "an idle reset" in why.splitlines()[0]
        assert f"session.resetByType.{'direct' if is_new else 'group'}.idleMinutes" in why
        carried = re.findall(r"last (\d+) messages were carried over", why)
        sent = re.findall(r"Small talk \d+", "".join(each for each in forgetful.texts("user")[:-1]))
        assert carried == ["6"] * is_new == [str(2 * len(set(sent)))] * bool(sent)
        assert ("afresh" in why) != is_new
        assert "is back" in await command(app, "/session resume")
        assert FACT in (await talk(today, chat, "And now?")).text
        assert FACT not in (await talk(today, UNWATCHED, "And here?")).text
        assert len(notices(today.bot, companion)) == 1
        assert (
            len(app.context.db.rows("select * from events where kind = 'reset' and chat = ?", chat.id)) == 1
        )
        await talk(today, chat, "/new")
        assert FACT not in (await talk(today, chat, "And after that?")).text


async def test_a_daily_reset_a_manual_one_a_compaction_and_a_timeout(today):
    async with bridged(today) as app:
        await talk(today, TIMEOUT, f"The safe code is {FACT}.")
        await ask(app, TIMEOUT, "/session policy idle 1m")

        await talk(today, TOPIC, "Good morning.")
        daily = await ask(app, TOPIC, "/session why")
        assert daily.data["causes"] == ["reset-daily"]
        assert f"daily at {FAR_FROM_NOW:02}:00, from session.resetByType.thread" in str(daily)

        for text in ("Hello.", "/new", "Hello again."):
            await talk(today, NEW, text)
        assert (await ask(app, NEW, "/session why")).data["causes"] == ["reset-new"]
        assert "confirm" in (await ask(app, NEW, "/session resume")).data

        for text in (*(f"Story {n}. " + "word " * 300 for n in range(3)), "/compact"):
            await talk(today, COMPACTED, text)
        assert (await ask(app, COMPACTED, "/session why")).data["causes"] == ["compaction"]

        await until(lambda: app.context.db.row("select 1 from resets where cause = 'timeout'"), PATIENCE)
        timeout = await ask(app, TIMEOUT, "/session why")
        assert timeout.data["causes"] == ["reset-timeout"]
        assert "after 1 min idle, from a timeout set by Ann" in str(timeout)
        assert len((await ask(app, TIMEOUT, "/session log")).data["events"]) == 2
        assert "is back" in str(await ask(app, TIMEOUT, "/session resume"))
        assert FACT in (await talk(today, TIMEOUT, "What was the safe code?")).system


@pytest_asyncio.fixture(loop_scope="module")
async def app(today):
    app = App(today.env)
    yield app
    await app.close()


async def reconfigure(gateway, changes):
    config = merged(json.loads(gateway.config_path.read_bytes()), changes)
    await gateway.stop()
    gateway.config_path.write_text(json.dumps(config), encoding="utf-8")
    await gateway.start()


@pytest.mark.releases("new")
async def test_a_rewind(today, app):
    for text in ("Hello.", f"The gate code is {FACT}."):
        await talk(today, REWOUND, text)
    assert (await ask(app, REWOUND, "/session why")).data["causes"] == []
    store = (await app.context.openclaw.view()).store("main")
    await until(lambda: not store.is_answering(store.get(key_of(REWOUND))))
    events = store.events(store.current(store.get(key_of(REWOUND))), newest_first=True)
    entry_id = next(event["id"] for _, event in events if FACT in json.dumps(event))
    await today.client.call("sessions.rewind", {"sessionKey": key_of(REWOUND), "entryId": entry_id})
    # Over RPC, as Telegram would quote its own copy of the group's messages.
    request = await today.agent_turn("What was the gate code?", key_of(REWOUND))
    assert "Hello." in request.text
    assert FACT not in request.text
    assert (await ask(app, REWOUND, "/session why")).data["causes"] == ["rewind"]


@pytest.mark.releases("new")
async def test_a_switch_of_model(today, app):
    for text in (f"The shed code is {FACT}.", "/model loopback/other"):
        await talk(today, SWITCHED, text)
    request = await talk(today, SWITCHED, "What was the shed code?")
    assert (request.body["model"], FACT in request.text) == ("other", True)
    reply = await ask(app, SWITCHED, "/session why")
    assert (reply.data["causes"], reply.data["most_likely"]) == (["model-switch"], None)
    assert "from loopback/model to loopback/other" in str(reply)


@pytest.mark.releases("new")
async def test_a_changed_dm_scope_and_then_a_fallback(today, app):
    await talk(today, DM, f"The attic code is {FACT}.")
    fallbacks = {"defaults": {"model": {"fallbacks": ["loopback/other"]}}}
    await reconfigure(today, {"session": {"dmScope": "main"}, "agents": fallbacks})
    await talk(today, DM, "What was the attic code?")
    reply = await ask(app, DM, "/session why")
    assert reply.data["most_likely"] == "dm-scope"
    assert reply.buttons[0].command == "/session policy fix dms separate"
    assert FACT not in (await today.agent_turn("And the attic code?")).text

    today.model.answer = lambda request: (
        "Here." if request.body["model"] == "other" else Failure(404, "model not found")
    )
    await today.turn("Are you there?", expect="Here")
    store = (await app.context.openclaw.view()).store("main")
    await until(lambda: store.get("agent:main:main").fallback)
    assert "its fallback loopback/other answered" in str(await ask(app, DM, "/session why"))
