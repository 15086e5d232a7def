"""Pins beside an assistant that writes MEMORY.md itself, on a release that guards the file."""

import asyncio
import contextlib
import uuid

import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from botcmds.features.pins.block import read_block
from botcmds.openclaw.memory.files import find_memory
from botcmds.openclaw.memory.trust import Trust
from tests.support.assistant import assistant_does, edit, start_afresh, write
from tests.support.bridged import bridged, bridged_process, install_bridge
from tests.support.home import DM, until, view_of
from tests.support.telegram import USER, User, dm, general, supergroup, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
FRIEND = User(222)
GATEWAY = {
    "start": False,
    "config": {"channels": {"telegram": {"allowFrom": [str(USER.id), str(FRIEND.id)]}}},
}
DIARY = "# Memory\n\nThe walrus is called Otto\n"


@pytest_asyncio.fixture(loop_scope="module")
async def memory(gateway):
    (gateway.workspace / "notes.txt").touch()  # OpenClaw refuses to work in a workspace that became empty.
    await install_bridge(gateway)
    yield gateway.workspace / "MEMORY.md"
    await start_afresh(gateway)
    async with shell(gateway) as say:
        if question := (await say("/forget all")).data.get("confirm"):
            await say(question)


@contextlib.asynccontextmanager
async def shell(gateway, **env):
    app = App(gateway.env | env)
    try:
        yield lambda line: app.answer(Request(line, DM, Sender(DM.id), role=Role.OWNER))
    finally:
        await app.close()


async def system_prompt(gateway, chat=None, **fields):
    return (await gateway.turn(f"hello {uuid.uuid4().hex}", chat, **fields)).request.system


async def pin(gateway, fact, chat=None):
    reply = (await gateway.turn(f"/remember {fact}", chat, expect="inned")).reply.text
    assert "Pinned" in reply, reply
    return reply.split()[2], reply


def trust(app):
    return find_memory(view_of(app.context), "main").trust


@pytest.mark.parametrize("original", [DIARY, "\ufeff" + DIARY.replace("\n", "\r\n"), "a\na\n" + DIARY, ""])
async def test_the_file_stays_in_the_prompt_through_pin_forget_and_undo(gateway, memory, original):
    async with bridged(gateway) as app:
        await assistant_does(gateway, write("draft"), write(original))
        label, _ = await pin(gateway, "to:memory I keep bees\n和蜜蜂")
        assert b"I keep bees" in memory.read_bytes()
        await gateway.turn(f"/forget {label}")
        assert (memory.read_bytes(), trust(app)) == (original.encode(), Trust.TRUSTED)
        await gateway.turn("/forget undo")
        await assistant_does(gateway, edit("pins:end -->", "pins:end -->\nA later note"))
        prompt = await system_prompt(gateway)
        assert ("A later note" in prompt, prompt.count("I keep bees")) == (True, 1)


async def test_pins_come_back_through_openclaws_tools_with_one_notice(gateway, memory):
    async with bridged(gateway):
        await assistant_does(gateway, write(DIARY))
        label, _ = await pin(gateway, "to:memory My cat is called Miso")
        sent = len(gateway.bot.sent)
        line = read_block(memory.read_bytes()).items[0].raw.decode()
        await assistant_does(gateway, edit(line, "The owner has a pet.\n"))
        (notice,) = await until(lambda: [call for call in gateway.bot.sent[sent:] if "put them" in call.text])
        assert f"/forget {label}" in str(notice.params["reply_markup"])
        await assistant_does(gateway, edit("Otto", "Otto the Second"))
        prompt = await system_prompt(gateway)
        assert all(words in prompt for words in ("called Miso", "has a pet", "Otto the Second"))


async def test_a_pin_and_the_assistants_edits_at_once_lose_nothing(gateway, memory):
    await assistant_does(gateway, write(DIARY))
    edits = [edit("Otto\n", f"Otto\nnote {number}.\n") for number in range(8)]
    async with shell(gateway) as say:
        working, facts = asyncio.create_task(assistant_does(gateway, *edits)), []
        while not working.done():
            facts.append(f"fact {len(facts)}.")
            assert (await say(f"/remember to:memory {facts[-1]}")).ok
        await working
        await say("/remember")
    prompt = await system_prompt(gateway)
    assert [words for words in (*facts, *(f"note {n}." for n in range(8))) if words not in prompt] == []


