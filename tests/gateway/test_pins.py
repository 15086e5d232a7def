"""Pins, in the request that the model receives from a real OpenClaw."""

import re
import uuid

import pytest

from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from botcmds.openclaw.memory.files import find_memory, loaded_length
from tests.support.bridged import bridged
from tests.support.home import DM, MAIN_KEY, until
from tests.support.telegram import User, dm, general, supergroup, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False, "config": {"agents": {"defaults": {"bootstrapTotalMaxChars": 45_000}}}}
LONG = "# Memory\n\n" + "".join(f"- 第{number}条 😀 a line of the diary\n" for number in range(2700))


@pytest.fixture
def memory(gateway):
    (gateway.workspace / "notes.txt").touch()  # OpenClaw refuses to work in a workspace that became empty.
    yield gateway.workspace / "MEMORY.md"
    for each in gateway.workspace.glob("*.md"):
        each.unlink()


async def read_in(gateway, chat, **fields):
    """The system prompt of an ordinary turn."""
    return (await gateway.turn(f"hello {uuid.uuid4().hex}", chat, **fields)).request.system


async def fresh_prompt(gateway):
    return (await gateway.agent_turn("hello", f"agent:main:direct:{uuid.uuid4().hex}")).system


async def pin(gateway, fact, chat, **fields):
    turn = await gateway.turn(f"/remember {fact}", chat, **fields)
    assert turn.request is None
    return re.match(r"📌 (?:Pinned: |已记住：)(p\d+)", turn.reply.text)[1]


@pytest.mark.releases("new", "old")
async def test_the_part_said_to_be_kept_is_the_part_that_the_model_gets(gateway, memory):
    async with bridged(gateway) as app:
        memory.write_bytes(LONG.encode("utf-8-sig"))
        text, caps = memory.read_bytes().decode(), []
        for others in ((), ("SOUL.md", "USER.md", "IDENTITY.md")):
            for name in others:
                (gateway.workspace / name).write_text("魂" * 11_000, "utf-8")
            found = find_memory((await app.context.openclaw.view()), "main")
            head, tail = (text[part.start : part.stop] for part in found.kept(text))
            prompt = await fresh_prompt(gateway)
            kept = "+".join(map(str, found.head_and_tail(loaded_length(text))))
            assert re.findall(r"MEMORY.md: kept (.*?)\)", prompt) == [
                f"{kept} chars of {loaded_length(text)}"
            ]
            assert (head[1:].strip() in prompt, tail.strip() in prompt) == (True, True)
            caps.append(found.cap)
        assert caps[0] == 20_000 > caps[1]


@pytest.mark.releases("new", "old")
async def test_a_file_is_loaded_unless_an_obstacle_is_named(gateway, memory):
    inside, outside = gateway.workspace / "notes.md", gateway.home / "vault.md"
    arrangements = {
        "plain": lambda: inside.rename(memory),
        "lower case": lambda: inside.rename(memory.with_name("memory.md")),
        "link inside": lambda: memory.symlink_to(inside),
        "link outside": lambda: memory.symlink_to(inside.rename(outside)),
        "over 2 MB": lambda: memory.write_bytes(inside.read_bytes() + b"x\n" * 1024 * 1024),
    }
    async with bridged(gateway) as app:
        for name, arrange in arrangements.items():
            inside.write_bytes(b"The walrus is called Otto\n")
            arrange()
            found = find_memory((await app.context.openclaw.view()), "main")
            assert ("called Otto" in await fresh_prompt(gateway)) is (found.obstacle is None), name
            found.path.unlink()


@pytest.mark.releases("new", "old")
async def test_a_pin_from_the_shell_is_read_when_the_reply_says(gateway, memory):
    async with bridged(gateway):
        await gateway.agent_turn("hello")
    app = App(gateway.env)
    try:
        reply = await app.answer(Request("/remember I keep bees", DM, Sender("111"), role=Role.OWNER))
        is_read_at_once = "I keep bees" in (await gateway.agent_turn("and now")).system
        assert is_read_at_once is ("from the next message" in str(reply))
        await gateway.client.call("sessions.reset", {"key": MAIN_KEY})
        assert "I keep bees" in (await gateway.agent_turn("after the reset")).system
        await app.answer(Request(f"/forget {reply.data['id']}", DM, Sender("111"), role=Role.OWNER))
    finally:
        await app.close()


@pytest.mark.releases("old")
async def test_the_bridge_brings_a_pin_that_an_early_release_would_read_only_after_a_reset(gateway, memory):
    async with bridged(gateway) as app:
        await gateway.agent_turn("hello")
        reply = await app.answer(Request("/remember I keep goats", DM, Sender("111"), role=Role.OWNER))
        assert (await gateway.agent_turn("and now")).system.count("I keep goats") == 1
        await gateway.client.call("sessions.reset", {"key": MAIN_KEY})
        assert (await gateway.agent_turn("after the reset")).system.count("I keep goats") == 1
        await app.answer(Request(f"/forget {reply.data['id']}", DM, Sender("111"), role=Role.OWNER))


@pytest.mark.parametrize("original", ["# Memory\n", LONG], ids=["short", "100 KB"])
async def test_a_pin_is_read_after_new_and_gone_after_forget(gateway, memory, original):
    memory.write_bytes(original.encode())
    async with bridged(gateway):
        label = await pin(gateway, "我对花生过敏\nand to shellfish", dm())
        await gateway.turn("/new")
        assert "我对花生过敏\n  and to shellfish" in await read_in(gateway, dm())
        assert "花生" not in await read_in(gateway, supergroup())
        await gateway.turn(f"/forget {label}")
        assert "花生" not in await read_in(gateway, dm())
        assert memory.read_bytes() == original.encode()


async def test_a_groups_pin_is_read_there_and_in_no_other_chat(gateway, memory):
    member = {"user": User(222)}
    async with bridged(gateway, BOTCMDS_MEMBERS_MAY_PIN="true"):
        label = await pin(gateway, "Standup is at ten", general(), **member)
        owners = await pin(gateway, "to:memory Releases are on Fridays", topic(42))
        in_topic = await read_in(gateway, topic(42))
        assert all(words in in_topic for words in ("Notes from this chat", "Standup is", "on Fridays"))
        in_general = await read_in(gateway, general())
        assert ("Standup is" in in_general, "on Fridays" in in_general) == (True, False)
        assert "Notes from this chat" not in await read_in(gateway, supergroup())
        in_dm = await read_in(gateway, dm())
        assert ("Standup is" in in_dm, "on Fridays" in in_dm) == (False, True)
        await gateway.turn(f"/forget {label} {owners}", topic(42))
        assert "Notes from this chat" not in await read_in(gateway, topic(42))


async def test_the_service_puts_back_what_a_rewrite_lost(gateway, memory):
    async with bridged(gateway):
        label = await pin(gateway, "My cat is called Miso", dm())
        sent = len(gateway.bot.sent)
        memory.write_bytes(b"# Memory\nRewritten.\n")
        await until(lambda: any("put them back" in call.text for call in gateway.bot.sent[sent:]))
        assert "called Miso" in await read_in(gateway, dm())
        await gateway.turn(f"/forget {label}")


async def test_forgetting_the_only_content_of_a_workspace_leaves_the_assistant_working(gateway, memory):
    async with bridged(gateway):
        label = await pin(gateway, "I swim on Mondays", dm())
        (gateway.workspace / "notes.txt").unlink()
        assert "I swim" in await read_in(gateway, dm())
        await gateway.turn(f"/forget {label}")
        assert "I swim" not in await read_in(gateway, dm())
