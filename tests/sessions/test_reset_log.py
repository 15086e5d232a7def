from itertools import permutations

import pytest

from botcmds.base.chat import Sender
from botcmds.base.durations import DAY, HOUR, SECOND
from botcmds.base.times import now_ms
from botcmds.sessions.feed import ChangeFeed
from botcmds.sessions.reset_log import record_timeout
from botcmds.sessions.reset_watcher import ResetWatcher
from botcmds.sessions.timeouts import Timeout
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, TOPIC
from tests.support.talk import Talk, configure


def logged(home):
    return [(event["command"], event["outcome"]) for event in home.events() if event["kind"] == "reset"]


@pytest.mark.parametrize("order", list(permutations(["bridge", "store", "watcher"])), ids="-".join)
async def test_three_witnesses_of_a_timeout_make_one_record(either, order):
    talk = Talk(either, GROUP_KEY).say(now_ms() - HOUR, "hello")
    before, ended = (
        (await either.app.context.openclaw.view()).store("main").get(GROUP_KEY),
        {"sessionId": talk.session_id},
    )
    talk.reset(now_ms(), "reset")
    for witness in order:
        if witness == "bridge":
            await either.app.session_ended(GROUP_KEY, "reset", now_ms(), ended.get("sessionId", ""))
        elif witness == "watcher":
            record_timeout(either.app.context, GROUP_KEY, GROUP, before, Timeout(30, "Ann", 0, ""))
        else:
            await either.say("/session status", GROUP)
    assert logged(either) == [("timeout", "seen")]
    assert "after 30 min idle, from a timeout set by Ann" in str(await either.say("/session why", GROUP))


async def test_two_resets_within_seconds_stay_two(either):
    talk, start = Talk(either), now_ms() - 10 * SECOND
    for at in (start, start + 3 * SECOND):
        ended = {"sessionId": talk.say(at, "hello").session_id}
        talk.reset(at + SECOND, "new")
        await either.app.session_ended(MAIN_KEY, "new", at + SECOND + 20, ended.get("sessionId", ""))
    await either.say("/session why")
    talk.say(now_ms(), "again")
    await either.say("/session why")
    assert logged(either) == [("new", "seen")] * 2


@pytest.mark.parametrize(
    ("key", "reason"),
    [(MAIN_KEY, "shutdown"), (MAIN_KEY, "compaction"), (f"{GROUP_KEY}botcmds-probe-1", "deleted")],
)
async def test_what_is_no_reset_is_not_recorded(home, key, reason):
    await home.say("/session status")
    await home.app.session_ended(key, reason, now_ms(), "")
    assert logged(home) == []


async def test_the_watcher_infers_the_cause_from_the_clocks_it_saw(home):
    home.release("2026.3.13")
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 30}})
    home.store({GROUP_KEY: {"sessionId": "a", "updatedAt": now_ms() - HOUR}})
    watcher = ResetWatcher(home.context, ChangeFeed().subscribe(), [])
    await watcher.step()
    home.store({GROUP_KEY: {"sessionId": "b", "updatedAt": now_ms()}})
    while not logged(home):
        await watcher.step()
    assert logged(home) == [("idle", "inferred")]
    assert "reset: idle  idle 30m (session.reset)  inferred" in home.cli("log").stdout


async def test_old_records_are_pruned_and_the_store_still_answers(home):
    long_ago = now_ms() - 100 * DAY
    Talk(home).say(long_ago, "hello").reset(long_ago + HOUR, "new").say(long_ago + HOUR, "hi")
    await ResetWatcher(home.context, ChangeFeed().subscribe(), []).step()
    await home.app.prune()
    assert home.context.db.rows("select * from resets") == logged(home) == []
    assert "Longer ago: a manual reset" in str(await home.say("/session why"))


async def test_the_log_shows_this_chats_changes_and_resets(home):
    assert "No changes or resets" in str(await home.say("/session log", GROUP))
    Talk(home, GROUP_KEY).say(now_ms() - 2 * HOUR, "hello").reset(now_ms() - HOUR, "new")
    await home.say("/session policy idle 30m", GROUP, user=Sender("111", "Ann"))
    await home.say("/session notify off", DM)
    change = "/session policy idle 30m by Ann"
    for chat, expected in ((GROUP, [change, "a manual reset (/new)"]), (TOPIC, [change])):
        lines = str(await home.say("/session log", chat)).splitlines()[1:]
        assert [line.partition(" · ")[2] for line in lines] == expected
