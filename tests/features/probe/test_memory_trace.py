import pytest

from botcmds.sessions.search import indexes
from tests.support.cases import open_case
from tests.support.home import DM, GROUP
from tests.support.talk import Talk, install_bridge

FACT = "- Mei is allergic to Peanuts，花生过敏\n"
FILLER = "- Something else that was noted once.\n" * 600


def write(home, name, text, encoding="utf-8"):
    path = home.workspace / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    ("name", "text", "reach", "fix"),
    [
        ("MEMORY.md", FACT, "prompt", "Groups never load"),
        ("MEMORY.md", "\ufeff" + FACT.replace("\n", "\r\n"), "prompt", "line 1"),
        ("MEMORY.md", FILLER * 2 + FACT, "prompt", "line 1201"),
        ("MEMORY.md", FILLER[:16000] + FACT + FILLER[:16000], "cut", "agents.defaults.bootstrapMaxChars"),
        ("MEMORY.md", FILLER + FACT + FILLER * 2, "cut", "top of the file"),
        ("MEMORY.md", FILLER + FACT + FILLER + FACT, "prompt", "line 1202"),
        ("memory.md", FACT, "not-loaded", "Rename it"),
        ("USER.md", FACT, "prompt", "plain rule"),
        ("USER.md", FILLER[:4000] + "\n" + FACT + FILLER[:4000], "cut", "top of the file"),
        ("memory/2027-01-04.md", FACT, "searchable", "/remember"),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("words", ["PEANUTS, mei", "花生"])
async def test_a_fact_is_followed_to_the_prompt(home, name, text, reach, fix, words):
    write(home, name, text)
    reply = await home.say(f"/probe memory {words}", lang="en")
    assert reply.data == {"found_in": name, "reach": reach} and fix in str(reply)


async def test_notes_are_out_of_reach_without_search(home):
    write(home, "memory/2027-01-04.md", FACT)
    home.configure(memory={"search": {"enabled": False}})
    assert (await home.say("/probe memory peanuts")).data["reach"] == "not-loaded"


@pytest.mark.parametrize(
    ("config", "on", "fix"),
    [
        ({}, {"write-tool", "memory-flush", "consolidation"}, "/remember"),
        (
            {"tools": {"deny": ["group:fs"]}, "plugins": {"slots": {"memory": "none"}}},
            {"memory-flush"},
            "tools.deny",
        ),
        (
            {
                "tools": {"profile": "messaging"},
                "hooks": {"internal": {"entries": {"session-memory": {"enabled": True}}}},
                "agents": {"defaults": {"compaction": {"memoryFlush": {"enabled": False}}}},
            },
            {"session-memory", "consolidation"},
            "tools.profile",
        ),
    ],
)
async def test_an_unwritten_fact_shows_the_write_triggers(home, config, on, fix):
    home.configure(**config)
    write(home, "MEMORY.md", "- Mei likes tea\n- Peanuts are a legume\n")
    reply = await home.say("/probe memory Mei peanuts")
    assert {name for name, is_on in reply.data["triggers"].items() if is_on} == on
    assert fix in str(reply).splitlines()[-1]


async def test_an_older_release_may_hold_an_older_copy(home):
    home.release("2026.3.13")
    write(home, "MEMORY.md", FACT)
    report = {"injectedWorkspaceFiles": [{"name": "MEMORY.md", "rawChars": 5}]}
    home.talked(last="2027-01-05T09:00", systemPromptReport=report)
    assert (await home.say("/probe memory peanuts")).data["reach"] == "stale"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
async def test_another_encoding_is_named_as_the_cause(home, encoding):
    write(home, "MEMORY.md", FACT, encoding)
    assert (await home.say("/probe memory 花生")).data["findings"] == ["memory-not-utf8"]


async def test_a_group_learns_nothing(home):
    write(home, "MEMORY.md", FACT)
    reply = await home.say("/probe memory peanuts", GROUP)
    assert not reply.ok and "Mei" not in str(reply)


@pytest.mark.parametrize(
    ("line", "words"), [("- Allergic to sesame", "sesame allergy"), ("- 不吃香菜", "我不吃香菜")]
)
async def test_a_fact_is_found_in_other_words(home, line, words):
    write(home, "MEMORY.md", f"# Notes\n{line}\n")
    assert (await home.say(f"/probe memory {words}")).data == {"found_in": "MEMORY.md", "reach": "prompt"}


@pytest.mark.parametrize(
    ("chat", "typed", "reach"),
    [(GROUP, "", "other-chat"), (DM, "to:here ", "prompt"), (DM, "to:me ", "prompt")],
)
async def test_a_live_pin_is_written_down(home, chat, typed, reach):
    await install_bridge(home)
    await home.say(f"/remember {typed}The stand-up is at nine", chat)
    assert (await home.say("/probe memory stand-up")).data == {"found_in": "p1", "reach": reach}


async def test_what_was_only_said_can_be_remembered_by_a_button(home):
    Talk(home).say("2027-01-05T09:00", "I am allergic to sesame")
    reply = await home.say("/probe memory sesame allergy")
    assert reply.data["reach"] == "unwritten" and "It was said" in str(reply)
    await home.say(reply.buttons[-1].command)
    assert (await home.say("/probe memory sesame allergy")).data["reach"] == "prompt"


@pytest.mark.parametrize(
    ("case", "words", "reach", "told"),
    [
        ("codex-memory", "bees", "searchable", "only searchable"),
        ("memory-search-paused", "bees", "not-loaded", "memory search is broken"),
        ("plugin-memory-never-written", "bees", "unknown", "memory-lancedb-pro keeps memories"),
        ("save-on-auto-reset", "friday", "unwritten", "✅ Saving a conversation at /new, and at a daily"),
        ("sandbox-memory", "bees", "not-loaded", "sandbox"),
        ("workspace-moved", "bees", "not-loaded", "agents.entries.main.workspace"),
    ],
)
async def test_reported_situations(home, case, words, reach, told):
    reply = await open_case(home, case)(f"/probe memory {words}")
    assert reply.data["reach"] == reach and told in str(reply)


async def test_no_history_is_read_for_a_fact_that_is_written_down(home):
    write(home, "MEMORY.md", FACT)
    Talk(home).say("2027-01-05T14:02", "hello")
    indexes._held.clear()
    assert (await home.say("/probe memory peanuts")).data["reach"] == "prompt"
    assert not indexes._held
    await home.say("/probe memory hello")
    assert indexes._held
