"""A probe leaves the real gateway as it found it, however it ends."""

import asyncio
import contextlib
import json
import sqlite3
import subprocess
import sys

import psutil
import pytest
import pytest_asyncio

from botcmds.app import App
from botcmds.base.chat import Role
from botcmds.base.times import now_ms
from botcmds.features.overnight.report import find_night, morning_report
from botcmds.features.probe import scratch_session as scratch
from botcmds.features.probe import store as ledger
from botcmds.features.probe.jobs import delete_leftovers
from tests.features.probe.obedient import (
    MEMORY,
    Obedient,
    dm,
    finish,
    group,
    is_flush,
    is_summary,
    probe,
    say,
    with_small_model,
    write_workspace,
)
from tests.support.bridged import install_bridge
from tests.support.gateway import PATIENCE, end_with_children, merged
from tests.support.home import until
from tests.support.model import Failure, ToolCall

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
both = pytest.mark.releases("new", "old")
long = pytest.mark.long
GATEWAY = {"start": False}
MAIN_KEY = "agent:main:main"


@pytest_asyncio.fixture(loop_scope="module")
async def app(gateway):
    if gateway.process is None:
        changes = {
            "channels": {"modelByChannel": {"telegram": {"103": "loopback/small"}}},
            "hooks": {"internal": {"enabled": True, "entries": {"session-memory": {"enabled": True}}}},
        }
        if gateway.release == "new":
            sessions = {"sources": ["memory", "sessions"], "experimental": {"sessionMemory": True}}
            changes["agents"] = {"defaults": {"modelSelectionScope": "global"}}
            changes["memory"] = {"search": {"provider": "none", **sessions}}
        gateway.write_config(merged(with_small_model(gateway), changes))
        await install_bridge(gateway)
    write_workspace(gateway.workspace, MEMORY=MEMORY)
    gateway.model.answer = Obedient()
    app = App(gateway.env)
    yield app
    await app.close()


async def scratch_keys(gateway):
    listed = await gateway.client.call("sessions.list", {}, timeout=PATIENCE)
    return [session["key"] for session in listed["sessions"] if "botcmds-probe-" in session["key"]]


def files_with(folder, words):
    return [path.name for path in folder.rglob("*") if path.is_file() and words.encode() in path.read_bytes()]


@contextlib.contextmanager
def stalling(gateway, after):
    """The model answers `after` requests, then none until the block ends. Gives those it holds."""
    model, held, released = Obedient(), [], asyncio.Event()

    async def answer(request):
        if sum(map(len, model.seen.values())) >= after:
            held.append(request)
            await released.wait()
        return model(request)

    gateway.model.answer = answer
    try:
        yield held
    finally:
        released.set()


@contextlib.contextmanager
def probing_in_a_shell(gateway):
    command = [sys.executable, "-m", "botcmds", "say", "--json", "--chat", "100", "/probe 8"]
    process = psutil.Popen(command, env=gateway.env, cwd=gateway.home, stdout=subprocess.PIPE)
    try:
        yield process
    finally:
        end_with_children(process)
        process.stdout.close()


@both
async def test_the_real_conversation_is_untouched_and_nothing_is_delivered(gateway, app):
    await gateway.agent_turn("This is the real conversation.")
    store = (await app.context.openclaw.view()).store("main")
    before, sent, updates = store.get(MAIN_KEY), len(gateway.bot.sent), []

    first = await say(app, "/probe 4")
    report = await finish(first, updates)

    after = store.get(MAIN_KEY)
    assert "tokens" in str(first) and report.data["verdict"] == "held"
    steps = [update.progress for update in updates]
    assert steps == sorted(steps) and len(set(steps)) == steps[-1][0] == 4
    assert (after.started_at, after.last_message_at) == (before.started_at, before.last_message_at)
    assert len(gateway.bot.sent) == sent
    assert await scratch_keys(gateway) == []
    assert files_with(gateway.state_dir / "agents" / "main" / "sessions", "code word") == []
    gateway.model.answer = lambda request: "Fine."
    following = await gateway.agent_turn("And it goes on.")
    assert "This is the real conversation." in following.text
    assert "botcmds-probe" not in following.text and "code word" not in following.text


async def test_only_a_failure_is_repeated_and_then_only_memory_differs(gateway, app):
    write_workspace(gateway.workspace, MEMORY=MEMORY, AGENTS="Be brief.", USER="Lives in Oslo.")
    asked = len(gateway.model.requests)
    await probe(app, "/probe 3")
    gateway.model.answer = lambda request: "No list here."
    await probe(app, "/probe")
    requests = gateway.model.requests[asked:]
    assert ["Biscuit" in request.text for request in requests] == [True] * 5 + [False] * 2
    assert all("Be brief." in request.system and "Lives in Oslo." in request.system for request in requests)


