import asyncio
import json
import subprocess
import sys

import pytest

from botcmds.base.chat import Chat, Role
from botcmds.sessions.search import findings
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, OWNER, ms
from tests.support.talk import Talk, configure, install_bridge

KEY = "The spare key is under the blue flowerpot"
NEVER = {"reset": {"mode": "idle", "idleMinutes": 100_000}}
FILLER = [f"Something else, number {number}" for number in range(12)]


@pytest.fixture(autouse=True)
def on_a_wednesday(home):
    home.clock = lambda: ms("2027-01-06T12:00")
    configure(home, session=NEVER)


async def hits(home, words, chat=DM, **options):
    return (await home.say(f"/recall {words}", chat, **options)).data["hits"]


async def test_a_hit_says_when_where_who_and_why_it_is_not_seen(either):
    Talk(either).say("2027-01-05T14:02", KEY, *FILLER).compact("2027-01-05T15:00", keep=2)
    reply = await either.say("/recall where did I put the spare keys?")
    [hit] = reply.data["hits"]
    restore, remember = (button.command for button in reply.buttons)
    assert hit == {
        "text": KEY,
        "at": "2027-01-05T14:02:00+08:00",
        "role": "user",
        "session_key": MAIN_KEY,
        "seen": False,
        "cause": "compaction",
        "restore": restore,
    }
    assert list(map(str, reply.lines)) == [
        "🔎 Found it, but the assistant does not see it now",
        "",
        "You · yesterday 14:02 · this conversation",
        KEY,
        "❌ Older messages were replaced by a summary, and the summary leaves this out. (yesterday 15:00)",
    ]
    await either.say(remember)
    assert KEY in (either.workspace / "MEMORY.md").read_text(encoding="utf-8")
    assert {(hit["role"], hit["seen"]) for hit in await hits(either, "spare key")} == {
        ("file", True),
        ("user", False),
    }


async def test_what_the_assistant_sees_needs_no_bringing_back(either):
    Talk(either).say("2027-01-05T14:02", KEY)
    [hit] = await hits(either, "flowerpot")
    assert (hit["seen"], hit["cause"], hit["restore"]) == (True, None, None)


async def test_the_button_brings_it_to_the_next_turn(either):
    await install_bridge(either)
    Talk(either).say("2027-01-05T14:02", KEY).reset("2027-01-05T15:00", "idle").say("2027-01-05T15:00", "hi")
    [hit] = await hits(either, "flowerpot")
    reply = await either.say(hit["restore"])
    if "confirm" in reply.data:
        await either.say(reply.data["confirm"])
    assert KEY in await either.app.notes_for_turn(MAIN_KEY, DM)


async def test_a_question_just_asked_in_vain_does_not_pass_for_the_answer(home):
    talk = Talk(home).say("2027-01-05T14:02", KEY, *FILLER).reset("2027-01-05T15:00", "new")
    talk.say("2027-01-06T09:00", "Where is the spare key?", reply="I don't know where the spare key is.")
    talk.say("2027-01-06T09:01", "/recall where is the spare key", reply="Hm.")
    found = await hits(home, "where is the spare key")
    assert (found[0]["text"], found[0]["cause"]) == (KEY, "reset-new")
    assert not any("/recall" in hit["text"] for hit in found)


async def test_the_owners_dm_finds_groups_pins_and_files_and_a_group_only_its_own(home):
    await install_bridge(home)
    Talk(home).say("2027-01-05T09:00", "kiwi in private")
    Talk(home, GROUP_KEY, subject="Family").say("2027-01-05T09:00", "kiwi in the group", user="5")
    await home.say("/remember kiwi pinned", GROUP)
    (home.workspace / "memory").mkdir()
    (home.workspace / "memory" / "2027-01-04.md").write_text("- kiwi noted\n", encoding="utf-8")
    (home.workspace / "AGENTS.md").write_text("# Rules\nNever kiwi\n", encoding="utf-8")
    reply = await home.say("/recall kiwi")
    assert {hit["text"]: (hit["seen"], hit["cause"]) for hit in reply.data["hits"]} == {
        "kiwi in private": (True, None),
        "kiwi in the group": (False, "different-conversation"),
        "kiwi pinned": (False, "different-conversation"),
        "- kiwi noted": (False, "memory-not-loaded"),
        "Never kiwi": (True, None),
    }
    assert "the group Family" in str(reply) and "AGENTS.md, line 2" in str(reply)
    in_group = await hits(home, "kiwi", GROUP)
    assert {hit["text"]: hit["seen"] for hit in in_group} == {"kiwi in the group": True, "kiwi pinned": True}
    guest = Chat("telegram", "222", False)
    assert await hits(home, "kiwi", guest, user="222", role=Role.MEMBER) == []


