"""What each command says when MEMORY.md is left out, or soon will be."""

import pytest

from botcmds.base.chat import Chat, Role, Sender
from botcmds.cli.checks import examine
from botcmds.core.conversation import find_conversation
from botcmds.features.probe.plan import read_workspace
from tests.support.home import DM, GROUP, OLD
from tests.support.stores import record_write

OWNED = {"commands": {"ownerAllowFrom": ["telegram:111"]}}
FACT = "- Mei is allergic to peanuts\n"
COMMANDS = ("/session status", "/session why", "/probe memory peanuts", "/probe memory walnuts", "/remember")


@pytest.fixture
def memory(home):
    home.configure(**OWNED, channels={"telegram": {"dmPolicy": "open", "allowFrom": ["*"]}})
    path = home.workspace / "MEMORY.md"
    path.write_bytes(FACT.encode())
    return path


async def reach(home, chat=DM):
    return (await home.say("/session status", chat)).data["memory"]


async def doctor(home):
    return [result for result in (await examine(home.app)).results if result.area == "memory"]


async def test_status_says_how_much_of_the_file_the_chat_gets(home, memory):
    assert [await reach(home), await reach(home, GROUP)] == ["loaded", "left-out"]
    memory.write_bytes(FACT.encode() * 1000)
    assert await reach(home) == "cut"
    memory.write_bytes(b"\n")
    assert await reach(home) == "missing"
    memory.unlink()
    assert await reach(home) == "missing"


@pytest.mark.parametrize("command", COMMANDS)
async def test_a_trusted_file_brings_no_warning(home, memory, command):
    record_write(home.state, memory, FACT)
    home.store({})
    warnings = [str(line) for line in (await home.say(command)).lines if "⚠️" in str(line)]
    assert [line for line in warnings if "DMs share" not in line] == []


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("origin", "cause"), [("untrusted", "distrusts"), ("agent", "changed by hand")])
async def test_the_owner_gets_the_cause_and_the_way_out_once(home, memory, command, origin, cause):
    record_write(home.state, memory, "as the assistant left it", origin)
    reply = str(await home.say(command))
    assert [reply.count(words) for words in (cause, "apply_patch", str(memory))] == [1, 1, 1]


async def test_scripts_learn_that_the_file_is_left_out(home, memory):
    record_write(home.state, memory, FACT, "untrusted")
    assert await reach(home) == "left-out"
    assert (await home.say("/session why")).data["causes"] == ["memory-not-loaded"]
    assert (await home.say("/probe memory peanuts")).data["reach"] == "not-loaded"


@pytest.mark.parametrize("command", ["/session status", "/session why"])
@pytest.mark.parametrize("origin", ["untrusted", "agent"])
async def test_others_learn_no_path_and_no_way_round_the_guard(home, memory, command, origin):
    record_write(home.state, memory, "as the assistant left it", origin)
    guest = str(await home.say(command, Chat("telegram", "222", False), user="222", role=Role.MEMBER))
    assert "in their DM" in guest
    for reply in (guest, str(await home.say(command, GROUP))):
        assert not any(words in reply for words in (str(home.root), "apply_patch", "telegram:111"))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("named", [None, ["*"], ["telegram:999"], ["discord:111"]])
async def test_an_owner_whom_openclaw_takes_for_a_guest_is_told(home, memory, command, named):
    home.configure(commands={"ownerAllowFrom": named} if named else {})
    reply = str(await home.say(command))
    assert "commands.ownerAllowFrom" in reply and '"telegram:111"' in reply and "999" not in reply


async def test_with_no_owner_at_all_whoever_asks_in_a_dm_is_told(home, memory):
    home.configure(channels={"telegram": {"dmPolicy": "allowlist", "allowFrom": ["111"]}})
    assert '"telegram:111"' in str(await home.say("/session status", role=None))


async def test_an_older_release_needs_no_owner(home, memory):
    home.release(OLD)
    home.configure()
    assert "ownerAllowFrom" not in str(await home.say("/session status"))
    assert [await reach(home, GROUP), *(result.status for result in await doctor(home))] == ["loaded", "ok"]


async def test_what_cannot_be_known_is_not_called_loaded(home, memory):
    (home.state / "state").mkdir()
    database = home.state / "state" / "openclaw.sqlite"
    database.write_bytes(b"not a database" * 100)
    assert await reach(home) == (await home.say("/probe memory peanuts")).data["reach"] == "unknown"
    assert "cannot read OpenClaw's state database" in str(await home.say("/session status"))
    database.unlink()
    home.configure(**OWNED, plugins={"slots": {"memory": "memory-lancedb"}})
    assert await reach(home) == "unknown"


async def test_doctor_fails_only_for_a_file_that_is_lost(home, memory):
    statuses = []
    for written, origin in ((FACT, "agent"), ("other", "agent"), (FACT, "untrusted")):
        record_write(home.state, memory, written, origin)
        statuses += [(result.status, "apply_patch" in str(result.fix)) for result in await doctor(home)]
    assert statuses == [("ok", False), ("warning", True), ("failed", True)]


async def test_doctor_names_the_missing_owner_before_there_is_a_file(home):
    home.configure(channels={"telegram": {"dmPolicy": "pairing"}})
    (result,) = await doctor(home)
    assert result.status == "warning" and "commands.ownerAllowFrom" in str(result.text)


async def test_a_distrusted_profile_is_reported_and_never_given_to_a_probe(home, memory):
    profile, view = home.workspace / "USER.md", (await home.context.openclaw.view())
    profile.write_bytes(b"- Likes walnuts\n")
    conversation = await find_conversation(view, DM, Sender("111"), None)
    assert "USER.md" in read_workspace(view, conversation).others
    record_write(home.state, profile, "", "untrusted")
    assert "USER.md" not in read_workspace(view, conversation).others
    reply = await home.say("/probe memory walnuts")
    assert reply.data == {"found_in": "USER.md", "reach": "not-loaded"} and "empty to USER.md" in str(reply)
    assert [result.status for result in await doctor(home)] == ["ok", "failed"]
