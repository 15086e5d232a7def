"""Each kind of evidence, beside its neighbours that must not be taken for it."""

import json
import sqlite3
from contextlib import closing

import pytest

from botcmds.base.chat import Chat, Role
from botcmds.base.durations import MINUTE
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, OLD, TOPIC, TOPIC_KEY, ms
from tests.support.talk import Talk, configure, install_bridge

NIGHT, MORNING, LATER, NOW = (f"2027-01-0{day}" for day in ("1T21:00", "2T09:00", "2T09:03", "2T09:05"))
WEEK = {"reset": {"mode": "idle", "idleMinutes": 10080}}
APART = {**WEEK, "dmScope": "per-channel-peer"}
OWN_KEY = "agent:main:telegram:direct:111"


@pytest.fixture(autouse=True)
def no_timed_reset(home):
    configure(home, session=WEEK)


async def why(home, chat=DM, **options):
    return await home.say("/session why", chat, at=NOW, **options)


async def causes(home, chat=DM, **options):
    return (await why(home, chat, **options)).data["causes"]


def message(role, content="Noted.", **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def answer(talk, when, model, **fields):
    provider, name = model.split("/")
    talk.append(
        ms(when), message("user", "hi"), message("assistant", provider=provider, model=name, **fields)
    )


def state_rows(home, script, sql, *rows):
    (home.state / "state").mkdir(exist_ok=True)
    with closing(sqlite3.connect(home.state / "state" / "openclaw.sqlite")) as connection, connection:
        connection.execute(script)
        connection.executemany(sql, rows)


async def test_a_healthy_group_with_a_pin_has_no_likeliest_cause(home):
    await install_bridge(home)
    Talk(home, GROUP_KEY).say(MORNING, "hello")
    await home.say("/remember to:memory I keep hens")
    assert await causes(home, GROUP) == []
    with (home.workspace / "MEMORY.md").open("a", encoding="utf-8") as file:
        file.write("\nThe owner keeps bees.\n")
    reply = await why(home, GROUP)
    assert (reply.data["causes"], reply.data["most_likely"]) == (["memory-not-loaded"], None)
    assert "Most likely" not in str(reply)
    await home.say("/remember We keep bees", GROUP)
    assert await causes(home, GROUP) == []


async def test_a_loss_outranks_a_fault_which_outranks_another_chat(home):
    (home.workspace / "SOUL.md").write_text("x" * 30_000, encoding="utf-8")
    Talk(home, GROUP_KEY).say(LATER, "hello")
    Talk(home).say(NIGHT, "hello").compact(NIGHT).say(NIGHT, "hello")
    reply = await why(home)
    assert reply.data["causes"] == ["compaction", "memory-cut", "different-conversation"]
    assert "SOUL.md is cut" in str(reply)
    assert [button.command for button in reply.buttons] == ["/session policy fix memory 30000"]


async def test_a_reset_that_carries_messages_over_is_no_fresh_start(home):
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 60}})
    talk = Talk(home).say(NIGHT, *"abcde")
    assert "will keep only the last 6 messages" in str(await why(home))
    talk.reset(MORNING, "idle", keep=6).say(MORNING, "hi")
    reply = str(await why(home))
    assert "Only its last 6 messages were carried over." in reply
    assert "afresh" not in reply


async def test_a_rewind_is_no_reset_and_a_reset_ends_it(home):
    talk = Talk(home).say(NIGHT, "one", "two").rewind(MORNING, "two")
    assert await causes(home) == ["rewind"]
    talk.reset(LATER, "new").say(LATER, "hi")
    assert await causes(home) == ["reset-new"]


async def test_a_compaction_that_an_older_release_counted_but_cancelled_lost_nothing(home):
    home.release(OLD)
    Talk(home, compactionCount=5).say(MORNING, "one", "two")
    assert await causes(home) == []
    assert "sees the whole conversation" in str(await home.say("/session status", at=NOW))


async def test_cold_storage_is_not_empty_history(home):
    Talk(home).say(NIGHT, "hello").compact(NIGHT, "").say(NIGHT, "hi").freeze()
    assert "That summary is empty" in str(await why(home))


