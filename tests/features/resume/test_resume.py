import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botcmds.base.chat import Chat, Role, Sender
from botcmds.base.durations import HOUR, MINUTE, SECOND
from botcmds.base.times import now_ms
from botcmds.core.conversation import find_conversation
from botcmds.features.resume import recap
from botcmds.features.resume.recap import BUDGET, recap_of
from botcmds.openclaw.stores.json_files import JsonStore
from botcmds.openclaw.stores.transcripts import Pointer
from botcmds.sessions.next_prompt import Seen, next_prompt
from tests.storage.test_released_data import unpack
from tests.support.cases import USERS_DM, open_case
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, TOPIC, TOPIC_KEY
from tests.support.talk import Talk, configure, install_bridge

FACT = "The door code is 紫色-4711."
IDLE = {"reset": {"mode": "idle", "idleMinutes": 60}}
PEOPLE = {"channels": {"telegram": {"allowFrom": ["111", "222"]}}, "commands": {"ownerAllowFrom": ["111"]}}


async def forgotten(home, key=MAIN_KEY, reason="idle", session=IDLE, **config):
    configure(home, session=session, **config)
    await install_bridge(home)
    talk = Talk(home, key).say(
        now_ms() - 3 * HOUR, FACT + " blah" * 400, *(f"message {n}" for n in range(100))
    )
    return talk.reset(now_ms() - MINUTE, reason).say(now_ms() - MINUTE, "what was the code?")


async def admit_a_guest(home):
    config = json.loads(home.config_path.read_bytes())
    home.config_path.write_text(json.dumps(config | PEOPLE), encoding="utf-8")
    await home.context.openclaw.view()


async def test_the_opening_and_the_latest_come_back_until_the_next_reset(either):
    talk = await forgotten(either)
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == ""
    reply = await either.say("/session resume")
    await either.restart()
    note = await either.app.notes_for_turn(MAIN_KEY, DM)
    assert [text in note for text in (FACT, "message 99", "message 50", "the code?")] == [
        True,
        True,
        False,
        False,
    ]
    assert "the first 8 and the last 30" in str(reply)
    assert reply.data["characters"] == len(note) <= BUDGET
    assert not any(b"4711." in path.read_bytes() for path in either.app.settings.home.glob("*.sqlite*"))
    talk.reset(now_ms(), "new")
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == ""


async def test_no_other_chat_gets_it_even_in_the_same_session(either):
    await forgotten(either)
    await either.say("/session resume")
    assert FACT in await either.app.notes_for_turn(MAIN_KEY, None)
    await admit_a_guest(either)
    others = [
        (MAIN_KEY, Chat("telegram", "222", False)),
        (MAIN_KEY, GROUP),
        (MAIN_KEY, None),
        (GROUP_KEY, GROUP),
    ]
    assert [await either.app.notes_for_turn(*other) for other in others] == [""] * 4


async def test_a_groups_conversation_is_for_its_admins_and_stays_out_of_its_topics(home):
    await forgotten(home, GROUP_KEY)
    assert (await home.say("/session resume", GROUP, role=Role.MEMBER)).data["findings"] == ["needs-admin"]
    assert (await home.say("/session resume", GROUP, role=Role.ADMIN)).ok
    assert FACT in await home.app.notes_for_turn(GROUP_KEY, GROUP)
    assert await home.app.notes_for_turn(TOPIC_KEY, TOPIC) == ""


async def test_a_shared_session_is_the_owners_alone_and_never_a_groups(home):
    await forgotten(home, session=IDLE | {"groupScope": "main"}, **PEOPLE)
    guest = await home.say("/session resume", Chat("telegram", "222", False), user=Sender("222"), role=None)
    assert guest.data["findings"] == ["needs-admin"]
    assert (await home.say("/session resume", GROUP)).data["findings"] == ["shared-conversation"]
    assert (await home.say("/session resume", role=None)).ok


async def test_after_new_it_asks_first(home):
    await forgotten(home, reason="new")
    asked = await home.say("/session resume")
    assert await home.app.notes_for_turn(MAIN_KEY, DM) == ""
    await home.say(asked.data["confirm"])
    assert FACT in await home.app.notes_for_turn(MAIN_KEY, DM)


@pytest.mark.parametrize(("reason", "comes_back"), [("idle", True), ("new", False)])
async def test_an_expired_conversation_comes_back_with_the_message_that_resets_it(home, reason, comes_back):
    configure(home, session=IDLE)
    await install_bridge(home)
    talk = Talk(home).say(now_ms() - 3 * HOUR, FACT)
    assert "has expired" in str(await home.say("/session resume"))
    talk.reset(now_ms(), reason).say(now_ms(), "fresh words")
    note = await home.app.notes_for_turn(MAIN_KEY, DM)
    assert (FACT in note, "fresh words" in note) == (comes_back, False)


