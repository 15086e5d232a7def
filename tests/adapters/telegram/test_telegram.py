"""What is particular to Telegram, on python-telegram-bot against the loopback Bot API."""

import contextlib
import json
import logging
import os
from pathlib import Path

import pytest

from botcmds.adapters.telegram.render import addressed_to, render
from botcmds.app import COMMANDS
from botcmds.base.chat import Chat, Way
from botcmds.base.reply import Attachment, Reply
from botcmds.base.rich_text import words_of_rich
from botcmds.base.text import code, plain
from botcmds.core import scheduler
from tests.conversation.telegram import GROUP, PEOPLE, TelegramDriver
from tests.support.home import serving, until
from tests.support.telegram import User, dm, general, group, supergroup

ANONYMOUS = User(1087968824, "Group", None, "GroupAnonymousBot", is_bot=True)


@pytest.fixture
async def driver(home):
    async with TelegramDriver() as driver:
        home.env |= driver.env
        driver.assistant |= {"groupPolicy": "open"}
        home.configure(
            channels={"telegram": driver.assistant}, commands={"ownerAllowFrom": [driver.users["owner"]]}
        )
        yield driver
        await home.restart()


@pytest.fixture
async def chat(driver, home):
    async with serving(home.app):
        await driver.connected()
        yield driver


async def ask(chat, text, where=None, **fields):
    chat.server.say(text, where, to=chat.bot, **fields)
    return await chat.bot.next_sent()


async def test_the_menu_is_set_in_both_languages(chat):
    call = await chat.bot.calls.wait_for(lambda call: call.params.get("language_code") == "zh")
    assert [entry["command"] for entry in call.params["commands"]] == [
        "session",
        "remember",
        "forget",
        "recall",
        "probe",
    ]
    assert "重置" in call.params["commands"][0]["description"]


async def test_other_bots_commands_edits_forwards_and_chatter_are_ignored(chat, home):
    for text in ("/session@other_bot status", "/status", "/session idle 1h", "hello"):
        chat.server.say(text, GROUP, to=chat.bot)
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}
    chat.server.say("/remember forwarded", to=chat.bot, forward_origin=origin)
    chat.bot.deliver(edited_message=GROUP.message(900, PEOPLE["owner"], text="/session policy", edit_date=2))
    assert "No conversation in this group" in (await ask(chat, "/session@Companion_Bot", GROUP)).text
    assert [event["command"] for event in home.events()] == ["session status"]


async def test_start_and_unknown_commands_in_its_own_dm_get_help(chat):
    assert "/session why" in (await ask(chat, "/start")).text
    assert "/session status" in (await ask(chat, "/status")).text


async def test_the_language_follows_the_user(chat):
    assert "还没有对话" in (await ask(chat, "/session", user=User(111, language_code="zh-hans"))).text


@pytest.mark.parametrize(("fields", "topic"), [({}, 1), ({"message_thread_id": 55}, 55)])
async def test_general_is_keyed_as_openclaw_keys_it_and_answered_without_a_thread_id(
    chat, home, fields, topic
):
    home.talked(
        f"agent:main:telegram:group:-100777:topic:{topic}",
        last="2027-01-01T10:00",
        totalTokens=77,
        contextTokens=100_000,
    )
    sent = await ask(chat, "/session status", general(), **fields)
    assert "fills 77 of" in sent.text
    assert "message_thread_id" not in sent.params


async def test_a_reply_thread_outside_a_forum_is_its_group(chat):
    earlier = chat.server.say("hi", GROUP, to=chat.bot)
    assert "in this group" in (await ask(chat, "/session status", GROUP, reply_to=earlier)).text


async def test_an_anonymous_admin_is_an_admin_and_a_channel_is_not(chat):
    as_group = await ask(chat, "/session policy idle 5m", GROUP, user=ANONYMOUS, sender_chat=GROUP.as_json())
    assert "after 5 min idle" in as_group.text
    channel = {"id": -100999, "type": "channel", "title": "News"}
    as_channel = await ask(chat, "/session policy idle 6m", GROUP, user=User(136817688), sender_chat=channel)
    assert "Only an admin" in as_channel.text


