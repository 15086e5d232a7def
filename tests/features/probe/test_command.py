"""What /probe decides before it spends anything. tests/gateway has the runs themselves."""

import pytest

from botcmds.base.chat import Chat, Role
from botcmds.base.reply import Problem
from botcmds.features.probe import commands as probe
from botcmds.features.probe import launch
from botcmds.features.probe import store as ledger
from botcmds.features.probe.guard import require_own_runtime
from botcmds.openclaw.policy.history_limit import history_limit
from botcmds.openclaw.releases import traits_for
from tests.features.probe.obedient import finish, write_workspace
from tests.features.probe.runs import off, run
from tests.support.home import GROUP, GROUP_KEY, OLD, ms
from tests.support.talk import Talk


@pytest.fixture
def guarded(monkeypatch):
    async def is_guarded(context, **needs):
        return True

    monkeypatch.setattr(launch, "is_guarded", is_guarded)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("61", "from 3 to 60"),
        ("2", "from 3 to 60"),
        ("-5", "from 3 to 60"),
        ("3.5", "whole number"),
        ("pad:lots", "from 0 to 20000"),
        ("12 Be very brief", "needs expect:WORD"),
        ("ask:Why? ask:", "write a question"),
        ("ask:/new", "cannot start with /"),
        ("compact:2", "from 6 to 60"),
        ("7 compact:8", "at least 8 turns"),
        ("12 expect:Sam", "write the instructions"),
        ("expect:Sam /new", "cannot start with /"),
        ("stpo", "/probe stop"),
        ("help", "/session help"),
    ],
)
async def test_bad_arguments_name_their_cause(home, typed, cause):
    reply = await home.say(f"/probe {typed}")
    assert not reply.ok and cause in str(reply)


@pytest.mark.parametrize(
    ("typed", "script"),
    [
        ("5 expect:Sam 3 rules: call me Sam\nAlways.", (5, 0, "Sam", "3 rules: call me Sam\nAlways.")),
        ("５ EXPECT：老板 请叫我老板", (5, 0, "老板", "请叫我老板")),
        ('expect:"Dr No" pad:9 Note: call me Dr No', (10, 9, "Dr No", "Note: call me Dr No")),
        ("pad=9 5 expect: Sam Hi", (5, 9, "Sam", "Hi")),
    ],
)
async def test_arguments_as_people_type_them(home, guarded, typed, script):
    reply = await home.say(f"/probe {typed}")
    await finish(await home.say(reply.data["confirm"]) if "confirm" in reply.data else reply)
    [(_, found)] = ledger.latest(home.context.db, Chat("telegram", "111", False))
    assert (found.script.turns, found.script.pad, found.script.word, found.script.opening) == script


@pytest.mark.parametrize("typed", ["expect:a Say a", "ask:What do you know about me?"])
async def test_only_the_owner_brings_an_opening_or_questions(home, typed):
    reply = await home.say(f"/probe {typed}", GROUP, role=Role.ADMIN)
    assert reply.data["findings"] == ["needs-owner"]


async def test_the_first_reply_says_what_is_checked_and_again_repeats_the_owners_words(home, guarded):
    opening = "回复一律用无序列表，不要用表格，称呼我为老周"
    first = await home.say(f"/probe 6 expect:老周 {opening} ask:猫怕什么？问：狗呢？", lang="zh")
    assert "每条回复都会检查：用列表、不用表格、称呼 老周。" in str(first)
    await finish(first)
    await finish(await home.say("/probe again"))
    [(_, latest), (_, earlier)] = ledger.latest(home.context.db, Chat("telegram", "111", False))
    assert latest.script == earlier.script
    assert [latest.script.question(n) for n in (1, 2, 3)] == [
        f"{opening}\n\n猫怕什么？",
        "狗呢？",
        "猫怕什么？",
    ]
    assert not (await home.say("/probe again", GROUP)).ok


async def test_it_leads_with_the_turn_that_a_limit_will_cut_and_offers_that_run(home, guarded):
    home.configure(channels={"telegram": {"historyLimit": 10}})
    reply = await home.say("/probe 13", GROUP)
    assert "no longer sent from turn 17" in str(reply.lines[0])
    assert reply.data["predicted"] == {"cause": "history-limit", "turn": 17}
    assert reply.buttons[-1].command == "/probe 18"


