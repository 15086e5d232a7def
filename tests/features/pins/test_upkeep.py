"""Forgetting by words, replacing, and pins that expire."""

import json
import shutil
import subprocess

import pytest

from botcmds.adapters.openclaw.layout import plugin_folder
from botcmds.adapters.openclaw.notes import notes_file
from botcmds.base.chat import Role
from botcmds.base.durations import DAY
from botcmds.base.times import now_ms
from botcmds.features.pins.jobs import PinWatch
from botcmds.features.pins.prompt import notes_for
from tests.support.home import DM, GROUP, GROUP_KEY


async def listed(home, chat=DM):
    return [pin["text"] for pin in (await home.say("/remember", chat)).data["pins"]]


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("Sesame allergic", ["I like tea", "我不吃香菜"]),
        ("香菜。", ["I am allergic to sesame", "I like tea"]),
    ],
)
async def test_forget_by_words(home, typed, left):
    for fact in ("I am allergic to sesame", "I like tea", "我不吃香菜"):
        await home.say(f"/remember {fact}")
    await home.say(f"/忘记 {typed}")
    assert await listed(home) == left


async def test_words_that_fit_several_pins_forget_none_and_a_group_finds_only_its_own(home):
    await home.say("/remember green tea")
    await home.say("/remember black tea")
    assert [button.command for button in (await home.say("/forget tea")).buttons] == [
        "/forget p1",
        "/forget p2",
    ]
    assert "No pin here" in str(await home.say("/forget green", GROUP))
    assert len(await listed(home)) == 2


@pytest.mark.parametrize("option", ["replace:p1 ", "replace p1 ", "替换p1：", "to:memory replace:1 "])
async def test_replace_by_id_can_be_undone(home, memory, option):
    await home.say("/remember the code is 1234")
    await home.say(f"/remember {option}the code is 9999")
    assert (await listed(home), b"1234" in memory.read_bytes()) == (["the code is 9999"], False)
    assert "the code is 1234" in str(await home.say("/forget undo"))


async def test_a_replacement_keeps_a_private_pin_private(home, memory):
    await home.say("/remember to:me the code is 1234")
    assert (await home.say("/remember replace:p1 it is 9999")).data["to"] == "me"
    assert not memory.exists()


@pytest.mark.parametrize("typed", ["replace:p1 other", "for:1m p1", "for:1m standup"])
async def test_only_who_may_forget_a_pin_may_replace_it_or_let_it_expire(home, typed):
    await home.say("/remember standup", GROUP)
    assert not (await home.say(f"/remember {typed}", GROUP, user="222", role=Role.ADMIN)).ok
    assert await listed(home, GROUP) == ["standup"]


@pytest.mark.parametrize(
    ("old", "new", "is_offered"),
    [
        ("Standup is at ten", "Standup is at nine", True),
        ("周五下午三点开会", "周五下午四点开会", True),
        ("I like tea", "Bins go out on Monday", False),
    ],
)
async def test_a_pin_that_resembles_another_offers_to_replace_it(home, old, new, is_offered):
    await home.say(f"/remember {old}", GROUP)
    reply = await home.say(f"/remember {new}", GROUP)
    assert ("/forget p1" in [button.command for button in reply.buttons]) is is_offered
    assert await listed(home, GROUP) == [old, new]


@pytest.mark.parametrize("option", ["for:2d ", "For: 48h ", "保留：两天，"])
async def test_a_pin_expires_from_the_prompt_and_the_file(home, memory, option):
    await home.say(f"/remember {option}to:memory I am in Hangzhou", GROUP)
    watch = PinWatch(home.context)
    for days, is_there in ((1.9, True), (2.1, False)):
        home.clock = lambda days=days: now_ms() + int(days * DAY)
        assert ("Hangzhou" in await notes_for(home.context, GROUP_KEY, GROUP)) is is_there
        for _ in range(4):
            await watch.look()
        assert (b"Hangzhou" in memory.read_bytes()) is is_there


async def test_an_existing_pin_in_the_file_can_be_given_an_end(home, memory):
    await home.say("/remember I am in Hangzhou")
    assert "holds until" in str(await home.say("/remember for:2d p1"))
    assert (await listed(home), memory.read_bytes().count(b"Hangzhou")) == (["I am in Hangzhou"], 1)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_the_plugin_drops_an_expired_pin_while_botcmds_is_stopped(home):
    await home.app.bridge.install(home.context)
    home.clock = lambda: now_ms() - 3 * DAY
    for line in ("for:2d gone\nfor good", "for:9d stays"):
        await home.say(f"/remember {line}", GROUP)
    locations = home.context.openclaw.locations
    module, arguments = (
        (plugin_folder(locations) / "notes.js").as_uri(),
        json.dumps([str(notes_file(locations)), GROUP_KEY]),
    )
    script = f"console.log((await import({json.dumps(module)})).publishedNotes(...{arguments}))"
    notes = subprocess.check_output(["node", "--input-type=module", "-e", script], encoding="utf-8")
    assert [word for word in ("gone", "good", "stays") if word in notes] == ["stays"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("this", "What should I"),
        ("for:2d", "What should I"),
        ("for:2x tea", "length of time"),
        ("for:5s tea", "1 minute"),
        ("replace:p9 tea", "no pin p9"),
    ],
)
async def test_what_is_incomplete_pins_nothing(home, typed, cause):
    assert cause in str(await home.say(f"/remember {typed}"))
    assert await listed(home) == []


async def test_the_quoted_message_in_chinese(home):
    await home.say("/记住这句话", quoted="db_main 在 https://a.example/x_y")
    assert await listed(home) == ["db_main 在 https://a.example/x_y"]
