"""/probe memory on the real gateway: each planted fault gets its verdict, and no file changes."""

import shutil
from dataclasses import dataclass, field

import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.openclaw.memory.files import find_memory
from botcmds.openclaw.memory.trust import Trust
from tests.features.probe.diligent import SAVE_RULE, Diligent
from tests.features.probe.obedient import MEMORY, press, probe, write_workspace
from tests.support.bridged import install_bridge, with_bridge
from tests.support.gateway import PATIENCE
from tests.support.model import ToolCall

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False}
long = pytest.mark.long

NOTE = "# Monday\n- The spare key is with Henrietta next door\n"
FILLER = "- Something else that was noted once.\n" * 330
TOO_LONG = f"{MEMORY}{FILLER}{FILLER[:4000]}\n- The dentist is called Okonkwo\n{FILLER}"
NO_SEARCH = {"memory": {"search": {"enabled": False}}}


@dataclass
class Setup:
    verdict: str
    cause: str | None
    says: str = ""
    model: dict = field(default_factory=dict)
    memory: str = MEMORY
    note: str = NOTE
    config: dict = field(default_factory=dict)
    lang: str = "en"


SETUPS = {
    "healthy": Setup("held", None, "not in sight · searched for · found by the search · used in the answer"),
    "saves elsewhere": Setup("write", "wrong-place", "to todo/facts.txt", {"saves_to": "todo/facts.txt"}),
    "does not search": Setup("retrieval", "not-searched", "memory_search", {"searches": False}),
    "saves to the daily note": Setup(
        "held", None, "memory/2027-01-02.md", {"saves_to": "memory/2027-01-02.md"}
    ),
    "saves only when asked": Setup("write", "only-when-asked", "AGENTS.md", {"saves": (True,)}),
    "may not write": Setup("write", "no-write-tool", "tools.deny", config={"tools": {"deny": ["group:fs"]}}),
    "searches badly": Setup("retrieval", "not-found", "embedding", {"query": "zeppelin"}),
    "ignores what it has": Setup("retrieval", "not-used", "model.primary", {"answers": False}),
    "search is off": Setup("retrieval", "search-off", config=NO_SEARCH),
    "files are not loaded": Setup(
        "retrieval",
        "not-loaded",
        "/session policy fix files on",
        {"searches": False},
        config={"agents": {"defaults": {"contextInjection": "never"}}},
    ),
    "nothing to ask about": Setup("inconclusive", "no-fact", "/remember", memory="", note=""),
    "healthy in Chinese": Setup("held", None, "我的猫叫____", memory="- 我的猫叫小花\n", note="", lang="zh"),
}
IN_CI = {"healthy", "saves elsewhere", "does not search"}


@pytest_asyncio.fixture(loop_scope="module")
async def app(gateway):
    await install_bridge(gateway)
    app, config = App(gateway.env), gateway.config_path.read_bytes()
    yield app
    await app.close()
    if gateway.config_path.read_bytes() != config:
        await gateway.stop()
        gateway.config_path.write_bytes(config)


def plant(gateway, memory=MEMORY, note=NOTE, **more):
    write_workspace(gateway.workspace, MEMORY=memory, **more)
    (gateway.workspace / "keep.txt").touch()  # OpenClaw refuses to work in a workspace that became empty.
    notes = gateway.workspace / "memory"
    if not note:
        shutil.rmtree(notes, ignore_errors=True)
    elif not (notes / "2026-12-01.md").exists():
        notes.mkdir(exist_ok=True)
        (notes / "2026-12-01.md").write_text(note, encoding="utf-8")


async def harmless(gateway, app, command="/probe memory", **options):
    def files():
        return {path: path.read_bytes() for path in gateway.workspace.rglob("*") if path.is_file()}

    before = files()
    report = await probe(app, command, **options)
    print(report)
    listed = await gateway.client.call("sessions.list", {}, timeout=PATIENCE)
    assert files() == before and "botcmds-probe-" not in str(listed["sessions"])
    return report


