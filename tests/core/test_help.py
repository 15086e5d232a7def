import re
from dataclasses import replace

import pytest

from botcmds.app import COMMANDS
from botcmds.base.chat import Way
from botcmds.base.i18n import language
from botcmds.core.parser import parse
from tests.support.home import DM, GROUP


def examples(reply):
    return [span.text for line in reply.lines for span in line.spans if span.is_code and span.text[0] == "/"]


@pytest.mark.parametrize("lang", ["en", "zh"])
async def test_help_is_short_and_each_example_is_a_command(home, lang):
    reply = await home.say("/session help", lang=lang)
    assert len(str(reply)) < 450
    assert {"session why", "remember"} <= {parse(COMMANDS, line).command.path for line in examples(reply)}


async def test_the_whole_list_has_every_command_and_its_chinese_leads_to_it(home):
    lines = [line for line in (await home.say("/帮助 全部")).lines[:-1] if str(line).startswith("/")]
    shown = [[span.text for span in line.spans if span.is_code][:2] for line in lines]
    with language("zh"):
        assert {usage for usage, *_ in shown} >= {command.usage for command in COMMANDS}
    paths = [{parse(COMMANDS, typed).command.path for typed in pair if typed[0] == "/"} for pair in shown]
    assert [pair for pair, found in zip(shown, paths, strict=True) if len(found) != 1] == []


@pytest.mark.parametrize(("release", "is_chinese"), [("2026.9.6", True), ("2026.3.13", False)])
async def test_it_shows_a_chinese_first_word_only_where_that_arrives(home, release, is_chinese):
    home.release(release)
    reply = await home.say("/sess 帮助", replace(DM, way=Way.BRIDGE))
    assert {bool(re.match("/[a-z]", line)) for line in examples(reply)} == {not is_chinese}


@pytest.mark.parametrize(("channel", "is_chinese"), [("feishu", True), ("telegram", False)])
async def test_a_telegram_group_is_shown_only_names_that_need_no_mention(home, channel, is_chinese):
    reply = await home.say("/sess 帮助", replace(GROUP, channel=channel, way=Way.BRIDGE))
    assert {bool(re.match("/[a-z]", line)) for line in examples(reply)} == {not is_chinese}