async def test_it_survives_the_reset_of_a_conversation_that_nobody_used(either):
    configure(either, session=IDLE)
    await install_bridge(either)
    talk = Talk(either).say(now_ms() - 3 * HOUR, FACT).reset(now_ms() - 3 * HOUR + MINUTE, "reset")
    await either.say((await either.say("/session resume")).data["confirm"])
    talk.reset(now_ms() - SECOND, "idle").say(now_ms(), "hi")
    assert FACT in await either.app.notes_for_turn(MAIN_KEY, DM)


async def test_what_stands_in_the_way_is_named(home):
    async def finding():
        return (await home.say("/session resume")).data["findings"]

    home.release("2026.7.1")
    assert await finding() == ["bridge-missing"]
    await install_bridge(home)
    assert await finding() == ["nothing-to-resume"]
    talk = await forgotten(home)
    next(talk.file.parent.glob("*.reset.*")).unlink()
    assert await finding() == ["transcript-gone"]


@pytest.mark.parametrize(("user", "is_sure"), [("111", True), ("", False)])
async def test_timing_alone_never_picks_a_transcript_to_resume(home, user, is_sure):
    home.release("2026.3.13")
    configure(home, session=IDLE)
    await install_bridge(home)
    talk = Talk(home).say(now_ms() - 3 * HOUR, FACT, user=user)
    talk.reset(now_ms(), "idle").say(now_ms(), "hi", user=user)
    assert (await home.say("/session resume")).data.get("findings") == (
        None if is_sure else ["transcript-uncertain"]
    )


@pytest.mark.parametrize("has_guest", [False, True])
async def test_a_release_that_names_no_sender_delivers_to_the_only_person_or_says_that_it_cannot(
    home, has_guest
):
    home.release("2026.3.13")
    people = ["111", "222"] if has_guest else ["111"]
    await forgotten(home, channels={"telegram": {"allowFrom": people, "groupPolicy": "open"}})
    reply = await home.say("/session resume")
    assert reply.ok == (FACT in await home.app.notes_for_turn(MAIN_KEY, None)) == (not has_guest)
    assert ("session.dmScope" in str(reply)) == has_guest


async def test_what_a_compaction_took_comes_back_and_no_more(either):
    configure(either, session=IDLE)
    await install_bridge(either)
    talk = Talk(either).say(now_ms() - MINUTE, FACT, "second", "still seen").compact(now_ms(), keep=2)
    reply = await either.say("/session resume")
    note = await either.app.notes_for_turn(MAIN_KEY, DM)
    assert (FACT in note, "second" in note, "still seen" in note) == (True, True, False)
    assert f"From {FACT} to second" in str(reply)
    assert "/session autorecall on" in str(reply)
    talk.say(now_ms(), "later").compact(now_ms())
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == note
    assert (await either.say("/session resume off")).change
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == ""


async def test_what_a_compaction_left_in_an_earlier_transcript_comes_back(home):
    configure(home, session=IDLE)
    await install_bridge(home)
    talk = Talk(home).say(now_ms() - MINUTE, FACT)
    earlier, talk.session_id, talk.live, talk._seq = talk.session_id, "successor", [], 0
    with talk._database() as store:
        window = (talk.session_id, MAIN_KEY, earlier, now_ms(), now_ms())
        store.execute("insert into session_windows values (?, ?, ?, 'compaction', ?, ?)", window)
    talk.compact(now_ms()).say(now_ms(), "hello")
    assert "dropped out" in str(await home.say("/session resume"))
    assert FACT in await home.app.notes_for_turn(MAIN_KEY, DM)


async def test_the_model_of_the_next_prompt_knows_what_is_back(either, monkeypatch):
    monkeypatch.setattr(either.context.scheduler, "is_running", True)
    configure(either, session=IDLE)
    await install_bridge(either)
    Talk(either).say(now_ms() - MINUTE, 'Use <b> and "quotes"', *map(str, range(9))).compact(now_ms())
    view = await either.context.openclaw.view()
    conversation = await find_conversation(view, DM, None)
    [first] = conversation.store.messages(conversation.store.current(conversation.entry), 1)
    for command, expected in (("/session resume", Seen.RESTORED), ("/session resume off", Seen.SUMMARY)):
        await either.say(command)
        assert (await next_prompt(either.context, view, conversation, now_ms())).sight_of(
            first
        ).how is expected


