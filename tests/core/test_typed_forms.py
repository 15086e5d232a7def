"""What people type, through the real dispatcher. The shell's locale keeps the replies in English."""

from pathlib import Path

import pytest

from botcmds.app import COMMANDS
from botcmds.core.parser import parse
from tests.support.home import DM, GROUP, OWNER, ms
from tests.support.talk import install_bridge


def read_forms():
    for line in Path(__file__).with_name("typed_forms.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            chat = {"[dm]": DM, "[group]": GROUP}[line]
        elif line and not line.startswith("#"):
            yield chat, *line.split(" => ")


FORMS = list(read_forms())


@pytest.mark.parametrize(("chat", "typed", "expected"), FORMS, ids=[form[1] for form in FORMS])
async def test_a_typed_form_gives_the_right_result_or_names_the_cause(home, chat, typed, expected):
    home.clock = lambda: ms("2027-01-05T10:00")
    rule = {"reset": {"mode": "idle", "idleMinutes": 600}}
    home.configure(session=rule, commands={"ownerAllowFrom": [f"telegram:{OWNER}"]})
    home.talked(last="2027-01-05T09:30")
    await install_bridge(home)
    for fact in ("the spare key is in the shed", "周五交周报"):
        await home.say(f"/remember {fact}")
    reply = await home.say(typed, chat, lang="en")
    if expected == "-":
        assert reply is None
    else:
        assert expected.removeprefix("! ") in str(reply)
        assert reply.ok != expected.startswith("!")


@pytest.mark.parametrize("command", list(COMMANDS), ids=lambda command: command.path)
def test_every_command_and_argument_has_chinese_words(command):
    root, _, below = command.path.partition(" ")
    assert command.spellings
    for word in command.spellings:
        assert parse(COMMANDS, f"/{root} {word}" if below else f"/{word}").command is command
    for argument in command.arguments:
        assert not argument.chinese_usage.isascii()
        assert tuple(map(argument.choice, argument.spellings)) == argument.choices
