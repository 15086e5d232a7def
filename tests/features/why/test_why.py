import pytest

from botcmds.base.chat import Chat, Role
from botcmds.base.durations import DAY, MINUTE
from botcmds.base.times import now_ms
from botcmds.sessions.timeouts import set_timeout
from tests.support.home import DM, GROUP, GROUP_KEY, TOPIC_KEY
from tests.support.talk import Talk, configure

NIGHT, MORNING, NOW = "2027-01-01T21:00", "2027-01-02T09:00", "2027-01-02T09:05"
IDLE = {"reset": {"mode": "idle", "idleMinutes": 60}}
WEEK = {"reset": {"mode": "idle", "idleMinutes": 10080}}
DAILY = {"reset": {"mode": "daily", "atHour": 4}}


async def why(home, chat=DM, at=NOW, **options):
    return await home.say("/session why", chat, at=at, **options)


def overnight(home, reason, *key):
    return Talk(home, *key).say(NIGHT, "hello").reset(MORNING, reason).say(MORNING, "remember?")


@pytest.mark.parametrize(
    ("session", "cause", "rule"),
    [
        (IDLE, "idle", "Rule: after 1 h idle, from session.reset.idleMinutes"),
        (DAILY, "daily", "Rule: daily at 04:00, from session.reset"),
    ],
)
async def test_a_timed_reset_is_named_with_its_rule_and_fix(either, session, cause, rule):
    configure(either, session=session)
    is_sqlite = overnight(either, cause).is_sqlite
    reply = await why(either)
    assert reply.data["causes"] == [f"reset-{cause}"]
    assert reply.data["last_reset"]["evidence"] == ("seen" if is_sqlite else "inferred")
    assert rule in str(reply)
    assert [button.command for button in reply.buttons] == ["/session policy fix reset 7d"]
    status = await either.say("/session status", at=NOW)
    assert "began today 09:00, after " in str(status)
    assert status.data["last_reset"]["cause"] == cause


async def test_a_rule_written_after_the_reset_is_not_blamed(home):
    configure(home, since=NOW, session=WEEK)
    overnight(home, "idle")
    text = str(await why(home))
    assert "I cannot tell which rule was in force then." in text
    assert "The rule now: after 7 d idle" in text


async def test_a_recorded_rule_outlives_a_change_of_the_config(home):
    configure(home, session=IDLE)
    overnight(home, "idle")
    await why(home)
    configure(home, since=NOW, session=WEEK)
    text = str(await why(home))
    assert "Rule: after 1 h idle" in text
    assert "The rule has been changed since" in text


async def test_a_rollover_that_no_rule_accounts_for_gets_no_reason(either):
    configure(either, session=WEEK)
    overnight(either, "something-new")
    reply = await why(either)
    assert reply.data["causes"] == ["reset-unknown"]
    assert "The reset policy does not explain this." in str(reply)
    assert "The last message before it was yesterday 21:00." in str(reply)


async def test_a_rollover_without_any_transcript_is_noticed(either):
    configure(either, session=WEEK)
    either.talked(last=NIGHT)
    await either.say("/session status", at=NIGHT)
    either.talked(last=MORNING, sessionId="s2")
    assert (await why(either)).data["causes"] == ["reset-unknown"]


async def test_a_compaction_and_then_a_reset_are_both_told_in_order(either):
    configure(either, session=DAILY)
    Talk(either).say(NIGHT, "hello").compact("2027-01-01T22:00").reset(MORNING, "daily").say(MORNING, "hi")
    reply = await why(either)
    assert reply.data["causes"] == ["reset-daily", "compaction"]
    assert "compacted yesterday 22:00, then reset today 09:00" in str(reply)


async def test_a_compaction_since_the_reset_comes_first(either):
    configure(either, session=DAILY)
    overnight(either, "daily").compact("2027-01-02T09:03")
    assert (await why(either)).data["causes"] == ["compaction", "reset-daily"]


async def test_a_reset_that_lost_nothing_does_not_hide_the_one_that_did(home):
    configure(home, session=IDLE)
    Talk(home).say(NIGHT, "hello").reset("2027-01-01T21:30", "new").reset(MORNING, "idle").say(MORNING, "hi")
    assert (await why(home)).data["causes"] == ["reset-new"]


async def test_the_topic_yesterday_and_the_dm_today(either):
    configure(either, session=WEEK)
    Talk(either, TOPIC_KEY).say(NIGHT, "the plan")
    Talk(either).say(MORNING, "what was the plan?")
    reply = await why(either)
    assert reply.data["causes"] == ["different-conversation"]
    assert "in a topic yesterday 21:00" in str(reply)
    assert "Nothing was reset." in str(reply)
    assert (await why(either, GROUP)).data["causes"] == []


