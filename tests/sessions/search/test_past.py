import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from botcmds.base.chat import Chat, Sender
from botcmds.base.reply import Problem
from botcmds.core.conversation import find_conversation
from botcmds.openclaw.stores import whole
from botcmds.sessions.search import indexes
from botcmds.sessions.search.past import open_past
from botcmds.sessions.search.rights import Reader
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, OWNER, ms
from tests.support.talk import Talk, stamp

NOW = ms("2027-01-09T12:00")
ADMIN, MEMBER = Reader(GROUP, frozenset({"5"}), is_admin=True), Reader(GROUP, frozenset({"5"}))
THE_OWNER = Reader(DM, frozenset({OWNER}), is_admin=True, is_owner=True, owns_unsigned=True)


async def past_of(home, reader=THE_OWNER, **options):
    view = await home.context.openclaw.view()
    conversation = await find_conversation(view, reader.chat, Sender(min(reader.ids)))
    return await open_past(home.context, view, conversation, reader, **options)


async def found(home, words, reader=THE_OWNER, **options):
    hits = (await past_of(home, reader, **options)).search(words, NOW, 20)
    return {hit.found.message.text for hit in hits if hit.has_all}


async def test_every_earlier_conversation_and_compacted_part_is_read(either):
    talk = Talk(either)
    for day in range(1, 15):
        talk.say(f"2026-12-{day:02}T09:00", f"kiwi {day}").compact(f"2026-12-{day:02}T10:00")
        talk.reset(f"2026-12-{day:02}T11:00", "new")
    assert await found(either, "kiwi") == {f"kiwi {day}" for day in range(1, 15)}


async def test_only_what_is_new_is_read_again(either, monkeypatch):
    monkeypatch.setattr(whole, "PAGE", 7)
    talk = Talk(either).say("2027-01-05T09:00", *(f"kiwi {n}" for n in range(9)))
    assert len(await found(either, "kiwi")) == 9
    [index] = [held.index for (_, key), held in indexes._held.items()][-1:]
    talk.say("2027-01-05T10:00", "kiwi 9").reset("2027-01-05T11:00", "new").say("2027-01-05T12:00", "kiwi 10")
    assert len(await found(either, "kiwi")) == 11
    assert len(index.corpus) == 22


async def test_a_rewound_branch_is_gone_and_what_came_before_is_found_once(either):
    talk = Talk(either).say("2027-01-05T09:00", "kiwi one", "kiwi two", "kiwi three")
    assert len(await found(either, "kiwi")) == 3
    talk.rewind("2027-01-05T09:10", "kiwi two").say("2027-01-05T09:20", "kiwi four")
    assert await found(either, "kiwi") == {"kiwi one", "kiwi four"}
    said = (await past_of(either)).current(slice(None))
    assert [each.message.text for each in said] == ["kiwi one", "Noted.", "kiwi four", "Noted."]
    assert {(each.pointer.session_id, each.ended_by) for each in said} == {(talk.session_id, None)}


async def test_cold_storage_is_read(home):
    Talk(home).say("2027-01-05T09:00", "kiwi", "kiwi " * 300).freeze()
    assert len(await found(home, "kiwi")) == 2


@pytest.mark.parametrize(
    ("archived", "expected"), [("2027-01-06T09:00", {"kiwi"}), ("2027-01-04T09:00", set())]
)
async def test_an_archive_is_read_unless_its_chat_was_deleted(home, archived, expected):
    talk = Talk(home).say("2027-01-05T09:00", "hello")
    event = {"type": "message", "timestamp": stamp(0), "message": {"role": "user", "content": "kiwi"}}
    with closing(sqlite3.connect(talk._store)) as connection, connection:
        columns = "session_id, generation, session_key, reason, encoding, archive_blob, created_at"
        connection.execute(f"create table session_transcript_archives ({columns})")
        row = MAIN_KEY, zstandard.compress(json.dumps(event).encode()), ms(archived)
        connection.execute(
            "insert into session_transcript_archives values ('s', 'g', ?, 'deleted', 'zstd', ?, ?)", row
        )
    assert await found(home, "kiwi") == expected


async def test_what_openclaw_deletes_is_gone(either):
    talk = Talk(either).say("2027-01-05T09:00", "kiwi one").reset("2027-01-05T10:00", "new")
    talk.say("2027-01-05T11:00", "kiwi two")
    assert len(await found(either, "kiwi")) == 2
    if talk.is_sqlite:
        with closing(sqlite3.connect(talk._store)) as connection, connection:
            connection.execute("delete from transcript_events where event_json like '%kiwi one%'")
            connection.execute("create table transcript_rewrite_watermarks (session_id, generation)")
            connection.execute("insert into transcript_rewrite_watermarks values (?, 'b')", [talk.session_id])
    else:
        next(talk.file.parent.glob("*.reset.*")).unlink()
    assert await found(either, "kiwi") == {"kiwi two"}


