"""`/session policy fix`, and the advice that leads to it."""

import json

import pytest

from botcmds.base.chat import Chat, Role
from botcmds.base.reply import Reply
from botcmds.openclaw.policy.fixes import VALUES
from botcmds.sessions import advice
from tests.support.cases import open_case
from tests.support.editing import confirmed
from tests.support.home import DM, GROUP, OLD

FIX, UNDO = "/session policy fix", "/session policy undo"
TOPIC = Chat("feishu", "oc_team", True, "omt_1")
SEPARATE = {"dmScope": "per-channel-peer"}
IDLE = {"mode": "idle", "idleMinutes": 60}
WEEK = {"mode": "idle", "idleMinutes": 10080}
LARK = {"entries": {"openclaw-lark": {"enabled": True}}}


def telegram(**block):
    return {"session": SEPARATE, "channels": {"telegram": block}}


def feishu(**block):
    return {"channels": {"feishu": block}}


def agents(own, defaults):
    return {"agents": {"defaults": defaults, "entries": {"Main": own}}}


CHANGES = [
    ("history 50", GROUP, telegram(historyLimit=5), telegram(historyLimit=50)),
    (
        "history 50",
        DM,
        telegram(historyLimit=5, dmHistoryLimit=5),
        telegram(historyLimit=5, dmHistoryLimit=50),
    ),
    (
        "history 20",
        DM,
        telegram(dmHistoryLimit=5, dms={"111": {"historyLimit": 2}}),
        telegram(dmHistoryLimit=5, dms={"111": {"historyLimit": 20}}),
    ),
    (
        "history off",
        GROUP,
        telegram(historyLimit=5, accounts={"Default": {"historyLimit": 2}}),
        telegram(accounts={"Default": {}}),
    ),
    ("memory 30000", DM, {}, {"agents": {"defaults": {"bootstrapMaxChars": 30000}}}),
    (
        "memory 100000",
        DM,
        agents({"bootstrapMaxChars": 900}, {}),
        agents({"bootstrapMaxChars": 100000}, {"bootstrapTotalMaxChars": 110000}),
    ),
    (
        "files on",
        DM,
        agents({"contextInjection": "never"}, {"contextInjection": "never"}),
        agents({"contextInjection": "always"}, {"contextInjection": "never"}),
    ),
    ("dms separate", DM, {}, {"session": SEPARATE}),
    ("dms shared", DM, {"session": SEPARATE}, {"session": {"dmScope": "main"}}),
    (
        "topics separate",
        TOPIC,
        feishu(groups={"*": {}}),
        feishu(groups={"*": {}}, groupSessionScope="group_topic"),
    ),
    (
        "topics shared",
        TOPIC,
        feishu(groups={"oc_team": {"groupSessionScope": "group_topic_sender"}}),
        feishu(groups={"oc_team": {"groupSessionScope": "group_sender"}}),
    ),
    ("topics separate", TOPIC, {"plugins": LARK}, {"plugins": LARK, **feishu(threadSession=True)}),
    (
        "reset 7d",
        GROUP,
        {"session": {"resetByChannel": {"telegram": IDLE}}},
        {"session": {"resetByChannel": {"telegram": WEEK}}},
    ),
    (
        "reset 7d",
        GROUP,
        {"session": {"resetByChannel": {"discord": IDLE}}},
        {"session": {"resetByChannel": {"discord": IDLE}, "resetByType": {"group": WEEK}}},
    ),
    ("keep 365d", DM, {}, {"session": {"maintenance": {"pruneAfter": "365d"}}}),
]


@pytest.mark.parametrize(("typed", "chat", "before", "after"), CHANGES)
async def test_a_fix_writes_the_key_that_decides_and_undo_gives_the_bytes_back(
    home, typed, chat, before, after
):
    home.configure(**before)
    original = home.config_path.read_bytes()
    preview = str(await confirmed(home.say, f"{FIX} {typed}", chat))
    assert " → " in preview
    assert "…" not in preview
    assert json.loads(home.config_path.read_bytes()) == after
    undone = await home.say(UNDO)
    assert " → " in str(undone)
    if "confirm" in undone.data:
        await home.say(undone.data["confirm"])
    assert home.config_path.read_bytes() == original


@pytest.mark.parametrize(
    ("typed", "chat", "config", "cause"),
    [
        ("history 50", DM, {"channels": {"telegram": {"dmHistoryLimit": 3}}}, "No history limit applies"),
        ("history 7", GROUP, {}, "20, 50, 100, 200, off"),
        ("history", GROUP, {}, "20, 50, 100, 200, off"),
        ("colour red", DM, {}, "not one of the choices"),
        ("dms separate", GROUP, {}, "about private chats"),
        ("topics separate", GROUP, {}, "only in a Feishu group"),
        ("memory 30000", DM, {"agents": {"list": [{"id": "main", "bootstrapMaxChars": 9}]}}, "agents.list"),
        (
            "dms separate",
            DM,
            {"bindings": [{"match": {"channel": "telegram"}, "session": {"dmScope": "main"}}]},
            "binding",
        ),
    ],
)
async def test_a_fix_that_would_not_help_names_the_cause(home, typed, chat, config, cause):
    home.configure(**config)
    reply = await home.say(f"{FIX} {typed}", chat)
    assert not reply.ok
    assert cause in str(reply)