async def test_a_raised_history_limit_is_no_longer_a_cause(home):
    configure(home, session=WEEK, channels={"telegram": {"historyLimit": 2}})
    Talk(home, GROUP_KEY).say(MORNING, *"abcdef")
    assert (await why(home, GROUP, role=Role.MEMBER)).buttons == []
    preview = await home.say((await why(home, GROUP)).buttons[-1].command, GROUP)
    await home.say(preview.data["confirm"], GROUP)
    assert await causes(home, GROUP) == []


@pytest.mark.parametrize(("started", "cause"), [("2027-01-02T03:00", "restart"), (LATER, "unknown")])
async def test_a_restart_counts_only_between_the_two_conversations(home, started, cause):
    Talk(home).say(NIGHT, "hello").reset(MORNING, "something-new").say(MORNING, "hi")
    table = "gateway_boot_lifecycle"
    state_rows(
        home, f"create table {table} (started_at_ms)", f"insert into {table} values (?)", [ms(started)]
    )
    assert await causes(home) == [f"reset-{cause}"]


@pytest.mark.parametrize(("writer", "expected"), [("111", ["maintenance"]), ("222", [])])
async def test_a_deleted_transcript_counts_only_for_its_writer(home, writer, expected):
    home.release(OLD)
    file = Talk(home).say(NIGHT, "hello", user=writer).file
    file.rename(f"{file}.deleted.2027-01-01T20-00-00.000Z")
    Talk(home).say(MORNING, "hi")
    assert await causes(home) == expected
    assert await causes(home, GROUP) == []


async def test_the_database_names_a_deleted_conversation_and_an_archived_one(home):
    talk = Talk(home, archivedAt=ms(LATER)).say(MORNING, "hi")
    with talk._database() as connection:
        connection.execute(
            "create table session_transcript_archives (session_id, session_key, reason, created_at)"
        )
        row = ("gone", MAIN_KEY, "deleted", ms(NIGHT))
        connection.execute("insert into session_transcript_archives values (?, ?, ?, ?)", row)
    assert await causes(home) == ["maintenance", "archived"]


async def test_an_imported_old_store_is_no_cause(home):
    talk = Talk(home).say(NIGHT, "hello")
    home.store({MAIN_KEY: talk.entry}, sqlite=False)
    assert await causes(home) == []


async def test_another_chat_that_overflowed_is_not_taken_for_this_ones_past(home):
    home.release(OLD)
    other = Talk(home, GROUP_KEY).say(MORNING, "hello")
    answer(other, MORNING, "a/b", stopReason="error", errorMessage="Context overflow")
    Talk(home).say(LATER, "hi")
    assert await causes(home) == ["different-conversation"]
    assert await causes(home, GROUP) == ["overflow"]


@pytest.mark.parametrize(("writer", "expected"), [("111", ["dm-scope"]), ("222", [])])
async def test_a_changed_dm_scope_counts_only_for_who_wrote(either, writer, expected):
    configure(either, session=APART)
    Talk(either).say(NIGHT, "hello", user=writer)
    Talk(either, OWN_KEY).say(MORNING, "hi")
    assert await causes(either) == await causes(either, role=Role.MEMBER) == expected


async def test_a_changed_binding(either):
    binding = {"agentId": "work", "match": {"channel": "telegram"}}
    configure(either, session=WEEK, agents={"list": [{"id": "main"}, {"id": "work"}]}, bindings=[binding])
    Talk(either, GROUP_KEY).say(NIGHT, "hello")
    assert await causes(either, GROUP) == ["binding"]
    assert await causes(either, Chat("telegram", "-9", True)) == []


async def test_the_web_chat_and_a_strangers_dm_on_another_channel(either):
    configure(either, session=APART, commands={"ownerAllowFrom": ["discord:5"]})
    Talk(either, "agent:main:discord:direct:6").say(MORNING, "hello", user="6")
    assert await causes(either) == []
    Talk(either, lastChannel="webchat").say(MORNING, "hello", user="")
    assert "web chat today 09:00" in str(await why(either))
    assert await causes(either, role=Role.MEMBER) == await causes(either, GROUP) == []


@pytest.mark.parametrize(
    ("outside", "fields", "expected"),
    [(MORNING, {}, ["thread-parent"]), (NIGHT, {}, []), (MORNING, {"forkedFromParent": True}, [])],
)
async def test_a_thread_lacks_what_was_just_said_outside_it(either, outside, fields, expected):
    Talk(either, GROUP_KEY).say(outside, "the plan")
    Talk(either, TOPIC_KEY, **fields).say(LATER, "what plan?")
    assert await causes(either, TOPIC) == expected


