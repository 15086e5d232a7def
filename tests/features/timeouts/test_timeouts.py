"""A group's own timeout: its commands, and the watcher that enforces it."""

import asyncio
import contextlib
import subprocess
import sys
from dataclasses import replace

import pytest

from botcmds.base.chat import Chat, Role, Sender
from botcmds.base.durations import DAY, HOUR, MINUTE
from botcmds.base.times import now_ms
from botcmds.features.timeouts import jobs as timeout_watcher
from botcmds.sessions import feed as activity
from botcmds.sessions.timeouts import set_timeout
from tests.support.discord import DiscordServer
from tests.support.discord_world import CHANNEL, THREAD
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, NEW, OLD, TOPIC, TOPIC_KEY, until
from tests.support.resetting import ResettingGateway

OTHER_KEY = "agent:main:telegram:group:-100999"
IDLE_2H = {"reset": {"mode": "idle", "idleMinutes": 120}}


class Rig:
    """The watcher beside a loopback gateway, on a clock that the test moves."""

    def __init__(self, home):
        self.home, self.now = home, now_ms()
        self.gateway = ResettingGateway(home, lambda: self.now)
        self._task, self._markers = None, 0

    def start(self):
        self.home.app.context.scheduler.is_running = True
        self._task = asyncio.create_task(
            timeout_watcher.enforce_timeouts(self.home.context, activity.ChangeFeed().subscribe())
        )

    async def stop(self):
        if self._task:
            self._task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self._task
        await self.home.restart()

    def talk(self, *keys, **fields):
        for key in keys:
            self.home.talked(key, last=self.now, **fields)

    async def say(self, text, chat=GROUP, **options):
        return await self.home.say(text, chat, role=Role.ADMIN, at=self.now, **options)

    async def after(self, span):
        """Move the clock, and give the resets so far. Two overdue markers in turn show that it caught up."""
        self.now += span
        for _ in range(2):
            self._markers += 1
            key = f"agent:main:marker:group:{self._markers}"
            set_timeout(self.home.context.db, Chat("marker", str(self._markers), True), 1, "", 0)
            self.home.talked(key, last=self.now - HOUR)
            await self.gateway.resets.wait_for(lambda reset, key=key: reset[0] == key, timeout=30)
        return sorted(key for key in self.gateway.keys if ":marker:" not in key)


@pytest.fixture
async def rig(home, monkeypatch):
    rig = Rig(home)
    home.clock = lambda: rig.now
    monkeypatch.setattr(timeout_watcher, "TICK", 5)
    monkeypatch.setattr(timeout_watcher, "RETRY", 20)
    monkeypatch.setattr(activity, "_LONGEST_PAUSE_SECONDS", 0)
    async with rig.gateway:
        yield rig
        await rig.stop()


@pytest.mark.parametrize(
    ("typed", "minutes"), [("30m", 30), ("1h30m", 90), ("30分钟", 30), ("1小时", 60), ("１ｍ", 1)]
)
async def test_status_and_policy_show_it_with_who_set_it(rig, home, typed, minutes):
    home.configure(session=IDLE_2H)
    rig.talk(GROUP_KEY)
    rig.start()
    assert (await rig.say(f"/session policy idle {typed}", user=Sender("7", "Ann"))).ok
    status = await rig.say("/session status")
    assert (status.data["idle_minutes"], status.data["reset_by"]) == (minutes, "idle")
    assert "set by Ann, today" in str(status)
    assert "✅ This chat: after" in str(await rig.say("/session policy"))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("2h", "only be shorter"),
        ("30", "minutes, hours or days"),
        ("30s", "whole minutes"),
        ("0m", "whole minutes"),
    ],
)
async def test_a_refusal_gives_the_range(rig, home, typed, cause):
    home.configure(session=IDLE_2H)
    reply = await rig.say(f"/session policy idle {typed}")
    assert not reply.ok
    assert cause in str(reply)
    assert "from 1 min to 1 h 59 min" in str(reply)


async def test_buttons_offer_only_what_is_allowed(rig, home):
    home.configure(session=IDLE_2H)
    buttons = (await rig.say("/session policy idle")).buttons
    assert [button.command.split()[-1] for button in buttons] == ["10m", "30m", "default"]


