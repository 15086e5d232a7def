import json
import sqlite3
from contextlib import closing

import pytest

from botcmds.base.chat import Chat, Sender
from botcmds.core.conversation import find_conversation
from botcmds.openclaw.stores.transcripts import Pointer
from botcmds.sessions.next_prompt import Cause, Doubt, Holds, conversation_in_turn
from tests.support.home import DM, GROUP, GROUP_KEY, ms
from tests.support.sights import prompt_of, sights, stored
from tests.support.talk import Talk, configure

AT, LATER, NOW = "2027-01-05T09:00", "2027-01-05T09:30", "2027-01-05T10:00"
ROOM, ROOM_KEY = Chat("discord", "5", True), "agent:main:discord:channel:5"
UNQUOTED = {"telegram": {"dmHistoryLimit": 0}}
IDLE = {"reset": {"mode": "idle", "idleMinutes": 5}}


def numbered(count):
    return [f"m{number}" for number in range(count)]


async def test_a_new_chat_has_nothing_to_see_or_lose(both):
    prompt = await prompt_of(both, NOW)
    assert (prompt.conversation.verbatim.count, prompt.losses) == (0, ())


async def test_a_compaction_keeps_its_tail_and_the_summary_may_hold_the_words(both):
    configure(both, channels=UNQUOTED)
    talk = Talk(both).say(AT, "the key is under the pot", "allergic to sesame seeds", "lunch", "kept")
    talk.compact(LATER, "User: the key is\nunder the pot. Sesame: allergic.", keep=2).say(LATER, "after")
    prompt = await prompt_of(both, NOW)
    conversation = prompt.conversation
    asked = [prompt.sight_of(each) for each in stored(conversation.store, conversation.pointer)[::2]]
    assert [(sight.how, sight.holds, sight.seen) for sight in asked] == [
        ("summary", Holds.ALL, True),
        ("summary", Holds.SOME, False),
        ("summary", Holds.NONE, False),
        *[("verbatim", Holds.ALL, True)] * 2,
    ]
    assert (asked[0].cause, asked[0].at) == (Cause.COMPACTION, ms(LATER))
    assert (conversation.verbatim.count, conversation.verbatim.first.text) == (4, "kept")
    left = conversation.left_at_compaction()
    assert (left.count, left.has_more, left.first.text) == (6, False, "the key is under the pot")
    assert not conversation.compaction.is_empty


async def test_a_compaction_far_back_in_the_file_is_found_and_so_is_a_later_one(both):
    talk = Talk(both, ROOM_KEY).say(AT, "early").compact(AT).say(AT, *["x" * 900] * 1200)
    assert sights(await prompt_of(both, NOW, ROOM))["early"].endswith("compaction")
    talk.say(AT, "late").compact(LATER)
    assert (await prompt_of(both, NOW, ROOM)).conversation.compaction.at == ms(LATER)


@pytest.mark.parametrize(
    ("summary", "is_empty"),
    [
        ("", True),
        (
            "## Decisions\nNo prior history.\n\n## Open TODOs\nNone.\n## Exact identifiers\nNone captured.",
            True,
        ),
        ("Summary unavailable due to context limits. Older messages were truncated.", True),
        ("## Decisions\n周五出发\n## Open TODOs\n- (none)", False),
    ],
)
async def test_an_empty_summary(home, summary, is_empty):
    Talk(home).say(AT, "one").compact(LATER, summary)
    assert (await prompt_of(home, NOW)).conversation.compaction.is_empty is is_empty


async def test_a_history_limit_cuts_in_batches_only_on_the_newer_release(both):
    configure(both, channels={"discord": {"historyLimit": 2}})
    talk, counts = Talk(both, ROOM_KEY), []
    for text in numbered(7):
        talk.say(AT, text)
        found = sights(prompt := await prompt_of(both, NOW, ROOM))
        counts.append(list(found.values()).count("verbatim"))
        assert prompt.conversation.verbatim.count == 2 * counts[-1]
    assert counts == ([1, 2, 3, 2, 3, 2, 3] if talk.is_sqlite else [1, 2, 2, 2, 2, 2, 2])
    assert found["m0"] == "not history-limit"


async def test_a_history_limit_drops_the_summary_only_on_the_older_release(both):
    configure(both, channels={"discord": {"historyLimit": 1}})
    talk = Talk(both, ROOM_KEY).say(AT, "first").compact(AT, "first").say(AT, *numbered(3))
    expected = "summary compaction" if talk.is_sqlite else "not compaction"
    assert sights(await prompt_of(both, NOW, ROOM))["first"] == expected


async def test_telegram_quotes_the_latest_messages_across_a_compaction_but_not_a_reset(home):
    talk = Talk(home).say(AT, *numbered(6)).compact(LATER)
    found = sights(await prompt_of(home, NOW))
    assert (found["m0"], found["m2"]) == ("summary compaction", "quoted compaction")
    talk.reset("2027-01-05T09:40", "new")
    assert set(sights(await prompt_of(home, NOW)).values()) == {"not reset-new"}


async def test_each_earlier_conversation_has_the_cause_of_its_own_end(home):
    talk = Talk(home, ROOM_KEY).say("2027-01-04T09:00", "monday").reset("2027-01-04T10:00", "new")
    talk.say("2027-01-04T11:00", "dropped", "carried").reset(AT, "daily", keep=2).say(AT, "today")
    prompt = await prompt_of(home, NOW, ROOM)
    assert list(sights(prompt).values()) == ["not reset-new", "not reset-daily", "verbatim", "verbatim"]
    assert prompt.conversation.carried_over == 2