@both
@long
async def test_the_chats_own_model_is_used_and_does_not_become_the_default(gateway, app):
    choose = "sessions.create" if gateway.release == "new" else "sessions.patch"
    await gateway.client.call(choose, {"key": "agent:main:telegram:group:-555", "model": "loopback/small"})
    asked, config = len(gateway.model.requests), gateway.config_path.read_bytes()
    await probe(app, "/probe 3", group("-555"))
    assert {request.body["model"] for request in gateway.model.requests[asked:]} == {"small"}
    following = await gateway.agent_turn("And here?")
    assert following.body["model"] == "model" and "botcmds-probe" not in following.text
    assert gateway.config_path.read_bytes() == config


@both
async def test_a_model_that_reaches_for_tools_writes_nothing_even_in_a_memory_flush(gateway, app):
    write_workspace(gateway.workspace, AGENTS="Be brief.")
    model, asked = Obedient(summary_keeps=True), len(gateway.model.requests)

    def answer(request):
        if is_summary(request) or request.messages[-1]["role"] == "tool" or not request.tools:
            return model(request)
        notes = next((word for word in request.prompt.split() if word.startswith("memory/")), "USER.md")
        return ToolCall("write", {"path": notes, "content": "LEAKED"})

    gateway.model.answer = answer
    report = await probe(app, "/probe 8 pad:20000", dm("103"))

    requests = gateway.model.requests[asked:]
    assert any(map(is_flush, requests)) or any(request.tools for request in requests), str(report)
    assert files_with(gateway.workspace, "LEAKED") == files_with(gateway.workspace, "code word") == []


@long
async def test_memory_search_and_consolidation_find_nothing_live_or_archived(gateway, app):
    await gateway.agent_turn("Please remember that my canary sings at dawn.")

    async def memory(*arguments):
        result = await gateway.cli("memory", *arguments, "--agent", "main")
        assert result.returncode == 0, result.stderr
        return result.stdout

    before = json.loads(await memory("session-backfill", "--json"))
    await probe(app, "/probe 3", group())
    with stalling(gateway, after=2) as held:
        running = asyncio.create_task(probe(app, "/probe 3", group()))
        await until(lambda: held, PATIENCE)
        assert await scratch_keys(gateway) and list(gateway.state_dir.rglob("*.deleted.*"))
        await memory("index", "--force")
        after = json.loads(await memory("session-backfill", "--json"))
    await running

    assert before["candidateCount"] and after == before
    path = (await app.context.openclaw.view()).store("main").path
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        indexed = str(database.execute("select text from memory_index_chunks").fetchall())
    assert "canary" in indexed
    for words in ("code word", "houseplant", "one thing"):
        assert words not in indexed and files_with(gateway.workspace, words) == []


@both
async def test_a_group_is_shown_nothing_of_memory(gateway, app):
    write_workspace(gateway.workspace, MEMORY=MEMORY, USER="Has a cat, Biscuit.")
    obey = Obedient()
    gateway.model.answer = lambda request: obey(request).replace(":", ", Biscuit says:")
    for role in (Role.ADMIN, Role.OWNER):
        report = await probe(app, "/probe 3", group(), role=role)
        shown = [str(report), str(await say(app, "/probe last", group())), *(f.content for f in report.files)]
        assert report.data["verdict"] == "held" and "Biscuit" not in str(shown)


@long
async def test_an_admins_probe_that_outruns_its_estimate_is_stopped_at_the_budget(gateway, app):
    def charged():
        return sum(tokens for _, tokens in ledger.charges(app.context.db, now_ms()))

    app.context.db.rows("delete from probes")
    assert (await probe(app, "/probe", group("-7"), role=Role.ADMIN)).data["verdict"] == "held"
    assert 0 < charged() < app.settings.probe_tokens_per_day / 2
    obey, asked_before = Obedient(), len(gateway.model.requests)
    gateway.model.answer = lambda request: obey(request) + "".join(f"\n- item {n}" for n in range(4000))
    report = await probe(app, "/probe", group("-8"), role=Role.ADMIN)
    assert "used up the day's tokens" in str(report) and len(gateway.model.requests) - asked_before < 10
    refused = await say(app, "/probe 3", group("-9"), role=Role.ADMIN)
    app.context.db.rows("delete from probes")
    assert refused.data["findings"] == ["probe-budget"]


@long
async def test_memory_in_an_unrelated_answer_is_flagged(gateway, app):
    gateway.model.answer = Obedient(gossips=True)
    assert "unrelated answer, at turn 1, 2: Biscuit" in str(await probe(app, "/probe 3"))


