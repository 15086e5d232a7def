"""A forgotten pin stays gone, whatever happens to botcmds' database."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from botcmds.base.durations import DAY
from botcmds.base.times import now_ms
from botcmds.features.pins.jobs import PinWatch
from botcmds.features.pins.prompt import notes_for
from botcmds.features.pins.store import prune
from tests.support.home import GROUP, GROUP_KEY


async def keep(home):
    watch = PinWatch(home.context)
    for _ in range(3):
        await watch.look()


async def use_home(home, path):
    await home.restart()
    home.env["BOTCMDS_HOME"] = str(path)


async def test_an_older_database_follows_what_was_forgotten_and_undone_since(home, memory):
    first, backup = Path(home.env["BOTCMDS_HOME"]), home.root / "backup"
    await home.say("/remember my secret")
    await home.say("/remember our secret", GROUP)
    await home.restart()
    shutil.copytree(first, backup)
    await home.say("/forget p1 p2")
    await home.say("/remember newer", GROUP)
    await use_home(home, backup)
    assert await notes_for(home.context, GROUP_KEY, GROUP) == ""
    await keep(home)
    assert memory.read_bytes() == b""
    assert (await home.say("/remember later")).data["id"] == "p4"
    await use_home(home, first)
    await home.say("/forget undo")
    await use_home(home, backup)
    await keep(home)
    assert b"my secret" in memory.read_bytes()
    assert "our secret" in await notes_for(home.context, GROUP_KEY, GROUP)


async def test_a_second_home_does_not_put_back_what_the_first_forgot(home, memory):
    first, second = home.env["BOTCMDS_HOME"], home.root / "second"
    await home.say("/remember my secret")
    await use_home(home, second)
    assert (await home.say("/forget p1")).ok
    await use_home(home, first)
    await keep(home)
    assert (memory.read_bytes(), (await home.say("/remember")).data["pins"]) == (b"", [])


@pytest.mark.parametrize("is_registry_lost", [False, True])
async def test_without_the_database_the_files_pins_are_still_kept_and_no_id_is_reused(
    home, memory, is_registry_lost
):
    await home.say("/remember I keep bees")
    pinned = memory.read_bytes()
    await home.restart()
    for folder in (home.env["BOTCMDS_HOME"], *[home.state / "botcmds"] * is_registry_lost):
        shutil.rmtree(folder)
    assert (await home.say("/remember standup", GROUP)).data["id"] == "p2"
    await keep(home)
    memory.unlink()
    await keep(home)
    assert memory.read_bytes() == pinned


async def test_after_thirty_days_no_byte_of_the_text_is_left(home, memory):
    await home.say("/remember the code is zebra-4711")
    await home.say("/forget p1")
    prune(home.context.db, now_ms() + 29 * DAY)
    assert not (await home.say("/forget undo", at=now_ms() + 31 * DAY)).ok
    assert [path for path in home.root.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()] == []
    assert (await home.say("/remember another")).data["id"] == "p2"


async def test_a_stray_byte_does_not_block_forget(home, memory):
    memory.write_bytes(b"# Memory\n")
    await home.say("/remember tea")
    memory.write_bytes(memory.read_bytes() + b"caf\xe9\n")
    listing = await home.say("/remember")
    assert (len(listing.data["pins"]), "not UTF-8" in str(listing)) == (1, True)
    assert (await home.say("/forget p1")).ok
    assert memory.read_bytes() == b"# Memory\ncaf\xe9\n"


async def test_a_pin_that_is_refused_for_a_locked_database_is_nowhere(home, memory):
    await home.say("/remember one")
    before = memory.read_bytes()
    with closing(sqlite3.connect(home.context.db.path)) as other:
        other.execute("begin immediate")
        reply = await home.say("/remember two")
    await keep(home)
    assert (reply.ok, "database" in str(reply), memory.read_bytes()) == (False, True, before)
