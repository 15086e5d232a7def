"""Writing an edit safely, and undoing it."""

import json
import shutil
import subprocess
import sys

import pytest

from botcmds.openclaw.config import edit as config_edit
from tests.support.cases import open_case
from tests.support.editing import confirmed
from tests.support.home import GROUP_KEY

UNDO = "/session policy undo"
IDLE = {"mode": "idle", "idleMinutes": 60}
DIES_AFTER_WRITING = """
import os, sys
from botcmds.cli import main
from botcmds.openclaw.config import edit as config_edit

left, replace_file = int(sys.argv.pop(1)), config_edit.replace_file

def dying(*arguments, **options):
    global left
    if left:
        replace_file(*arguments, **options)
    if (left := left - 1) <= 0:
        os._exit(9)

config_edit.replace_file = dying
main()
"""


def by_hand(home, old, new):
    text = home.config_path.read_text(encoding="utf-8")
    assert old in text
    home.config_path.write_text(text.replace(old, new, 1), encoding="utf-8")


async def test_undo_keeps_later_edits_elsewhere(home):
    home.config_path.write_text("{\n  tools: {}, // mine\n}\n", encoding="utf-8")
    await confirmed(home.say, "/session policy preset personal")
    by_hand(home, "session: {", "session: {\n    dmScope: 'per-peer', // later")
    assert (await home.say(UNDO)).ok
    expected = "{\n  tools: {}, // mine\n  session: {\n    dmScope: 'per-peer', // later\n  },\n}\n"
    assert home.config_path.read_text(encoding="utf-8") == expected


async def test_undo_brings_a_removed_block_back_after_openclaw_rewrote_the_file(home):
    session = {"resetByChannel": {"telegram": {"mode": "${MODE}"}}, "reset": IDLE}
    home.configure(env={"MODE": "none"}, session=session)
    await confirmed(home.say, "/session policy preset support")
    home.configure(meta={}, **json.loads(home.config_path.read_bytes()))
    assert (await home.say(UNDO)).ok
    assert json.loads(home.config_path.read_bytes()) == {
        "meta": {},
        "env": {"MODE": "none"},
        "session": session,
    }


async def test_undo_refuses_if_any_of_that_rule_has_changed(home):
    home.configure(session={"reset": IDLE})
    await confirmed(home.say, "/session policy set all idle 2h")
    by_hand(home, '"idle"', '"daily"')
    before = home.config_path.read_bytes()
    assert "session.reset has changed since" in str(await home.say(UNDO))
    assert home.config_path.read_bytes() == before


async def test_undo_goes_back_one_edit_at_a_time_even_after_the_clock_was_set_back(home, monkeypatch):
    monkeypatch.setattr(config_edit, "BACKUPS_KEPT", 3)
    versions = []
    for hour in range(3):
        monkeypatch.setattr(config_edit, "now_ms", lambda hour=hour: 1_800_000_000_000 - hour)
        versions.append(home.config_path.read_bytes())
        await confirmed(home.say, f"/session policy set dm daily {hour}")
    for version in reversed(versions):
        assert (await home.say(UNDO)).ok
        assert home.config_path.read_bytes() == version
    assert "no config edit" in str(await home.say(UNDO))


async def test_undo_says_so_if_its_copy_was_deleted(home):
    await confirmed(home.say, "/session policy set dm never")
    for folder in ("backups", "undo"):
        shutil.rmtree(home.context.settings.home / folder)
    assert "backup" in str(await home.say(UNDO))


async def test_undo_reverts_a_preset_that_also_removed_a_rejected_key(home):
    ask = open_case(home, "undo-refused-after-preset")
    await confirmed(ask, "/session policy preset personal")
    reply = await ask(UNDO)
    assert reply.ok
    assert "would reject it: messages.queue.debounceMs" in str(reply)
    assert json.loads(home.config_path.read_bytes()) == {"messages": {"queue": {"mode": "followup"}}}


