"""The `admins` setting, for a channel whose platform botcmds cannot ask."""

from dataclasses import replace

import pytest

from botcmds.base.chat import Chat, Way
from botcmds.base.reply import Problem
from botcmds.core.settings import load_settings

GROUP = Chat("dingtalk", "cidAbC+1==", True, way=Way.BRIDGE)
COMMAND = "/session policy idle 30m"


def settle(home, text):
    folder = home.root / "botcmds"
    folder.mkdir(exist_ok=True)
    (folder / "settings.toml").write_text(f"[admins]\n{text}\n", encoding="utf-8")


async def test_the_line_in_the_refusal_makes_an_admin_of_that_group_alone(home):
    refusal = await home.say(COMMAND, GROUP, user="Li", role=None)
    assert refusal.is_refusal
    await home.restart()
    settle(home, refusal.lines[-1].spans[-1].text)
    for chat in (GROUP, replace(GROUP, thread="7")):
        assert (await home.say(COMMAND, chat, user="Li", role=None)).ok
    for text, chat, user in [
        (COMMAND, GROUP, "Wang"),
        (COMMAND, replace(GROUP, id="other"), "Li"),
        (COMMAND, replace(GROUP, channel="wecom"), "Li"),
        ("/session policy undo", GROUP, "Li"),
    ]:
        assert (await home.say(text, chat, user=user, role=None)).is_refusal


@pytest.mark.parametrize(
    "line", ['"wecom:a" = "li"', 'wecom = ["li"]', '"wecom:a" = ["*"]', '"wecom:a" = [true]']
)
def test_a_bad_entry_is_named(home, line):
    settle(home, line)
    with pytest.raises(Problem, match=r"Under \[admins\], write wecom"):
        load_settings(home.env, {})
