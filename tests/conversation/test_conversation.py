"""One conversation suite, run in both languages on each platform's real SDK over sockets."""

import json

import pytest

from botcmds.base.durations import DAY, format_minutes
from botcmds.base.i18n import language_written, t
from botcmds.base.reply import Attachment, Reply
from botcmds.base.text import code, plain
from botcmds.base.times import now_ms
from botcmds.core import delivery
from tests.support.home import MAIN_KEY
from tests.support.talk import Talk

HOSTILE = "@everyone @someone <@123> <at id=all></at> <b>x</b> **x** _y_ [a](http://a.example) &amp; `z`"
NO_CONVERSATION = "🆕 No conversation in this {place} yet: your next message starts one"
FILLS = "The conversation fills {used} of the {room} tokens that the model can read at once."
IDLE = "after {span} idle"


def minutes(count):
    return lambda: format_minutes(count)


async def ask(chat, text, where="dm", who="owner"):
    await chat.say(text, where, who)
    return await chat.seen()


def answer_status_with(home, reply):
    async def handler(call):
        return reply

    home.app.dispatcher.handlers["session status"] = handler


@pytest.mark.parametrize(("where", "tokens"), [("dm", 11), ("group", 22), ("thread", 33)])
async def test_status_is_about_this_chat_and_is_answered_in_it(chat, shows, home, where, tokens):
    for key, count in ((MAIN_KEY, 11), (chat.keys["group"], 22), (chat.keys["thread"], 33)):
        home.talked(key, last=now_ms(), totalTokens=count * 1000, contextTokens=120_000)
    seen = await ask(chat, "/session status", where)
    assert seen.where == where
    assert shows(seen, FILLS, used=f"{tokens}k", room="120k")
    assert ("session.resetByType.thread" in seen.text) == (where == "thread")


async def test_policy_shows_the_layers_and_the_trap(chat, shows):
    seen = await ask(chat, "/session policy", "thread", "member")
    assert shows(
        seen,
        "{layer}: {content} ({role})",
        content="session.resetByType.thread daily",
        role=lambda: t("wins"),
    )
    assert "thread-still-daily" in seen.text


@pytest.mark.parametrize("where", ["dm", "group"])
async def test_a_stranger_learns_only_their_id(chat, where):
    seen = await ask(chat, "/session status", where, "stranger")
    assert chat.users["stranger"] in seen.text
    assert "session.reset" not in seen.text
    assert (language_written(seen.text) == "zh") == (chat.locale == "zh")


async def test_an_admin_sets_a_timeout_by_button_and_a_member_cannot(chat, shows):
    question = await ask(chat, "/session policy idle", "group", "admin")
    await chat.press(question, "/session policy idle 30m", "member")
    assert shows(await chat.seen(), "Only an admin of this group, or the owner, can do that.")
    await chat.press(question, "/session policy idle 30m", "admin")
    assert shows(await chat.seen(), IDLE, span=minutes(30))
    assert shows(await ask(chat, "/session status", "group", "member"), IDLE, span=minutes(30))


async def test_a_button_in_a_thread_acts_on_that_thread(chat, shows):
    question = await ask(chat, "/session policy idle", "thread", "admin")
    await chat.press(question, "/session policy idle 10m", "admin")
    assert (await chat.seen()).where == "thread"
    assert shows(await ask(chat, "/session status", "thread"), "{span}", span=minutes(10))
    assert not shows(await ask(chat, "/session status", "group"), "{span}", span=minutes(10))


async def test_the_owner_edits_the_config_and_only_the_owner_confirms(chat, shows, home):
    refused = await ask(chat, "/session policy set group idle 2h", "group", "admin")
    assert shows(refused, "Only the owner can do that.")
    question = await ask(chat, "/session policy set group idle 2h", "group")
    await chat.press(question, question.buttons[0], "admin")
    assert shows(await chat.seen(), "Only the person who asked can confirm it.")
    await chat.press(question, question.buttons[0])
    await chat.seen()
    assert json.loads(home.config_path.read_bytes())["session"]["resetByType"]["group"]["idleMinutes"] == 120


async def test_a_pin_is_saved_as_typed_and_cannot_ping(chat, home):
    await ask(chat, f"/remember 我喜欢茶  {HOSTILE}")
    assert "我喜欢茶  @everyone" in (home.workspace / "MEMORY.md").read_text(encoding="utf-8")
    listed = await ask(chat, "/remember")
    assert "我喜欢茶" in listed.text
    assert not listed.pings
    assert "我喜欢茶" not in (await ask(chat, "/remember", "group")).text


