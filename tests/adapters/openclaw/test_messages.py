"""From hook payloads, in the shapes that OpenClaw gives them, to chats; and from replies to inert text."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from botcmds.adapters.openclaw.message import chat_of, command_line, request_of
from botcmds.adapters.openclaw.plugin_files import MAYBE_OURS, surely_ours
from botcmds.adapters.openclaw.render import JOINER, render
from botcmds.app import COMMANDS
from botcmds.base.reply import Reply
from botcmds.base.text import Span, Text
from botcmds.core.parser import is_ours

TOPIC_KEY = "agent:main:feishu:group:oc_c:topic:om_r:sender:me"


@pytest.mark.parametrize(
    ("channel", "fields", "place"),
    [
        ("telegram", {"from": "telegram:111"}, ("me", False, None)),
        ("telegram", {"from": "telegram:111", "threadId": 7}, ("me", False, "7")),
        ("telegram", {"from": "telegram:group:-456", "to": "slash:111"}, ("-456", True, None)),
        ("telegram", {"conversationId": "-100:topic:1"}, ("-100", True, "1")),
        ("discord", {"from": "discord:me", "to": "slash:me"}, ("me", False, None)),
        ("discord", {"conversationId": "user:me"}, ("me", False, None)),
        ("discord", {"from": "discord:group:444", "isGroup": False}, ("444", True, None)),
        ("discord", {"from": "discord:channel:777", "threadParentId": "555"}, ("555", True, "777")),
        ("feishu", {"from": "feishu:me", "to": "user:me"}, ("me", False, None)),
        ("feishu", {"from": "feishu:me", "to": "chat:oc_c"}, ("oc_c", True, None)),
        ("feishu", {"conversationId": "oc_c", "sessionKey": TOPIC_KEY}, ("oc_c", True, "om_r")),
        ("slack", {"from": "slack:channel:C1", "threadId": "17.1", "isGroup": True}, ("C1", True, "17.1")),
        ("whatsapp", {"from": "12@g.us", "to": "+1555"}, ("12@g.us", True, None)),
        ("whatsapp", {"from": "me", "to": "+1555"}, ("me", False, None)),
        ("signal", {"from": "group:abc", "isGroup": False}, ("abc", True, None)),
        ("qq", {"from": "qq:me", "to": "qq:9", "sessionKey": "agent:a:qq:group:9"}, ("9", True, None)),
        ("dingtalk", {"from": "me", "to": "me"}, ("me", False, None)),
        ("dingtalk", {"from": "cidA==", "to": "cidA==", "isGroup": True}, ("cidA==", True, None)),
        ("wecom", {"from": "wecom:me", "to": "wecom:me"}, ("me", False, None)),
        ("wecom", {"from": "wecom:group:wr1", "to": "wecom:wr1", "isGroup": True}, ("wr1", True, None)),
        ("qqbot", {"from": "qqbot:c2c:me", "to": "qqbot:c2c:me"}, ("me", False, None)),
        ("qqbot", {"from": "qqbot:group:G1", "to": "qqbot:group:G1"}, ("G1", True, None)),
        ("webchat", {"sessionKey": "agent:main:main"}, ("me", False, None)),
    ],
)
def test_places(channel, fields, place):
    chat = chat_of({"channel": channel, "senderId": "me", **fields})
    assert (chat.id, chat.is_group, chat.thread) == place


@pytest.mark.parametrize(("is_group", "sender"), [(False, "a@im.wechat"), (True, "")])
def test_a_dm_that_names_no_sender_is_from_its_own_address(is_group, sender):
    addresses = dict.fromkeys(("from", "to", "conversationId"), "a@im.wechat")
    request = request_of({"channel": "openclaw-weixin", "text": "/sess", "isGroup": is_group, **addresses})
    assert (request.sender.id, request.chat.id, request.chat.is_group) == (sender, "a@im.wechat", is_group)


@pytest.mark.parametrize(
    ("text", "is_claimed"),
    [
        ("@claw /remember tea", True),
        ("<@123> /sess why", True),
        ("@助手/sess", True),
        ("@小王 @助手 /记住茶", True),
        ("/remember3月5日", True),
        ("/session状态", True),
        ("@scope/probe", False),
        ("@My Claw /session status", True),
        ("@claw what does /forget do", False),
        ("@claw explain /probe", False),
    ],
)
def test_a_command_may_follow_a_mention(text, is_claimed):
    assert is_ours(COMMANDS, command_line(text)) == matches(surely_ours(COMMANDS), text) == is_claimed


def matches(pattern, text):
    seen = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return re.match(pattern, seen, re.IGNORECASE | re.ASCII) is not None


def test_no_command_reaches_the_model_while_botcmds_is_stopped():
    assert all(matches(surely_ours(COMMANDS), command.usage) for command in COMMANDS)


@given(
    st.tuples(
        st.sampled_from(["/", "／", " / ", "\u200b/", "", "@a /"]),
        st.sampled_from(
            [
                "session",
                "ＳＥＳＳ",
                "remember",
                "remembr",
                "probes",
                "status",
                "sessions",
                "记住",
                "会话",
                "天气",
            ]
        ),
        st.sampled_from(["", " ", "@bot ", "：", "\n", "/", ".py"]),
        st.sampled_from(["", "status", "idle 2h", "stauts", "状态", "why?", "policy idle", "max-age"]),
    ).map("".join)
)
def test_the_plugins_patterns_bracket_the_parser(text):
    assert (
        matches(surely_ours(COMMANDS), text)
        <= is_ours(COMMANDS, command_line(text))
        <= matches(MAYBE_OURS, text)
    )


PIECES = [
    *("[[reply_to:1]]", "MEDIA:/etc/hosts", "NO_REPLY", "HEARTBEAT_OK", "<think>", "<@1>", "@everyone"),
    *("![a](b)", "&amp;", "1. ", "---", "word", "茶", *"*_~`|\\#>-= \n"),
]


@given(st.lists(st.builds(Span, st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())))
def test_text_for_openclaw_is_neither_directive_nor_markup(spans):
    text = Text(tuple(spans))
    rendered = render(Reply([text]))
    assert not re.search(r"\[\[|MEDIA:|NO_REPLY|HEARTBEAT_OK|[<@][\w@]|!\[", rendered)
    blocks = MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(rendered)
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    inlines = [token for block in blocks for token in block.children or []]
    assert {token.type for token in inlines} <= {"text", "code_inline", "softbreak", "hardbreak"}
    shown = "".join(token.content for token in inlines).replace(JOINER, "")
    assert "".join(shown.split()) == "".join(str(text).split())
