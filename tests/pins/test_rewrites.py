"""The assistant and the user write to MEMORY.md too."""

import asyncio
import shutil

import pytest

from botcmds.pins import memory_file
from botcmds.pins.keeper import Keeper
from botcmds.pins.notes import notes_for
from tests.support.home import GROUP, GROUP_KEY, OWNER
from tests.support.telegram import TelegramServer

NOTICE = "so I put them back"


@pytest.fixture
async def pinned(home, memory):
    memory.write_bytes(b"# Memory\n")
    await home.say("/remember I like tea")
    await home.say("/remember Standup at ten", GROUP)
    return memory.read_bytes()


async def keep(home):
    keeper = Keeper(home.app)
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
    assert "Standup" in notes_for(home.app, GROUP_KEY, GROUP)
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


async def test_lines_edited_deleted_or_added_by_hand_are_respected(home, memory, pinned):
    lines = pinned.replace(b"at ten", b"at nine").splitlines(keepends=True)
    edited = b"".join(b"- my own line\n" if b"tea" in line else line for line in lines)
    memory.write_bytes(edited)
    await keep(home)
    assert memory.read_bytes() == edited
    assert "at nine" in notes_for(home.app, GROUP_KEY, GROUP)
    await home.say("/forget p2")
    assert memory.read_bytes() == b"# Memory\n- my own line\n"
    memory.write_bytes(b"rewritten\n")
    await keep(home)
    assert memory.read_bytes() == b"rewritten\n"


async def test_a_line_deleted_by_hand_may_be_put_back_by_hand(home, memory, pinned):
    memory.write_bytes(b"".join(line for line in pinned.splitlines(True) if b"Standup" not in line))
    await keep(home)
    assert notes_for(home.app, GROUP_KEY, GROUP) == ""
    memory.write_bytes(pinned)
    await keep(home)
    assert "Standup" in notes_for(home.app, GROUP_KEY, GROUP)


async def test_a_copied_line_becomes_a_pin_of_its_own(home, memory, pinned):
    line = next(line for line in pinned.splitlines(True) if b"Standup" in line)
    memory.write_bytes(pinned.replace(line, line + line.replace(b"Standup", b"Doctor")))
    assert [pin["id"] for pin in (await home.say("/remember")).data["pins"]] == ["p1", "p2", "p3"]
    assert "Doctor" not in notes_for(home.app, GROUP_KEY, GROUP)


async def test_an_old_copy_neither_revives_a_forgotten_pin_nor_erases_a_newer_one(home, memory, pinned):
    await home.say("/forget p1")
    await home.say("/remember Newer")
    current = memory.read_bytes()
    memory.write_bytes(pinned + b"The assistant's line\n")
    await keep(home)
    assert memory.read_bytes() == current + b"The assistant's line\n"


async def test_the_keeper_leaves_a_file_alone_while_it_changes(home, memory, pinned):
    keeper = Keeper(home.app)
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
        patch.setattr(memory_file, "asyncio", type("Patched", (), {**vars(asyncio), "sleep": finish_saving}))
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
