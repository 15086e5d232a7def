"""A button or a bare command is answered in the language that its sender uses."""

from dataclasses import replace

import pytest

from botcmds.base.chat import Way
from botcmds.base.i18n import language_written
from botcmds.base.times import now_ms
from tests.support.home import DM, GROUP
from tests.support.talk import Talk

HERE, OURS = replace(DM, way=Way.BRIDGE), replace(GROUP, way=Way.BRIDGE)


async def answered_in(home, line="/session log", chat=HERE, **fields):
    return "en" if str((await home.say(line, chat, **fields)).lines[0])[2:].isascii() else "zh"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/session policy set dm idle 7d", None),
        ("/remember to:me tea", None),
        ("/session 状态", "zh"),
        ("/remember to:me 我的 Wi-Fi is off", "en"),
        ("/remember 我们每周五在 the Bund 开会", "zh"),
        ("/remember my friend is called 老周", "en"),
    ],
)
def test_what_a_line_shows(text, expected):
    assert language_written(text) == expected


async def test_it_stays_across_restarts_until_the_person_writes_another(home):
    assert await answered_in(home, "/session 日志", lang="en") == "zh"
    await home.restart()
    assert await answered_in(home, lang="en") == await answered_in(home, chat=OURS) == "zh"
    await home.say("/remember my cat is Miso", HERE)
    assert await answered_in(home) == "en"


async def test_a_group_has_one_for_those_who_have_shown_none(home):
    await home.say("/session 日志", OURS)
    assert await answered_in(home, chat=OURS, user="222") == "zh"
    assert await answered_in(home, chat=OURS, user="222", lang="en") == "en"


async def test_it_is_learned_from_what_they_say_to_the_assistant(either):
    Talk(either).say(now_ms() - 1000, "明天提醒我交房租")
    assert await answered_in(either) == "zh"
    assert await answered_in(either, chat=OURS, user="222") == "en"


async def test_the_shell_keeps_none(home):
    assert [await answered_in(home, line, DM) for line in ("/session 日志", "/session log")] == ["zh", "en"]


async def test_a_stranger_does_not_set_a_groups_language(home):
    assert not (await home.say("/session 日志", OURS, user="999", role=None)).ok
    assert await answered_in(home, chat=OURS) == "en"