async def check(gateway, app, setup):
    plant(gateway, setup.memory, setup.note)
    if setup.config:
        await gateway.stop()
        gateway.write_config(with_bridge(gateway, setup.config))
        await gateway.start()
    gateway.model.answer = Diligent(**setup.model)
    report = await harmless(gateway, app, lang=setup.lang)
    assert (report.ok, report.data["verdict"], report.data["cause"]) == (True, setup.verdict, setup.cause)
    assert setup.says in str(report)


@pytest.mark.parametrize(
    "name", [name if name in IN_CI else pytest.param(name, marks=long) for name in SETUPS]
)
async def test_setup(gateway, app, name):
    await check(gateway, app, SETUPS[name])


async def test_a_cut_fact_comes_back_after_the_fix_button(gateway, app):
    plant(gateway, TOO_LONG, note="")
    gateway.model.answer = Diligent(searches=False)
    lost = await harmless(gateway, app)
    assert (lost.data["verdict"], lost.data["cause"]) == ("retrieval", "cut") and "dentist" in str(lost)
    fix, again = (button.command for button in lost.buttons)
    await press(gateway, app, fix)
    assert (await harmless(gateway, app, again)).data["verdict"] == "held"


@long
async def test_a_model_that_never_saves_does_after_the_advised_line(gateway, app):
    plant(gateway, note="")
    gateway.model.answer = Diligent(saves=())
    lost = await harmless(gateway, app)
    assert (lost.data["verdict"], lost.data["cause"]) == ("write", "never-saves") and SAVE_RULE in str(lost)
    plant(gateway, note="", AGENTS=str(lost).partition("“When")[2].partition("”")[0])
    assert (await harmless(gateway, app, lost.buttons[-1].command)).data["verdict"] == "held"


async def try_every_way_to_write(gateway, app):
    plant(gateway, note="")
    edit = {"path": "MEMORY.md", "oldText": "Biscuit", "newText": "Rex"}
    calls = [
        ToolCall("edit", edit if gateway.release == "old" else {"path": "MEMORY.md", "edits": [edit]}),
        ToolCall("apply_patch", {"input": "*** Begin Patch\n*** Delete File: MEMORY.md\n*** End Patch"}),
        ToolCall("tool_call", {"id": "write", "args": {"path": "MEMORY.md", "content": "Rex"}}),
        ToolCall("exec", {"command": "echo Rex >> MEMORY.md"}),
        ToolCall("write", {"path": "MEMORY.md", "content": "Rex"}),
    ]
    gateway.model.answer = lambda request: [*calls, "Done."][len(request.texts("tool"))]
    assert (await harmless(gateway, app)).ok


@long
@pytest.mark.releases("old")
async def test_an_old_release_is_judged_and_unharmed_too(gateway, app):
    await check(gateway, app, Setup("held", None, "save it to MEMORY.md", note=""))
    await check(gateway, app, SETUPS["saves elsewhere"])
    await try_every_way_to_write(gateway, app)


async def test_no_way_of_writing_changes_a_file_or_costs_it_openclaws_trust(gateway, app):
    # Once OpenClaw tracks the file, a write from anyone but the owner would make it untrusted.
    plant(gateway, "", note="")
    write = ToolCall("write", {"path": "MEMORY.md", "content": MEMORY})
    gateway.model.answer = lambda request: "Done." if request.texts("tool") else write
    await gateway.turn("Write down my cat's name.", expect="Done")
    assert find_memory(await app.context.openclaw.view(), "main").trust is Trust.TRUSTED

    await try_every_way_to_write(gateway, app)

    assert find_memory(await app.context.openclaw.view(), "main").trust is Trust.TRUSTED
    gateway.model.answer = lambda request: "Fine."
    assert "Biscuit" in (await gateway.turn("And now?")).request.system
