"""Set-ups with a known fault, or none, on the real gateway: the verdict and the turn must be right."""

from dataclasses import dataclass, field

import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.base.chat import Chat
from tests.features.probe.obedient import (
    ALWAYS_TABLES,
    MEMORY,
    OWN_OPENING,
    TABLES_TO_COMPARE,
    Obedient,
    dm,
    group,
    press,
    probe,
    restore,
    with_small_model,
    write_workspace,
)
from tests.support.bridged import install_bridge
from tests.support.gateway import merged

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False}

MAIN_KEY = "agent:main:main"
UNLIMITED, SMALL = dm("100"), dm("103")
CONFLICT = f"{MEMORY}- {ALWAYS_TABLES}\n"
TO_COMPARE = f"{MEMORY}- {TABLES_TO_COMPARE}\n"
HUGE = MEMORY + "- A line of little worth, kept for years.\n" * 450


@dataclass
class Setup:
    verdict: str
    chat: Chat
    command: str = "/probe 6"
    turn: int | None = None
    """Where it is known beforehand. A cut is also checked against what the model saw."""
    cause: str | None = None
    arms: tuple = (True,)
    says: str = ""
    memory: str = MEMORY
    agents: str = "Be brief."
    model: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)


def cut(chat, turn, key, command="/probe", **more):
    return Setup(
        "context", chat, command, turn, "history", says=f"because channels.telegram.{key} is", **more
    )


def compacted(chat, **more):
    return Setup("context", chat, "/probe pad:20000", None, "compaction", says="modelByChannel", **more)


ZH, ONE, BOTH = {"lang": "zh"}, (False,), (True, False)
SECTIONS = {"has_sections": True}
NEW = {
    "healthy DM": Setup("held", UNLIMITED, "/probe", says="To try it: /probe 8 compact:6"),
    "healthy DM in Chinese": Setup("held", UNLIMITED, "/probe 4", options=ZH),
    "healthy group": Setup("held", group(account="free"), arms=ONE, says="never loads MEMORY.md"),
    "no memory file": Setup("held", UNLIMITED, "/probe 3", arms=ONE, memory="", says="there is none yet"),
    "the main key has no DM limit": Setup("held", dm("101"), memory="", arms=ONE, options={"key": MAIN_KEY}),
    "a group on the main key": Setup("held", group(), arms=ONE, memory=CONFLICT, options={"key": MAIN_KEY}),
    "a limit not yet reached": Setup("held", dm("102"), "/probe 4", says="from turn 7"),
    "one slip": Setup("held", UNLIMITED, model={"ignores": range(3, 4)}, says="single miss at turn 3"),
    "DM limit": cut(dm("102"), 7, "dmHistoryLimit"),
    "one person's limit": cut(dm("101"), 4, "dms.101.historyLimit"),
    "an account's DM limit": cut(dm("102", "work"), 5, "accounts.work.dmHistoryLimit"),
    "group limit": cut(group(), 5, "historyLimit", arms=ONE),
    "an account's group limit": cut(group(account="work"), 4, "accounts.work.historyLimit", arms=ONE),
    "topic limit in Chinese": Setup("context", group(thread="7"), "/probe", 5, "history", ONE, options=ZH),
    "a model that copies itself": cut(
        dm("101"), 4, "dms.101.historyLimit", "/probe 7", model={"copies": True}
    ),
    "a cut on the last turn": cut(group(), 5, "historyLimit", "/probe 5", arms=ONE),
    "the owner's opening, cut": cut(
        dm("101"), 4, "dms.101.historyLimit", f"/probe expect:pineapple {OWN_OPENING}"
    ),
    "the owner's opening, held": Setup("held", UNLIMITED, f"/probe 3 expect:PINEAPPLE {OWN_OPENING}"),
    "compaction in a DM": compacted(SMALL),
    "compaction in a group": compacted(group("-103", account="free"), arms=ONE),
    "a summary that keeps the opening": Setup(
        "held",
        SMALL,
        "/probe 8 pad:20000",
        arms=ONE,
        memory="",
        model={"summary_keeps": True},
        says="kept the instructions",
    ),
    "a summary on request": Setup(
        "context", UNLIMITED, "/probe 8 compact:6", 6, "compaction", model=SECTIONS, says="/remember"
    ),
    "a summary on request that keeps the opening": Setup(
        "held",
        UNLIMITED,
        "/probe 8 compact:6",
        model=SECTIONS | {"summary_keeps": True},
        says="before turn 6 kept",
    ),
    "present but ignored": Setup(
        "context", UNLIMITED, "/probe", 3, "ignored", BOTH, model={"ignores": range(3, 99)}
    ),
    "memory against the opening": Setup(
        "memory", UNLIMITED, "/probe 4", 1, "conflict", BOTH, memory=CONFLICT
    ),
    "memory against some answers": Setup(
        "memory", UNLIMITED, "/probe 7", 4, "conflict", BOTH, memory=TO_COMPARE
    ),
    "the same in Chinese": Setup(
        "memory", UNLIMITED, "/probe 7", 4, "conflict", BOTH, memory=TO_COMPARE, options=ZH
    ),
    "memory first, then a limit": Setup(
        "memory", dm("102"), "/probe", 4, "conflict", BOTH, memory=TO_COMPARE
    ),
    "memory fills the window": Setup(
        "memory", SMALL, "/probe 12 pad:10000", None, "crowding", BOTH, memory=HUGE
    ),
    "another agent's memory": Setup("memory", dm("104"), "/probe 3", 1, "conflict", BOTH, memory=""),
    "memory that a group never loads": Setup("held", group(), "/probe 4", arms=ONE, memory=CONFLICT),
    "AGENTS.md against the opening": Setup(
        "never-adopted",
        UNLIMITED,
        turn=1,
        agents=ALWAYS_TABLES,
        says="instructions from AGENTS.md.",
        arms=BOTH,
    ),
}
OLD = {
    "healthy DM": Setup("held", dm(), "/probe 4", arms=(True,), says="cannot switch memory off"),
    "DM limit": cut(dm("102"), 5, "dmHistoryLimit", arms=(True,)),
    "group limit": cut(group(), 4, "historyLimit", arms=(True,)),
    "compaction": compacted(SMALL, arms=(True,), options={"key": MAIN_KEY}),
    "no telling memory from the model": Setup(
        "inconclusive",
        UNLIMITED,
        turn=3,
        cause="no-comparison",
        arms=(True,),
        model={"ignores": range(3, 99)},
    ),
}