async def test_a_jobs_message_counts_where_it_was_posted_and_not_copied(home):
    home.release(OLD)
    (home.state / "cron").mkdir()
    job = {"id": "j1", "delivery": {"channel": "telegram", "to": GROUP.id}}
    (home.state / "cron" / "jobs.json").write_text(json.dumps({"jobs": [job]}), encoding="utf-8")
    talk = Talk(home, GROUP_KEY).say(NIGHT, "hello", user="222")
    Talk(home, "agent:main:cron:j1").say(MORNING, "report", reply="It will rain.")
    assert (await causes(home, GROUP), await causes(home)) == (["scheduled-job"], [])
    talk.append(ms(MORNING), message("assistant", "It will rain."))
    assert await causes(home, GROUP) == []


async def test_a_sub_agent_counts_for_the_chat_that_started_it(either):
    Talk(either, "agent:main:subagent:1", spawnedBy=MAIN_KEY).say(MORNING, "task")
    assert (await causes(either), await causes(either, GROUP)) == (["sub-agent"], [])


async def test_a_switch_of_model_loses_nothing_until_it_compacts(either):
    talk = Talk(either).say(NIGHT, "hello")
    answer(talk, NIGHT, "a/big")
    answer(talk, NIGHT, "openclaw/delivery-mirror")
    assert await causes(either) == []
    answer(talk, MORNING, "a/small")
    reply = await why(either)
    assert (reply.data["causes"], reply.data["most_likely"]) == (["model-switch"], None)
    talk.compact(MORNING)
    assert "It came with the change to a/small" in str(await why(either))


@pytest.mark.parametrize(
    "fields",
    [
        {"fallbackNotice": {"selectedModel": "a/big", "activeModel": "a/small"}},
        {"fallbackNoticeSelectedModel": "a/big", "fallbackNoticeActiveModel": "a/small"},
    ],
)
async def test_a_fallback(home, fields):
    Talk(home, **fields).say(MORNING, "hello")
    assert "a/big failed, so its fallback a/small answered." in str(await why(home))


@pytest.mark.parametrize(
    ("sizes", "is_cut"),
    [
        ([2048] * 3, True),
        ([6000] * 3, True),
        ([8190, 8100, 8170, 8150], True),
        ([8100, 8120, 8150, 8190], False),
        ([9000, 9100, 9200], False),
        ([4096] * 2, False),
        ([10] * 6, False),
    ],
)
async def test_requests_that_stop_growing(either, sizes, is_cut):
    talk = Talk(either).say(MORNING, "hello")
    for size in sizes:
        answer(talk, MORNING, "local/small", usage={"input": size})
    assert await causes(either) == ["request-cut"] * is_cut


async def test_a_search_through_the_catalogue_fails_and_then_works(home):
    def search(name, result):
        call = {"type": "toolCall", "id": name, "name": "tool_call", "arguments": {"id": "memory_search"}}
        wrapped = json.dumps({"result": {"content": [{"text": json.dumps(result, indent=2)}]}}, indent=2)
        found = message("toolResult", wrapped, toolName="tool_call", toolCallId=name)
        talk.append(ms(MORNING), message("assistant", [call]), found)

    talk = Talk(home).say(MORNING, "hello")
    search("one", {"results": [], "disabled": True, "error": "bad key sk-secret"})
    reply = await why(home)
    assert reply.data["causes"] == ["memory-search"]
    assert "sk-secret" not in str(reply)
    search("two", {"results": []})
    assert await causes(home) == []


@pytest.mark.parametrize(
    ("slot", "cause"), [("memory", "memory-plugin"), ("contextEngine", "context-engine")]
)
@pytest.mark.parametrize("is_allowed", [False, True])
async def test_a_plugin_in_a_slot(home, slot, cause, is_allowed):
    entries = {"keeper": {"hooks": {"allowConversationAccess": is_allowed}}}
    configure(home, plugins={"slots": {slot: "keeper"}, "entries": entries})
    reply = await why(home)
    assert reply.data["causes"] == [cause]
    assert ("plugins.entries.keeper.hooks.allowConversationAccess" in str(reply)) != is_allowed
    assert "keeper" not in str(await why(home, GROUP))