async def test_the_total_cap_is_raised_where_it_is_the_one_that_cuts(home):
    ask = open_case(home, "wrong-budget-key")
    fact = "/remember " + "word " * 80
    assert not (await ask(fact)).ok
    await confirmed(ask, f"{FIX} memory 20000")
    assert list(json.loads(home.config_path.read_bytes())["agents"]["defaults"]) == ["bootstrapTotalMaxChars"]
    assert (await ask(fact)).ok


async def test_the_cost_of_more_room_is_what_the_cut_had_saved(home):
    (home.workspace / "MEMORY.md").write_text("记" * 25_000, encoding="utf-8")
    assert "about 5,1" in str(await home.say(f"{FIX} memory 30000"))
    assert "Cost: none" in str(await home.say(f"{FIX} memory 30000", GROUP))


async def test_a_change_of_scope_says_what_is_lost_and_its_undo_asks_first(home):
    assert "starts a new conversation" in str(await confirmed(home.say, f"{FIX} dms separate"))
    assert "one person's words to another" in str(await confirmed(home.say, UNDO))


async def advised(home, make, chat=DM, **options):
    """What `make` gives inside a real call."""
    found = []

    async def handler(call):
        found.append(make(call))
        return Reply([])

    home.app.dispatcher.handlers["session status"] = handler
    await home.say("/session status", chat, **options)
    return found[0]


@pytest.mark.parametrize(
    ("make", "chat", "config", "typed"),
    [
        (advice.raise_history_limit, GROUP, telegram(historyLimit=20), "history 50"),
        (lambda call: advice.raise_history_limit(call, 900), GROUP, telegram(historyLimit=5), "history off"),
        (advice.raise_history_limit, DM, telegram(historyLimit=20), None),
        (lambda call: advice.make_room(call, 20_001), DM, {}, "memory 30000"),
        (lambda call: advice.make_room(call, 500), DM, {}, None),
        (lambda call: advice.make_room(call, 25_000, "USER.md"), DM, {}, None),
        (advice.load_files, DM, {}, None),
        (advice.separate_dms, DM, {}, "dms separate"),
        (advice.separate_dms, DM, {"session": {"dmScope": "per-peer"}}, None),
        (advice.share_dms, DM, {"session": SEPARATE}, "dms shared"),
        (advice.separate_topics, TOPIC, {}, "topics separate"),
        (advice.share_topics, TOPIC, {}, None),
        (advice.reset_later, DM, {"session": {"reset": {"mode": "daily"}}}, "reset 7d"),
        (lambda call: advice.reset_later(call, 60_000), DM, {"session": {"reset": IDLE}}, "reset never"),
        (advice.reset_later, DM, {}, None),
        (advice.keep_longer, DM, {"session": {"maintenance": {"pruneAfter": "90d12h"}}}, "keep 365d"),
    ],
)
async def test_advice_has_a_button_that_previews_or_is_not_given(home, make, chat, config, typed):
    home.configure(**config)
    given = await advised(home, make, chat)
    assert (given and [button.command for button in given.buttons]) == (typed and [f"{FIX} {typed}"])
    if given:
        assert "confirm" in (await home.say(given.command, chat)).data


async def test_anyone_else_is_told_to_ask_the_owner(home):
    home.configure(**telegram(historyLimit=5))
    given = await advised(home, advice.raise_history_limit, GROUP, role=Role.ADMIN)
    assert not given.buttons
    assert str(given.line).startswith("Ask the assistant's owner")


def test_every_fix_fits_a_button():
    assert max(len(f"{FIX} {fix} {value}".encode()) for fix in VALUES for value in VALUES[fix]) <= 64


@pytest.mark.parametrize(("release", "words"), [("2026.9.6", "stop, 停止"), ("2026.3.13", "Even stop")])
async def test_the_queue_mode_is_said_to_do_nothing_on_feishu_before_the_edit(home, release, words):
    home.release(release)
    assert "does nothing" not in str(await home.say("/session policy queue steer"))
    preview = await home.say("/session policy queue steer", TOPIC)
    for reply in (preview, await home.say(preview.data["confirm"], TOPIC)):
        assert "the queue mode does nothing" in str(reply)
        assert words in str(reply)


@pytest.mark.parametrize(
    ("config", "is_ignored"),
    [(feishu(), True), (feishu(groupSessionScope="group_topic"), False), ({"plugins": LARK}, False)],
)
@pytest.mark.parametrize("chat", [TOPIC, Chat("feishu", "ou_me", False)])
async def test_a_thread_rule_is_not_promised_to_topics_that_follow_their_group(
    home, chat, config, is_ignored
):
    home.release(OLD)
    home.configure(**config)
    preview = str(await home.say("/session policy set thread idle 1d", chat))
    assert (f"{FIX} topics separate" in preview) == is_ignored
    assert f"{FIX} topics" not in str(await home.say("/session policy set all idle 1d", chat))
