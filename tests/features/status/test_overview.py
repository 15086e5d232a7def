"""/session all, and doctor's view of the same."""

import pytest

from botcmds.base.chat import Role
from botcmds.base.durations import HOUR, MINUTE
from botcmds.cli.chat_checks import chat_checks
from botcmds.features.status import survey
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.stores.labels import title_of
from tests.support.home import GROUP, GROUP_KEY, MAIN_KEY, ms
from tests.support.talk import Talk, configure, install_bridge

NOW = ms("2027-01-05T11:00")
WEEK, TWO_HOURS = ({"mode": "idle", "idleMinutes": minutes} for minutes in (10080, 120))
PERSONAL = {"reset": WEEK, "resetByType": {"group": TWO_HOURS}}


@pytest.fixture(autouse=True)
def at_eleven(home):
    home.clock = lambda: NOW


def group_key(number):
    return f"agent:main:telegram:group:-{number}"


async def test_chats_by_name_worst_first_with_pins_here_and_in_doctor(either):
    configure(either, session=PERSONAL | {"dmScope": "per-channel-peer"})
    await install_bridge(either)
    label = {"origin": {"provider": "telegram", "from": "telegram:222", "label": "Bo (@bo) id:222"}}
    Talk(either, "agent:main:telegram:direct:222", **label).say(NOW - MINUTE, "hello")
    Talk(either, GROUP_KEY, subject="Family").say(NOW - HOUR, "hello")
    Talk(either, group_key(7), subject="Old news").say(NOW - 3 * HOUR, "hello")
    Talk(either, group_key(8), subject="Work").say(NOW - MINUTE, "a", "b").compact(NOW - MINUTE, "", keep=2)
    Talk(either, "agent:main:cron:nightly").say(NOW, "tidy up")
    await either.say("/remember tea", GROUP)
    reply = await either.say("/session all")
    assert [chat["name"] for chat in reply.data["chats"]] == [
        "Work (Telegram group)",
        "Family (Telegram group)",
        "Bo (@bo) (Telegram DM)",
        "Old news (Telegram group)",
    ]
    assert "Family (Telegram group)\n⏳ Resets in 1 h · pins: 1" in str(reply)
    assert "⚠️ The summary that replaced older messages is empty." in str(reply)
    assert "222" not in str(reply) and not reply.buttons and reply.data["findings"] == []
    checks = await chat_checks(either.context, await either.context.openclaw.view())
    assert [str(check.text).split(":")[0] for check in checks if check.fix] == ["Work (Telegram group)"]
    assert any("Family (Telegram group): ⏳ Resets in 1 h" in str(check.text) for check in checks)


async def test_it_is_for_the_owners_dm_alone(home):
    Talk(home, group_key(8), subject="Secret plans").say(NOW, "hello")
    for reply in (await home.say("/session all", GROUP), await home.say("/session all", role=Role.ADMIN)):
        assert reply.is_refusal and "Secret" not in str(reply)


async def test_the_buttons_reach_every_chat_once_and_no_page_examines_them_all(either, monkeypatch):
    examined, examine = [], survey._examine

    def counted(context, view, key, now):
        examined.append(key)
        return examine(context, view, key, now)

    monkeypatch.setattr(survey, "_examine", counted)
    monkeypatch.setattr(survey, "BATCH", 16)
    monkeypatch.setattr("botcmds.features.status.overview._PAGES_A_BATCH", 2)
    chats = {group_key(n): {"sessionId": f"s{n}", "updatedAt": NOW - n * MINUTE} for n in range(1, 36)}
    either.store(chats | {f"agent:main:cron:{n}": {"updatedAt": NOW} for n in range(100)})
    seen, command = [], "/session all"
    while command:
        examined.clear()
        reply = await either.say(command)
        assert len(examined) <= 16
        seen += [chat["session_key"] for chat in reply.data["chats"]]
        command = next((each.command for each in reply.buttons if str(each.label) == "Next page"), None)
    assert sorted(seen) == sorted(chats)
    assert [button.command for button in reply.buttons] == ["/session all 4"]
    assert "There is no page 6" in str(await either.say("/session all 6"))
    assert "is not a page number" in str(await either.say("/session all 0"))


@pytest.mark.parametrize(
    ("session", "findings", "said"),
    [
        ({}, ["never-resets"], "/session policy preset personal"),
        ({"reset": WEEK}, ["group-like-dm"], "/session policy set group idle 2h"),
        ({"reset": {"mode": "daily"}}, [], "Words that reset a chat at once: /new, /reset"),
        (PERSONAL | {"resetTriggers": ["重来"]}, [], "Words that reset a chat at once: 重来"),
        (
            PERSONAL | {"resetByChannel": {"discord": {"mode": "none"}}},
            ["never-resets"],
            "Discord has its own rule for all its chats: no automatic reset",
        ),
    ],
)
async def test_the_rules_and_what_the_presets_avoid(home, session, findings, said):
    configure(home, session=session, channels={"telegram": {}, "discord": {}})
    reply = await home.say("/session all")
    assert reply.data["findings"] == findings and said in str(reply)
    assert len(reply.buttons) == len(findings)
    for button in reply.buttons:
        await home.say((await home.say(button.command)).data["confirm"])
        assert findings[0] not in (await home.say("/session all")).data["findings"]


async def test_a_chat_without_a_title_is_named_by_who_wrote(home):
    talk = Talk(home, "agent:main:feishu:group:oc_1234abcd", subject="oc_1234abcd").say(NOW - HOUR, "hello")
    Talk(home, MAIN_KEY).say(NOW - 2 * HOUR, "hello")
    assert "Unnamed Feishu group (…abcd)" in str(await home.say("/session all"))
    message = {"role": "user", "content": "你好", "__openclaw": {"senderName": "小明"}}
    talk.append(NOW, {"type": "message", "message": message})
    names = {chat["name"] for chat in (await home.say("/session all")).data["chats"]}
    assert names == {"Feishu group with 小明", "The main conversation"}


@pytest.mark.parametrize(
    ("raw", "title"),
    [
        ({"delivery": {"origin": {"label": "Team id:-100 topic:42"}}, "topicName": "Plans"}, "Team / Plans"),
        ({"origin": {"label": "ann user id:555"}}, "ann"),
        ({"groupChannel": "#general", "subject": "Guild"}, "#general"),
        ({"origin": {"label": "group:-100"}}, ""),
        ({"origin": {"label": "feishu:ou_abc"}, "subject": 7}, ""),
        ({"origin": {"label": "id:111"}}, ""),
    ],
)
def test_titles_leave_out_ids(raw, title):
    assert title_of(Entry(1, raw=raw)) == title
