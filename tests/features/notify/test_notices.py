import pytest

from botcmds.app import CHANGE_HANDLERS
from botcmds.base.chat import Role
from botcmds.base.durations import HOUR, MINUTE, SECOND
from botcmds.base.times import now_ms
from botcmds.features.notify.jobs import Notifier
from botcmds.sessions.feed import ChangeFeed
from botcmds.sessions.reset_watcher import ResetWatcher
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, NEW
from tests.support.talk import Talk, configure, install_bridge
from tests.support.telegram import TelegramServer, dm, supergroup

IDLE = {"reset": {"mode": "idle", "idleMinutes": 60}}


def origin(person):
    return {"origin": {"provider": "telegram", "chatType": "direct", "from": f"telegram:{person}"}}


class World:
    """A home with the assistant's bot and a companion, and a watcher whose clock the test moves."""

    def __init__(self, home, telegram):
        self.home, self.now = home, now_ms()
        self.assistant, self.companion = telegram.add_bot("assistant_bot"), telegram.add_bot()
        home.env |= {
            "BOTCMDS_TELEGRAM_TOKEN": self.companion.token,
            "BOTCMDS_TELEGRAM_API_ROOT": telegram.url,
        }
        channel = {"botToken": self.assistant.token, "apiRoot": telegram.url, "allowFrom": ["111", "222"]}
        configure(home, session=IDLE, channels={"telegram": channel}, commands={"ownerAllowFrom": ["111"]})
        telegram.say("hello", dm())
        telegram.say("hello", supergroup())

    async def after(self, span):
        """Restart botcmds that much later, and return all that has been sent."""
        self.now += span
        await self.home.restart()
        await ResetWatcher(self.home.context, ChangeFeed().subscribe(), CHANGE_HANDLERS).step()
        await Notifier(self.home.context).send_due()
        return [call.text for call in [*self.assistant.sent, *self.companion.sent]]

    async def reset(self, key=MAIN_KEY, reason="idle", text="hello", person="111", is_answered=True):
        talk = Talk(self.home, key, **origin(person)).say(self.now - 2 * HOUR, text)
        ended = {"sessionId": talk.session_id}
        talk.reset(self.now, reason)
        if is_answered:
            talk.say(self.now + SECOND, "hi")
        await self.home.app.session_ended(key, reason, self.now + 30, ended.get("sessionId", ""))
        return talk


@pytest.fixture
async def world(either):
    async with TelegramServer() as telegram:
        world = World(either, telegram)
        either.clock = lambda: world.now
        await install_bridge(either)
        yield world
        await either.restart()


async def test_one_notice_for_a_reset_across_restarts(world):
    await world.after(0)
    await world.reset()
    await world.after(2 * SECOND)
    assert await world.after(MINUTE) == [
        "🔄 This conversation started afresh: an idle reset (after 1 h idle). /session resume brings it back."
    ]
    assert world.assistant.sent[0].went_to(dm())


@pytest.mark.parametrize("busy", [{"status": "running"}, {"pendingFinalDelivery": {"kind": "replayable"}}])
async def test_a_notice_waits_for_the_answer_and_its_delivery(world, busy):
    await world.after(0)
    talk = await world.reset(is_answered=False)
    assert await world.after(5 * SECOND) == []
    world.home.store({MAIN_KEY: talk.entry | busy})
    assert await world.after(5 * MINUTE) == []
    talk.say(world.now, "hi")
    assert await world.after(2 * SECOND) == []
    assert len(await world.after(2 * SECOND)) == 1


@pytest.mark.parametrize(("run", "wait"), [({}, 30 * SECOND), ({"status": "running"}, 10 * MINUTE)])
async def test_a_notice_comes_though_no_answer_does(world, run, wait):
    await world.after(0)
    talk = await world.reset(is_answered=False)
    world.home.store({MAIN_KEY: talk.entry | run})
    assert await world.after(wait - 2 * SECOND) == []
    assert len(await world.after(4 * SECOND)) == 1


async def test_no_notice_for_what_happened_before_the_first_start_or_long_ago(world):
    await world.reset()
    assert await world.after(MINUTE) == []
    await world.reset("agent:main:telegram:direct:222", person="222")
    assert await world.after(7 * HOUR) == []


async def test_groups_and_deliberate_resets_are_silent_by_default(world):
    await world.after(0)
    await world.reset(GROUP_KEY)
    await world.reset(reason="new")
    assert await world.after(MINUTE) == []


async def test_a_group_can_opt_in_and_a_dm_out(world):
    await world.after(0)
    assert not (await world.home.say("/session notify on", GROUP, role=Role.MEMBER)).ok
    await world.home.say("/session notify on", GROUP, role=Role.ADMIN)
    await world.home.say("/session notify off", DM, role=Role.MEMBER)
    await world.reset(GROUP_KEY)
    await world.reset()
    assert len(await world.after(MINUTE)) == 1
    assert world.assistant.sent[0].went_to(supergroup())


async def test_in_a_shared_session_it_goes_to_whoever_wrote_in_their_language(world):
    await world.after(0)
    await world.home.app.notes_for_turn(MAIN_KEY, DM)
    await world.reset(text="你好", person="222")
    assert await world.after(MINUTE) == ["🔄 对话已重新开始：闲置重置（闲置 1 小时后重置）。"]
    assert str(world.assistant.sent[0].params["chat_id"]) == "222"


async def test_a_companion_sends_it_when_the_assistants_token_is_unknown(world):
    configure(world.home, session=IDLE)
    await world.after(0)
    await world.reset()
    assert len(await world.after(MINUTE)) == len(world.companion.sent) == 1