async def test_a_member_a_dm_and_a_shared_conversation_are_refused(rig, home):
    assert not (await home.say("/session policy idle 5m", GROUP, role=Role.MEMBER)).ok
    assert not (await rig.say("/session policy idle 5m", DM)).ok
    assert "wipe" in str(await rig.say("/session policy idle 5m", session_key=MAIN_KEY))
    home.configure(session={"groupScope": "main"})
    assert "wipe" in str(await rig.say("/session policy idle 5m"))
    assert home.context.db.rows("select * from timeouts") == []


async def test_status_says_why_it_is_not_enforced(rig, home):
    rig.talk(GROUP_KEY)
    assert "is not running" in str(await rig.say("/session policy idle 5m"))
    home.app.context.scheduler.is_running = True
    rig.gateway.is_up = False
    status = await rig.say("/session status")
    assert "unreachable" in str(status)
    assert status.data["resets_at"] is None
    rig.gateway.is_up, rig.gateway.accepts_credentials = True, False
    assert "credentials" in str(await rig.say("/session status"))


@pytest.mark.parametrize("release", [NEW, OLD])
async def test_one_reset_for_each_silence_and_only_in_that_group(rig, home, release):
    home.release(release)
    rig.talk(GROUP_KEY, OTHER_KEY, MAIN_KEY)
    rig.start()
    await rig.say("/session policy idle 1m")
    assert await rig.after(MINUTE - 1) == []
    assert await rig.after(1) == [GROUP_KEY]
    assert await rig.after(DAY) == [GROUP_KEY]
    rig.talk(GROUP_KEY)
    assert await rig.after(MINUTE) == [GROUP_KEY] * 2
    causes = [e["command"] for e in home.events() if e["kind"] == "reset" and e["chat"] == GROUP.id]
    assert causes == ["timeout"] * 2


async def test_a_newer_message_postpones_it_and_default_ends_it(rig):
    rig.talk(GROUP_KEY)
    rig.start()
    await rig.say("/session policy idle 10m")
    await rig.after(9 * MINUTE)
    rig.talk(GROUP_KEY)
    assert await rig.after(9 * MINUTE) == []
    await rig.say("/session policy default")
    assert await rig.after(DAY) == []


async def test_a_chat_that_was_already_quiet_gets_the_full_time(rig):
    rig.talk(GROUP_KEY)
    rig.now += HOUR
    rig.start()
    await rig.say("/session policy idle 10m")
    assert await rig.after(9 * MINUTE) == []
    assert await rig.after(MINUTE) == [GROUP_KEY]


async def test_a_clock_set_back_resets_nothing_early(rig):
    rig.talk(GROUP_KEY)
    rig.start()
    await rig.say("/session policy idle 10m")
    assert await rig.after(-HOUR) == []
    assert await rig.after(HOUR + 10 * MINUTE) == [GROUP_KEY]


async def test_it_covers_threads_agents_and_senders_but_a_thread_may_have_its_own(rig):
    covered = [GROUP_KEY, f"{GROUP_KEY}:topic:7", f"{GROUP_KEY}:sender:5", GROUP_KEY.replace("main", "work")]
    rig.talk(TOPIC_KEY, f"{GROUP_KEY}4", *covered)
    rig.start()
    await rig.say("/session policy idle 5m")
    await rig.say("/session policy idle 1h", TOPIC)
    assert await rig.after(5 * MINUTE) == sorted(covered)
    assert "follows the group's" in str(await rig.say("/session policy default", TOPIC))
    assert await rig.after(0) == sorted([*covered, TOPIC_KEY])


@pytest.mark.parametrize("keyed_by", ["omt_a", "om_b"])
async def test_a_feishu_topic_under_either_of_its_ids(rig, home, keyed_by):
    home.configure(channels={"feishu": {"groupSessionScope": "group_topic_sender"}})
    topic = Chat("feishu", "oc_X", True, "omt_A", thread_alias="om_B")
    keys = [f"agent:main:feishu:group:oc_x:topic:{keyed_by}:sender:ou_{who}" for who in "12"]
    rig.talk(*keys, "agent:main:feishu:group:oc_x:topic:omt_other:sender:ou_1")
    rig.start()
    await rig.say("/session policy idle 5m", topic)
    assert await rig.after(5 * MINUTE) == keys
    await rig.say("/session policy default", replace(topic, thread="om_B", thread_alias=None))
    rig.talk(*keys)
    assert await rig.after(HOUR) == keys


async def test_a_discord_threads_own_timeout_needs_no_look_up(rig):
    rig.talk("agent:main:discord:channel:22", "agent:main:discord:channel:11")
    rig.start()
    await rig.say("/session policy idle 5m", Chat("discord", "11", True, "22"))
    assert await rig.after(5 * MINUTE) == ["agent:main:discord:channel:22"]


