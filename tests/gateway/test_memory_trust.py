"""Whether a real OpenClaw loads MEMORY.md, beside what botcmds says about it."""

import uuid

import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from botcmds.cli.memory_checks import memory_checks
from botcmds.openclaw.memory.files import find_memory
from botcmds.openclaw.memory.trust import Trust
from botcmds.sessions.memory_warnings import CLEARING_REQUEST
from tests.support.assistant import assistant_does, edit, start_afresh, write
from tests.support.home import DM, view_of
from tests.support.telegram import User, supergroup

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
WAY_OUT = CLEARING_REQUEST.format(file="MEMORY.md")
TEXT = "\ufeff海象 Otto drinks tea\r\n"


@pytest_asyncio.fixture(loop_scope="module")
async def app(gateway):
    (gateway.workspace / "notes.txt").touch()  # OpenClaw refuses to work in a workspace that became empty.
    app = App(gateway.env)
    if memory_of(app).trust is not Trust.UNTRACKED:
        await start_afresh(gateway)
    yield app
    await app.close()


def memory_of(app):
    return find_memory(view_of(app.context), "main")


async def ask(app, command):
    return await app.answer(Request(command, DM, Sender("111"), role=Role.OWNER))


async def state(gateway, app):
    """The file's trust and whether the model then gets it. Status must have foretold the second."""
    foretold, trust = (await ask(app, "/session status")).data["memory"], memory_of(app).trust
    is_loaded = "Otto" in (await gateway.turn(f"hello {uuid.uuid4().hex}")).request.system
    assert foretold == ("loaded" if is_loaded else "left-out")
    return trust, is_loaded


async def all_say(app, words):
    commands = ("/session status", "/session why", "/remember", "/probe memory Otto")
    replies = [await ask(app, command) for command in commands]
    doctor = [
        f"{check.text} {check.fix}"
        for check in memory_checks(await app.context.openclaw.view(), ["telegram"])
    ]
    said = {words in str(each) for each in [*replies, doctor]}
    assert len(said) == 1, [*map(str, replies), doctor]
    return said.pop()


async def restart_with(gateway, changes):
    await gateway.stop()
    gateway.write_config(changes)
    await gateway.start()


async def follow_the_way_out(gateway, path):
    copy = path.read_bytes()
    await start_afresh(gateway)
    path.write_bytes(copy)


async def test_an_edit_by_hand_costs_the_file_at_the_next_write(gateway, app):
    path = memory_of(app).path
    await assistant_does(gateway, write(TEXT), edit("tea", "coffee"))
    assert await state(gateway, app) == (Trust.TRUSTED, True)
    assert not await all_say(app, WAY_OUT)

    path.write_bytes(TEXT.encode())
    assert await state(gateway, app) == (Trust.EDITED, True)
    assert await all_say(app, WAY_OUT)

    await assistant_does(gateway, edit("tea", "milk"))
    assert await state(gateway, app) == (Trust.UNTRUSTED, False)
    assert await all_say(app, WAY_OUT)

    await follow_the_way_out(gateway, path)
    assert await state(gateway, app) == (Trust.UNTRACKED, True)
    assert not await all_say(app, WAY_OUT)


async def test_the_way_out_saves_an_edited_file_from_the_next_write(gateway, app):
    path = memory_of(app).path
    await assistant_does(gateway, write(TEXT))
    path.write_bytes(TEXT.encode() + b"a stray \xff byte\n")
    await follow_the_way_out(gateway, path)
    await assistant_does(gateway, write(TEXT + "and more\n"))
    assert await state(gateway, app) == (Trust.TRUSTED, True)


async def test_a_guests_turn_costs_the_file_and_a_new_copy_does_not_bring_it_back(gateway, app):
    path = memory_of(app).path
    await assistant_does(gateway, write(TEXT), chat=supergroup(), user=User(222))
    path.unlink()
    path.write_bytes(b"Otto, by hand\n")
    assert await state(gateway, app) == (Trust.UNTRUSTED, False)
    await follow_the_way_out(gateway, path)
    assert await state(gateway, app) == (Trust.UNTRACKED, True)


async def test_with_no_owner_named_the_owners_own_turn_costs_the_file(gateway, app):
    await restart_with(gateway, {"commands": None})
    memory_of(app).path.write_bytes(TEXT.encode())
    assert await all_say(app, "commands.ownerAllowFrom")
    await assistant_does(gateway, edit("tea", "coffee"))
    assert await state(gateway, app) == (Trust.UNTRUSTED, False)
    assert await all_say(app, "commands.ownerAllowFrom")

    # Only the memory plugin acts on the record.
    await restart_with(gateway, {"plugins": {"slots": {"memory": "none"}}})
    assert await state(gateway, app) == (Trust.UNTRUSTED, True)
