"""The owner's edits, from the typed command to the bytes of the config."""

import json
import os
import stat

import pytest

from tests.support.editing import confirmed, in_effect
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, NEW, OLD, TOPIC_KEY, ms, view_of

NOON = "2027-01-05T12:00"
HAND_WRITTEN = """\
// 我的配置 https://example.com
{
  gateway: { auth: { token: 'sk-secret' } }, /* keep */
  session: {
    reset: {
      mode: 'idle', // 不要每天重置
      idleMinutes: 60,
    },
  },
}
"""
IDLE = {"mode": "idle", "idleMinutes": 60}


def rule(home, chat_type, channel="telegram"):
    validated = view_of(home.context).validated()
    assert validated.findings == []
    return in_effect(validated.traits, validated.session, channel, chat_type)


def write(home, files):
    for name, content in files.items():
        (home.state / name).write_text(json.dumps(content), encoding="utf-8")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("gbk"),
        lambda text: text.replace("  ", "\t").rstrip().encode(),
    ],
    ids=["plain", "bom-crlf", "gbk", "tabs"],
)
async def test_only_the_value_changes_and_undo_gives_the_bytes_back(home, save):
    home.config_path.write_bytes(save(HAND_WRITTEN))
    home.config_path.chmod(0o640)
    preview = await confirmed(home.say, "/session policy set all idle 7d")
    assert "DM, group, thread: after 1 h idle → after 7 d idle" in str(preview)
    assert home.config_path.read_bytes() == save(HAND_WRITTEN.replace("60", "10080"))
    assert os.name == "nt" or stat.S_IMODE(home.config_path.stat().st_mode) == 0o640
    assert [path.read_bytes() for path in home.root.glob("botcmds/backups/*")] == [save(HAND_WRITTEN)]
    assert (await home.say("/session policy undo")).ok
    assert home.config_path.read_bytes() == save(HAND_WRITTEN)
    assert [event["detail"] for event in home.events() if event["kind"] == "change"] == [
        "all idle 7d",
        "set all idle 7d",
    ]


@pytest.mark.parametrize(
    ("typed", "chat_type", "expected"),
    [
        ("DM  Idle 1h30m", "direct", (None, 90)),
        ("群组 闲置30分钟", "group", (None, 30)),
        ("ｔｈｒｅａｄ　daily 04:00", "thread", (4, None)),
        ("tg daily 0", "group", (0, None)),
        ("all daily at 9pm", "direct", (21, None)),
        ("group never", "group", (None, None)),
        ("group idle 99999d", "group", (None, None)),
    ],
)
@pytest.mark.parametrize("release", [NEW, OLD, "2026.2.1"])
async def test_as_people_type_it(home, release, typed, chat_type, expected):
    home.release(release)
    home.configure(session={"reset": IDLE})
    await confirmed(home.say, f"/session policy set {typed}")
    assert rule(home, chat_type) == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("set telegarm never", "Did you mean telegram"),
        ("set dm", "Write the rule"),
        ("set dm never 5", "Write the rule"),
        ("set dm idle 7", "minutes, hours or days"),
        ("set dm daily 24", "not a time of day"),
        ("set dm daily 4:30", "only on the hour"),
        ("preset cosy", "personal|heavy|support"),
        ("queue steer 500", "with its unit"),
        ("queue steer 2h", "60s"),
        ("undo", "no config edit"),
    ],
)
async def test_a_refusal_names_the_cause(home, typed, cause):
    reply = await home.say(f"/session policy {typed}")
    assert not reply.ok
    assert cause in str(reply)


async def test_the_preview_says_what_else_has_to_change(home):
    home.configure(session={"reset": IDLE, "resetByChannel": {"telegram": {"mode": "none"}}})
    preview = str(await confirmed(home.say, "/session policy set thread daily 4"))
    assert "DM, group on Telegram: no automatic reset → after 1 h idle" in preview
    assert "session.resetByChannel.telegram goes" in preview
    assert "global idle limit" in preview
    assert (rule(home, "thread"), rule(home, "group", "feishu")) == ((4, None), (None, 60))
    assert "already" in str(await home.say("/session policy set thread daily 4"))