@pytest.mark.parametrize("cause", ["hand", "guest"])
async def test_a_file_that_is_not_trusted_is_left_alone_and_the_bridge_brings_the_pin(gateway, memory, cause):
    async with bridged(gateway) as app:
        await assistant_does(gateway, write(DIARY))
        earlier, _ = await pin(gateway, "to:memory I keep hens")
        forged = f"- [{earlier}0, 2027-01-01] xyzzy\n"
        planted = memory.read_text("utf-8").replace("hens\n", f"hens, so xyzzy\n{forged}")
        if cause == "hand":
            memory.write_bytes(planted.encode())
        else:
            await assistant_does(gateway, write(planted), user=FRIEND)
        before = trust(app)
        _, reply = await pin(gateway, "to:memory I swim on Mondays")
        assert "left MEMORY.md as it is" in reply.replace("<code>", "").replace("</code>", "")
        prompt = await system_prompt(gateway)
        assert (memory.read_bytes(), trust(app)) == (planted.encode(), before)
        assert ("I swim" in prompt, "I keep hens" in prompt, "xyzzy" in prompt) == (
            True,
            True,
            cause == "hand",
        )
        assert "I swim" not in await system_prompt(gateway, supergroup())
        await gateway.turn(f"/forget {earlier}")
        assert ("I keep hens" in await system_prompt(gateway), trust(app)) == (False, before)


async def test_with_no_way_to_the_plugin_a_trusted_file_is_left_alone(gateway, memory):
    await assistant_does(gateway, write(DIARY))
    async with shell(gateway, BOTCMDS_GATEWAY_URL="ws://127.0.0.1:0") as say:
        assert "once the gateway is running" in str(await say("/remember to:memory I keep bees"))
    assert memory.read_bytes() == DIARY.encode()
    assert "I keep bees" in await system_prompt(gateway)
    async with bridged(gateway) as app:
        await until(lambda: b"I keep bees" in memory.read_bytes())
        await until(lambda: trust(app) is Trust.TRUSTED)


async def test_a_pin_that_was_written_past_openclaws_tools_is_written_again_through_them(gateway, memory):
    await assistant_does(gateway, write(DIARY))
    async with shell(gateway, BOTCMDS_OPENCLAW_VERSION="2026.7.1") as say:
        await say("/remember to:memory I keep bees")
    async with bridged(gateway) as app:
        await until(lambda: trust(app) is Trust.TRUSTED and b"bees" in memory.read_bytes())
        await assistant_does(gateway, edit("Otto", "Otto the Second"))
        assert "Otto the Second" in await system_prompt(gateway)


async def test_pins_reach_their_chats_while_botcmds_hangs_or_is_stopped(gateway, memory):
    async def audiences():
        turns = {"dm": (dm(), USER), "friend": (dm(FRIEND), FRIEND), "other": (supergroup(), USER)}
        turns |= {"forum": (general(), USER), "topic": (topic(42), USER), "new topic": (topic(43), FRIEND)}
        prompts = {
            name: await system_prompt(gateway, chat, user=user) for name, (chat, user) in turns.items()
        }
        return {name: [word for word in words if word in prompt] for name, prompt in prompts.items()}

    words = ("rabbit", "otter", "badger")
    expected = {"dm": ["rabbit"], "friend": [], "other": [], "forum": ["otter"]}
    expected |= {"topic": ["otter", "badger"], "new topic": ["otter"]}
    async with bridged_process(gateway) as process:
        await pin(gateway, "to:me rabbit")
        label, _ = await pin(gateway, "otter", general())
        await pin(gateway, "badger", topic(42))
        assert await audiences() == expected
        process.suspend()
        assert await audiences() == expected
    async with shell(gateway) as say:
        await say(f"/forget {label}")
    assert await audiences() == {name: [w for w in seen if w != "otter"] for name, seen in expected.items()}
