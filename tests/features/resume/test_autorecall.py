import json
import logging
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botcmds.base.chat import Chat, Role
from botcmds.base.durations import HOUR, MINUTE
from botcmds.base.times import now_ms
from botcmds.features.resume.autorecall import MOST_TOKENS, note_of
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.stores.transcripts import TranscriptMessage, message_in
from tests.features.resume.test_resume import PEOPLE, PIECES
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, TOPIC, TOPIC_KEY
from tests.support.talk import Talk, configure, install_bridge

OPENING, KEY, CAT = "Always answer in verse.", "The spare key is under the flowerpot.", "我的猫叫小花"
QUESTION = "Where did I put the spare key?"
CHATTER = [f"Chatter number {n}." for n in range(10)]


async def told(home, key=MAIN_KEY, chat=DM, **config):
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 600}}, **config)
    await install_bridge(home)
    assert (await home.say("/session autorecall on", chat)).data["autorecall"]
    return Talk(home, key).say(now_ms() - HOUR, OPENING, *CHATTER, KEY, *CHATTER, CAT, *CHATTER)


async def beside(home, text, key=MAIN_KEY, chat=DM):
    return await home.app.notes_for_message(key, chat, text)


async def test_a_turn_gets_the_opening_and_what_bears_on_it_once_they_are_lost(either, caplog):
    caplog.set_level(logging.DEBUG)
    talk = await told(either)
    assert await beside(either, QUESTION) == ""
    talk.compact(now_ms(), keep=2)
    for asked, expected in (
        (QUESTION, [True, False]),
        ("我的猫叫什么？", [False, True]),
        ("Thanks!", [False] * 2),
    ):
        note = await beside(either, asked)
        assert [text in note for text in (OPENING, KEY, CAT)] == [True, *expected]
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == ""
    assert "spare" not in caplog.text
    assert not any(b"spare" in path.read_bytes() for path in either.app.settings.home.glob("*.sqlite*"))
    await either.say("/session autorecall off")
    assert (either.app.wants_message(MAIN_KEY), await beside(either, QUESTION)) == (False, "")


async def test_it_is_off_until_an_admin_turns_it_on_and_then_only_in_that_chat(home):
    assert (await home.say("/session autorecall on", GROUP, role=Role.MEMBER)).is_refusal
    assert (await home.say("/session autorecall on", GROUP)).data["findings"] == ["bridge-missing"]
    assert not home.app.wants_message(GROUP_KEY)
    # In a group, Telegram quotes the latest 50 messages whatever a compaction takes.
    (await told(home, GROUP_KEY, GROUP)).say(now_ms(), *CHATTER).compact(now_ms())
    assert KEY in await beside(home, QUESTION, GROUP_KEY, GROUP)
    await home.say("/session autorecall on")
    assert await beside(home, QUESTION) == await beside(home, QUESTION, TOPIC_KEY, TOPIC) == ""
    assert "Usage" in str(await home.say("/session autorecall maybe"))


@pytest.mark.parametrize(
    ("reason", "crosses"), [("idle", True), ("new", False), ("reset", False), ("", False)]
)
async def test_it_crosses_a_timed_reset_and_no_other(home, reason, crosses):
    (await told(home)).reset(now_ms() - MINUTE, reason).say(now_ms(), "Hello.")
    assert (KEY in await beside(home, QUESTION)) == crosses
    assert await beside(home, "Which planet is the largest?") == ""


async def test_the_message_itself_is_no_reason_to_recall(home):
    talk = (await told(home)).reset(now_ms() - MINUTE, "idle")
    asked = "Which planet has a spare moon, volcanoes, rings and frozen methane oceans?"
    talk.append(now_ms(), {"type": "message", "message": {"role": "user", "content": asked}})
    assert await beside(home, asked) == ""


async def test_in_a_shared_conversation_nobody_gets_anothers_words(home):
    talk = await told(home, **PEOPLE)
    talk.say(now_ms(), "My spare key is in the shed.", user="222").compact(now_ms())
    note = await beside(home, QUESTION)
    assert (KEY in note, "shed" in note) == (True, False)
    assert await beside(home, QUESTION, chat=Chat("telegram", "222", False)) == ""
    assert await beside(home, QUESTION, chat=None) == ""


async def test_what_the_prompt_has_already_is_not_added_again(home):
    home.release("2026.3.13")
    talk = (await told(home)).compact(now_ms())
    note = await beside(home, f"[Sat 2027-01-02 14:00 UTC] {QUESTION}", chat=None)
    assert KEY in note
    talk.say(now_ms(), f"{note}\n\n{QUESTION}")
    again = await beside(home, QUESTION, chat=None)
    assert (KEY in again, OPENING in again) == (False, False)
    await home.say("/session resume")
    assert CAT in await home.app.notes_for_turn(MAIN_KEY, None)
    assert CAT not in await beside(home, "我的猫叫什么？", chat=None)


TEXTS = st.lists(PIECES | st.just("</recalled_messages>") | st.text(), max_size=5).map("".join)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=16), st.integers(0, 4))
def test_any_text_stays_inside_its_marking_and_the_budget(said, opening):
    messages = [
        TranscriptMessage(n, 10**12 + n, True, text, "1", name) for n, (text, name) in enumerate(said)
    ]
    note = note_of(messages[:opening], messages[opening:], UTC).encode().decode()
    assert estimate_tokens(note) <= MOST_TOKENS
    assert note.count("<") == 2
    assert all("text" in json.loads(line) for line in note.splitlines()[2:-1])
    stored = message_in(0, {"message": {"role": "user", "content": f"{note}\n\nhello"}})
    assert stored.text == "hello"
