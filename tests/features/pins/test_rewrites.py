"""The assistant and the user write to MEMORY.md too."""

import asyncio
import shutil

import pytest

from botcmds.features.pins import sync
from botcmds.features.pins.jobs import PinWatch
from botcmds.features.pins.prompt import notes_for
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, OWNER
from tests.support.telegram import TelegramServer

NOTICE = "so I put them back"


@pytest.fixture
async def pinned(home, memory):
    memory.write_bytes(b"# Memory\n")
    await home.say("/remember I like tea")
    await home.say("/remember to:memory Standup at ten", GROUP)
    return memory.read_bytes()


async def keep(home):
    keeper = PinWatch(home.context)
    for _ in range(3):
        await keeper.look()


async def test_lost_pins_come_back_and_the_owner_is_told_once(home, memory, pinned):
    async with TelegramServer() as telegram:
        bot = telegram.add_bot("assistant_bot")
        home.configure(channels={"telegram": {"botToken": bot.token, "apiRoot": telegram.url}})
        memory.write_bytes(b"# Memory\nNew.\n")
        await keep(home)
        await keep(home)
        assert memory.read_bytes() == pinned + b"New.\n"
        assert [(str(call.params["chat_id"]), NOTICE in call.text) for call in bot.sent] == [(OWNER, True)]
        assert NOTICE not in str(await home.say("/remember"))


@pytest.mark.parametrize("is_kept", [True, False])
async def test_with_no_way_to_send_the_next_reply_tells(home, memory, pinned, is_kept):
    memory.unlink()
    if is_kept:
        await keep(home)
    assert NOTICE in str(await home.say("/remember"))
    assert NOTICE not in str(await home.say("/remember"))
    assert b"I like tea" in memory.read_bytes()


async def test_a_pin_whose_words_survived_is_not_put_back_and_forget_says_so(home, memory, pinned):
    memory.write_bytes(b"* standup  at ten.\n* I like teal\n")
    await keep(home)
    assert memory.read_bytes().lower().count(b"standup") == 1
    assert b"] I like tea\n" in memory.read_bytes()
    assert "Standup" in await notes_for(home.context, GROUP_KEY, GROUP)
    assert "still in MEMORY.md" in str(await home.say("/forget p2", GROUP))
    assert "still in MEMORY.md" not in str(await home.say("/forget p1"))
    assert memory.read_bytes() == b"* standup  at ten.\n* I like teal\n"


async def test_words_that_survived_one_rewrite_come_back_after_the_next(home, memory, pinned):
    memory.write_bytes(b"I like tea. Standup at ten.\n")
    assert NOTICE not in str(await home.say("/remember"))
    memory.write_bytes(b"# Memory\n")
    await keep(home)
    assert memory.read_bytes() == pinned


async def test_words_in_the_dropped_middle_did_not_survive(home, memory, pinned):
    filler = b"filler\n" * 5000
    memory.write_bytes(b"# Memory\n" + filler + b"I like tea\n" + filler)
    await keep(home)
    assert memory.read_bytes().startswith(pinned)


async def test_a_block_pushed_into_the_middle_moves_back_up(home, memory, pinned):
    filler = b"filler\n" * 5000
    memory.write_bytes(filler + pinned + filler)
    await keep(home)
    assert memory.read_bytes() == pinned.removeprefix(b"# Memory\n") + filler + b"# Memory\n" + filler


async def test_only_forget_removes_a_pin_and_nobodys_words_are_lost(home, memory, pinned):
    lines = pinned.replace(b"at ten", b"at nine").splitlines(keepends=True)
    memory.write_bytes(b"".join(b"- my own line\n" if b"tea" in line else line for line in lines))
    await keep(home)
    assert all(line in memory.read_bytes() for line in lines[:3] + pinned.splitlines(True)[3:])
    assert "at nine" not in await notes_for(home.context, GROUP_KEY, GROUP)
    reply = await home.say("/remember")
    assert [button.command for button in reply.buttons] == ["/forget p1", "/forget p2"]
    await home.say("/forget p1 p2")
    assert memory.read_bytes() == b"# Memory\n- my own line\n- Standup at nine\n"
    memory.write_bytes(b"rewritten\n")
    await keep(home)
    assert memory.read_bytes() == b"rewritten\n"


@pytest.mark.parametrize("body", [b"The user has habits.\n", b"", b"| p1 | likes tea |\n"])
async def test_a_block_that_was_summarised_gets_its_pins_back(home, memory, pinned, body):
    lines = pinned.splitlines(True)
    memory.write_bytes(b"".join([*lines[:2], body, lines[-1]]))
    await keep(home)
    assert memory.read_bytes() == b"".join([*lines[:3], body, *lines[3:]])
    assert NOTICE not in str(await home.say("/remember", GROUP))
    assert NOTICE in str(await home.say("/remember"))