async def test_a_redelivered_command_counts_once(chat, shows, home):
    await ask(chat, "/session policy", "group")
    await chat.redeliver()
    assert shows(seen := await ask(chat, "/session status", "group"), NO_CONVERSATION)
    assert not shows(seen, "{layer}: not set")
    assert [event["command"] for event in home.events()] == ["session policy", "session status"]


@pytest.mark.parametrize("span", [plain, code])
async def test_users_text_stays_text(chat, home, span):
    answer_status_with(home, Reply([plain("Said:"), span(HOSTILE)]))
    seen = await ask(chat, "/session status", "group")
    assert HOSTILE in seen.text
    assert not seen.pings


def long_lines(word):
    return [f"{word}第{number}行 {'长<*>' * 100}" for number in range(120)]


async def pages_of(chat, lines):
    pages = [await chat.seen()]
    while lines[-1] not in pages[-1].text:
        pages.append(await chat.seen())
    assert len(pages) > 1
    assert "\n".join(page.text for page in pages).splitlines() == lines
    return pages


async def test_a_long_reply_is_split_and_arrives_whole(chat, home):
    lines = long_lines("")
    answer_status_with(home, Reply(list(map(plain, lines))))
    await chat.say("/session status")
    await pages_of(chat, lines)


async def test_a_long_update_replaces_the_last_page_and_arrives_whole(chat, home):
    before, after = long_lines("旧"), long_lines("新")

    async def work(progress):
        await progress(Reply(list(map(plain, after))))
        return Reply([plain("Done")])

    answer_status_with(home, Reply(list(map(plain, before)), then=work))
    await chat.say("/session status")
    last = (await pages_of(chat, before))[-1]
    edited, *overflow = await pages_of(chat, after)
    assert (edited.is_edit, edited.id) == (True, last.id)
    assert not any(page.is_edit for page in overflow)
    assert (await chat.seen()).text == "Done"


async def test_long_work_updates_one_message_and_ends_with_a_file(chat, home, monkeypatch):
    async def work(progress):
        await progress(Reply([plain("Turn 2")], progress=(2, 2)))
        return Reply([plain("Done")], files=[Attachment("turns.csv", "轮次\n".encode(), "text/csv")])

    monkeypatch.setattr(delivery, "PROGRESS_SECONDS", 0.01)
    answer_status_with(home, Reply([plain("Turn 1")], then=work))
    await ask(chat, "/session status", "thread")
    update = await chat.seen()
    assert (update.is_edit, update.text) == (True, "Turn 2")
    result = await chat.seen()
    assert (result.is_edit, result.text) == (False, "Done")
    upload = result if result.files else await chat.seen()
    assert (upload.where, upload.files) == ("thread", {"turns.csv": "轮次\n".encode()})


@pytest.mark.parametrize("fault", ["429", "500"])
async def test_a_refused_send_is_tried_again(chat, shows, fault):
    chat.fail_next_send(fault)
    assert shows(await ask(chat, "/session status"), NO_CONVERSATION)


async def test_it_reconnects_after_a_dropped_socket(chat, shows):
    await chat.drop_connection()
    await chat.connected()
    assert shows(await ask(chat, "/session status"), NO_CONVERSATION)


async def test_a_reset_is_announced_in_its_thread(chat, shows, home):
    await ask(chat, "/session notify on", "thread", "admin")
    key, now = chat.keys["thread"], now_ms()
    talk = Talk(home, key).say(now - DAY, "hello")
    ended = {"sessionId": talk.session_id}
    talk.reset(now, "daily").say(now, "hi")
    await home.app.session_ended(key, "daily", now, ended.get("sessionId", ""))
    seen = await chat.seen()
    assert seen.where == "thread"
    assert shows(seen, "🔄 This conversation started afresh: {cause}.")
    assert shows(seen, "a daily reset")


async def test_chinese_words_are_understood_and_the_next_button_stays_chinese(chat, home):
    # A Discord companion reads no messages: the name is picked from its menu, and the rest is typed.
    is_picked = chat.channel == "discord"
    edit, pin = ("/session policy set 群聊 ", "/remember ") if is_picked else ("/会话 群聊", "/记住")
    question = await ask(chat, f"{edit}闲置两小时", "group")
    await chat.press(question, question.buttons[0])
    assert language_written((await chat.seen()).text) == "zh"
    assert json.loads(home.config_path.read_bytes())["session"]["resetByType"]["group"]["idleMinutes"] == 120
    assert "周五交周报" in (await ask(chat, f"{pin}周五交周报", "group")).text