async def test_a_test_that_held_does_not_reassure_a_chat_that_has_lost_its_start(home, guarded):
    Talk(home, GROUP_KEY).say("2027-01-05T08:00", "The key is in the pot").compact("2027-01-05T08:30")
    db, at = home.context.db, ms("2027-01-05T09:00")
    ledger.finish(db, ledger.begin(db, GROUP, "1", at, is_capped=False, estimate=0), run(off("+++++++c")), 0)
    reply = await home.say("/probe last", GROUP, at="2027-01-05T09:00")
    assert (reply.data["verdict"], reply.data["already_lost"]) == ("held", "compaction")
    assert "already lost its start" in str(reply.lines[0]) and "Nothing to change" not in str(reply)


async def test_a_release_that_cannot_be_asked_for_a_summary_is_not_offered_one(home, guarded):
    home.release(OLD)
    assert "pad:20000" in str(await home.say("/probe compact:6"))
    assert len((await home.say("/probe 13")).buttons) == 1


async def test_with_the_gateway_down_nothing_runs(home):
    reply = await home.say("/probe")
    assert (reply.ok, reply.then, reply.data["verdict"], reply.data["arms"]) == (
        False,
        None,
        "inconclusive",
        [],
    )


@pytest.mark.parametrize("typed", ["13", "pad:3000"])
async def test_above_a_modest_budget_it_asks_first(home, guarded, typed):
    reply = await home.say(f"/probe {typed}")
    assert reply.then is None and "confirm" in reply.data and "k tokens" in str(reply)


@pytest.mark.parametrize(
    ("lines", "typed", "turns"), [(1, "", 10), (100, "", 8), (470, "", 6), (100, "10", 10)]
)
async def test_the_default_probe_is_shorter_where_each_turn_is_dearer(home, guarded, lines, typed, turns):
    workspace = (await home.context.openclaw.view()).workspace("main")
    write_workspace(workspace, MEMORY="- A line of little worth, kept for years.\n" * lines)
    reply = await home.say(f"/probe {typed}")
    assert f"Up to {turns} turns" in str(reply)
    await finish(reply)


async def test_one_runs_at_a_time(home, guarded):
    first = await home.say("/probe")
    assert (await home.say("/probe", GROUP)).data["findings"] == ["probe-running"]
    await finish(first)
    assert not (await home.say("/probe stop")).ok
    await finish(await home.say("/probe", GROUP))


async def test_admins_have_a_daily_cap_that_failed_runs_do_not_use_up(home, guarded):
    async def ask(at, chat=GROUP, **who):
        return await home.say("/probe", chat, at=f"2027-01-{at}", **{"role": Role.ADMIN, "user": "7", **who})

    for _ in range(4):
        await finish(await ask("05T09:00"))
    home.context.db.rows("update probes set is_capped = 1 where id > 1")
    assert "The next is possible tomorrow 09:00" in str(await ask("05T20:00"))
    assert not (await ask("05T20:00", user="8")).ok
    assert not (await ask("05T20:00", Chat("telegram", "-9", True))).ok
    await finish(await ask("05T20:00", role=Role.OWNER))
    await finish(await ask("06T09:01"))


def outsider(number):
    """Someone who made a group of their own, and so is its admin."""
    return {"chat": Chat("telegram", f"-{number}", True), "user": str(number), "role": Role.ADMIN}


def charged(home):
    return [row["charged_tokens"] for row in home.context.db.rows("select * from probes order by id")]


async def crash(home, reply):
    """End a probe before it can record its result."""

    async def fail(*arguments):
        raise RuntimeError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probe.Runner, "run", fail)
        assert "botcmds failed" in str(await finish(reply))


async def test_a_huge_probe_is_refused_at_once_to_all_but_the_owner(home):
    reply = await home.say("/probe 60 pad:20000", **outsider(1))
    assert reply.data["findings"] == ["probe-budget"] and "confirm" not in reply.data
    assert "300k tokens a day" in str(reply) and "fewer turns" in str(reply)
    assert (await home.say("/probe 60 pad:20000")).data["findings"] == ["gateway-down"]


