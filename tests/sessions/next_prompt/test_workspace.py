import pytest

from botcmds.openclaw.memory.files import Obstacle
from botcmds.sessions.next_prompt import Hindrance
from tests.support.home import DM, GROUP, GROUP_KEY
from tests.support.sights import prompt_of
from tests.support.stores import record_write
from tests.support.talk import Talk, configure, install_bridge

AT, NOW = "2027-01-05T09:00", "2027-01-05T10:00"
CODEX = {"model": "openai/gpt", "models": {"openai/gpt": {"agentRuntime": {"id": "codex"}}}}


def write(home, **files):
    for name, text in files.items():
        (home.workspace / f"{name}.md").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_every_obstacle_is_a_hindrance():
    assert {each.value for each in Obstacle} <= {each.value for each in Hindrance}


@pytest.mark.parametrize(
    ("release", "config", "chat", "expected"),
    [
        ("2026.9.6", {}, DM, ("loaded", None, False)),
        ("2026.9.6", {}, GROUP, ("left-out", "group", True)),
        ("2026.3.13", {}, GROUP, ("loaded", None, False)),
        ("2026.9.6", {"agents": {"defaults": CODEX}}, DM, ("left-out", "codex", True)),
        ("2026.9.6", {"agents": {"defaults": {"sandbox": {"mode": "all"}}}}, DM, ("loaded", None, False)),
        (
            "2026.3.13",
            {"agents": {"defaults": {"sandbox": {"mode": "all"}}}},
            DM,
            ("left-out", "sandbox", True),
        ),
        (
            "2026.3.13",
            {"agents": {"defaults": {"sandbox": {"mode": "non-main"}}}},
            DM,
            ("loaded", None, False),
        ),
        (
            "2026.3.13",
            {"agents": {"defaults": {"sandbox": {"mode": "non-main"}}}},
            GROUP,
            ("left-out", "sandbox", True),
        ),
        ("2026.9.6", {"plugins": {"slots": {"memory": "lancedb"}}}, DM, ("unknown", "plugin", False)),
        (
            "2026.9.6",
            {"agents": {"defaults": {"contextInjection": "never"}}},
            DM,
            ("left-out", "injection-off", True),
        ),
    ],
)
async def test_whether_memory_arrives(home, release, config, chat, expected):
    home.release(release)
    configure(home, **config)
    write(home, MEMORY="The owner keeps bees.")
    memory = (await prompt_of(home, NOW, chat)).memory.memory
    assert (memory.reach, memory.cause, memory.is_only_searchable) == expected


async def test_a_cut_names_the_setting_that_lets_the_whole_file_in(home):
    write(home, AGENTS="a" * 20_000, SOUL="s" * 20_000, IDENTITY="i" * 19_000, MEMORY="m" * 2000)
    memory = (await prompt_of(home, NOW)).memory.memory
    assert (memory.reach, memory.cause) == ("cut", Hindrance.TOTAL_CAP)
    assert (memory.sees(0, 10), memory.sees(memory.lost.start, memory.lost.stop)) == (True, False)
    [fix] = memory.fixes
    assert fix.key == "agents.defaults.bootstrapTotalMaxChars"
    configure(home, agents={"defaults": {"bootstrapTotalMaxChars": fix.value}})
    assert (await prompt_of(home, NOW)).memory.hindered == []


async def test_an_agents_own_cap_is_the_one_to_raise_and_the_profiles_cannot_be(home):
    configure(home, agents={"entries": {"main": {"bootstrapMaxChars": 5000}}})
    write(home, AGENTS="a" * 6000, USER="u" * 4500)
    hindered = (await prompt_of(home, NOW)).memory.hindered
    assert [(file.name, file.cause, [fix.key for fix in file.fixes]) for file in hindered] == [
        ("AGENTS.md", Hindrance.FILE_CAP, ["agents.entries.main.bootstrapMaxChars"]),
        ("USER.md", Hindrance.FILE_CAP, []),
    ]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
async def test_another_encoding_arrives_garbled(both, encoding):
    write(both, MEMORY="我不吃香菜".encode(encoding))
    assert (await prompt_of(both, NOW)).memory.memory.cause is Hindrance.ENCODING


async def test_a_distrusted_profile_is_left_out(home):
    write(home, USER="Call me Ann.")
    record_write(home.state, home.workspace / "USER.md", "Call me Ann.", "untrusted")
    [file] = (await prompt_of(home, NOW)).memory.hindered
    assert (file.name, file.reach, file.cause) == ("USER.md", "left-out", Hindrance.UNTRUSTED)


async def test_an_older_release_may_still_send_the_file_as_it_was(both):
    report = {"injectedWorkspaceFiles": [{"name": "MEMORY.md", "rawChars": 3}]}
    talk = Talk(both, systemPromptReport=report).say(AT, "hello")
    write(both, MEMORY="Longer now.", HEARTBEAT="Never sent, as heartbeats are off.")
    hindered = [(file.name, file.cause) for file in (await prompt_of(both, NOW)).memory.hindered]
    assert hindered == ([] if talk.is_sqlite else [("MEMORY.md", Hindrance.STALE)])


async def test_pins_are_additions_of_their_own_chat(home):
    await install_bridge(home)
    Talk(home, GROUP_KEY).say(AT, "hello")
    await home.say("/remember We meet on Fridays", GROUP, at=AT)
    assert "We meet on Fridays" in (await prompt_of(home, NOW, GROUP)).additions.pins
    assert (await prompt_of(home, NOW, DM)).additions.pins == ""


async def test_a_long_agents_file_keeps_less_of_its_ends_and_perhaps_some_of_its_middle(both):
    write(both, AGENTS="a" * 40_000)
    [file] = (await prompt_of(both, NOW)).memory.hindered
    is_new = both.env["BOTCMDS_OPENCLAW_VERSION"] == "2026.9.6"
    assert [len(part) for part in file.kept] == ([9000, 3000] if is_new else [14_000, 4000])
    assert file.sees(20_000, 20_010) is (None if is_new else False)


@pytest.mark.parametrize(
    ("release", "defaults", "said"),
    [("2026.9.6", CODEX, "only if it searches"), ("2026.3.13", {"sandbox": {"mode": "all"}}, "in a sandbox")],
)
async def test_remember_does_not_claim_a_file_that_is_not_loaded(home, release, defaults, said):
    home.release(release)
    configure(home, agents={"defaults": defaults})
    write(home, MEMORY="# Notes\n")
    reply = str(await home.say("/remember to:memory I keep hens", at=AT))
    assert said in reply
    assert "The assistant sees it" not in reply


async def test_the_room_after_a_cut_agents_file_is_known_only_at_least(home):
    configure(home, agents={"defaults": {"bootstrapTotalMaxChars": 22_000}})
    write(home, AGENTS="a" * 40_000, MEMORY="m" * 5000)
    memory = (await prompt_of(home, NOW)).memory.memory
    assert (memory.sees(0, 10), memory.sees(memory.lost.start, memory.lost.start + 10)) == (True, None)
