"""What each channel adds to routing."""

import pytest

from botcmds.base.chat import Chat, Sender
from botcmds.base.reply import Problem
from botcmds.openclaw.channels import derive
from botcmds.openclaw.releases import traits_for
from tests.support.home import DM, GROUP, TOPIC

NEW, OLD = traits_for((2026, 9, 6)), traits_for((2026, 3, 13))
WORK_DM = Chat("telegram", "111", False, account="work")
FEISHU_TOPIC = Chat("feishu", "oc_C", True, "om_r")
TWO_AGENTS = {"agents": {"list": [{"id": "a"}, {"id": "b"}]}}


def telegram(**block):
    return {"channels": {"telegram": block}}


def feishu(**block):
    return {"channels": {"feishu": block}}


@pytest.mark.parametrize(
    ("traits", "config", "chat", "key", "chat_type"),
    [
        (NEW, {}, Chat("telegram", "111", False, "7"), "main:main:thread:111:7", "thread"),
        (NEW, {}, TOPIC, "main:telegram:group:-100123:topic:42", "thread"),
        (
            NEW,
            telegram(groups={"*": {"topics": {"42": {"agentId": "Coder"}}}}),
            TOPIC,
            "coder:telegram:group:-100123:topic:42",
            "thread",
        ),
        (
            NEW,
            telegram(botToken="1:a", accounts={"work": {}}),
            WORK_DM,
            "main:telegram:work:direct:111",
            "direct",
        ),
        (NEW, telegram(accounts={"work": {}}), WORK_DM, "main:main", "direct"),
        (OLD, telegram(accounts={"work": {}}), WORK_DM, "main:telegram:work:direct:111", "direct"),
        (NEW, {"session": {"mainKey": "Home"}}, DM, "main:home", "direct"),
        (OLD, {"session": {"mainKey": "Home"}}, DM, "main:main", "direct"),
        (NEW, {"session": {"groupScope": "main"}}, GROUP, "main:main", "group"),
        (
            NEW,
            {"session": {"dmScope": "per-peer", "identityLinks": {"Li": ["telegram:111"]}}},
            DM,
            "main:direct:li",
            "direct",
        ),
        (traits_for((2026, 2, 3)), {"session": {"dmScope": "per-peer"}}, DM, "main:dm:111", "direct"),
        (OLD, TWO_AGENTS, DM, "a:main", "direct"),
        (NEW, {}, Chat("discord", "555", True, "777"), "main:discord:channel:777", "thread"),
        (NEW, {}, FEISHU_TOPIC, "main:feishu:group:oc_c", "group"),
        (NEW, {}, Chat("feishu", "ou_u", False, "om_r"), "main:main", "direct"),
        (
            NEW,
            feishu(groupSessionScope="group_sender"),
            FEISHU_TOPIC,
            "main:feishu:group:oc_c:sender:ou_u",
            "group",
        ),
        (
            NEW,
            feishu(topicSessionMode="enabled"),
            FEISHU_TOPIC,
            "main:feishu:group:oc_c:topic:om_r",
            "thread",
        ),
        (
            NEW,
            feishu(groups={"oc_C": {"groupSessionScope": "group_topic_sender"}}),
            FEISHU_TOPIC,
            "main:feishu:group:oc_c:topic:om_r:sender:ou_u",
            "thread",
        ),
    ],
)
def test_keys_and_types(traits, config, chat, key, chat_type):
    derived = derive(traits, config, chat, Sender("ou_u"))
    assert (derived.keys[0], derived.type) == (f"agent:{key}", chat_type)


def test_a_binding_of_the_default_agent_chooses_the_default_telegram_account():
    config = telegram(accounts={"home": {}, "work": {}})
    match = {"channel": "telegram", "accountId": "work", "peer": {"kind": "group", "id": "-1"}}
    assert derive(NEW, config, WORK_DM, Sender("111")).keys == ("agent:main:telegram:work:direct:111",)
    config["bindings"] = [{"agentId": "main", "match": match}]
    assert derive(NEW, config, WORK_DM, Sender("111")).keys == ("agent:main:main",)


def test_a_strict_release_picks_no_agent_among_several():
    with pytest.raises(Problem, match="several agents"):
        derive(NEW, TWO_AGENTS, DM, Sender("111"))


async def test_the_store_settles_between_two_possible_keys(home):
    home.configure(**feishu(groupSessionScope="group_topic"))
    home.talked("agent:main:feishu:group:oc_c:topic:omt_t", last="2027-01-05T10:00")
    reply = await home.say("/session status", Chat("feishu", "oc_c", True, "om_r", thread_alias="omt_t"))
    assert reply.data["session_key"] == "agent:main:feishu:group:oc_c:topic:omt_t"