@pytest.mark.parametrize(
    ("reason", "is_open"), [("daily", True), ("idle", True), ("new", False), ("reset", False), ("", False)]
)
async def test_a_member_reads_only_behind_a_daily_or_idle_reset(either, reason, is_open):
    either.configure(session={"reset": {"mode": "idle", "idleMinutes": 100_000}})
    talk = Talk(either, GROUP_KEY).say("2027-01-01T09:00", "kiwi one")
    await either.app.session_ended(GROUP_KEY, reason, ms("2027-01-01T10:00"), talk.session_id)
    talk.reset("2027-01-01T10:00", reason).say("2027-01-01T10:00", "kiwi two")
    assert await found(either, "kiwi", ADMIN) == {"kiwi one", "kiwi two"}
    assert await found(either, "kiwi", MEMBER) == {"kiwi two", *(["kiwi one"] if is_open else [])}
    ref = (await past_of(either, ADMIN)).search("kiwi one", NOW, 1)[0].found.ref
    assert bool((await past_of(either, MEMBER)).find(ref)) is is_open


async def test_in_a_shared_dm_nobody_reads_anothers_words_or_the_answers_to_them(either):
    talk = Talk(either).say("2027-01-05T09:00", "my kiwi", reply="the owner's kiwi")
    talk.say("2027-01-05T09:01", "guest kiwi", user="222", reply="the guest's kiwi")
    guest = Reader(Chat("telegram", "222", False), frozenset({"222"}))
    assert await found(either, "kiwi") == {"my kiwi", "the owner's kiwi"}
    assert await found(either, "kiwi", guest, everywhere=True) == {"guest kiwi", "the guest's kiwi"}
    past = await past_of(either, guest)
    around = past.around(past.search("guest", NOW, 1)[0].found.ref, 5, 5)
    assert [each.message.text for each in around] == ["guest kiwi", "the guest's kiwi"]


async def test_the_owners_dm_covers_groups_but_no_other_persons_dm(either):
    either.configure(session={"dmScope": "per-channel-peer"})
    for name in (f"telegram:direct:{OWNER}", "telegram:direct:222", "telegram:group:-100123", "cron:job"):
        Talk(either, f"agent:main:{name}").say("2027-01-05T09:00", f"kiwi {name}")
    in_group = {"kiwi telegram:group:-100123"}
    assert await found(either, "kiwi", everywhere=True) == {f"kiwi telegram:direct:{OWNER}", *in_group}
    owner_in_group = Reader(GROUP, frozenset({OWNER}), is_admin=True, is_owner=True)
    assert await found(either, "kiwi", owner_in_group, everywhere=True) == in_group


async def test_a_group_that_shares_the_dms_conversation_reads_nothing(home):
    view = await home.context.openclaw.view()
    conversation = await find_conversation(view, GROUP, None, MAIN_KEY)
    with pytest.raises(Problem, match="shares its conversation"):
        await open_past(home.context, view, conversation, ADMIN)


async def test_only_what_fits_and_is_lost_is_offered(home):
    Talk(home).say("2027-01-05T09:00", "The spare key is under the blue flowerpot", "I like tea", "Spare me")
    past = await past_of(home)
    fitting = past.fitting("where did I put the spare key?", NOW, 1, lambda said: True)
    assert [said.message.text for said in fitting] == ["The spare key is under the blue flowerpot"]
    assert past.fitting("where did I put the spare key?", NOW, 3, lambda said: False) == []
    for text in ("thanks!", "", "Write a blue poem about dragons, castles and winter storms"):
        assert past.fitting(text, NOW, 3, lambda said: True) == []


async def test_over_the_memory_cap_the_oldest_go_and_that_is_told(home, monkeypatch):
    monkeypatch.setattr(indexes, "MOST_BYTES", 600_000)
    words = " ".join(f"w{n}" for n in range(60))
    Talk(home).say("2027-01-05T09:00", "kiwi first", *[words] * 1400, "kiwi last")
    assert await found(home, "kiwi") == {"kiwi last"}
    assert (await past_of(home)).is_partial
    assert sum(held.index.size for held in indexes._held.values()) <= 600_000