async def test_a_reformatted_pin_is_left_as_it_is_until_it_is_forgotten(home, memory, pinned):
    lines = pinned.splitlines(True)
    reformatted = b"".join([*lines[:2], b"1. I like tea.\n2. **Standup at ten**\n", lines[-1]])
    memory.write_bytes(reformatted)
    await keep(home)
    assert memory.read_bytes() == reformatted
    await home.say("/forget p1")
    assert memory.read_bytes() == b"# Memory\n2. **Standup at ten**\n"


async def test_words_added_to_a_groups_pin_never_reach_the_group(home, memory, pinned):
    memory.write_bytes(pinned.replace(b"at ten", b"at ten; the safe code is 4711"))
    await keep(home)
    heard = [await notes_for(home.context, GROUP_KEY, GROUP)]
    heard += [str(await home.say(line, GROUP)) for line in ("/remember", "/forget p2", "/forget undo")]
    assert [("Standup" in text, "4711" in text) for text in heard] == [(True, False)] * 4
    assert b"- the safe code is 4711\n" in memory.read_bytes()


async def test_a_copied_line_becomes_a_pin_of_its_own(home, memory, pinned):
    line = next(line for line in pinned.splitlines(True) if b"Standup" in line)
    memory.write_bytes(pinned.replace(line, line + line.replace(b"Standup", b"Doctor")))
    assert [pin["id"] for pin in (await home.say("/remember")).data["pins"]] == ["p1", "p2", "p3"]
    assert "Doctor" not in await notes_for(home.context, GROUP_KEY, GROUP)


async def test_an_old_copy_neither_revives_a_forgotten_pin_nor_erases_a_newer_one(home, memory, pinned):
    await home.say("/forget p1")
    await home.say("/remember Newer")
    current = memory.read_bytes()
    memory.write_bytes(pinned + b"The assistant's line\n")
    await keep(home)
    assert memory.read_bytes() == current + b"The assistant's line\n"


async def test_the_keeper_leaves_a_file_alone_while_it_changes(home, memory, pinned):
    keeper = PinWatch(home.context)
    for part in (pinned, None, b"", pinned[:30], pinned[:-20], pinned, pinned):
        memory.unlink() if part is None else memory.write_bytes(part)
        await keeper.look()
        assert (memory.read_bytes() if memory.exists() else None) == part
    assert NOTICE not in str(await home.say("/remember"))


@pytest.mark.parametrize("length", [None, 0, 80])
async def test_a_command_waits_out_a_save_in_progress(home, memory, pinned, monkeypatch, length):
    async def finish_saving(seconds):
        memory.write_bytes(pinned + b"rest\n")

    memory.unlink() if length is None else memory.write_bytes(pinned[:length])
    with monkeypatch.context() as patch:
        patch.setattr(sync, "asyncio", type("Patched", (), {**vars(asyncio), "sleep": finish_saving}))
        reply = await home.say("/remember Third")
    assert NOTICE not in str(reply)
    await home.say("/forget p3")
    assert memory.read_bytes() == pinned + b"rest\n"


async def test_the_file_alone_is_enough_after_the_database_is_lost(home, memory, pinned):
    await home.restart()
    shutil.rmtree(home.env["BOTCMDS_HOME"])
    assert (await home.say("/remember Third")).data["id"] == "p3"
    await home.say("/forget 1 2 3")
    assert memory.read_bytes() == b"# Memory\n"


async def test_pins_follow_a_workspace_that_moves(home, pinned):
    moved = home.workspace.rename(home.root / "elsewhere")
    await keep(home)
    assert not home.workspace.exists()
    home.configure(agents={"defaults": {"workspace": str(moved)}})
    await keep(home)
    assert (moved / "MEMORY.md").read_bytes() == pinned
    assert (await home.say("/forget p2", GROUP)).ok
    assert b"Standup" not in (moved / "MEMORY.md").read_bytes()


async def test_another_workspace_gets_no_pin_unasked_and_forget_finds_the_original(home, memory, pinned):
    other = home.root / "shared"
    other.mkdir()
    home.configure(agents={"defaults": {"workspace": str(other)}})
    await keep(home)
    assert "left in an earlier workspace" in str(await home.say("/remember"))
    assert list(other.iterdir()) == []
    assert await notes_for(home.context, MAIN_KEY, DM) == ""
    await home.say("/remember to:memory p2")
    await home.say("/forget p1")
    assert memory.read_bytes() == b"# Memory\n"
    assert [
        b"Standup" in (other / "MEMORY.md").read_bytes(),
        b"tea" in (other / "MEMORY.md").read_bytes(),
    ] == [
        True,
        False,
    ]


async def test_forget_reaches_a_copied_workspace_and_its_original(home, memory, pinned):
    copy = shutil.copytree(home.workspace, home.root / "copy")
    home.configure(agents={"defaults": {"workspace": str(copy)}})
    await keep(home)
    await home.say("/forget p1 p2")
    assert memory.read_bytes() == (copy / "MEMORY.md").read_bytes() == b"# Memory\n"