async def test_never_during_a_run_and_the_silence_starts_when_it_ends(rig, home):
    rig.talk(GROUP_KEY, status="running")
    asked = rig.now
    rig.start()
    await rig.say("/session policy idle 1m")
    assert await rig.after(HOUR) == []
    home.talked(GROUP_KEY, last=asked, status="done", endedAt=rig.now)
    assert await rig.after(MINUTE - 1) == []
    assert await rig.after(1) == [GROUP_KEY]


async def test_a_run_that_died_with_the_gateway_does_not_hold_it_off_for_good(rig):
    rig.talk(GROUP_KEY, status="running")
    rig.gateway.has_active_runs = False
    rig.start()
    await rig.say("/session policy idle 1m")
    assert await rig.after(5 * MINUTE) == []
    assert await rig.after(HOUR) == [GROUP_KEY]


async def test_never_while_an_older_release_holds_the_transcripts_lock(rig, home):
    home.release(OLD)
    store = home.talked(TOPIC_KEY, last=rig.now, sessionFile=r"C:\claw\s1-topic-42.jsonl")
    lock = store.with_name("s1-topic-42.jsonl.lock")
    lock.touch()
    rig.start()
    await rig.say("/session policy idle 1m")
    assert await rig.after(HOUR) == []
    lock.unlink()
    assert await rig.after(MINUTE) == [TOPIC_KEY]


async def test_it_waits_for_the_gateway_and_then_looks_again(rig):
    rig.talk(GROUP_KEY, TOPIC_KEY)
    await rig.say("/session policy idle 1m")
    rig.gateway.is_up = False
    rig.now += HOUR
    rig.start()
    await rig.gateway.knocks.wait_for(since=2)
    rig.talk(TOPIC_KEY)
    rig.gateway.is_up = True
    assert await rig.after(0) == [GROUP_KEY]


async def test_a_refused_reset_is_tried_again_and_holds_up_no_other(rig):
    rig.talk(GROUP_KEY, TOPIC_KEY)
    rig.gateway.refused_keys = {GROUP_KEY}
    rig.start()
    await rig.say("/session policy idle 1m")
    assert await rig.after(MINUTE) == [TOPIC_KEY]
    rig.gateway.refused_keys = set()
    assert await rig.after(MINUTE) == [GROUP_KEY, TOPIC_KEY]


async def test_a_broken_config_does_not_stop_it(rig, home):
    rig.talk(GROUP_KEY)
    rig.start()
    await rig.say("/session policy idle 1m")
    await rig.after(0)
    home.config_path.write_text("{", encoding="utf-8")
    assert await rig.after(MINUTE) == [GROUP_KEY]


async def test_it_catches_up_after_a_restart_and_a_kill_brings_no_second_reset(rig, home):
    rig.now -= HOUR
    rig.talk(GROUP_KEY)
    await rig.say("/session policy idle 1m")
    rig.now += HOUR
    rig.gateway.answers.clear()
    command = [sys.executable, "-m", "botcmds", "run"]
    with subprocess.Popen(command, env=home.process_env(), stderr=subprocess.DEVNULL) as process:
        try:
            await until(lambda: rig.gateway.resets)
        finally:
            process.kill()
    rig.gateway.answers.set()
    rig.start()
    assert await rig.after(HOUR) == [GROUP_KEY]


async def test_a_discord_channels_timeout_covers_its_threads(rig, home):
    async with DiscordServer() as discord:
        home.env["DISCORD_API_URL"] = discord.api_root
        home.configure(channels={"discord": {"token": discord.add_bot().token}})
        keys = sorted(f"agent:main:discord:channel:{place}" for place in (CHANNEL, THREAD))
        rig.talk(*keys, "agent:main:discord:channel:404")
        await rig.say("/session policy idle 5m", Chat("discord", CHANNEL, True))
        rig.now += 5 * MINUTE
        rig.start()
        await until(lambda: len(rig.gateway.resets) == 2)
        assert await rig.after(HOUR) == keys
        await rig.stop()


@pytest.mark.parametrize("word", ["off", "关闭"])
async def test_idle_off_removes_the_timeout(home, word):
    await home.say("/session policy idle 30m", GROUP)
    assert "no longer has a timeout" in str(await home.say(f"/session policy idle {word}", GROUP, lang="en"))
    assert home.events()[-1]["command"] == "session policy default"