async def test_a_failed_admin_look_up_is_a_refusal(chat):
    chat.bot.fail("getChatAdministrators", 403)
    assert "could not check" in (await ask(chat, "/session policy idle 5m", GROUP, user=PEOPLE["admin"])).text
    assert "5 min" not in (await ask(chat, "/session status", GROUP)).text


async def test_a_group_that_becomes_a_supergroup_keeps_its_timeout_and_pins(chat):
    before, after = group(-456), supergroup(-100456)
    await ask(chat, "/session policy idle 5m", before)
    await ask(chat, "/remember We meet on Fridays", before)
    chat.bot.deliver(message=before.message(901, PEOPLE["owner"], migrate_to_chat_id=after.id))
    chat.bot.deliver(message=after.message(1, PEOPLE["owner"], migrate_from_chat_id=before.id))
    assert "after 5 min idle" in (await ask(chat, "/session status", after)).text
    assert "We meet on Fridays" in (await ask(chat, "/remember", after)).text


async def test_an_update_redelivered_after_a_restart_counts_once(driver, home):
    for text in ("/session policy", "/session status"):
        async with serving(home.app):
            await ask(driver, text)
        await home.restart()
        driver.bot.confirmed = 0
    assert [event["command"] for event in home.events()] == ["session policy", "session status"]


async def test_it_never_polls_with_the_assistants_token(driver, home, caplog):
    home.env["BOTCMDS_TELEGRAM_TOKEN"] = driver.assistant_bot.token
    async with serving(home.app):
        await until(lambda: "assistant's own credentials" in caplog.text)
    assert driver.assistant_bot.calls == []
    assert driver.assistant_bot.token not in caplog.text


async def test_it_gives_up_on_a_bad_token(driver, home, caplog):
    driver.bot.fail("getUpdates", 401)
    async with serving(home.app) as service:
        await until(lambda: "rejects the token" in caplog.text)
        assert not service.done()
    assert [call.method for call in driver.bot.calls] == ["getMe", "getUpdates"]
    assert [record.levelno for record in caplog.records] == [logging.ERROR]


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("Conflict: terminated by other getUpdates request", "another program"),
        ("Conflict: webhook is active", "a webhook"),
    ],
)
async def test_a_conflict_is_reported_and_outlasted(driver, home, monkeypatch, description, cause):
    monkeypatch.setattr(scheduler, "FIRST_RETRY_SECONDS", 0.01)
    driver.bot.fail("getUpdates", 409, description, times=3)
    async with serving(home.app):
        assert "No conversation" in (await ask(driver, "/session")).text
        failure = home.context.scheduler.failures["telegram (default)"]
    assert cause in failure.reason and not failure.is_stopped


async def test_in_a_group_suggested_commands_name_the_companion(chat):
    assert "Did you mean /session status?" in (await ask(chat, "/session stauts")).text
    assert "/session@companion_bot status?" in (await ask(chat, "/session stauts", GROUP)).text


def test_each_of_our_commands_is_named_and_nothing_else():
    others = [code("/new"), code("/session/notes.md"), code("see /session"), plain("/session")]
    lines = addressed_to("a_bot", Reply([*(code(f"/{root} x") for root in COMMANDS.roots), *others])).lines
    assert lines == [*(code(f"/{root}@a_bot x") for root in COMMANDS.roots), *others]


async def test_a_quoted_rich_message_is_read(chat):
    def paragraph(*text):
        return {"type": "paragraph", "text": list(text)}

    blocks = [
        paragraph("We meet on ", {"type": "bold", "text": {"type": "italic", "text": "Fridays"}}),
        {"type": "divider"},
        {"type": "list", "items": [{"label": "1.", "blocks": [paragraph("Bring tea")]}]},
        {
            "type": "table",
            "cells": [
                [
                    {"text": "Room", "align": "left", "valign": "top"},
                    {"text": "4", "align": "left", "valign": "top"},
                ]
            ],
        },
    ]
    rich = dm(PEOPLE["owner"]).message(900, PEOPLE["owner"], rich_message={"blocks": blocks})
    assert words_of_rich(rich["rich_message"]) == "We meet on Fridays\n1. Bring tea\nRoom | 4"
    await ask(chat, "/remember", reply_to=rich)
    assert "We meet on Fridays" in (await ask(chat, "/remember")).text


