"""Nothing holds up other chats. What is slow is held back until the test lets it go, so nothing is timed."""

import asyncio
import sqlite3
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from botcmds.core.service_lock import is_running, sole_service
from botcmds.features.pins import memory_file
from botcmds.openclaw import installation
from botcmds.openclaw.config import load
from botcmds.openclaw.memory import files
from tests.support.home import DM, GROUP, GROUP_KEY, TOPIC, TOPIC_KEY, until
from tests.support.talk import install_bridge

LOOKS = ["/session status", "/session policy", "/session why", "/session log", "/session notify", "/remember"]
PADDING = ",\n".join(f"skill{number}: {{on: true, note: '{'x' * 200}'}}" for number in range(4000))


@contextmanager
def write_locked(home):
    with closing(sqlite3.connect(home.context.db.path, isolation_level=None)) as other:
        other.execute("begin immediate")
        yield


def write_config(home, minutes, *, owner="111", padding="", end="}"):
    session = f"session: {{reset: {{mode: 'idle', idleMinutes: {minutes}}}}}"
    rights = f"commands: {{ownerAllowFrom: ['{owner}']}}"
    home.config_path.write_text(f"{{{session}, {rights}, skills: {{{padding}}}{end}", encoding="utf-8")


async def rule(home):
    return str(await home.say("/session policy", GROUP))


@pytest.fixture
def parsing(monkeypatch):
    """A big config is parsed only once this is set."""
    may_go_on, parse = threading.Event(), load._parse

    def held(content, path):
        assert len(content) <= load.QUICK_BYTES or may_go_on.wait(30)
        return parse(content, path)

    monkeypatch.setattr(load, "_parse", held)
    yield may_go_on
    may_go_on.set()


async def test_with_the_database_locked_no_look_waits_and_a_turn_keeps_its_pins(home, monkeypatch):
    await install_bridge(home)
    assert (await home.say("/remember the word is medlar", GROUP)).ok
    home.talked(GROUP_KEY, last=home.clock())
    assert home.context.db.row("pragma busy_timeout")[0] == 0
    monkeypatch.setattr(home.context.db, "unlocked", None)
    with write_locked(home):
        for chat in (GROUP, DM):
            for line in LOOKS:
                reply = await home.say(line, chat, event_id=line)
                assert reply.ok and "database" not in str(reply), line
        assert "medlar" in await home.app.notes_for_turn(TOPIC_KEY, TOPIC)
    await until(lambda: home.context.db["events"].count == 1 + 2 * len(LOOKS))


async def test_a_change_waits_for_the_lock_while_others_are_answered_and_counts_once(home):
    await rule(home)
    with write_locked(home):
        copies = [home.say("/session policy idle 5m", GROUP, event_id="1") for _ in range(2)]
        changes = asyncio.gather(*copies)
        await asyncio.sleep(0)
        assert "5 min" not in await rule(home)
        assert not changes.done()
    assert [reply.ok for reply in await changes if reply] == [True]
    assert "5 min" in await rule(home)


async def test_what_the_gateway_said_under_the_lock_is_saved_later(home):
    await rule(home)
    with write_locked(home):
        home.context.openclaw.report(None, "Europe/Oslo")
    home.context.openclaw.report(None, "Europe/Oslo")
    assert home.context.db["facts"].get("gateway_zone")["value"] == "Europe/Oslo"


async def test_while_a_big_config_loads_looks_and_turns_go_on_and_a_change_waits(home, parsing):
    await install_bridge(home)
    assert (await home.say("/remember the word is medlar", GROUP)).ok
    write_config(home, 41)
    assert "41 min" in await rule(home)
    write_config(home, 42, owner="222", padding=PADDING)
    change = asyncio.create_task(home.say("/session policy preset personal", role=None))
    assert "41 min" in await rule(home)
    assert "medlar" in await home.app.notes_for_turn(GROUP_KEY, GROUP)
    assert not change.done()
    parsing.set()
    assert (await change).is_refusal
    assert "42 min" in await rule(home)


async def test_a_change_does_not_act_on_a_big_config_that_was_edited_as_it_loaded(home, parsing):
    write_config(home, 41)
    await rule(home)
    write_config(home, 42, padding=PADDING)
    change = asyncio.create_task(home.say("/session policy preset personal", role=None))
    await rule(home)
    write_config(home, 43, owner="222")
    assert "43 min" in await rule(home)
    parsing.set()
    assert (await change).is_refusal
    assert "43 min" in await rule(home)


async def test_looks_alone_get_a_big_config_loaded_and_learn_that_it_is_broken(home, monkeypatch):
    monkeypatch.setattr(load, "QUICK_BYTES", 10)
    for minutes, end, shown in ((41, "}", "41 min"), (42, "", "ends too early"), (43, "}", "43 min")):
        write_config(home, minutes, end=end)
        async with asyncio.timeout(30):
            while shown not in await rule(home):
                await asyncio.sleep(0.01)


async def test_an_unchanged_config_is_not_read_again_and_an_edit_of_equal_size_is(home, monkeypatch):
    write_config(home, 41)
    await rule(home)
    with monkeypatch.context() as patch:
        patch.setattr(installation, "_SETTLED_SECONDS", -1)
        await rule(home)
        patch.setattr(load, "_read", None)
        assert "41 min" in await rule(home)
    write_config(home, 42)
    assert "42 min" in await rule(home)


def test_asking_whether_the_service_runs_never_sleeps_nor_takes_another_asker_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", None)
    with sole_service(tmp_path):
        assert is_running(tmp_path)
    with FileLock(tmp_path / "run.lock"):
        assert not is_running(tmp_path)


async def test_a_reset_that_is_reported_under_the_lock_holds_up_no_turn_and_is_kept(home):
    await rule(home)
    with write_locked(home):
        await home.app.session_ended(GROUP_KEY, "new", home.clock(), "s1")
    await until(lambda: home.context.db["resets"].count_where("cause = 'new'"))


async def test_status_does_not_read_a_memory_file_that_is_too_large_to_load(home, monkeypatch):
    (home.workspace / "MEMORY.md").write_bytes(b"- tea\n" * 400_000)
    opened, open_path = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.append(path.name) or open_path(path, *a, **k)
    )
    assert (await home.say("/session status")).data["memory"] == "left-out"
    assert opened and "MEMORY.md" not in opened


@pytest.mark.parametrize("end", [b"", b" \n" * 20_000, b"\xe8\x8c"], ids=["plain", "blanks", "half"])
async def test_a_memory_file_read_in_pieces_measures_what_it_does_whole(home, end):
    data = "茶😀 \n".encode() * 9000 + end
    (home.workspace / "MEMORY.md").write_bytes(data)
    view = await home.context.openclaw.view()
    reading = memory_file.read(view, files.find_memory(view, "main"))
    assert reading.length == files.loaded_length(data.decode(errors="replace"))
    assert reading.is_utf8 == (end != b"\xe8\x8c")