async def test_files_that_only_the_first_turn_gets(home):
    configure(home, agents={"defaults": {"contextInjection": "continuation-skip"}})
    talk = Talk(home).say(MORNING, "hello")
    assert await causes(home) == []
    talk.append(ms(MORNING), {"type": "custom", "customType": "openclaw:bootstrap-context:full"})
    assert [button.command for button in (await why(home)).buttons] == ["/session policy fix files on"]


async def test_another_agents_workspace_is_no_orphan(home):
    (home.workspace / "MEMORY.md").write_text("Bees.", encoding="utf-8")
    agents = [{"id": "main", "default": True, "workspace": str(home.root / "new")}]
    configure(home, agents={"list": agents})
    assert await causes(home) == ["workspace-moved"]
    configure(home, agents={"list": [*agents, {"id": "other", "workspace": str(home.workspace)}]})
    assert await causes(home) == []


def pruning(**data):
    return {"type": "custom", "customType": "openclaw.cache-ttl", "data": data}


@pytest.mark.parametrize(
    ("event", "turns", "expected"),
    [
        (message("toolResult", "…[... 900 more characters truncated]"), 1, ["tool-result-cut"]),
        (message("toolResult", "…[Use offset=101 to continue.]"), 1, ["tool-result-cut"]),
        (pruning(prunedToolResults=[{"key": "a"}]), 1, ["tool-result-cut"]),
        (pruning(prunedToolResults=[], frozenToolResults=[{"key": "a"}]), 1, []),
        (message("user", "[Queue overflow] Dropped 2 messages due to cap."), 1, ["queue-overflow"]),
        (message("user", [{"type": "image"}]), 3, ["image-dropped"]),
        (message("user", [{"type": "image"}]), 2, []),
    ],
)
async def test_what_is_kept_only_in_part_or_for_a_while(either, event, turns, expected):
    talk = Talk(either).say(MORNING, "hello")
    talk.append(ms(MORNING), event)
    talk.say(LATER, *["hi"] * turns)
    assert await causes(either) == expected


def overhear(home, text, **fields):
    value = json.dumps({"sourceMessage": {"date": (ms(MORNING) + MINUTE) // 1000, "text": text, **fields}})
    state_rows(
        home,
        "create table plugin_state_entries (plugin_id, namespace, entry_key, value_json)",
        "insert into plugin_state_entries values ('telegram', '@retained.telegram.message-cache', ?, ?)",
        ("0a:default:-7:1", value.replace(text, "elsewhere")),
        (f"7b:default:{GROUP.id}:2", value),
    )


BOLD = {"entities": [{"type": "bold", "offset": 4, "length": 3}]}


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("aside", {}, ["unaddressed"]),
        ("see the dog", BOLD, ["unaddressed"]),
        ("hello", {}, []),
        ("/new", {}, []),
        ("see the map", BOLD, []),
        ("aside", {"reply_to_message": {"from": {"is_bot": True}}}, []),
    ],
)
async def test_a_group_message_that_never_reached_the_transcript(home, text, fields, expected):
    Talk(home, GROUP_KEY).say(MORNING, "hello", "see **the** map").say(LATER, "what did we say?")
    overhear(home, text, **fields)
    assert await causes(home, GROUP) == expected


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ({"*": {"requireMention": False}}, []),
        ({"*": {"requireMention": False}, GROUP.id: {}}, []),
        ({"*": {"requireMention": False}, GROUP.id: {"requireMention": True}}, ["unaddressed"]),
    ],
)
async def test_every_message_is_addressed_where_no_mention_is_needed(home, groups, expected):
    configure(home, session=WEEK, channels={"telegram": {"groups": groups}})
    Talk(home, GROUP_KEY).say(MORNING, "hello").say(LATER, "what did we say?")
    overhear(home, "aside")
    assert await causes(home, GROUP) == expected


async def test_a_rewound_message_is_not_called_unaddressed(home):
    talk = Talk(home, GROUP_KEY).say(MORNING, "hello").say("2027-01-02T09:01", "the code")
    talk.rewind("2027-01-02T09:02", "the code").say(LATER, "what did we say?")
    overhear(home, "the code")
    assert await causes(home, GROUP) == ["rewind"]