async def test_each_account_has_its_own_companion(driver, home):
    second = driver.server.add_bot("second_bot")
    (home.root / "botcmds").mkdir()
    settings = f'[telegram.accounts.work]\ntoken = "{second.token}"'
    (home.root / "botcmds" / "settings.toml").write_text(settings, encoding="utf-8")
    home.configure(channels={"telegram": driver.assistant | {"accounts": {"work": {"botToken": "9:x"}}}})
    home.talked(
        "agent:main:telegram:work:direct:111", last="2027-01-01T10:00", totalTokens=77, contextTokens=100_000
    )
    async with serving(home.app):
        driver.server.say("/session status", to=[driver.bot, second])
        assert "fills 77 of" in (await second.next_sent()).text
        assert "No conversation" in (await driver.bot.next_sent()).text


async def test_a_proxy_carries_the_calls(driver, home):
    # The loopback server also answers requests in a proxy's form; the root itself is a closed port.
    home.env |= {
        "BOTCMDS_TELEGRAM_PROXY": driver.server.url,
        "BOTCMDS_TELEGRAM_API_ROOT": "http://127.0.0.1:0",
    }
    async with serving(home.app):
        assert "No conversation" in (await ask(driver, "/session")).text


def test_many_code_spans_are_split_before_telegram_would_drop_their_formatting():
    messages = render(Reply([code(f"@name{number}") for number in range(250)]))
    assert [message.html.count("<code>") for message in messages] == [100, 100, 50]


def conforms(spec, value, kind):
    if kind.startswith("Array of "):
        return isinstance(value, list) and all(conforms(spec, item, kind[9:]) for item in value)
    if kind in spec["types"] and kind != "InputFile":
        return isinstance(value, dict) and fits(spec, value, spec["types"][kind].get("fields", []))
    return {"Integer": int, "String": str, "Boolean": bool}.get(kind, type(value)) is type(value)


def fits(spec, values, fields):
    kinds = {field["name"]: field["types"] for field in fields}
    has_required = all(field["name"] in values for field in fields if field["required"])
    return has_required and all(
        any(conforms(spec, v, k) for k in kinds.get(name, ())) for name, v in values.items()
    )


@pytest.mark.skipif("BOTCMDS_TEST_SPECS" not in os.environ, reason="BOTCMDS_TEST_SPECS is not set")
async def test_every_request_fits_the_bot_api_description(chat, home):
    spec = json.loads((Path(os.environ["BOTCMDS_TEST_SPECS"]) / "telegram-api.json").read_bytes())
    question = await ask(chat, "/session policy idle", GROUP, user=PEOPLE["admin"])
    chat.server.press(question, "10 min", user=PEOPLE["admin"])
    place = Chat("telegram", "-100777", True, "42", way=Way.COMPANION)
    responder = (await home.context.messenger.outbox(place)).responder(place)
    message = await responder.send(Reply([plain("a")], files=[Attachment("a.csv", b"a", "text/csv")]))
    for _ in range(2):
        await responder.edit(message, Reply([plain("b")]))
    methods = {"getMe", "getUpdates", "setMyCommands", "getChatAdministrators", "answerCallbackQuery"}
    methods |= {"sendMessage", "sendDocument", "editMessageText"}
    with contextlib.suppress(TimeoutError):
        await until(lambda: {call.method for call in chat.bot.calls} == methods, timeout=10)
    assert {call.method for call in chat.bot.calls} == methods
    assert [
        c for c in chat.bot.calls if not fits(spec, c.params, spec["methods"][c.method].get("fields", []))
    ] == []
    assert not fits(spec, {"chat_id": 1, "txt": "a"}, spec["methods"]["sendMessage"]["fields"])


@pytest.mark.parametrize("command", ["/remember", "/记住"])
async def test_a_pin_keeps_a_links_address_and_an_email_address(chat, home, command):
    link = {"type": "text_link", "offset": len(command) + 3, "length": 4, "url": "https://wiki.example/a_b"}
    await ask(chat, f"{command}😀，wiki，db_main，a@b.example", entities=[link])
    await ask(chat, f"{command}邮箱是c@d.example")
    pins = [pin["text"] for pin in home.context.db["pins"].rows]
    assert pins == ["😀，[wiki](https://wiki.example/a_b)，db_main，a@b.example", "邮箱是c@d.example"]