async def test_a_history_limit_spares_what_a_reset_carried_over(home):
    configure(home, channels={"discord": {"historyLimit": 1}})
    Talk(home, ROOM_KEY).say(AT, "carried").reset(LATER, "idle", keep=2).say(LATER, *numbered(3))
    found = sights(await prompt_of(home, NOW, ROOM))
    assert list(found.values()) == ["verbatim", "not history-limit", "not history-limit", "verbatim"]


async def test_a_due_reset_carries_six_messages_over_only_on_the_newer_release(both):
    configure(both, session=IDLE)
    talk = Talk(both, "agent:main:feishu:group:oc_1").say(AT, *numbered(5))
    prompt = await prompt_of(both, NOW, Chat("feishu", "oc_1", True))
    kept = 3 * talk.is_sqlite
    assert list(sights(prompt).values()) == ["not reset-idle"] * (5 - kept) + ["verbatim"] * kept
    assert (prompt.next_loss.cause, prompt.next_loss.is_due) == (Cause.RESET_IDLE, True)
    assert prompt.conversation.carried_over == 2 * kept


async def test_a_rewind_is_no_reset(both):
    talk = Talk(both, ROOM_KEY).say(AT, "kept", "undone")
    before = Pointer(talk.session_id)
    talk.rewind(LATER, "undone").say(LATER, "instead")
    prompt = await prompt_of(both, NOW, ROOM)
    found = sights(prompt, before) | sights(prompt)
    assert found == {"kept": "verbatim", "undone": "not rewind", "instead": "verbatim"}
    assert not prompt.conversation.resets
    assert prompt.conversation.verbatim.count == 4


async def test_cold_storage_is_not_an_empty_history(home):
    archive = Talk(home, ROOM_KEY).say(AT, "old", "x" * 2000).compact(AT, keep=2).freeze()
    assert list(sights(await prompt_of(home, NOW, ROOM)).values()) == ["summary compaction", "verbatim"]
    other = Talk(home, GROUP_KEY).say(AT, "lost").freeze()
    assert other != archive
    other.unlink()
    assert (await prompt_of(home, NOW, GROUP)).conversation.doubt is Doubt.TRANSCRIPT


async def test_only_the_end_of_a_long_transcript_is_loaded(home):
    talk = Talk(home, ROOM_KEY, contextTokens=32_000).say(AT, *numbered(300))
    assert (await prompt_of(home, NOW, ROOM)).conversation.cut_by is None
    talk.say(AT, *["more"] * 500, "last")
    prompt = await prompt_of(home, NOW, ROOM)
    found = sights(prompt)
    assert (found["m0"], found["last"]) == ("not load-limit", "verbatim")
    assert (prompt.next_loss.cause, prompt.next_loss.is_due) == (Cause.LOAD_LIMIT, True)
    assert (prompt.conversation.verbatim.count, prompt.conversation.verbatim.has_more) == (100, True)


async def test_a_turn_under_way_does_not_count_its_own_message(both):
    configure(both, channels={"discord": {"historyLimit": 2}}, session=IDLE)
    talk = Talk(both, ROOM_KEY).say(AT, *numbered(2))
    talk.append(ms(AT), *[{"type": "message", "message": {"role": "user", "content": "now"}}])
    view = await both.context.openclaw.view()
    sight = conversation_in_turn(view, await find_conversation(view, ROOM, Sender("1")))
    assert (sight.cut_by, sight.verbatim.count, sight.verbatim.first.text) == (None, 4, "m0")


@pytest.mark.parametrize(
    ("config", "fields", "doubt"),
    [
        ({}, {"providerOverride": "claude-cli", "modelOverride": "sonnet"}, Doubt.CLI_BACKEND),
        ({}, {"agentHarnessId": "codex"}, Doubt.CODEX),
        ({"plugins": {"slots": {"contextEngine": "lossless"}}}, {}, Doubt.CONTEXT_ENGINE),
        (
            {"agents": {"defaults": {"model": "openai/gpt"}}},
            {"contextTokens": 100_000},
            Doubt.SERVER_COMPACTION,
        ),
    ],
)
async def test_what_cannot_be_known_from_outside(home, config, fields, doubt):
    configure(home, **config)
    Talk(home, **fields).say(AT, "hello", tokens=71_000)
    prompt = await prompt_of(home, NOW, DM)
    assert [unknown.doubt for unknown in prompt.unknowns] == [doubt]
    assert sights(prompt) == {"hello": "unknown"}
    assert (prompt.compacts_at_tokens, prompt.messages_to_compaction) == (None, None)


async def test_a_groups_other_talk_pushes_messages_out_of_the_quoted_window(home):
    configure(home, messages={"groupChat": {"historyLimit": 4}})
    Talk(home, GROUP_KEY).say(AT, "older", "newer").compact(AT)
    assert sights(await prompt_of(home, NOW, GROUP))["older"] == "quoted compaction"
    (home.state / "state").mkdir(exist_ok=True)
    with closing(sqlite3.connect(home.state / "state" / "openclaw.sqlite")) as connection, connection:
        connection.execute(
            "create table plugin_state_entries (plugin_id, namespace, entry_key, value_json, created_at)"
        )
        said = json.dumps({"sourceMessage": {"from": {"id": 5}}, "botUserId": 7})
        row = ("telegram", "@retained.telegram.message-cache", f"scope:default:{GROUP.id}:9", said, ms(LATER))
        connection.execute("insert into plugin_state_entries values (?, ?, ?, ?, ?)", row)
    assert list(sights(await prompt_of(home, NOW, GROUP)).values()) == [
        "summary compaction",
        "quoted compaction",
    ]