async def test_a_ref_grants_nothing(home):
    home.env["BOTCMDS_MEMBERS_MAY_PIN"] = "true"
    await install_bridge(home)
    Talk(home).say("2027-01-05T09:00", "kiwi in private")
    Talk(home, GROUP_KEY).say("2027-01-05T09:00", "plum").reset("2027-01-05T10:00", "new")
    (home.workspace / "USER.md").write_text("x\n" * 2000 + "quince\n" + "x\n" * 2000, encoding="utf-8")
    for words, chat, role in (
        ("kiwi", DM, Role.OWNER),
        ("quince", DM, Role.OWNER),
        ("plum", GROUP, Role.MEMBER),
    ):
        command = (await home.say(f"/recall {words}", chat)).buttons[-1].command
        refused = await home.say(command, GROUP, role=role)
        assert refused.data["findings"] == ["hit-not-found"] and words not in str(refused)


async def test_a_long_message_is_quoted_where_the_words_are(home):
    Talk(home).say("2027-01-05T09:00", text := f"{'Lorem ipsum dolor. ' * 90}{KEY}. {'Sit amet. ' * 90}End")
    reply = await home.say("/recall flowerpot")
    assert reply.data["hits"][0]["text"] == text and "blue flowerpot" in str(reply) and len(str(reply)) < 500
    assert reply.buttons == []


async def test_a_first_search_that_takes_long_shows_its_progress(home, monkeypatch):
    monkeypatch.setattr(findings, "PATIENCE_SECONDS", 0)
    Talk(home).say("2027-01-05T09:00", KEY)
    first = await home.say("/recall flowerpot")
    assert "Messages read so far" in str(first)
    assert (await first.then(lambda reply: asyncio.sleep(0))).data["hits"][0]["text"] == KEY


@pytest.mark.parametrize("words", ["?!", "x" * 501])
async def test_no_words_or_too_many_get_the_usage(home, words):
    reply = await home.say(f"/recall {words}")
    assert not reply.ok and "/recall [<words>]" in str(reply)


async def test_with_no_conversation_there_are_no_hits(either):
    assert await hits(either, "kiwi last Tuesday") == []


def test_the_shell_prints_the_hits_and_keeps_no_text(home):
    Talk(home).say("2027-01-05T09:00", "我的貓叫小花")
    done = home.cli("say", "--json", "--user", OWNER, "/recall 我的猫叫什么")
    assert [hit["text"] for hit in json.loads(done.stdout)["hits"]] == ["我的貓叫小花"]
    stored = [path.read_bytes() for path in (home.root / "botcmds").rglob("*") if path.is_file()]
    assert stored and not any(word.encode() in data for data in stored for word in ("小花", "猫"))


def test_other_commands_load_none_of_the_search_libraries():
    check = "import sys, botcmds.cli, botcmds.app; print({'numpy', 'opencc', 'Stemmer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


async def test_with_nothing_after_it_it_asks_what_to_look_for(home):
    reply = await home.say("/recall")
    assert reply.ok and reply.data["hits"] == [] and "What should I look for?" in str(reply)


@pytest.mark.parametrize(("people", "found"), [([OWNER], 1), ([OWNER, "222"], 0)])
async def test_an_older_release_gives_the_owner_no_words_that_may_be_a_guests(home, people, found):
    home.release("2026.3.13")
    owner = {"ownerAllowFrom": [f"telegram:{OWNER}"]}
    configure(home, session=NEVER, commands=owner, channels={"telegram": {"allowFrom": people}})
    Talk(home).say("2027-01-05T14:02", KEY, user="")
    assert len(await hits(home, "spare key")) == found


async def test_a_short_question_brings_no_message_that_only_stood_near(home):
    Talk(home).say("2027-01-05T14:02", "备用钥匙在蓝色花盆下面", "我女儿小雨五月过生日，她喜欢恐龙")
    assert [hit["text"] for hit in await hits(home, "钥匙放哪了")] == ["备用钥匙在蓝色花盆下面"]


async def test_a_days_name_that_was_said_brings_no_chatter_from_the_days_after(home):
    Talk(home).say("2027-01-05T14:02", "We meet on Friday", "Are you sure?", "Thanks")
    assert [hit["text"] for hit in await hits(home, "Friday")] == ["We meet on Friday"]