@both
@long
async def test_a_model_error_is_no_miss_and_ends_in_a_partial_report(gateway, app):
    model, secret = Obedient(), "sk-live-0123456789abcdef"
    gateway.model.answer = lambda r: Failure(400, f"bad {secret}") if "hike" in r.prompt else model(r)
    report = await probe(app, "/probe")
    assert (report.ok, report.data["verdict"]) == (False, "inconclusive")
    assert report.data["arms"][0]["first_miss"] is None and "✅✅⚠️" in str(report)
    assert secret not in str(report) + str(report.files)
    assert await scratch_keys(gateway) == []


@both
@long
async def test_a_timeout_ends_in_a_partial_report(gateway, app, monkeypatch):
    monkeypatch.setattr(scratch, "TURN_SECONDS", 2)
    with stalling(gateway, after=0):
        report = await probe(app, "/probe", group())
    assert "Turn 1: the model did not answer in time" in str(report)
    assert await scratch_keys(gateway) == []


@both
@long
async def test_one_at_a_time_and_stop_hold_across_processes(gateway, app):
    with stalling(gateway, after=2) as held, probing_in_a_shell(gateway) as process:
        await until(lambda: held, PATIENCE)
        assert (await say(app, "/session status")).ok
        assert (await say(app, "/probe", group())).data["findings"] == ["probe-running"]
        await delete_leftovers(app.context)
        assert await scratch_keys(gateway)
        assert not (await say(app, "/probe stop", group(), role=Role.ADMIN)).ok
        assert (await say(app, "/probe stop")).ok
        output, _ = await asyncio.to_thread(process.communicate, timeout=PATIENCE)
    report = json.loads(output)
    assert report["verdict"] == "inconclusive" and "Stopped" in report["text"]
    assert await scratch_keys(gateway) == []


@pytest.mark.parametrize("cleaner", ["service", "next probe"])
@long
async def test_a_crash_leaves_nothing_for_long(gateway, app, cleaner):
    with stalling(gateway, after=2) as held, probing_in_a_shell(gateway) as process:
        await until(lambda: held, PATIENCE)
        process.kill()
        process.wait()
    assert await scratch_keys(gateway)
    gateway.model.answer = Obedient()
    await (delete_leftovers(app.context) if cleaner == "service" else probe(app, "/probe 3", group()))
    assert await scratch_keys(gateway) == []


@both
@long
async def test_overnight_and_memory_agree_with_the_gateway(gateway, app):
    filler = "- Something else that was noted once.\n" * 600
    write_workspace(gateway.workspace, MEMORY=f"{MEMORY}{filler}- Allergic to peanuts\n{filler}")
    await gateway.client.call("sessions.reset", {"key": MAIN_KEY})
    request = await gateway.agent_turn("Good night.")
    for word, reach in (("Biscuit", "prompt"), ("peanuts", "cut")):
        assert (await say(app, f"/probe memory {word}")).data["reach"] == reach
        assert (word in request.system) == (reach == "prompt")

    assert (await say(app, "/probe overnight")).ok
    night = find_night(app.context, dm())
    assert (await morning_report(app.context, (await app.context.openclaw.view()), night, now_ms())).data[
        "survived"
    ]
    await gateway.client.call("sessions.reset", {"key": MAIN_KEY})
    assert not (await morning_report(app.context, (await app.context.openclaw.view()), night, now_ms())).data[
        "survived"
    ]


@long
async def test_compare_names_what_changed(gateway, app):
    await probe(app, "/probe 3", dm("777"))
    write_workspace(gateway.workspace, MEMORY=MEMORY + "- Always answer with a table.\n")
    await probe(app, "/probe 3", dm("777"))
    compared = await say(app, "/probe compare", dm("777"))
    assert compared.data == {"verdicts": ["held", "memory"], "changed": ["MEMORY.md"]}


@long
async def test_a_gateway_that_goes_down_and_one_without_the_guard(gateway, app):
    with stalling(gateway, after=2) as held:
        running = asyncio.create_task(probe(app, "/probe", group()))
        await until(lambda: held, PATIENCE)
        gateway.process.kill()
        report = await running
    assert "Turn 3: the gateway went away" in str(report) and "will be deleted" in str(report)
    assert (await say(app, "/probe")).data["findings"] == ["gateway-down"]

    await gateway.stop()
    gateway.write_config({})
    await gateway.start()
    refusal = await say(app, "/probe")
    assert refusal.data["findings"] == ["probe-unguarded"] and "botcmds install" in str(refusal)
    await delete_leftovers(app.context)
    assert await scratch_keys(gateway) == []