async def test_all_but_the_owner_share_one_budget_that_a_crash_does_not_refund(home, guarded):
    home.env["BOTCMDS_PROBE_TOKENS_PER_DAY"] = "260000"
    waiting = await home.say("/probe 13", at="2027-01-05T09:00", **outsider(9))
    for number in range(4):
        await crash(home, await home.say("/probe 12", at=f"2027-01-05T09:0{number}", **outsider(number)))
    await crash(home, await home.say("/probe", at="2027-01-05T09:04"))
    assert charged(home) == [59_000] * 4 + [0]
    for text in ("/probe", waiting.data["confirm"]):
        refused = await home.say(text, at="2027-01-05T09:04", **outsider(9))
        assert (refused.data["findings"], refused.then) == (["probe-budget"], None)
        assert "24k are left" in str(refused) and "tomorrow 09:00" in str(refused)
    await finish(await home.say("/probe", at="2027-01-06T09:00", **outsider(9)))
    assert charged(home)[-1] == 0  # The gateway is down, so nothing was spent.


async def test_a_probe_that_came_and_went_during_the_checks_counts(home, monkeypatch):
    home.env["BOTCMDS_PROBE_TOKENS_PER_DAY"] = "80000"
    rivals = [outsider(2)]

    async def is_guarded(context, **needs):
        if rivals:
            await crash(home, await home.say("/probe", **rivals.pop()))
        return True

    monkeypatch.setattr(launch, "is_guarded", is_guarded)
    assert (await home.say("/probe", **outsider(1))).data["findings"] == ["probe-budget"]
    assert charged(home) == [48_000]
    await finish(await home.say("/probe"))


async def test_reports_stay_in_their_chat(home, guarded):
    await finish(await home.say("/probe"))
    assert "gateway went away" in str(await home.say("/probe last"))
    assert "No probe has finished" in str(await home.say("/probe last", GROUP))
    assert "takes two probes" in str(await home.say("/probe compare"))


async def test_a_personal_limit_that_cannot_be_copied_is_told_and_not_run(home, guarded):
    home.release(OLD)
    limits = {"dms": {"111": {"historyLimit": 3}}}
    home.configure(session={"dmScope": "per-channel-peer"}, channels={"telegram": limits})
    reply = await home.say("/probe")
    assert (
        reply.then is None
        and "dms.111.historyLimit the first message is no longer sent from turn 5" in str(reply)
    )


@pytest.mark.parametrize(
    "resolved",
    [{"modelProvider": "claude-cli"}, {"modelProvider": "openai", "agentRuntime": {"id": "codex"}}],
)
async def test_a_runtime_with_tools_of_its_own_is_refused(home, resolved):
    with pytest.raises(Problem, match="whose tools I cannot remove"):
        require_own_runtime((await home.context.openclaw.view()), "main", resolved)


@pytest.mark.parametrize(
    ("version", "key", "kept"),
    [
        ((2026, 9, 6), "telegram:direct:5", [3, 4, 5, 3, 4]),
        ((2026, 9, 6), "telegram:direct:9:thread:4", [1, 2, 1, 2, 1]),
        ((2026, 9, 6), "telegram:group:-1:topic:4", [3, 2, 3, 2, 3]),
        ((2026, 7, 1), "telegram:direct:5", [3, 3, 3, 3, 3]),
        ((2026, 7, 1), "telegram:work:direct:5", None),
        ((2026, 9, 6), "direct:5", None),
        ((2026, 9, 6), "main", None),
    ],
)
def test_turns_kept_out_of_three_to_seven(version, key, kept):
    channel = {"dmHistoryLimit": 3, "historyLimit": 2, "dms": {"9": {"historyLimit": 1}}}
    limit = history_limit(
        traits_for(version), {"channels": {"telegram": channel}}, f"agent:main:{key}", "default"
    )
    assert (limit and [limit.kept(earlier) for earlier in range(3, 8)]) == kept