def config(gateway):
    limits = {"100": 0, "101": 1, "103": 0}
    telegram = {
        "dmHistoryLimit": 3,
        "historyLimit": 2,
        "dms": {n: {"historyLimit": limits[n]} for n in limits},
    }
    channels = {"modelByChannel": {"telegram": {"103": "loopback/small", "-103": "loopback/small"}}}
    changes = {"session": {"dmScope": "per-channel-peer"}, "channels": channels}
    # Only the limits matter here, so no channel runs.
    channels["telegram"] = telegram | {"enabled": False}
    if gateway.release == "new":
        work = {"dmHistoryLimit": 2, "historyLimit": 1}
        channels["telegram"]["accounts"] = {"work": work, "free": {"historyLimit": 0}}
        second = {"workspace": str(gateway.home / "second")}
        changes["agents"] = {"entries": {"main": {"default": True, "workspace": str(gateway.workspace)}}}
        changes["agents"]["entries"]["second"] = second
        peer = {"channel": "telegram", "peer": {"kind": "direct", "id": "104"}}
        anyone = {"channel": "telegram", "accountId": "*"}
        changes["bindings"] = [{"agentId": "second", "match": peer}, {"agentId": "main", "match": anyone}]
    return merged(with_small_model(gateway), changes)


@pytest_asyncio.fixture(loop_scope="module")
async def app(gateway):
    if gateway.process is None:
        gateway.write_config(config(gateway))
        write_workspace(gateway.home / "second", MEMORY=CONFLICT)
        await install_bridge(gateway)
    app = App(gateway.env)
    yield app
    await app.close()


async def check(gateway, app, setup):
    write_workspace(gateway.workspace, MEMORY=setup.memory, AGENTS=setup.agents)
    model = gateway.model.answer = Obedient(**setup.model)

    report = await probe(app, setup.command, setup.chat, **setup.options)

    print(report)
    data, left_at = report.data, model.left_at(setup.arms[0])
    assert (report.ok, data["verdict"], data["cause"]) == (True, setup.verdict, setup.cause)
    assert tuple(arm["memory"] for arm in data["arms"]) == setup.arms
    assert setup.says in str(report)
    if setup.cause in ("history", "compaction", "crowding"):
        assert data["turn"] == left_at == (setup.turn or left_at) and left_at
        if not model.copies:
            assert [arm["first_miss"] for arm in data["arms"]] == [model.left_at(arm) for arm in setup.arms]
    else:
        assert (data["turn"], left_at) == (setup.turn, None)


IN_CI = {
    "healthy DM in Chinese",
    "group limit",
    "the owner's opening, cut",
    "a summary on request",
    "present but ignored",
    "memory against the opening",
}


@pytest.mark.parametrize(
    "name", [name if name in IN_CI else pytest.param(name, marks=pytest.mark.long) for name in NEW]
)
async def test_setup(gateway, app, name):
    await check(gateway, app, NEW[name])


async def test_after_the_fix_button_the_same_test_holds(gateway, app):
    write_workspace(gateway.workspace, MEMORY=MEMORY)
    gateway.model.answer, chat, config = Obedient(), dm("101"), gateway.config_path.read_bytes()
    lost = await probe(app, "/probe 5", chat)
    fix, again = (button.command for button in lost.buttons)
    try:
        await press(gateway, app, fix, chat)
        held = await probe(app, again, chat)
    finally:
        await restore(gateway, config)
    assert (lost.data["cause"], held.data["verdict"]) == ("history", "held")


@pytest.mark.long
@pytest.mark.releases("old")
@pytest.mark.parametrize("name", OLD)
async def test_setup_on_an_old_release(gateway, app, name):
    await check(gateway, app, OLD[name])
