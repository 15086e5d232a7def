"""/recall and its buttons, on each platform's real SDK."""

from botcmds.base.durations import HOUR
from botcmds.base.times import now_ms
from tests.conversation.test_conversation import HOSTILE, ask
from tests.support.talk import Talk, install_bridge


async def test_lost_words_are_found_brought_back_and_pinned(chat, home):
    await install_bridge(home)
    key, earlier = chat.keys["group"], now_ms() - HOUR
    texts = [f"备用钥匙在{number}号花盆下面 {HOSTILE}" for number in range(5)]
    Talk(home, key).say(earlier, *texts, *(f"Line {n}" for n in range(30))).compact(earlier + 1)
    assert len((await ask(chat, "/recall 钥匙", "group", "member")).buttons) == 5
    found = await ask(chat, "/recall 钥匙在哪里", "group", "admin")
    assert all(text in found.text for text in texts) and not found.pings
    assert len(found.buttons) == 10
    await chat.press(found, found.buttons[0], "member")
    await chat.seen()
    assert "备用钥匙" in await home.app.notes_for_turn(key, None)
    await chat.press(found, found.buttons[1], "admin")
    assert "p1 备用钥匙" in (await chat.seen()).text
