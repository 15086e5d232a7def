"""No message is lost to a command without a word, and a reset's notice comes after the answer."""

import asyncio
import contextlib
import itertools
import random
import re

import pytest
import pytest_asyncio

from botcmds.adapters.openclaw.dropped import SETTLE_SECONDS
from botcmds.app import App
from botcmds.base.chat import Chat, Way
from botcmds.base.reply import Button, Reply
from botcmds.base.text import plain
from tests.gateway.test_why import ask, move_back, notices, talk
from tests.support.bridged import bridged, install_bridge
from tests.support.gateway import PATIENCE
from tests.support.home import serving, until
from tests.support.model import Failure
from tests.support.telegram import USER, User, dm, general, group, supergroup, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]

BY_MENTION = supergroup(-100555)
GATEWAY = {
    "start": False,
    "config": {"session": {"reset": {"mode": "idle", "idleMinutes": 120}}},
}
BRIDGED, UNBRIDGED, FAILING = (Chat("telegram", f"-{n}", True) for n in (11, 12, 13))
both_releases = pytest.mark.releases("new", "old")
_numbers = itertools.count(1000)


def fresh_words():
    return f"message-{next(_numbers)}"


def reports(gateway, since):
    return [call for call in gateway.bot.sent[since:] if "will not answer this" in call.text]


async def settled(gateway, since):
    """The reports since then, once any that is due has had time to come."""
    await asyncio.sleep(SETTLE_SECONDS + 1)
    return reports(gateway, since)


def was_asked(gateway, words):
    """As a turn of its own: a later turn may be shown a dropped message, as part of what went before."""
    numbered = (re.findall(r"message-\d{4}", request.prompt) for request in gateway.model.requests)
    return any(max(found, default=None) == words for found in numbered)


@contextlib.contextmanager
def model_held(gateway, outcome="The answer."):
    """The model says nothing until the event that this gives is set."""
    usual, go = gateway.model.answer, asyncio.Event()

    async def answer(request):
        await go.wait()
        return outcome

    gateway.model.answer = answer
    try:
        yield go
    finally:
        go.set()
        gateway.model.answer = usual


@contextlib.asynccontextmanager
async def message_waiting(gateway, chat, prefix=""):
    """Gives the words of a message that waits behind a turn, which ends with the block."""
    with model_held(gateway) as go:
        asked, sent, words = len(gateway.model.requests), len(gateway.bot.sent), fresh_words()
        gateway.telegram.say(f"{prefix}Think hard.", chat)
        await gateway.model.requests.wait_for(since=asked, timeout=PATIENCE)
        gateway.telegram.say(prefix + words, chat)
        await asyncio.sleep(1)
        yield words
        go.set()
        await gateway.bot.sent.wait_for(lambda call: call.text == "The answer.", since=sent, timeout=PATIENCE)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def today(gateway):
    """A gateway with the bridge, and some conversations whose reset is due."""
    if gateway.release == "new":
        groups = {str(BY_MENTION.id): {"requireMention": True}}
        gateway.write_config(GATEWAY["config"] | {"channels": {"telegram": {"groups": groups}}})
    await install_bridge(gateway)
    for chat in (BRIDGED, UNBRIDGED, FAILING):
        await talk(gateway, chat, "Good night.")
    await gateway.stop()
    move_back(gateway)
    await gateway.start()
    return gateway


async def test_each_typed_command_reports_the_message_that_it_displaced(today):
    commands = ["/session status", "/sess status", "/remember", "/forget 99", "/probe last"]
    async with bridged(today):
        for command, chat in zip(commands, [dm(), group(), topic(42), general(), dm()], strict=True):
            sent, words = len(today.bot.sent), fresh_words()
            today.telegram.say(words, chat)
            today.telegram.say(command, chat)
            [report] = await until(lambda sent=sent: reports(today, sent), 30)
            assert report.went_to(chat) and words in report.text and not was_asked(today, words)
            assert len(today.bot.sent[sent:]) == 2


async def test_a_message_is_answered_or_reported_whenever_the_command_comes(today):
    chance, fates = random.Random(11), []
    async with bridged(today):
        await today.turn("hello")
        for gap in [0.05, *(chance.uniform(0.3, 0.5) for _ in range(10)), 3]:
            sent, words = len(today.bot.sent), fresh_words()
            today.telegram.say(words)
            await asyncio.sleep(gap)
            await today.turn(chance.choice(["/session status", "/sess status"]))
            await until(lambda sent=sent: len(today.bot.sent[sent:]) >= 2, 30)
            fates.append((words, sent))
        await settled(today, 0)
    told = "".join(report.text for report in reports(today, fates[0][1]))
    outcomes = {(was_asked(today, words), told.count(words)) for words, _ in fates}
    assert outcomes == {(True, 0), (False, 1)}


