"""What a reply may suggest in the assistant's own chats."""

from dataclasses import replace

import pytest

from botcmds.base.reply import Button, Reply
from botcmds.base.text import code, plain
from botcmds.core.assistant_chats import for_assistant_chat
from tests.support.home import DM, GROUP, NEW, view_of

OFFER = Reply([code("/session why"), plain("/session x")], buttons=[Button(plain("Go"), "/session resume")])


@pytest.mark.parametrize(
    ("release", "chat", "word"),
    [
        (NEW, DM, "/session"),
        (NEW, GROUP, "/sess"),
        (NEW, replace(DM, channel="discord"), "/sess"),
        ("2026.3.13", DM, "/sess"),
    ],
)
def test_commands_are_spelled_so_that_they_arrive(home, release, chat, word):
    home.release(release)
    reply = for_assistant_chat(OFFER, chat, view_of(home.context))
    assert str(reply).splitlines() == [f"{word} why", "/session x", "Go: /sess resume"]


@pytest.mark.parametrize(
    ("capabilities", "in_dm", "in_group"),
    [
        ({}, True, True),
        ({"inlineButtons": "off"}, False, False),
        ({"inlineButtons": "dm"}, True, False),
        ({"inlineButtons": "group"}, False, True),
        (["inlineButtons"], True, True),
        (["other"], False, False),
    ],
)
def test_buttons_that_openclaw_would_drop_become_commands(home, capabilities, in_dm, in_group):
    home.configure(channels={"telegram": {"capabilities": capabilities}})
    replies = [for_assistant_chat(OFFER, chat, view_of(home.context)) for chat in (DM, GROUP)]
    assert [bool(reply.buttons) for reply in replies] == [in_dm, in_group]
    assert all("resume" in str(reply) for reply in replies)
