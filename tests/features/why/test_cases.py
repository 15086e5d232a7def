"""The right answer to each situation in tests/data/cases."""

import json
import re

import pytest

from botcmds.base.chat import Chat, Role
from botcmds.features.why.finding import Reason
from botcmds.sessions.next_prompt import Cause
from tests.support.cases import FOLDER, USER, USERS_DM, open_case
from tests.support.home import MAIN_KEY, serving
from tests.support.talk import install_bridge

WHY = {
    "backend-switch": (USERS_DM, "backend-switch", "from openrouter/kimi to claude-cli/sonnet"),
    "cli-fallback-blamed-on-daily": (USERS_DM, "reset-model", "its fallback, claude-cli/opus"),
    "cron-message": (Chat("discord", "555", True), "scheduled-job", "not in this conversation"),
    "dmscope-changed": (USERS_DM, "dm-scope", "last used today 08:30"),
    "empty-compaction-summary": (USERS_DM, "compaction", "That summary is empty"),
    "feishu-topic-split": (Chat("feishu", "oc_c", True, "om_1"), "topic-split", "as two conversations"),
    "memory-search-paused": (USERS_DM, "memory-search", "memory search is broken"),
    "ollama-4096": (USERS_DM, "request-cut", "Ollama is cutting every request to 4,096 tokens"),
    "other-channel-dm": (USERS_DM, "other-channel", "Because of session.dmScope"),
    "overflow-reset": (USERS_DM, "reset-overflow", "a reset after an overflow"),
    "plugin-memory-never-written": (USERS_DM, "memory-plugin", "memory-lancedb-pro keeps"),
    "pruned-session": (USERS_DM, "maintenance", "session.maintenance keeps a silent conversation for 2 d"),
    "store-not-imported": (USERS_DM, "old-store", "openclaw doctor --fix"),
    "why-misses-encoding": (USERS_DM, "memory-unreadable", "not UTF-8"),
    "workspace-moved": (USERS_DM, "workspace-moved", "agents.entries.main.workspace"),
}


@pytest.mark.parametrize("case", WHY)
async def test_why_names_the_cause(home, case):
    chat, cause, words = WHY[case]
    reply = await open_case(home, case)("/session why", chat)
    assert [each for each in reply.data["causes"] if each != "own-conversation"] == [cause]
    assert words in str(reply)


async def confirm(ask, command):
    reply = await ask((await ask(command)).data["confirm"])
    assert reply.ok, str(reply)


@pytest.mark.parametrize("case", WHY)
async def test_a_guest_hears_of_no_path_and_no_other_chat(home, case):
    reply = await open_case(home, case)("/session why", WHY[case][0], role=Role.MEMBER)
    assert reply.ok
    assert not re.search(r"\.openclaw|whatsapp|lancedb|You talked", str(reply))


async def test_the_advice_on_a_changed_dm_scope_brings_the_conversation_back(home):
    ask = open_case(home, "dmscope-changed")
    reply = await ask("/session why")
    assert "session.dmScope" in str(reply)
    await confirm(ask, reply.buttons[0].command)
    assert (await ask("/session status")).data["session_key"] == "agent:main:main"
    reply = await ask("/session why")
    assert (reply.data["most_likely"], reply.buttons) == (None, [])


async def test_what_an_empty_summary_replaced_is_brought_back(home):
    ask = open_case(home, "empty-compaction-summary")
    await install_bridge(home)
    offered = [button.command for button in (await ask("/session why")).buttons]
    assert offered == ["/session resume", "/session autorecall on"]
    for command in offered:
        assert (await ask(command)).ok
    assert "We leave on Friday." in await home.app.notes_for_turn(MAIN_KEY, USERS_DM)
    async with serving(home.app):
        assert (await ask("/session why")).buttons == []


async def test_what_an_overflow_ended_is_logged_and_brought_back(home):
    ask = open_case(home, "overflow-reset")
    await install_bridge(home)
    await confirm(ask, (await ask("/session why")).buttons[0].command)
    assert "We leave on Friday." in await home.app.notes_for_turn(MAIN_KEY, USERS_DM)


async def test_status_does_not_blame_the_daily_rule_either(home):
    reply = await open_case(home, "cli-fallback-blamed-on-daily")("/session status")
    assert reply.data["last_reset"]["cause"] == "unknown"


@pytest.mark.parametrize(
    ("case", "words"), [("codex-memory", "only if it searches"), ("sandbox-memory", "runs in a sandbox")]
)
async def test_remember_says_that_the_file_is_kept_out_and_the_bridge_brings_the_pin(home, case, words):
    ask = open_case(home, case)
    reply = str(await ask("/remember to:memory I keep hens"))
    assert words in reply
    assert "The assistant sees it" not in reply
    assert words in str(await ask("/session why"))
    await install_bridge(home)
    assert "gets it from botcmds" in str(await ask("/remember I keep ducks"))
    assert "I keep ducks" in await home.app.notes_for_turn(MAIN_KEY, USERS_DM)


async def test_a_refused_pin_names_the_cap_that_helps(home):
    ask, command = open_case(home, "wrong-budget-key"), "/remember " + "x" * 400
    refusal = str(await ask(command))
    assert "agents.defaults.bootstrapTotalMaxChars" in refusal
    assert "bootstrapMaxChars" not in refusal
    await confirm(ask, re.search("/session policy fix .*", refusal)[0])
    assert (await ask(command)).ok


async def test_undo_reverts_a_preset_that_removed_an_old_key(home):
    ask = open_case(home, "undo-refused-after-preset")
    await confirm(ask, "/session policy preset personal")
    assert "session" in json.loads(home.config_path.read_bytes())
    reply = await ask("/session policy undo")
    assert (await ask(reply.data["confirm"]) if "confirm" in reply.data else reply).ok
    assert not json.loads(home.config_path.read_bytes()).get("session")


async def test_a_sandbox_for_this_chat_alone_is_told_too(home):
    ask = open_case(home, "sandbox-memory")
    home.configure(session={"dmScope": "per-peer"}, agents={"defaults": {"sandbox": {"mode": "non-main"}}})
    assert "is not loaded here" in str(await ask("/remember to:memory I keep hens"))
    await install_bridge(home)
    assert "I keep hens" in await home.app.notes_for_turn("agent:main:direct:42", USERS_DM)


def test_every_id_is_documented():
    page = (FOLDER.parents[2] / "docs" / "reference" / "why.md").read_text(encoding="utf-8")
    assert [cause for cause in (*Cause, *Reason) if f"`{cause}`" not in page] == []


@pytest.mark.parametrize(
    ("case", "words", "right"),
    [
        ("codex-memory", "bees", "only searchable"),
        ("memory-search-paused", "bees", "memory search is broken"),
        ("plugin-memory-never-written", "bees", "memory-lancedb-pro keeps memories in a store of its own"),
        ("sandbox-memory", "bees", "not loaded here"),
        ("save-on-auto-reset", "friday", "and at a daily or idle reset"),
        ("workspace-moved", "bees", "agents.entries.main.workspace"),
    ],
)
async def test_probe_memory(home, case, words, right):
    reply = str(await open_case(home, case)(f"/probe memory {words}"))
    assert right in reply
    assert not re.search("never written|write side", reply)


@pytest.mark.parametrize(
    ("case", "chat", "right"),
    [
        ("collect-on-feishu", Chat("feishu", USER, False), "is set to answer waiting messages together"),
        ("status-ignores-pruning", Chat("telegram", "-1001", True), "maintenance may clear this group away"),
    ],
)
async def test_status(home, case, chat, right):
    assert right in str(await open_case(home, case)("/session status", chat))