@pytest.mark.parametrize(
    "session",
    [
        {"resetByType": {"dm": IDLE}, "idleMinutes": 5},
        {"resetByType": {"group": {"mode": "never", "idleMinutes": "120", "timezone": "UTC"}}},
        {"resetByType": {"group": {"mode": "${UNSET}"}}},
        {"resetByType": None},
    ],
)
async def test_an_edit_mends_what_the_release_rejects(home, session):
    home.configure(session=session)
    await confirmed(home.say, "/session policy set group idle 2h")
    assert rule(home, "group") == (None, 120)
    assert "messages" not in json.loads(home.config_path.read_bytes())
    assert "would reject it" in str(await home.say("/session policy undo"))
    assert view_of(home.context).validated().findings == []


async def test_nothing_is_written_while_a_fault_would_remain(home):
    home.configure(session={"resetByType": {"thread": {"idleMinutes": 0}}})
    reply = await home.say("/session policy set group idle 2h")
    assert reply.data == {"findings": ["invalid-value"]}
    assert "session.resetByType.thread.idleMinutes" in str(reply)


async def test_variables_stay_variables(home):
    reset = {"mode": "${MODE}", "idleMinutes": 5}
    home.configure(env={"vars": {"MODE": "idle"}}, session={"reset": reset})
    await confirmed(home.say, "/session policy set all idle 1h")
    assert json.loads(home.config_path.read_bytes())["session"]["reset"] == reset | {"idleMinutes": 60}
    await confirmed(home.say, "/session policy set all daily 4")
    assert rule(home, "group") == (4, None)


async def test_an_unknown_release_is_refused_only_where_the_spelling_depends_on_it(home):
    del home.env["BOTCMDS_OPENCLAW_VERSION"]
    for command in ("set dm idle 7d", "set group never", "queue collect 1s"):
        assert (await home.say(f"/session policy {command}")).data == {"findings": ["release-unknown"]}
    assert "group: unknown → after 2 h" in str(await confirmed(home.say, "/session policy set group idle 2h"))


def include(*names):
    return {"$include": names[0] if len(names) == 1 else list(names)}


GROUP_IDLE = {"resetByType": {"group": IDLE}}
INCLUDES = {
    "section": ({"session": include("a")}, {"a": GROUP_IDLE}, {"a"}),
    "empty section": ({"session": include("a")}, {"a": {}}, {"a"}),
    "root": (include("a"), {"a": {"session": GROUP_IDLE}}, {"a"}),
    "root of other things": (include("a"), {"a": {"tools": {}}}, {"openclaw.json"}),
    "list": ({"session": include("a", "b")}, {"a": GROUP_IDLE, "b": GROUP_IDLE}, {"a", "b"}),
    "sibling": ({"session": include("a") | GROUP_IDLE}, {"a": GROUP_IDLE}, {"a", "openclaw.json"}),
    "nested": ({"session": include("a")}, {"a": {"resetByType": {"group": include("b")}}, "b": IDLE}, {"b"}),
    "one file twice": (
        {"session": {"resetByType": {"group": include("a"), "thread": include("a")}}},
        {"a": IDLE},
        {"openclaw.json"},
    ),
    "one value": (
        {"session": {"resetByType": {"group": {"mode": include("a")}}}},
        {"a": "idle"},
        {"openclaw.json"},
    ),
    "a shadowing channel": (
        {"session": {"resetByChannel": {"telegram": include("a")}}},
        {"a": IDLE},
        {"openclaw.json"},
    ),
}


@pytest.mark.parametrize(("main", "others", "edited"), INCLUDES.values(), ids=INCLUDES)
async def test_an_included_file_is_edited_where_it_is(home, main, others, edited):
    write(home, {"openclaw.json": main, **others})
    before = {name: (home.state / name).read_bytes() for name in ("openclaw.json", *others)}
    thread = rule(home, "thread", "feishu")
    await confirmed(home.say, "/session policy set group daily 5")
    assert (rule(home, "group"), rule(home, "thread", "feishu")) == ((5, None), thread)
    assert {name for name in before if (home.state / name).read_bytes() != before[name]} == edited
    await home.say("/session policy undo")
    assert {name: (home.state / name).read_bytes() for name in before} == before