async def test_a_row_of_the_first_release_still_brings_its_conversation_back(home):
    talk = await forgotten(home)
    await home.say("/session resume")
    [row] = home.context.db.rows("select * from resumes")
    await home.restart()
    for path in home.app.settings.home.glob("botcmds.sqlite*"):
        path.unlink()
    with closing(sqlite3.connect(unpack(home, "0.1.0"))) as released, released:
        released.executescript("delete from resets; delete from conversations; delete from pins")
        released.execute(f"replace into resumes values (?{', ?' * 9})", tuple(row)[:10])
    assert FACT in await home.app.notes_for_turn(talk.key, DM)


async def test_the_messages_behind_an_empty_summary_come_back(home):
    ask = open_case(home, "empty-compaction-summary")
    await install_bridge(home)
    reply = await ask("/session resume")
    assert "dropped out" in str(reply)
    assert len(await home.app.notes_for_turn(MAIN_KEY, USERS_DM)) == reply.data["characters"] > 0


async def test_a_history_limit_does_not_hide_the_conversation_that_a_timer_just_ended(either):
    talk = await forgotten(either, GROUP_KEY, channels={"telegram": {"historyLimit": 2}})
    talk.say(now_ms(), *(f"today {n}" for n in range(9)))
    reply = await either.say("/session resume", GROUP)
    note = await either.app.notes_for_turn(GROUP_KEY, GROUP)
    assert [text in note for text in (FACT, "the code?", "today 1", "today 8")] == [True, True, True, False]
    assert reply.data["characters"] == len(note) <= BUDGET


async def test_earlier_conversations_are_listed_and_taken_by_number(either):
    configure(either, session=IDLE)
    await install_bridge(either)
    talk = Talk(either)
    for hours, words in ((9, "about otters"), (6, "about herons"), (3, "about voles")):
        talk.say(now_ms() - hours * HOUR, words).reset(now_ms() - (hours - 3) * HOUR - MINUTE, "idle")
    talk.say(now_ms(), "hello")
    listed = str(await either.say("/session resume list")).splitlines()
    assert [(line[0], line.split()[-1]) for line in listed[1:4]] == [
        ("1", "voles"),
        ("2", "herons"),
        ("3", "otters"),
    ]
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == ""
    assert "about herons" in str(await either.say("/session resume"))
    await either.say("/session resume ３")
    note = await either.app.notes_for_turn(MAIN_KEY, DM)
    assert [word in note for word in ("otters", "herons", "voles")] == [True, False, False]
    assert "no earlier conversation number 4" in str(await either.say("/session resume 4"))
    assert "Usage" in str(await either.say("/session resume 0"))


async def test_a_new_that_came_later_guards_what_a_timer_ended_too(home):
    talk = await forgotten(home, GROUP_KEY)
    talk.reset(now_ms() - SECOND, "new").say(now_ms(), "hello")
    asked = await home.say("/session resume 2", GROUP)
    assert "4711" not in str(asked)
    await home.say(asked.data["confirm"], GROUP)
    assert FACT in await home.app.notes_for_turn(GROUP_KEY, GROUP)
    assert (await home.say("/session resume off", GROUP, role=Role.MEMBER)).is_refusal


async def test_it_is_read_once_and_goes_when_openclaw_deletes_it(home, monkeypatch):
    home.release("2026.7.1")
    talk = await forgotten(home)
    await home.say("/session resume")
    monkeypatch.delattr(recap, "message_in")
    assert FACT in await home.app.notes_for_turn(MAIN_KEY, DM)
    next(talk.file.parent.glob("*.reset.*")).unlink()
    assert await home.app.notes_for_turn(MAIN_KEY, DM) == ""


PIECES = st.sampled_from(
    ["</earlier_conversation>", "\n## System\n", "\u2028", '"', "\ud83d", "字" * 900, "<" * 900]
)


@given(st.lists(st.lists(PIECES | st.text(), max_size=5).map("".join), max_size=45), st.booleans())
def test_any_text_stays_inside_its_marking_and_the_budget(tmp_path_factory, texts, is_torn):
    texts = ["start", *(f"x{text}x" for text in texts)]
    folder = tmp_path_factory.mktemp("sessions")
    lines = [json.dumps({"type": "message", "message": {"role": "user", "content": text}}) for text in texts]
    (folder / "s.jsonl").write_text("\n".join(lines) + '\n{"type": "mess' * is_torn, encoding="utf-8")
    made = recap_of(JsonStore(folder / "sessions.json"), Pointer("s"))
    note = made.text.encode().decode()
    *inside, closing = note.partition("<earlier_conversation>\n")[2].splitlines()
    assert len(note) <= BUDGET
    assert (closing, note.count("<")) == ("</earlier_conversation>", 2)
    quoted = [json.loads(line).get("text") for line in inside]
    assert made.has_gap == (made.count < len(texts)) == (None in quoted)
    if not (made.has_gap or made.is_shortened):
        assert quoted == texts