@pytest.mark.parametrize(
    ("before", "command", "after"),
    [
        ({"idleMinutes": 60}, "set all never", {"reset": IDLE}),
        ({"resetByType": {"dm": IDLE}}, "set dm never", {"resetByType": {"direct": IDLE}}),
        ({"reset": {"mode": "weekly"}}, "set all idle 1h", {"reset": IDLE}),
        (
            {"reset": {"mode": "weekly"}, "resetByChannel": {"discord": IDLE}},
            "set all idle 1h",
            {"reset": IDLE, "resetByChannel": {"discord": IDLE}},
        ),
    ],
)
async def test_undo_brings_back_the_old_meaning_and_no_old_fault(home, before, command, after):
    home.configure(session=before)
    await confirmed(home.say, f"/session policy {command}")
    assert "would reject it" in str(await home.say(UNDO))
    assert json.loads(home.config_path.read_bytes()) == {"session": after}
    assert "no config edit" in str(await home.say(UNDO))


async def test_a_later_fault_elsewhere_does_not_block_undo(home):
    await confirmed(home.say, "/session policy set dm never")
    home.configure(messages={"queue": {"mode": "fast"}}, **json.loads(home.config_path.read_bytes()))
    assert (await home.say(UNDO)).ok
    assert json.loads(home.config_path.read_bytes()) == {"messages": {"queue": {"mode": "fast"}}}


async def test_undo_asks_first_if_it_would_end_a_conversation(home):
    home.configure(session={"reset": IDLE})
    await confirmed(home.say, "/session policy set all never")
    home.talked(GROUP_KEY, last="2027-01-05T09:00")
    assert "at once: 1" in str(await confirmed(home.say, UNDO, at="2027-01-05T12:00"))
    assert json.loads(home.config_path.read_bytes()) == {"session": {"reset": IDLE}}


async def test_no_credential_reaches_a_reply_or_the_database(home):
    home.configure(gateway={"auth": {"token": "sk-secret"}}, session={"reset": {"token": "sk-secret"}})
    assert "sk-secret" not in str(await confirmed(home.say, "/session policy set all never"))
    files = list(home.root.glob("botcmds/botcmds.sqlite*"))
    assert files
    assert not any(b"sk-secret" in file.read_bytes() for file in files)


async def test_a_read_only_file_leaves_every_file_as_it_was(home):
    included = home.state / "channels.json"
    included.write_text('{"telegram": {}}', encoding="utf-8")
    included.chmod(0o444)
    home.configure(session={"resetByChannel": {"$include": included.name}})
    before = home.config_path.read_bytes()
    reply = await home.say((await home.say("/session policy set dm never")).data["confirm"])
    assert "read-only" in str(reply)
    assert home.config_path.read_bytes() == before
    assert "no config edit" in str(await home.say(UNDO))


async def test_a_change_while_writing_is_not_overwritten(home, monkeypatch):
    monkeypatch.setattr(config_edit, "write_private", lambda *_: home.configure(tools={}))
    reply = await home.say((await home.say("/session policy set dm never")).data["confirm"])
    assert "meanwhile" in str(reply)
    assert json.loads(home.config_path.read_bytes()) == {"tools": {}}


@pytest.mark.parametrize("files_written", [0, 1, 2])
async def test_an_edit_that_was_killed_half_way_can_be_undone(home, files_written):
    included = home.state / "channels.json"
    included.write_text('{"telegram": {}}', encoding="utf-8")
    home.configure(session={"resetByChannel": {"$include": included.name}})
    before = [home.config_path.read_bytes(), included.read_bytes()]
    confirm = (await home.say("/session policy set dm never")).data["confirm"]
    command = [sys.executable, "-c", DIES_AFTER_WRITING, str(files_written), "say", "--user", "111", confirm]
    assert subprocess.run(command, env=home.process_env(), timeout=100).returncode == 9
    assert sum(file.read_bytes() not in before for file in (home.config_path, included)) == files_written
    assert (await home.say(UNDO)).ok == bool(files_written)
    assert [home.config_path.read_bytes(), included.read_bytes()] == before