async def test_a_confirmation_is_void_only_if_what_it_showed_has_changed(home):
    home.configure(session={"reset": IDLE})
    first, second = [(await home.say("/session policy set group idle 2h")).data["confirm"] for _ in "12"]
    home.configure(session={"reset": IDLE | {"idleMinutes": 5}})
    assert "has changed since" in str(await home.say(first))
    home.configure(session={"reset": IDLE}, tools={"profile": "coding"})
    assert (await home.say(second)).ok
    assert json.loads(home.config_path.read_bytes())["tools"] == {"profile": "coding"}
    assert not (await home.say(second)).ok


@pytest.mark.parametrize("release", [NEW, OLD])
async def test_conversations_that_would_expire_are_named_only_to_the_owner_alone(home, release):
    home.release(release)
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": 1440}})
    other = "agent:work:telegram:group:-100999"
    for key in (GROUP_KEY, other, TOPIC_KEY, MAIN_KEY, "agent:main:cron:job"):
        home.talked(key, last="2027-01-05T09:00")
    home.talked(f"{GROUP_KEY}1", last="2027-01-05T10:00")
    home.talked(f"{GROUP_KEY}2", last="2027-01-01T09:00")
    in_group, in_dm = [
        str(await home.say("/session policy set group idle 2h", chat, at=NOON)) for chat in (GROUP, DM)
    ]
    assert "at once: 2\n• group: 2\nThis one is among them." in in_group
    assert "-100999" not in in_group
    assert other in in_dm
    assert "among them" not in in_dm


@pytest.mark.parametrize(("release", "count"), [(NEW, 2), (OLD, 2), ("2026.3.13", 1)])
async def test_a_daily_rule_ends_conversations_that_started_before_its_hour(home, release, count):
    home.release(release)
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": 9999}})
    home.talked(MAIN_KEY, last="2027-01-05T11:00", started=ms("2027-01-05T04:00") - 1)
    home.talked(GROUP_KEY, last="2027-01-05T11:00", started="2027-01-05T04:00")
    home.talked(TOPIC_KEY, last="2027-01-05T03:00")
    assert f"at once: {count}\n" in str(await home.say("/session policy preset support", at=NOON))


async def test_a_shared_dm_counts_under_the_channel_that_it_last_used(home):
    home.talked("agent:main:direct:ann", last="2027-01-05T09:00", lastChannel="feishu", lastTo="ou_1")
    assert "DM on Feishu: 1" in str(await home.say("/session policy set feishu idle 1h", at=NOON))
    assert "at once" not in str(await home.say("/session policy set discord idle 1h", at=NOON))


@pytest.mark.parametrize(
    ("release", "wait"),
    [(NEW, {"debounceMsByChannel": {"feishu": 750, "telegram": 750}}), (OLD, {"debounceMs": 750})],
)
async def test_the_queue_in_the_releases_spelling(home, release, wait):
    home.release(release)
    home.configure(channels={"feishu": {}}, messages={"queue": {"byChannel": {"telegram": "collect"}}})
    home.talked(last=NOON, queueMode="collect")
    preview = str(await confirmed(home.say, "/session policy queue followup 750ms"))
    assert "on Telegram: is answered afterwards, with any others (collect, waiting 500 ms) →" in preview
    assert "→ waits for its own turn (followup, waiting 750 ms)" in preview
    assert "/queue reset" in preview
    queue = json.loads(home.config_path.read_bytes())["messages"]["queue"]
    assert queue == {"byChannel": {}, "mode": "followup", **wait}


async def test_a_discord_thread_counts_as_a_thread(home):
    home.talked("agent:main:discord:channel:1", last="2027-01-05T09:00")
    home.talked("agent:main:discord:channel:2", last="2027-01-05T09:00", origin={"threadId": "2"})
    assert "at once: 1\n• thread: 1" in str(await home.say("/session policy set thread idle 1h", at=NOON))


@pytest.mark.parametrize(
    ("release", "reload", "needs_restart"),
    [(NEW, "hybrid", False), (NEW, "off", True), (OLD, "hybrid", True)],
)
async def test_the_reply_says_when_a_restart_is_needed(home, release, reload, needs_restart):
    home.release(release)
    home.configure(gateway={"reload": {"mode": reload}})
    done = await home.say((await home.say("/session policy preset heavy")).data["confirm"])
    assert ("Restart the gateway" in str(done)) == needs_restart