async def test_a_message_waiting_behind_a_turn_is_reported_and_the_talk_around_it_is_not(today):
    async with bridged(today):
        sent = len(today.bot.sent)
        async with message_waiting(today, BY_MENTION, "@assistant_bot ") as words:
            today.telegram.say("Lunch, anyone?", BY_MENTION, user=User(222))
            await asyncio.sleep(1.5)
            await today.turn("/sess status", BY_MENTION)
        [report] = await settled(today, sent)
    assert words in report.text and "Lunch" not in report.text and "Think" not in report.text
    assert not was_asked(today, words)


async def test_commands_in_a_burst_are_each_answered_or_reported_once(today):
    async with bridged(today):
        sent, words = len(today.bot.sent), [fresh_words(), fresh_words()]
        for text in (*words, "/sess policy", "/session why", "/sess help"):
            today.telegram.say(text)
        await until(lambda: reports(today, sent), 30)
        told = [report.text for report in await settled(today, sent)]
    assert ["".join(told).count(each) for each in words] == [1, 1]
    answers = len(today.bot.sent[sent:]) - len(told)
    assert answers + "".join(told).count("“/") == 3


@pytest.mark.parametrize("chat", [dm(), group()], ids=["dm", "group"])
async def test_no_button_costs_a_waiting_message(today, chat):
    commands = ["/session status", "/remember", "/forget 99", "/probe last"]
    offer = Reply([plain("Pick")], buttons=[Button(plain(command), command) for command in commands])
    async with bridged(today) as app:
        sent = len(today.bot.sent)
        await app.context.messenger.notify(
            Chat("telegram", str(chat.id), chat.id != USER.id, way=Way.BRIDGE), offer
        )
        async with message_waiting(today, chat) as words:
            for command in commands:
                answered = len(today.bot.sent)
                today.telegram.press(today.bot.sent[sent], command)
                await today.bot.sent.wait_for(since=answered)
        await until(lambda: was_asked(today, words), 30)
        assert await settled(today, sent) == []


async def test_openclaws_own_usage_drops_a_message_and_whoami_does_not(today):
    """Should this fail on a later release, OpenClaw has changed the rule that the reports rest on."""
    lost, kept = fresh_words(), fresh_words()
    for words, command in [(lost, "/usage"), (kept, "/whoami")]:
        today.telegram.say(words, topic(44))
        await today.turn(command, topic(44))
    await until(lambda: was_asked(today, kept), 30)
    assert not was_asked(today, lost)


@contextlib.asynccontextmanager
async def watching(gateway, chat, *, with_bridge=True):
    """botcmds with notices on in `chat`. Gives a function that lists the notices from here on."""
    companion = gateway.telegram.add_bot(f"companion{next(_numbers)}_bot")
    env = {"BOTCMDS_TELEGRAM_TOKEN": companion.token}
    async with contextlib.AsyncExitStack() as stack:
        if with_bridge:
            app = await stack.enter_async_context(bridged(gateway, **env))
        else:
            app = App(gateway.env | env)
            stack.push_async_callback(app.close)
            await gateway.stop()
            await app.bridge.uninstall(app.context)
            await gateway.start()
            await stack.enter_async_context(serving(app))
        gateway.telegram.say("Hello.", group(int(chat.id)), to=companion)
        await ask(app, chat, "/session notify on")
        earlier = len(notices(gateway.bot))
        yield lambda: notices(gateway.bot, companion)[earlier:]


async def check_notice_follows_answer(gateway, chat, sent_notices):
    with model_held(gateway) as go:
        asked, sent = len(gateway.model.requests), len(gateway.bot.sent)
        turn = asyncio.create_task(talk(gateway, chat, "Good morning."))
        await gateway.model.requests.wait_for(since=asked, timeout=PATIENCE)
        await asyncio.sleep(5)
        assert sent_notices() == []
        go.set()
        await turn
    [notice] = await until(sent_notices, 20)
    if gateway.release == "new":
        assert [call.text for call in gateway.bot.sent[sent:] if call.went_to(group(int(chat.id)))] == [
            "The answer.",
            notice.text,
        ]


@both_releases
async def test_the_notice_comes_after_the_answer(today):
    async with watching(today, BRIDGED) as sent_notices:
        await check_notice_follows_answer(today, BRIDGED, sent_notices)


@both_releases
async def test_the_notice_comes_when_the_model_fails(today):
    async with watching(today, FAILING) as sent_notices:
        with model_held(today, Failure(400)) as go:
            go.set()
            await talk(today, FAILING, "Good morning.")
            assert len(await until(sent_notices, 60)) == 1


@both_releases
async def test_without_the_bridge_the_notice_comes_after_the_answer(today):
    async with watching(today, UNBRIDGED, with_bridge=False) as sent_notices:
        await check_notice_follows_answer(today, UNBRIDGED, sent_notices)