async def test_a_chat_that_has_been_reset_since_is_no_place_to_ask(either):
    configure(either, session=WEEK)
    topic = Talk(either, TOPIC_KEY, createdActor={"id": "111"}).say(NIGHT, "the plan").reset(NIGHT, "new")
    Talk(either).say(MORNING, "what was the plan?")
    assert (await why(either)).data["causes"] == []
    topic.say(MORNING, "hello", user="222")
    assert (await why(either)).data["causes"] == []


async def test_other_peoples_chats_are_never_mentioned(either):
    configure(either, session=WEEK)
    Talk(either, TOPIC_KEY).say(NIGHT, "the plan", user="222")
    Talk(either, "agent:main:telegram:direct:222").say(NIGHT, "private", user="222")
    Talk(either).say(MORNING, "hi")
    reply = await why(either)
    assert str(reply).startswith("🔎 Nothing that I can see explains it")
    assert str(reply).endswith("/probe")


@pytest.mark.parametrize(("turns", "causes"), [(2, []), (6, ["history-limit"])])
async def test_a_history_limit_counts_once_it_bites(either, turns, causes):
    configure(either, session=WEEK, channels={"telegram": {"historyLimit": 2}})
    Talk(either, GROUP_KEY).say(MORNING, *["hi"] * turns)
    reply = await why(either, GROUP)
    assert reply.data["causes"] == causes
    assert ("channels.telegram.historyLimit" in str(reply)) == bool(causes)


async def test_memory_is_cut_in_the_dm_and_absent_from_the_group(home):
    (home.workspace / "MEMORY.md").write_text("密" * 30_000, encoding="utf-8")
    private, member, public = await why(home), await why(home, role=Role.MEMBER), await why(home, GROUP)
    assert private.data["causes"] == member.data["causes"] == ["memory-cut"]
    assert public.data["causes"] == ["memory-not-loaded"]
    assert ["30,000" in str(reply) for reply in (private, member, public)] == [True, False, False]


async def test_an_expired_conversation_has_not_been_reset_yet(either):
    configure(either, session=IDLE)
    Talk(either).say(NIGHT, "hello")
    reply = await why(either)
    assert (reply.data["causes"], reply.data["findings"]) == ([], ["reset-pending"])
    assert "A reset was due yesterday 22:00" in str(reply)


async def test_a_reset_that_the_release_skipped(home):
    home.release("2026.3.13")
    configure(home, session=IDLE)
    Talk(home).say(NIGHT, "hello").say(MORNING, "still there?")
    reply = await why(home)
    assert reply.data["findings"] == ["reset-skipped"]
    assert "cancels its own due reset" in str(reply)


async def test_a_timeout_that_nobody_enforces(home):
    Talk(home, GROUP_KEY).say(NIGHT, "hello")
    set_timeout(home.context.db, GROUP, 10, "Ann", 0)
    assert (await why(home, GROUP)).data["findings"] == ["timeout-not-enforced"]


async def test_another_chats_archive_is_not_taken_for_this_ones(home):
    home.release("2026.3.13")
    configure(home, session=IDLE)
    start = now_ms() - MINUTE
    for number, delay in enumerate((0, 400, 800)):
        talk = Talk(home, f"agent:main:telegram:group:-{number}").say(start - DAY, "hello", user="")
        talk.reset(start + delay, "idle").say(start + delay + 200, "hi", user="")
    Talk(home, "agent:main:telegram:group:-3").say(start + 1500, "our first words", user="")
    found = [await why(home, Chat("telegram", f"-{number}", True), at=None) for number in range(4)]
    assert [reply.data["causes"] for reply in found] == [["reset-idle"]] * 3 + [[]]


async def test_it_answers_without_its_own_database(home):
    overnight(home, "new")
    home.context.db.path.mkdir(parents=True)
    assert (await why(home)).data["causes"] == ["reset-new"]


async def test_in_chinese(home):
    configure(home, session=IDLE)
    overnight(home, "idle")
    assert str(await why(home, lang="zh")).startswith("🔎 最可能的原因：闲置重置")


async def test_an_unused_conversation_that_left_no_file_lost_nothing(home):
    home.release("2026.7.1")
    configure(home, session=IDLE)
    Talk(home).say(NIGHT, "hello").reset("2027-01-01T23:00", "idle").reset(MORNING, "idle").say(MORNING, "hi")
    assert "started afresh yesterday 23:00" in str(await why(home))