async def test_a_refused_notice_is_sent_later(world):
    await world.after(0)
    await world.reset()
    world.assistant.fail("sendMessage", 403)
    assert await world.after(5 * SECOND) == []
    await world.after(MINUTE)
    assert len(await world.after(MINUTE)) == 1


async def test_one_warning_for_each_deadline(world):
    talk = Talk(world.home, **origin("111")).say(world.now, "hello")
    await world.home.say("/session notify 提前10分钟")
    assert await world.after(49 * MINUTE) == []
    await world.after(MINUTE + SECOND)
    (warning,) = await world.after(MINUTE)
    assert warning.startswith("⏳ This conversation resets in 10 min")
    talk.say(world.now, "still here")
    assert len(await world.after(MINUTE)) == 1
    assert len(await world.after(55 * MINUTE)) == 2


async def test_no_warning_unasked_or_with_nothing_to_lose(world):
    Talk(world.home, "agent:main:telegram:direct:222", **origin("222")).say(world.now, "hello")
    Talk(world.home, **origin("111")).say(world.now, "hello").reset(world.now, "new")
    await world.home.say("/session notify before 10m")
    assert await world.after(55 * MINUTE) == []


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("maybe", "is not a setting"),
        ("before", "is not a setting"),
        ("before 10", "10 minutes, hours or days?"),
        ("before 2d", "from 10 seconds to 1 day"),
        ("ＢＥＦＯＲＥ 2h", "its warning comes 30 min before"),
        ("", "after each timed reset"),
    ],
)
async def test_what_people_type(home, typed, said):
    configure(home, session=IDLE)
    assert said in str(await home.say(f"/session notify {typed}"))


async def test_a_notice_does_not_say_afresh_where_messages_are_carried_over(world):
    await world.after(0)
    talk = Talk(world.home, **origin("111")).say(world.now - 2 * HOUR, "one", "two", "three", "four")
    talk.reset(world.now, "idle", keep=6).say(world.now + SECOND, "hi")
    (notice,) = await world.after(MINUTE)
    assert ("kept only the last 6 messages" in notice, "afresh" in notice) == (
        talk.is_sqlite,
        not talk.is_sqlite,
    )


def talked_at_length(world, key=MAIN_KEY):
    return Talk(world.home, key, **origin("111")).say(world.now - MINUTE, "KIWI is the code", "two", "three")


@pytest.mark.parametrize(
    ("summary", "said"),
    [("They spoke of KIWI.", "has the gist"), ("## Goal\n(none)", "The summary is empty")],
)
async def test_one_notice_for_a_compaction_after_the_answer_and_no_text_at_rest(world, summary, said):
    await world.after(0)
    talk = talked_at_length(world).compact(world.now, summary, keep=2)
    world.home.store({MAIN_KEY: talk.entry | {"status": "running"}})
    assert await world.after(MINUTE) == []
    talk.say(world.now, "four")
    assert await world.after(2 * SECOND) == []
    await world.after(2 * SECOND)
    (notice,) = await world.after(MINUTE)
    assert "a summary replaced 4 older messages" in notice and said in notice
    (event,) = (event for event in world.home.events() if event["kind"] == "compaction")
    assert (event["chat"], event["detail"]) == ("111", "" if "KIWI" in summary else "empty summary")
    log = await world.home.say("/session log")
    assert [each["cause"] for each in log.data["events"]] == ["compaction"]
    assert ("an empty summary" in str(log)) == ("KIWI" not in summary)
    assert not any(
        b"KIWI" in path.read_bytes() for path in world.home.context.db.path.parent.glob("*.sqlite*")
    )


async def test_a_compaction_after_the_reply_is_noticed_without_another_message(world, monkeypatch):
    monkeypatch.setattr("botcmds.sessions.feed._LONGEST_PAUSE_SECONDS", 0)
    talk, context = talked_at_length(world), world.home.context
    watcher = ResetWatcher(context, ChangeFeed().subscribe(), CHANGE_HANDLERS)
    await watcher.step()
    talk.compact(world.now, keep=2)
    await watcher.step()
    world.now += MINUTE
    await Notifier(context).send_due()
    assert [call.text[0] for call in world.assistant.sent] == ["🗜"]


async def test_no_notice_of_a_compaction_in_a_silent_group_or_that_took_nothing_or_was_reset(world):
    await world.after(0)
    talked_at_length(world, GROUP_KEY).compact(world.now, keep=2)
    talk = talked_at_length(world).compact(world.now, keep=6)
    assert await world.after(MINUTE) == []
    talk.compact(world.now, keep=2)
    await world.after(0)
    talk.reset(world.now, "new")
    assert await world.after(MINUTE) == []
    assert [event["kind"] for event in world.home.events()].count("compaction") == 3
    world.now += 400 * 24 * HOUR
    await world.home.app.prune()
    assert world.home.context.db.rows("select * from compactions") == []


@pytest.mark.parametrize("either", [NEW], indirect=True)
@pytest.mark.parametrize("asked", [True, False])
async def test_one_warning_shortly_before_each_compaction(world, asked):
    async def warnings_after(*sizes):
        for tokens in sizes:
            talk.say(world.now, "more", tokens=tokens)
        assert await world.after(SECOND) == sent[-1]  # The answer is still on its way.
        sent.append(await world.after(5 * SECOND))
        return [text for text in sent[-1] if "until older ones are summarised" in text]

    talk, sent = Talk(world.home, contextTokens=100_000, **origin("111")), [[]]
    await world.home.say("/session notify before 10m" if asked else "/session notify on")
    assert await warnings_after(40_000, 44_000, 48_000) == []
    assert len(await warnings_after(*range(52_000, 73_000, 4000))) == asked
    assert len(await warnings_after(75_000)) == asked
    talk.compact(world.now, keep=2)
    assert len(await warnings_after(70_000, 74_000)) == 2 * asked
